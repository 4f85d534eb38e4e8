"""The writer for every rule that picks one token at a time."""

from collections.abc import Callable

from gtcw.generation.answer import Answer, Limits
from gtcw.generation.engine import Logits, Row


class StepWriter:
    def __init__(self, choose: Callable[[Logits], int], limits: Limits) -> None:
        """`choose` gets each step's logits in turn, as one row, and must leave them unchanged."""
        self._choose = choose
        self._limits = limits
        self.answer = Answer()

    def advance(self, logits: Logits) -> list[Row]:
        token = self._choose(logits[0])
        self.answer = self._limits.extend(self.answer, token, float(logits[0].max() - logits[0, token]))
        return [] if self.answer.finish else [Row(0, token)]
