"""k-best reranking as Venugopal et al. (EMNLP 2011) published it: a test of the bits of hashed words."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gtcw.errors import GtcwError
from gtcw.generation.answer import Answer, Limits
from gtcw.generation.engine import Logits, Row
from gtcw.generation.sampling import Sampler
from gtcw.mark.keys import Key
from gtcw.schemes.evidence import Evidence, Integers, Words, table_of
from gtcw.schemes.nulls import Coins
from gtcw.schemes.passage import Passage
from gtcw.schemes.scheme import Scheme, one_of, within

_WORD = re.compile(rb"[\w\x80-\xff]+|\S")
_WHOLE_BITS = 64
_NGRAM_SIZES = (3, 4, 5)


class Bits(NamedTuple):
    """Each id draws one keyed bit."""

    starts: Integers
    ends: Integers
    ids: Words


class Rerank(Scheme):
    needs = frozenset()

    def __init__(
        self, k: int, whole: bool, loss: str, weight: float, temperature: float, jsonl: bool
    ) -> None:
        self.k, self.temperature = k, temperature
        self._whole, self._loss, self._weight, self._jsonl = whole, loss, weight, jsonl

    @property
    def unscannable(self) -> str | None:
        if self._whole or self._jsonl:
            return "a scan cannot tell where an output begins and ends; use 'gtcw detect', or hash=ngrams"
        return None

    def read(self, passage: Passage) -> Bits:
        if not self._jsonl:
            return self._bits(passage.text.encode())
        rows = [np.zeros((3, 0), np.uint64)]
        for number, line in enumerate(re.finditer(rb"[^\r\n]*\S[^\r\n]*", passage.text.encode()), 1):
            try:
                ids = self._bits(json.loads(line[0])["text"].encode(errors="replace")).ids
            except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
                raise GtcwError(
                    f'output {number} of the collection is no JSON object with a "text"'
                ) from None
            rows.append(np.stack(np.broadcast_arrays(*np.array(line.span(), np.uint64), ids)))
        starts, ends, ids = np.concatenate(rows, axis=1)
        return Bits(starts.astype(np.int64), ends.astype(np.int64), ids)

    def weigh(self, reading: Bits, key: Key) -> Evidence:
        ones = key.prf("rerank")(reading.ids) & np.uint64(1)
        return Evidence(reading.starts, reading.ends, reading.ids, table_of(ones), Coins(0.5))

    def choose(self, key: Key, texts: Sequence[str], costs: Sequence[float] | None) -> int:
        """The place of the winner. Without `costs`, candidates rank by how often they were drawn."""
        if costs is None and self._loss == "cost":
            raise GtcwError("loss=cost needs log-probabilities, which this API does not give; use loss=rank")
        votes = Counter(texts)
        ranking = sorted(
            map(texts.index, votes), key=lambda place: costs[place] if costs else -votes[texts[place]]
        )
        strengths = [
            -math.expm1(self.weigh(self._bits(texts[place].encode()), key).log_p()) for place in ranking
        ]
        if costs and self._loss == "cost":
            losses = [(costs[place] - costs[ranking[0]]) / max(costs[ranking[0]], 1e-9) for place in ranking]
        else:
            losses = [rank / self.k * (self._loss == "rank") for rank in range(len(ranking))]
        gains = np.subtract(strengths, strengths[0])
        return ranking[int((self._weight * gains - (1 - self._weight) * np.array(losses)).argmax())]

    def _bits(self, text: bytes) -> Bits:
        found = list(_WORD.finditer(text))
        words = [word[0] for word in found]
        if self._whole:
            spans = [(0, len(words))] * _WHOLE_BITS * bool(words)
            ids = _digest(words) + np.arange(len(spans), dtype=np.uint64)
        else:
            spans = [
                (at, at + size)
                for at in range(len(words))
                for size in _NGRAM_SIZES
                if at + size <= len(words)
            ]
            ids = np.array([_digest(words[first:end]) for first, end in spans], np.uint64)
        starts = np.array([found[first].start() for first, _ in spans], np.int64)
        return Bits(starts, np.array([found[end - 1].end() for _, end in spans], np.int64), ids)


def _digest(words: Sequence[bytes]) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.blake2b(b" ".join(words), digest_size=8).digest()))


def rerank(
    *,
    k: int = 8,
    hash: str = "ngrams",
    loss: str = "cost",
    weight: float = 0.75,
    temperature: float = 0.8,
    collection: str = "text",
) -> Rerank:
    """The best of k whole answers by a keyed hash of their words, so that it needs no logits."""
    return Rerank(
        within("k", k, 2, 64, ends=True),
        one_of("hash", hash, "ngrams", "whole") == "whole",
        one_of("loss", loss, "cost", "rank", "none"),
        within("weight", weight, 0, 1),
        within("temperature", temperature, 0),
        one_of("collection", collection, "text", "jsonl") == "jsonl",
    )


class RerankWriter:
    """Writes the candidates with a local model, side by side. The first is the one that was asked for."""

    def __init__(self, scheme: Rerank, key: Key, limits: Limits, sampler: Sampler, taken_back: bytes) -> None:
        self._scheme, self._key, self._limits, self._skipped = scheme, key, limits, len(taken_back)
        temperature = max(sampler.sampling.temperature, scheme.temperature)
        warmer = replace(sampler, sampling=replace(sampler.sampling, temperature=temperature))
        self._samplers = [sampler, *[warmer] * (scheme.k - 1)]
        self._answers = [Answer()] * scheme.k
        self._costs = [0.0] * scheme.k
        self._rows = dict.fromkeys(range(scheme.k), 0)  # of each unfinished candidate
        self.answer = Answer()

    def advance(self, logits: Logits) -> list[Row]:
        tops = logits.max(axis=1)
        totals = tops + np.log(np.exp(logits - tops[:, None]).sum(axis=1))
        asked: dict[Row, int] = {}
        for number, row in list(self._rows.items()):
            token = self._samplers[number].choose(logits[row])
            self._costs[number] += float(totals[row] - logits[row, token])
            answer = self._limits.extend(self._answers[number], token, float(tops[row] - logits[row, token]))
            self._answers[number] = answer
            if answer.finish:
                del self._rows[number]
            else:
                self._rows[number] = asked.setdefault(Row(row, token), len(asked))
        if not asked:
            kept = [
                n
                for n, answer in enumerate(self._answers)
                if answer.finish in (self._answers[0].finish, "stop")
            ]
            texts = [self._answers[n].text[self._skipped :].decode(errors="replace") for n in kept]
            self.answer = self._answers[
                kept[self._scheme.choose(self._key, texts, [self._costs[n] for n in kept])]
            ]
        return list(asked)
