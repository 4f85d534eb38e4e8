"""A small beam search whose text streams as soon as all beams agree on it."""

from collections.abc import Iterable
from typing import Protocol

from gtcw.generation.answer import Answer
from gtcw.generation.engine import Logits, Row
from gtcw.generation.tuning import Tuning


class Hypothesis(Protocol):
    @property
    def score(self) -> float:
        """Bonuses less regrets."""

    @property
    def answer(self) -> Answer:
        """The part of the answer that all its descendants share."""

    def launch(self) -> tuple["Hypothesis", list[Row]]:
        """Called if it survives: itself, ready to expand, and its rows. Parents count its parent's rows."""

    def expand(self, logits: Logits) -> Iterable["Hypothesis"]:
        """Its children, given the logits of its own rows."""


class Lookahead:
    def __init__(self, root: Hypothesis, tuning: Tuning) -> None:
        self._tuning = tuning
        self._beams = [(root, slice(0, 1))]
        self.answer = root.answer

    def advance(self, logits: Logits) -> list[Row]:
        children = [
            (child, rows.start)
            for beam, rows in self._beams
            for child in ([beam] if beam.answer.finish else beam.expand(logits[rows]))
        ]
        children.sort(key=lambda child: -child[0].score)
        leader = children[0][0]
        if leader.answer.finish:
            self.answer = leader.answer
            return []
        final = leader.answer.tokens[: max(0, len(leader.answer.tokens) - self._tuning.delay)]
        survivors = [
            (child, first_row)
            for child, first_row in children
            if child.score >= leader.score - self._tuning.margin
            and child.answer.tokens[: len(final)] == final
        ]
        self._beams = []
        asked: list[Row] = []
        for child, first_row in survivors[: self._tuning.beams]:
            beam, rows = (child, []) if child.answer.finish else child.launch()
            self._beams.append((beam, slice(len(asked), len(asked) + len(rows))))
            asked += [Row(first_row + row.parent, row.token) for row in rows]
        self.answer = self._beams[0][0].answer.rewind(self._agreed_length())
        return asked

    def _agreed_length(self) -> int:
        length = len(self.answer.tokens)
        for column in zip(*(beam.answer.tokens[length:] for beam, _ in self._beams), strict=False):
            if len(set(column)) > 1:
                break
            length += 1
        return length
