"""The per-step mark for sequences of token ids whose prompt we did not build."""

from collections.abc import Sequence

from gtcw.generation.draft import Surroundings
from gtcw.generation.judge import Judge
from gtcw.generation.per_step import Cursor
from gtcw.generation.tuning import tuning_for
from gtcw.grammar.profile import MARKDOWN, profile_for
from gtcw.mark.keys import Key
from gtcw.mark.vocabulary import Vocabulary


class StepMarker:
    def __init__(self, key: Key, vocabulary: Vocabulary, language: str, strength: str = "balanced") -> None:
        self._key = key
        self._vocabulary = vocabulary
        self._language = profile_for(language).name
        self._tuning = tuning_for("per-step", strength)

    def start(self, prompt: Sequence[int]) -> Cursor:
        """The cursor at the end of `prompt`, which may be padded on the left."""
        return Cursor(Judge(self._key, self._vocabulary, self._surroundings(prompt), self._tuning))

    def _surroundings(self, prompt: Sequence[int]) -> Surroundings:
        vocabulary = self._vocabulary
        controls = (place + 1 for place, token in enumerate(prompt) if token in vocabulary.special)
        turn = max(controls, default=0)
        asked, preceding = vocabulary.join(prompt[:turn]), vocabulary.join(prompt[turn:])
        # Text before a control token makes it a chat, whose answers put their code in fences.
        language = MARKDOWN if asked else self._language
        return Surroundings(language, preceding, asked, self._language)
