"""Hands prose, and the text around Markdown's code fences, to a key's fallback scheme."""

import numpy as np

from gtcw.generation.answer import Answer
from gtcw.generation.draft import Surroundings
from gtcw.generation.engine import Logits, Row, Writer
from gtcw.generation.verbatim import Verbatim
from gtcw.schemes.scheme import Marker, Setting
from gtcw.schemes.step import Step


class ProseFallback:
    """Wraps a writer of our mark, and in prose offers it only the token that the fallback chose."""

    def __init__(self, writer: Writer, mark: Marker, setting: Setting, around: Surroundings) -> None:
        self._writer, self._mark, self._setting = writer, mark, setting
        self._verbatim = Verbatim(around.language, around.preceding, around.asked, around.hurry)
        self._rows = [(list(setting.prompt), self._verbatim.first)]

    @property
    def answer(self) -> Answer:
        return self._writer.answer

    def advance(self, logits: Logits) -> list[Row]:
        setting, verbatim, offered = self._setting, self._verbatim, logits.copy()
        pieces = setting.vocabulary.pieces
        for row, (history, place) in enumerate(self._rows):
            step = Step(logits[row], setting.sampling, history, len(history) - len(setting.prompt))
            if place.block.fence or verbatim.must_follow(place, pieces[step.best]):
                continue
            if verbatim.may_offer(place, pieces[token := self._mark(step)]):
                offered[row] = -np.inf
                offered[row, token] = 0
        rows = self._writer.advance(offered)
        self._rows = [
            ([*self._rows[parent][0], token], verbatim.after(self._rows[parent][1], pieces[token]))
            for parent, token in rows
        ]
        if not rows:  # the model will read the answer afresh
            self._rows = [
                ([*setting.prompt, *self.answer.tokens], verbatim.after(verbatim.first, self.answer.text))
            ]
        return rows
