"""What an assistant asks for, and what comes back, whether a local model or an upstream API writes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gtcw.generation.infill import Gap

Message = Mapping[str, Any]


@dataclass(frozen=True)
class Chat:
    """Messages and tools as OpenAI's API spells them."""

    messages: Sequence[Message]
    begun: str = ""  # the start of the answer, which is not repeated
    tools: Sequence[Mapping[str, Any]] = ()
    demands: Mapping[str, Any] = field(default_factory=dict)  # tool_choice and response_format

    @property
    def texts(self) -> list[str]:
        return [text_of(message) for message in self.messages]


Task = Chat | Gap | str  # a plain text is continued


class Usage(NamedTuple):
    prompt: int = 0
    completion: int = 0
    cached: int = 0  # of the prompt's tokens

    def plus(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


class Update(NamedTuple):
    """More of an answer. `usage` counts all of it so far."""

    text: str
    usage: Usage
    finish: str | None = None
    tool_calls: Sequence[Mapping[str, Any]] = ()


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text") or "" for part in content)
