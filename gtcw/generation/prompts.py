"""From a request to the tokens that the model reads and the text that the grammar reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gtcw.errors import GtcwError
from gtcw.generation.draft import Surroundings
from gtcw.generation.engine import Engine
from gtcw.generation.request import Request
from gtcw.grammar.profile import MARKDOWN, TEXT, profile_for

_CLOSING_FENCE = "\n```"
_MAX_BYTES_PER_TOKEN = 64  # bounds the text worth tokenising for a given room


@dataclass(frozen=True)
class Prompt:
    tokens: Sequence[int]
    surroundings: Surroundings
    # The prompt's last token is taken back, since it may be the first half of a better one. The answer
    # starts with these bytes again; `tokens` and the preceding text are without them.
    taken_back: bytes = b""
    stop: tuple[str, ...] = ()
    stop_from: int = 0
    end_tokens: frozenset[int] = frozenset()  # besides the model's own


def build_prompt(engine: Engine, request: Request) -> Prompt:
    instruction, prefix = (
        re.sub(r"\r\n?", "\n", text or "") for text in (request.instruction, request.prefix)
    )
    if not instruction.strip() and not prefix.strip():
        raise GtcwError("there is nothing to go on: the instruction and the prefix are empty")
    is_code = request.language not in (TEXT, MARKDOWN)
    room = engine.context_length - min(request.max_tokens, engine.context_length // 2)
    if instruction.strip():
        tokens = _instructed(engine, instruction, prefix, request.language if is_code else None, room)
    else:
        tokens = engine.encode(prefix[-room * _MAX_BYTES_PER_TOKEN :], begin=True)
        beginning = engine.encode("", begin=True)[:1]
        tokens = tokens if len(tokens) <= room else beginning + tokens[len(beginning) - room :]
    preceding = prefix.encode(errors="replace")
    last = engine.vocabulary.pieces[tokens[-1]]
    opened_fence = is_code and not prefix and last == b"\n"
    taken_back = last if len(tokens) > 1 and (opened_fence or preceding.endswith(last)) else b""
    return Prompt(
        tokens[:-1] if taken_back else tokens,
        Surroundings(
            request.language, preceding.removesuffix(taken_back), instruction.encode(errors="replace")
        ),
        taken_back,
        (_CLOSING_FENCE,) if is_code else (),
        0 if opened_fence else len(taken_back),
    )


def _instructed(engine: Engine, instruction: str, prefix: str, language: str | None, room: int) -> list[int]:
    if language:
        instruction = f"{instruction.strip()}\n\nAnswer with {profile_for(language).title} code only."
    # The answer is begun for the model, inside a fence, so that it has no chance to chat.
    begun = f"```{language}\n{prefix}" if language else prefix
    if len(instruction) + len(begun) <= room * _MAX_BYTES_PER_TOKEN:
        chat = engine.chat_prompt([{"role": "user", "content": instruction}])
        plain = f"{instruction}\n\n" if language else instruction
        tokens = engine.encode((chat or plain) + begun, begin=chat is None)
        if len(tokens) <= room:
            return tokens
    raise GtcwError(
        f"the instruction is too long: {engine.name} has room for {room} tokens before the answer"
    )
