"""The model's next-token distribution, as gates and rules see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gtcw.schemes.evidence import Integers
from gtcw.schemes.nulls import Floats

Logits = NDArray[np.float32]

# Tokens this many nats below the best have no mass worth colouring: each under 1e-9 of the best's.
NEGLIGIBLE = 21.0
_BLOCK = 256


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0


def locate(weights: NDArray[np.number], level: float) -> tuple[int, float]:
    """The index at which the weights pass a share `level` of their sum, and how far into it that is."""
    cumulative = weights.cumsum(dtype=np.float64)
    level *= cumulative[-1]
    index = int(cumulative[:-1].searchsorted(level, side="right"))
    return index, max(0.0, 1 - float((cumulative[index] - level) / weights[index]))


@dataclass(frozen=True, eq=False)
class Odds:
    """The tokens that have mass, by ascending id, and their logits. The temperature is above 0."""

    tokens: Integers
    logits: NDArray[np.floating]
    temperature: float

    @classmethod
    def of(cls, tokens: Integers, logits: NDArray[np.floating], temperature: float) -> "Odds":
        if temperature == 0:
            return cls(tokens[[logits.argmax()]], np.zeros(1), 1.0)
        return cls(tokens, logits, temperature)

    @cached_property
    def weights(self) -> NDArray[np.floating]:
        weights: NDArray[np.floating] = self.logits - self.logits.max()
        weights /= self.temperature
        np.exp(weights, out=weights)
        return weights

    @cached_property
    def mass(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum(), np.float64)

    def at(self, level: float) -> int:
        """The token at which the cumulative mass passes `level`."""
        # Sums of blocks are many times quicker than a running sum of all.
        starts = np.arange(0, len(self.tokens), _BLOCK)
        block, level = locate(np.add.reduceat(self.weights, starts), level)
        start = starts[block]
        return int(self.tokens[start + locate(self.weights[start : start + _BLOCK], level)[0]])

    def draw(self, random: "np.random.Generator") -> int:
        return self.at(random.random())

    def draws(self, random: "np.random.Generator", count: int) -> Integers:
        cumulative = self.weights.cumsum(dtype=np.float64)
        drawn: Integers = self.tokens[cumulative.searchsorted(random.random(count) * cumulative[-1], "right")]
        return drawn


@dataclass(eq=False, repr=False)
class Step:
    """One choice of a token. `history` holds the prompt and the `position` tokens written since."""

    logits: Logits
    sampling: Sampling
    history: Sequence[int]
    position: int

    @cached_property
    def best(self) -> int:
        return int(self.logits.argmax())

    @cached_property
    def everything(self) -> Odds:
        """The model's own distribution, before temperature and truncation."""
        tokens = np.flatnonzero(self.logits >= self.logits[self.best] - NEGLIGIBLE)
        return Odds.of(tokens, self.logits[tokens], 1.0)

    @cached_property
    def entropy(self) -> float:
        """In nats, before temperature and truncation."""
        gaps = np.maximum(self.logits - self.logits[self.best], -80)
        mass = np.exp(gaps)
        total = float(mass.sum())
        return float(np.log(total) - np.einsum("i,i", mass, gaps) / total)

    @cached_property
    def odds(self) -> Odds:
        """What an unmarked sampler would draw from."""
        tokens = self.candidates()
        return Odds.of(tokens, self.logits[tokens], self.sampling.temperature)

    def candidates(self, lift: float = 0.0) -> Integers:
        """The tokens that survive truncation and would have mass after a bias of up to `lift`."""
        least = self.logits[self.best] - NEGLIGIBLE * self.sampling.temperature - lift
        return np.flatnonzero(self.logits >= max(least, self._cutoff))

    @cached_property
    def _cutoff(self) -> float:
        sampling, logits = self.sampling, self.logits
        if 0 < sampling.top_k < len(logits):
            logits = np.partition(logits, -sampling.top_k)[-sampling.top_k :]
        elif sampling.top_p >= 1 or sampling.temperature == 0:
            return float(np.finfo(np.float32).min)  # masked tokens stay masked
        ranked = np.sort(logits[logits > -np.inf])[::-1]
        if sampling.top_p >= 1 or sampling.temperature == 0:
            return float(ranked[-1])
        cumulative = np.exp((ranked - ranked[0]) / sampling.temperature).cumsum(dtype=np.float64)
        return float(ranked[cumulative.searchsorted(sampling.top_p * cumulative[-1])])
