"""An answer in progress, and the limits that end it."""

from dataclasses import dataclass, field
from typing import Literal

from gtcw.mark.vocabulary import Vocabulary


@dataclass(frozen=True, slots=True, eq=False)
class Answer:
    tokens: tuple[int, ...] = ()
    text: bytes = b""  # without the stop string, if one ended it
    regret: float = 0.0  # in nats, summed over the tokens
    finish: Literal["stop", "length"] | None = None
    previous: "Answer | None" = field(default=None, repr=False)

    def rewind(self, length: int) -> "Answer":
        answer = self
        while answer.previous and len(answer.tokens) > length:
            answer = answer.previous
        return answer


@dataclass(frozen=True)
class Limits:
    vocabulary: Vocabulary
    max_tokens: int
    end_tokens: frozenset[int] = frozenset()
    stop: tuple[bytes, ...] = ()
    stop_from: int = 0  # a stop string does not count before this offset

    def extend(self, answer: Answer, token: int, regret: float = 0.0) -> Answer:
        tokens, regret = (*answer.tokens, token), answer.regret + regret
        if token in self.end_tokens:
            return Answer(tokens, answer.text, regret, "stop", answer)
        text = answer.text + self.vocabulary.pieces[token]
        starts = (text.find(stop, max(self.stop_from, len(answer.text) - len(stop))) for stop in self.stop)
        if found := [start for start in starts if start >= 0]:
            return Answer(tokens, text[: min(found)], regret, "stop", answer)
        return Answer(tokens, text, regret, "length" if len(tokens) >= self.max_tokens else None, answer)

    def certain_text(self, answer: Answer) -> bytes:
        """The text without an ending that may yet grow into a stop string."""
        text = answer.text
        if answer.finish:
            return text
        held = (size for stop in self.stop for size in range(len(stop)) if text.endswith(stop[:size]))
        return text[: len(text) - max(held, default=0)]
