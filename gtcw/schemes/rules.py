"""Rules: how the keyed words change the choice of a token."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from gtcw.schemes.scheme import TYPICAL_LIFT
from gtcw.schemes.seedings import PADDING, WordsOf, is_green, uniforms
from gtcw.schemes.step import Odds, Step, locate

_FAR = 6.0  # nats


class Rule(ABC):
    # A rule that only reshapes sampling has nothing to work with at temperature 0.
    needs_sampling = True

    @property
    def lift(self) -> float:
        return TYPICAL_LIFT

    @abstractmethod
    def choose(self, step: Step, words_of: WordsOf, random: Generator) -> int: ...


@dataclass(frozen=True)
class Bias(Rule):
    """Add `delta` to green logits before temperature. An infinite one forbids red, unless all are red."""

    gamma: float
    delta: float
    needs_sampling = False

    @property
    def lift(self) -> float:
        return min(TYPICAL_LIFT, 0.35 * self.delta)

    def tilt(self, step: Step, words_of: WordsOf) -> Odds:
        tokens = step.candidates(self.delta)
        green = is_green(words_of(tokens), self.gamma)
        if not green.any():
            return step.odds
        logits = step.logits[tokens]
        if math.isinf(self.delta):
            return Odds.of(tokens[green], logits[green], step.sampling.temperature)
        return Odds.of(tokens, logits + green * np.float32(self.delta), step.sampling.temperature)

    def choose(self, step: Step, words_of: WordsOf, random: Generator) -> int:
        if temperature := step.sampling.temperature:
            # Rejection gives the same law, and colours a few draws instead of the vocabulary.
            drawn, luck = step.odds.draws(random, 32), random.random(32)
            kept = is_green(words_of(drawn), self.gamma) | (luck < math.exp(-self.delta / temperature))
            if kept.any():
                return int(drawn[kept.argmax()])
        return self.tilt(step, words_of).draw(random)


@dataclass(frozen=True)
class Retry(Rule):
    """Keep a green draw; after one red draw, or `tries` where the entropy is high, keep any."""

    gamma: float
    tries: int = 1
    threshold: float = 0.0

    @property
    def lift(self) -> float:
        return min(TYPICAL_LIFT, 0.35 * self.tries)

    def choose(self, step: Step, words_of: WordsOf, random: Generator) -> int:
        tries = self.tries if self.tries > 1 and step.entropy >= self.threshold else 1
        drawn = step.odds.draws(random, tries + 1)
        kept = is_green(words_of(drawn), self.gamma)
        kept[-1] = True
        return int(drawn[kept.argmax()])


class Reweighting(Rule):
    @abstractmethod
    def ratio(self, odds: Odds, words_of: WordsOf, index: int) -> float:
        """The marked probability of `odds.tokens[index]` over its unmarked one."""


@dataclass(frozen=True)
class Fold(Reweighting):
    """In the order of the words, double the first `alpha` of the mass and drop the last."""

    alpha: float

    @property
    def lift(self) -> float:
        return self.alpha

    def choose(self, step: Step, words_of: WordsOf, random: Generator) -> int:
        odds = step.odds
        words = words_of(odds.tokens)
        # Only the bucket that holds the level needs sorting.
        buckets = (words >> np.uint64(56)).view(np.int64)
        bucket, level = locate(np.bincount(buckets, odds.weights), random.random() % (1 - self.alpha))
        inside = np.flatnonzero(buckets == bucket)
        inside = inside[words[inside].argsort()]
        return int(odds.tokens[inside[locate(odds.weights[inside], level)[0]]])

    def ratio(self, odds: Odds, words_of: WordsOf, index: int) -> float:
        words = words_of(odds.tokens)
        before, own = odds.mass @ (words < words[index]), odds.mass[index]
        return float(np.clip(np.array([self.alpha, 1 - self.alpha]) - before, 0, own).sum() / own)


@dataclass(frozen=True)
class Quantile(Reweighting):
    """The seed alone gives the level at which the cumulative distribution is read."""

    def _token(self, odds: Odds, words_of: WordsOf) -> int:
        return odds.at(uniforms(words_of(np.array([PADDING])))[0])

    def choose(self, step: Step, words_of: WordsOf, random: Generator) -> int:
        return self._token(step.odds, words_of)

    def ratio(self, odds: Odds, words_of: WordsOf, index: int) -> float:
        return float((self._token(odds, words_of) == odds.tokens[index]) / odds.mass[index])


@dataclass(frozen=True)
class Gumbel(Rule):
    """Add keyed Gumbel noise to the log-probabilities; take the best, or sample at `softness`."""

    softness: float = 0.0

    def choose(self, step: Step, words_of: WordsOf, random: Generator) -> int:
        odds = step.odds
        tokens, logits, words = odds.tokens, odds.logits, words_of(odds.tokens)
        if not self.softness:
            # The winner has the least -ln(u) / p, so a token far below the best needs a u close to 1.
            best = int(logits.argmax())
            least = uniforms(words[best : best + 1])[0] ** math.exp(-_FAR) - 1e-9
            is_near = logits >= logits[best] - _FAR * odds.temperature
            close = np.flatnonzero(is_near | (words >= np.uint64(least * 2.0**64)))
            tokens, logits, words = tokens[close], logits[close], words[close]
        scores = (logits - logits.max()) / odds.temperature - np.log(-np.log(uniforms(words)))
        return Odds.of(tokens, scores, self.softness).draw(random)


@dataclass(frozen=True)
class Tournament(Rule):
    """The law of a knockout's winner: in each of `depth` rounds, one bit of the word decides."""

    depth: int
    players: int = 2

    def choose(self, step: Step, words_of: WordsOf, random: Generator) -> int:
        odds = step.odds
        words, mass = words_of(odds.tokens).astype(np.uint32), odds.mass.astype(np.float32)
        for layer in range(self.depth):
            winners = mass * (words & np.uint32(1 << layer) != 0)
            mass -= winners
            won, lost = float(winners.sum()), float(mass.sum())
            losing = lost / (won + lost)
            mass *= losing ** (self.players - 1)
            mass += winners * sum(losing**rivals for rivals in range(self.players))
        return int(odds.tokens[locate(mass, random.random())[0]])
