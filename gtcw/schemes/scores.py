"""Scores: the statistic that a detector takes from the words of a text's tokens, and its null."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gtcw.schemes.evidence import Integers, Words, table_of
from gtcw.schemes.nulls import Coins, Exponentials, Floats, Layers, Null, Ratios, UnequalCoins
from gtcw.schemes.passage import Passage
from gtcw.schemes.rules import Reweighting
from gtcw.schemes.seedings import Draws, is_green, uniforms


class Reading(NamedTuple):
    """The tokens to score, by position in the passage, with the window before each."""

    passage: Passage
    positions: Integers
    windows: Words
    given: Any


class Score(ABC):
    needs: frozenset[str] = frozenset()
    # Whether the tokens after one seed have independent scores.
    by_token = True

    def given(self, passage: Passage, positions: Integers) -> Any:
        """What the score needs that does not depend on the key."""
        return None

    @abstractmethod
    def tabulate(self, reading: Reading, words: Words, draws: Draws) -> tuple[Floats, Null]: ...


@dataclass(frozen=True)
class GreenCount(Score):
    gamma: float

    def tabulate(self, reading: Reading, words: Words, draws: Draws) -> tuple[Floats, Null]:
        return table_of(is_green(words, self.gamma)), Coins(self.gamma)


@dataclass(frozen=True)
class SpikeWeighted(GreenCount):
    """Each colour weighs its step's spike entropy above the text's least, in 32 levels."""

    delta: float
    needs = frozenset({"model"})

    def given(self, passage: Passage, positions: Integers) -> Floats | None:
        if passage.model is None:
            return None
        boost = math.exp(min(self.delta, 50))
        modulus = (1 - self.gamma) * (boost - 1) / (1 - self.gamma + self.gamma * boost)
        masses = (step.everything.mass for step in passage.steps())
        spikes = np.array([(mass / (1 + modulus * mass)).sum() for mass in masses])[positions]
        weights: Floats = np.rint((spikes - spikes.min(initial=1)) * 32 * (1 + modulus) / modulus)
        return weights

    def tabulate(self, reading: Reading, words: Words, draws: Draws) -> tuple[Floats, Null]:
        if reading.given is None:
            return super().tabulate(reading, words, draws)
        return table_of(is_green(words, self.gamma), self.gamma, reading.given), UnequalCoins()


class GumbelScore(Score):
    def tabulate(self, reading: Reading, words: Words, draws: Draws) -> tuple[Floats, Null]:
        return table_of(-np.log(uniforms(~words))), Exponentials()


@dataclass(frozen=True)
class LayerBits(Score):
    """The word's low bits, counted or weighted from 10 down to 1, since later rounds have less entropy."""

    depth: int
    weighted: bool = False
    rate: float = 0.5

    def tabulate(self, reading: Reading, words: Words, draws: Draws) -> tuple[Floats, Null]:
        if not self.weighted:
            ones = np.bitwise_count(words & np.uint64((1 << self.depth) - 1))
            return table_of(ones), Layers((1,) * self.depth, self.rate)
        weights = np.rint(np.linspace(10, 1, self.depth)).astype(np.uint64)
        bits = words[:, None] >> np.arange(self.depth, dtype=np.uint64) & np.uint64(1)
        return table_of(bits @ weights), Layers(tuple(weights.tolist()), self.rate)


@dataclass(frozen=True)
class LikelihoodRatio(Score):
    """ln((1 - e) q/p + e) for several tolerances e, so that one edited token cannot veto the rest."""

    rule: Reweighting
    needs = frozenset({"model", "prompt"})
    by_token = False

    def tabulate(self, reading: Reading, words: Words, draws: Draws) -> tuple[Floats, Null]:
        passage = reading.passage
        if passage.model is None:
            return GreenCount(0.5).tabulate(reading, words, draws)
        scored, ratios = set(reading.positions.tolist()), np.ones(len(passage.tokens))
        for step, token in zip(passage.steps(), passage.tokens, strict=True):
            if step.position in scored and len(found := np.flatnonzero(step.odds.tokens == token)):
                ratios[step.position] = self.rule.ratio(step.odds, draws.after(step.history), int(found[0]))
        tolerances = np.array([0.3, 0.01, 0.1, 0.5, 0.7, 0.9])
        return np.log((1 - tolerances) * ratios[reading.positions, None] + tolerances), Ratios()
