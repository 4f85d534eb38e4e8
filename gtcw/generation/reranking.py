"""Marking without logits: ask an API for several candidates, and keep the one with the best colours."""

import math
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from gtcw.errors import GtcwError
from gtcw.generation.answer import Answer, Limits
from gtcw.generation.draft import Draft, Drafts, Surroundings
from gtcw.generation.guessing import around_chat, around_gap
from gtcw.generation.infill import Gap, find_gap
from gtcw.generation.request import UNMARKED, Request
from gtcw.generation.rerank_scheme import Rerank
from gtcw.generation.tasks import Chat, Task, Update, Usage
from gtcw.generation.upstream import Batch, Candidate, Upstream
from gtcw.mark.keys import Key
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes import load_scheme

DEFAULT_CANDIDATES = 8
DEFAULT_CHUNK_TOKENS = 16


class Push(NamedTuple):
    temperature: float  # the least at which the rivals of the model's own answer are drawn
    regret_price: float  # green draws that a nat of regret must earn


_PUSHES = {"balanced": Push(0.6, 0.4), "strong": Push(0.9, 0.15)}
_NO_VOCABULARY = Vocabulary((), frozenset())
_NEXT_WORD = re.compile(rb"\s*+(?:\w+|.)?", re.S)
_GRAMMARS = threading.Lock()  # the recognisers' caches are not for several threads at once


@dataclass(frozen=True)
class Reranker:
    upstream: Upstream
    key: Key
    candidates: int = DEFAULT_CANDIDATES
    chunk_tokens: int = DEFAULT_CHUNK_TOKENS  # 0 compares whole answers

    def check(self, request: Request) -> Rerank | None:
        """The paper's scheme, if the request names it."""
        if request.scheme == "rerank":
            scheme = load_scheme(request.scheme, request.options)
            assert isinstance(scheme, Rerank)
            return scheme
        if request.scheme not in ("gtcw", UNMARKED):
            raise GtcwError(f"{request.scheme} needs a model's logits; --upstream writes gtcw or rerank")
        if request.options:
            raise GtcwError(
                "with --upstream, gtcw takes --candidates, --chunk-tokens and --strength, not --option"
            )
        return None

    def write(
        self, task: Task, request: Request, language: str | None, keep: Callable[[str], str] | None = None
    ) -> Iterator[Update]:
        """`keep` takes code of `language` out of an answer that cannot be begun for the model."""
        paper = self.check(request)
        is_plain = not (isinstance(task, Chat) and (task.tools or task.demands))
        in_chunks = self.chunk_tokens and is_plain and not (keep or paper) and self.upstream.continues(task)
        with _GRAMMARS:
            drafts = Drafts(
                self.key, Surroundings(language or "text") if keep else _surroundings(task, language)
            )
        limits = Limits(
            _NO_VOCABULARY, request.max_tokens, stop=tuple(stop.encode() for stop in request.stop)
        )
        draft, written, sent, usage = drafts.first, "", 0, Usage()
        size = self.chunk_tokens if in_chunks else request.max_tokens
        while True:
            room = request.max_tokens - usage.completion
            seed = None if request.seed is None else request.seed + usage.completion * self.candidates
            batch = self._draw(task, written, replace(request, max_tokens=min(size, room), seed=seed), paper)
            offers = [_trimmed(offer, written, request.stop, size < room, keep) for offer in batch.candidates]
            if offers[0].tool_calls or len(offers) == 1:
                best = offers[0]
            elif paper:
                best = _by_paper(paper, self.key, [offer for offer in offers if not offer.tool_calls])
            else:
                with _GRAMMARS:
                    best = _by_colours(drafts, draft, offers, _PUSHES[request.strength], bool(in_chunks))
            goes_on = best.finish == "length" and size < room
            if goes_on and not best.text:  # all blanks, or thought that the API does not show
                size *= 4
                continue
            usage = Usage(
                usage.prompt or batch.usage.prompt, usage.completion + (best.tokens or min(size, room))
            )
            size = self.chunk_tokens if in_chunks else size
            written = _before_stop(written + best.text, request.stop)
            certain = limits.certain_text(Answer(text=written.encode())).decode() if goes_on else written
            yield Update(certain[sent:], usage, None if goes_on else best.finish, best.tool_calls)
            if not goes_on:
                return
            sent = len(certain)
            with _GRAMMARS:
                draft, _ = _read(drafts, draft, best.text)

    def _draw(self, task: Task, written: str, request: Request, paper: Rerank | None) -> Batch:
        """The model's own answer, as the client asked for it, and then its rivals."""
        count = (paper.k if paper else self.candidates) - 1
        least = paper.temperature if paper else _PUSHES[request.strength].temperature
        seed = None if request.seed is None else request.seed + 1
        warmer = replace(request, temperature=max(request.temperature, least), seed=seed)
        if request.scheme == UNMARKED or (isinstance(task, Chat) and (task.tools or task.demands)):
            own = self.upstream.sample(task, written, request, 1)
            # Tool calls and JSON pass as they are, so rivals would be paid for in vain.
            is_data = isinstance(task, Chat) and "response_format" in task.demands
            if request.scheme == UNMARKED or is_data or own.candidates[0].tool_calls:
                return own
            rivals = self.upstream.sample(task, written, warmer, count)
        else:
            with ThreadPoolExecutor(1) as pool:
                pending = pool.submit(self.upstream.sample, task, written, request, 1)
                rivals = self.upstream.sample(task, written, warmer, count)
                own = pending.result()
        return Batch(own.candidates + rivals.candidates, own.usage)


