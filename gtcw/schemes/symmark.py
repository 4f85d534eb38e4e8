"""SymMark: a green list and Gumbel-max sampling in one text, under independent draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key
from gtcw.schemes.catalogue import aar, kgw, unigram
from gtcw.schemes.evidence import Evidence, Integers, any_of
from gtcw.schemes.passage import Passage
from gtcw.schemes.policy import Policy
from gtcw.schemes.rules import Bias
from gtcw.schemes.scheme import Marker, Scheme, Setting, one_of, within
from gtcw.schemes.scores import Reading
from gtcw.schemes.step import Logits, Step

# Says whether to apply the green list, and whether to apply the keyed sampling.
Schedule = Callable[[Step, Setting], tuple[bool, bool]]

_CANDIDATES, _CLUSTERS = 64, 10
_SEEDING_LEVELS = np.random.default_rng(0).random(_CLUSTERS)


@dataclass(eq=False)
class SymMark(Scheme):
    biased: Policy
    sampled: Policy
    schedule: Schedule
    period: int = 1
    needs_sampling = True

    def marker(self, setting: Setting) -> Marker:
        bias, draws = self.biased.rule, self.biased.seeding.under(setting.key)
        assert isinstance(bias, Bias)
        mark_biased, mark_sampled = self.biased.marker(setting), self.sampled.marker(setting)

        def mark(step: Step) -> int:
            biased, sampled = self.schedule(step, setting)
            if not sampled:
                return mark_biased(step) if biased else step.odds.draw(setting.random)
            if biased:
                step.odds = bias.tilt(step, draws.after(step.history))
            return mark_sampled(step)

        return mark

    def read(self, passage: Passage) -> tuple[Reading, Reading]:
        return self.biased.read(passage), self.sampled.read(passage)

    def weigh(self, reading: tuple[Reading, Reading], key: Key) -> Evidence:
        tests = []
        for policy, read in zip((self.biased, self.sampled), reading, strict=True):
            evidence = policy.weigh(read, key)
            # An edit shifts the parity, so each mark is looked for in both.
            tests += [evidence[read.positions % self.period == phase] for phase in range(self.period)]
        return any_of(tests)


def _bits(mass: NDArray[Any]) -> float:
    shares = mass[mass > 0] / mass.sum()
    return float(-shares @ np.log2(shares))


def cluster(points: Logits) -> Integers:
    """Label each point by k-means from a fixed k-means++ start, working on inner products alone."""
    products = (points @ points.T).astype(np.float64)
    squares = products.diagonal()
    distances = np.maximum(squares + squares[:, None] - 2 * products, 0)
    centres = [int(_SEEDING_LEVELS[0] * len(points))]
    nearest = distances[centres[0]]
    for level in _SEEDING_LEVELS[1:]:
        cumulative = nearest.cumsum()
        centres.append(int(cumulative.searchsorted(level * cumulative[-1])))
        nearest = np.minimum(nearest, distances[centres[-1]])
    labels = distances[centres].argmin(axis=0)
    for _ in range(20):
        members = labels == np.unique(labels)[:, None]
        means = members / members.sum(axis=1, keepdims=True)
        towards = means @ products
        labels, earlier = ((towards * means).sum(axis=1, keepdims=True) - 2 * towards).argmin(axis=0), labels
        if (labels == earlier).all():
            break
    return np.asarray(labels)


@dataclass(frozen=True)
class ByEntropy:
    """Bias where many tokens fit, and sample by key where they mean much the same. Both in bits."""

    token_entropy: float
    semantic_entropy: float

    def __call__(self, step: Step, setting: Setting) -> tuple[bool, bool]:
        if setting.embed is None:
            raise GtcwError("symmark-hybrid needs the model's input embeddings, which this engine lacks")
        odds = step.odds
        likeliest = np.argpartition(odds.mass, -min(_CANDIDATES, len(odds.mass)))[-_CANDIDATES:]
        mass = odds.mass[likeliest]
        semantic = _bits(mass)
        if semantic >= self.semantic_entropy:  # merging tokens can only lower it
            semantic = _bits(np.bincount(cluster(setting.embed(odds.tokens[likeliest])), mass))
        return step.entropy / np.log(2) > self.token_entropy, semantic < self.semantic_entropy


def series(*, bias: str = "unigram", gamma: float = 0.25, delta: float = 4.0, width: int = 4) -> SymMark:
    """A green list, then AAR on the biased distribution, at every step."""
    biased = unigram if one_of("bias", bias, "unigram", "kgw") == "unigram" else kgw
    return SymMark(biased(gamma=gamma, delta=delta), aar(width=width), lambda step, setting: (True, True))


def parallel(*, bias: str = "unigram", gamma: float = 0.25, delta: float = 4.0, width: int = 4) -> SymMark:
    """A green list at even positions and AAR at odd ones."""
    marks = series(bias=bias, gamma=gamma, delta=delta, width=width)
    return replace(marks, schedule=lambda step, _: (step.position % 2 == 0, step.position % 2 == 1), period=2)


def hybrid(
    *,
    bias: str = "unigram",
    gamma: float = 0.25,
    delta: float = 4.0,
    width: int = 4,
    token_entropy: float = 2.0,
    semantic_entropy: float = 1.0,
) -> SymMark:
    """A green list where token entropy is high, and AAR where semantic entropy is low."""
    schedule = ByEntropy(
        within("token_entropy", token_entropy, 0, 16, ends=True),
        within("semantic_entropy", semantic_entropy, 0),
    )
    return replace(series(bias=bias, gamma=gamma, delta=delta, width=width), schedule=schedule)
