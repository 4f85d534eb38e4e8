"""Hands the prose around Markdown's code fences to a key's fallback scheme."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gtcw.generation.answer import Answer
from gtcw.generation.engine import Logits, Row, Writer
from gtcw.mark.fences import Fence, may_become_fence, regions
from gtcw.schemes.scheme import Marker, Setting
from gtcw.schemes.step import Step


class _Place(NamedTuple):
    history: Sequence[int]
    fence: Fence | None = None
    line: bytes = b""

    def after(self, tokens: Sequence[int], text: bytes) -> "_Place":
        lines, newline, line = (self.line + text).rpartition(b"\n")
        *_, last = regions(lines + newline, self.fence)
        return _Place([*self.history, *tokens], last.fence, line)

    @property
    def is_prose(self) -> bool:
        return self.fence is None and not (self.line.strip() and may_become_fence(self.line))


class ProseFallback:
    """Wraps a writer of our mark, and in prose offers it only the token that the fallback chose."""

    def __init__(self, writer: Writer, mark: Marker, setting: Setting, preceding: bytes) -> None:
        self._writer, self._mark, self._setting = writer, mark, setting
        self._places = [_Place(setting.prompt).after((), preceding)]

    @property
    def answer(self) -> Answer:
        return self._writer.answer

    def advance(self, logits: Logits) -> list[Row]:
        setting, offered = self._setting, logits.copy()
        for row, place in enumerate(self._places):
            if place.is_prose:
                position = len(place.history) - len(setting.prompt)
                offered[row] = -np.inf
                offered[row, self._mark(Step(logits[row], setting.sampling, place.history, position))] = 0
        rows = self._writer.advance(offered)
        pieces = setting.vocabulary.pieces
        self._places = [self._places[parent].after([token], pieces[token]) for parent, token in rows]
        return rows