def _surroundings(task: Task, language: str | None) -> Surroundings:
    if isinstance(task, Chat):
        return around_chat(task.texts, task.begun, language)
    if isinstance(task, str):
        found = find_gap(task)
        task = found[1] if found else Gap(task)
    return around_gap(task, language)


def _before_stop(text: str, stops: Sequence[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=None)]


def _trimmed(
    offer: Candidate, written: str, stops: Sequence[str], may_go_on: bool, keep: Callable[[str], str] | None
) -> Candidate:
    if keep:
        offer = offer._replace(text=keep(offer.text))
    whole = written + offer.text
    if len(kept := _before_stop(whole, stops)) < len(whole):
        # What follows a stop earns nothing. One that began in an earlier chunk is still to be cut there.
        text = kept[len(written) :] if len(kept) >= len(written) else offer.text
        return offer._replace(text=text, finish="stop")
    # Trailing blanks and half characters are written again: APIs trim or refuse them.
    is_cut = offer.finish == "length" and may_go_on
    return offer._replace(text=offer.text.rstrip(" \t\r\n\ufffd")) if is_cut else offer


def _by_paper(paper: Rerank, key: Key, offers: Sequence[Candidate]) -> Candidate:
    offers = [offer for offer in offers if offer.finish in (offers[0].finish, "stop")]
    costs = [offer.cost for offer in offers if offer.cost is not None]
    return offers[
        paper.choose(key, [offer.text for offer in offers], costs if len(costs) == len(offers) else None)
    ]


def _by_colours(
    drafts: Drafts, draft: Draft, offers: Sequence[Candidate], push: Push, is_chunk: bool
) -> Candidate:
    own = offers[0]
    own_verbatim = _read(drafts, draft, own.text)[1]
    votes = Counter(offer.text for offer in offers)
    has_regrets = all(offer.regret is not None for offer in offers)
    worths = {}
    for number, offer in enumerate(offers):
        # When to stop is the model's decision alone.
        if offer.finish != own.finish or offer.tool_calls or (own.text and not offer.text):
            continue
        after, verbatim = _read(drafts, draft, offer.text)
        if number and (verbatim != own_verbatim or (is_chunk and not _may_part(drafts, draft, own, offer))):
            continue
        # Without log-probabilities, a text that was drawn more often is taken to be likelier.
        regret = (offer.regret or 0.0) if has_regrets else -math.log(votes[offer.text])
        worths[number] = after.total.excess + after.total.binding_excess - push.regret_price * regret
    return offers[max(worths, key=worths.__getitem__)]


def _read(drafts: Drafts, draft: Draft, text: str) -> tuple[Draft, list[bytes]]:
    """The draft after `text`, and the lines of it that a rival must have too."""
    verbatim, lines = drafts.verbatim, []
    for line in text.encode().splitlines(keepends=True):
        if verbatim.must_keep(verbatim.after(draft.place, line.rstrip(b"\r\n"))):
            lines.append(line.rstrip())
        draft = drafts.extend(draft, line)
    return draft, lines


def _may_part(drafts: Drafts, draft: Draft, own: Candidate, rival: Candidate) -> bool:
    """Whether the model's own text may be left where the rival leaves it."""
    shared = os.path.commonprefix([own.text, rival.text])  # noqa: RUF071
    place = drafts.verbatim.after(draft.place, shared.encode())
    following = _NEXT_WORD.findall(own.text[len(shared) :].encode())[0]
    return not following or not drafts.verbatim.must_follow(place, following)
