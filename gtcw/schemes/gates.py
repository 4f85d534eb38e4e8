"""Gates: where a scheme acts. None looks at the colour of the token in question."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gtcw.schemes.evidence import Mask, Words, is_first
from gtcw.schemes.passage import Passage
from gtcw.schemes.scheme import Setting
from gtcw.schemes.seedings import digest
from gtcw.schemes.step import Step


class Gate:
    """Always open."""

    needs: frozenset[str] = frozenset()

    def opener(self, setting: Setting, width: int) -> Callable[[Step], bool]:
        """Says of each step of one answer whether to mark it."""
        return lambda step: True

    def keeps(self, passage: Passage, windows: Words) -> Mask:
        """Which of the passage's last tokens to score, given the window before each."""
        return np.ones(len(windows), bool)


@dataclass(frozen=True)
class HighEntropy(Gate):
    threshold: float
    needs = frozenset({"model"})

    def opener(self, setting: Setting, width: int) -> Callable[[Step], bool]:
        return lambda step: step.entropy > self.threshold

    def keeps(self, passage: Passage, windows: Words) -> Mask:
        if passage.model is None:
            return super().keeps(passage, windows)
        entropies = np.array([step.entropy for step in passage.steps()])
        return entropies[len(entropies) - len(windows) :] > self.threshold


class NewContext(Gate):
    """A context met again would reuse its draws, which biases the text and leads into loops."""

    def opener(self, setting: Setting, width: int) -> Callable[[Step], bool]:
        first_met: dict[tuple[int, ...], int] = {}
        return lambda step: first_met.setdefault(tuple(step.history[-width:]), step.position) == step.position

    def keeps(self, passage: Passage, windows: Words) -> Mask:
        return is_first(digest(windows))


@dataclass(frozen=True)
class NotSyntax(Gate):
    """Open unless the likeliest token is, blanks aside, one of the language's fixed spellings."""

    spellings: Callable[[str], frozenset[bytes]]
    needs = frozenset({"language"})

    def _is_syntax(self, piece: bytes, language: str) -> bool:
        return (piece.strip() or piece) in self.spellings(language)

    def opener(self, setting: Setting, width: int) -> Callable[[Step], bool]:
        return lambda step: not self._is_syntax(setting.vocabulary.pieces[step.best], setting.language)

    def keeps(self, passage: Passage, windows: Words) -> Mask:
        pieces = passage.tokenizer.vocabulary.pieces
        kinds, places = np.unique(passage.tokens[len(passage.tokens) - len(windows) :], return_inverse=True)
        syntax = np.array([self._is_syntax(pieces[token], passage.language) for token in kinds], bool)
        return ~syntax[places]
