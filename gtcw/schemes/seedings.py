"""Seedings: what is hashed. A seed and a token give 64 keyed random bits, the token's word."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key
from gtcw.schemes.evidence import Integers, Mask, Words
from gtcw.schemes.nulls import Floats

WordsOf = Callable[[Integers], Words]

# Stands for the tokens before the start of a short prompt.
PADDING = 0xFFFFFFFF
MAX_WIDTH = 64
_ODD = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(MAX_WIDTH + 1, _ODD))


def digest(windows: Words) -> Words:
    """An unkeyed name for each row of at most MAX_WIDTH + 1 token ids."""
    names: Words = (windows + np.uint64(1)) @ _POWERS[: windows.shape[-1]]
    return names


def pair_ids(seeds: Words, tokens: Any) -> Words:
    """An unkeyed name for each seed and token."""
    mixed: Words = (seeds ^ (seeds >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return mixed + np.asarray(tokens, np.uint64) * _ODD


def last_window(history: Sequence[int], width: int) -> Words:
    recent = history[max(0, len(history) - width) :]
    return np.array([[PADDING] * (width - len(recent)) + list(recent)], np.uint64)


def uniforms(words: Words) -> Floats:
    """Strictly between 0 and 1."""
    return ((words >> np.uint64(12)).view(np.int64) + 0.5) * 2.0**-52


def is_green(words: Words, rate: float | Floats) -> Mask:
    return words < np.asarray(rate * 2.0**64).astype(np.uint64)


class Draws(ABC):
    """A seeding under one key."""

    width: int

    @abstractmethod
    def seeds(self, windows: Words, tokens: Integers) -> Words:
        """The seed of each token after its window of `width` earlier ones. One window may serve all."""

    @abstractmethod
    def words(self, seeds: Words, tokens: Integers) -> Words: ...

    def after(self, history: Sequence[int]) -> WordsOf:
        """The words of the candidates that could follow `history`."""
        window = last_window(history, self.width)
        return lambda tokens: self.words(self.seeds(window, tokens), tokens)


_WIDTHS = {"left": 1, "sum": 3, "min": 4, "self": 3, "window": 4}


@dataclass(frozen=True)
class Seeding:
    """Schemes with the same seeding and `family` share their draws, so one reads the other's text."""

    kind: str
    width: int
    family: str = "green"

    @classmethod
    def named(cls, kind: str, width: int = 0, family: str = "green") -> "Seeding":
        """A width of 0 stands for the kind's usual one."""
        if kind not in _WIDTHS:
            raise GtcwError(f"seeding is one of {', '.join(_WIDTHS)}, not {kind!r}")
        if not 0 <= width <= MAX_WIDTH or (kind == "left" and width > 1):
            raise GtcwError(f"the width of this seeding is at most {1 if kind == 'left' else MAX_WIDTH}")
        return cls(kind, width or _WIDTHS[kind], family)

    def under(self, key: Key) -> Draws:
        return _KeyedDraws(self, key) if self.width else _FixedDraws(self, key)


class _KeyedDraws(Draws):
    def __init__(self, seeding: Seeding, key: Key) -> None:
        self.width = seeding.width
        self._kind = seeding.kind
        purpose = f"tokens/{seeding.family}/{seeding.kind}/{seeding.width}"
        self._prf = key.prf(purpose)
        if seeding.kind in ("min", "self"):
            self._scramble = key.prf(purpose + "/scramble")

    def seeds(self, windows: Words, tokens: Integers) -> Words:
        seeds: Words
        if self._kind == "sum":
            seeds = windows.sum(axis=-1)
        elif self._kind == "min":
            seeds = self._scramble(windows).min(axis=-1)
        elif self._kind == "self":
            seeds = np.minimum(self._scramble(windows).min(axis=-1), self._scramble(tokens))
        else:
            seeds = digest(windows)
        return seeds

    def words(self, seeds: Words, tokens: Integers) -> Words:
        return self._prf(seeds, tokens)


class _FixedDraws(_KeyedDraws):
    """With no context, every step has the same words, so a writer computes them once."""

    _known: Words = np.empty(0, np.uint64)

    def after(self, history: Sequence[int]) -> WordsOf:
        return self._look_up

    def _look_up(self, tokens: Integers) -> Words:
        if (needed := int(tokens.max()) + 1) > len(self._known):
            everything = np.arange(1 << needed.bit_length())
            self._known = super().after(())(everything).copy()
        return self._known[tokens]
