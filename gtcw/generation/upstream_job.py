"""A request of `gtcw generate`, put to an upstream API."""

import os
from collections.abc import Iterator
from dataclasses import replace

from gtcw.errors import GtcwError
from gtcw.generation.request import Request
from gtcw.generation.reranking import Reranker
from gtcw.generation.tasks import Chat, Update
from gtcw.grammar.profile import MARKDOWN, TEXT, profile_for
from gtcw.mark.fences import regions


def write_upstream(reranker: Reranker, request: Request) -> Iterator[Update]:
    """Code alone, without fences or chat, as a local model writes it."""
    instruction, language = (request.instruction or "").strip(), request.language
    prefix = (request.prefix or "").replace("\r\n", "\n")
    if not instruction and not prefix.strip():
        raise GtcwError("there is nothing to go on: the instruction and the prefix are empty")
    is_code = language not in (TEXT, MARKDOWN)
    fenced = replace(request, stop=("\n```", *request.stop)) if is_code else request
    if not instruction:
        return _after(prefix, reranker.write(prefix.rstrip(), fenced, language))
    if is_code:
        instruction += f"\n\nAnswer with {profile_for(language).title} code only."
    chat = Chat([{"role": "user", "content": instruction}])
    if reranker.upstream.continues(chat):
        begun = f"```{language}\n{prefix}" if is_code else prefix
        return _after(begun, reranker.write(replace(chat, begun=begun.rstrip()), fenced, language))
    if prefix:
        raise GtcwError(
            "this API cannot continue a begun answer, so it takes an instruction or a prefix, not both"
        )
    return reranker.write(chat, request, language, _first_block if is_code else None)


def _after(given: str, updates: Iterator[Update]) -> Iterator[Update]:
    """The API is not sent the blanks that `given` ends in, and writes them again."""
    blanks = given[len(given.rstrip()) :]
    for update in updates:
        repeated = os.path.commonprefix([blanks, update.text])  # noqa: RUF071
        text = update.text[len(repeated) :]
        blanks = "" if text else blanks[len(repeated) :]
        yield update._replace(text=text)


def _first_block(answer: str) -> str:
    source = answer.encode()
    return next((source[start:end].decode() for start, end, fence in regions(source) if fence), answer)
