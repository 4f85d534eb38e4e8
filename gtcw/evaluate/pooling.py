"""How much text must be pooled before the mark is found.

Answers under one key are drawn in random order, without replacement, and cut after a number of lines
(or words). The figure is the least number at which 90% of such pools reach p < 1e-6 by the scheme's
exact test, with repeats counted once. Every key gives the same share of the pools.
"""

import bisect
import math
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from gtcw.evaluate.metrics import Floats, task_weights
from gtcw.schemes.evidence import Evidence, Integers, pool

ALPHA = 1e-6
POWER = 0.9
LINES = re.compile(rb"\S[^\n]*")
WORDS = re.compile(rb"\S+")
_POOLS = 600


class Scored(NamedTuple):
    """One answer's distinct evidence, the line that each row is on, and its number of lines."""

    task: Hashable
    evidence: Evidence
    places: Integers
    size: int

    @classmethod
    def of(cls, task: Hashable, text: str, evidence: Evidence, unit: re.Pattern[bytes] = LINES) -> "Scored":
        starts = [found.start() for found in unit.finditer(text.encode())]
        evidence = evidence.distinct()
        places = np.searchsorted(starts, evidence.ends - 1, side="right") - 1
        order = np.argsort(places, kind="stable")[: len(evidence) if starts else 0]
        return cls(task, evidence[order], np.maximum(places[order], 0), len(starts))


class Needed(NamedTuple):
    """Sizes beyond `available`, the smallest key's whole pool, are None."""

    value: int | None
    low: int | None
    high: int | None
    available: int
    whole_pool_log10_p: list[float]


class _Answers:
    """All answers under one key, as flat arrays."""

    def __init__(self, answers: Sequence[Scored]) -> None:
        self.evidence = pool([answer.evidence for answer in answers])
        self.sizes = np.array([answer.size for answer in answers])
        self.row_counts = np.array([len(answer.evidence) for answer in answers])
        self.places = np.concatenate([answer.places for answer in answers])
        self.draws = np.unique(self.evidence.ids, return_inverse=True)[1]
        rows = len(self.evidence)
        centred, variance = self.evidence.null.centre(self.evidence.table) if rows else (np.zeros(0), 1.0)
        self.centred, self.variance = centred, np.broadcast_to(variance, rows)

    def shuffled(self, chance: np.random.Generator) -> "_Pool":
        order = chance.permutation(len(self.sizes))
        counts, sizes = self.row_counts[order], self.sizes[order]
        moved_by = (np.cumsum(self.row_counts) - self.row_counts)[order] - (np.cumsum(counts) - counts)
        steps = np.arange(counts.sum())
        rows = steps + np.repeat(moved_by, counts)
        places = self.places[rows] + np.repeat(np.cumsum(sizes) - sizes, counts)
        first_step = np.full(len(steps), len(steps))
        np.minimum.at(first_step, self.draws[rows], steps)
        new = first_step[self.draws[rows]] == steps
        return _Pool(self, rows[new].astype(np.int32), places[new].astype(np.int32))


class _Pool(NamedTuple):
    answers: _Answers
    rows: Integers
    places: Integers

    def is_found(self, size: int) -> bool:
        evidence, rows = self.answers.evidence, self.rows[: np.searchsorted(self.places, size)]
        return len(rows) > 0 and evidence.null.log_p(evidence.table[rows]) < math.log(ALPHA)

    def running_z(self, available: int) -> Floats:
        """Entry n is the z of the first n + 1 lines."""
        total, variance = (
            np.cumsum(np.bincount(self.places, column[self.rows], available)[:available])
            for column in (self.answers.centred, self.answers.variance)
        )
        z: Floats = total / np.sqrt(np.where(variance > 0, variance, 1))
        return z


def size_needed(by_key: Sequence[Sequence[Scored]]) -> Needed:
    keys = [_Answers(answers) for answers in by_key]
    available = min(int(key.sizes.sum()) for key in keys)
    whole = [key.evidence.log_p() / math.log(10) for key in keys]
    if not available or np.mean(np.array(whole) < math.log10(ALPHA)) < POWER:
        return Needed(None, None, None, available, whole)
    chance = np.random.default_rng(0)
    pools = [key.shuffled(chance) for key in keys for _ in range(math.ceil(_POOLS / len(keys)))]
    z = np.array([one.running_z(available) for one in pools])

    def is_enough(size: int) -> bool:
        misses = 0
        for number in np.argsort(z[:, size - 1]):  # the weakest first, to stop early
            misses += not pools[number].is_found(size)
            if len(pools) - misses < POWER * len(pools):
                return False
        return True

    ceiling = 1
    while not is_enough(ceiling):
        if ceiling == available:
            return Needed(None, None, None, available, whole)
        ceiling = min(2 * ceiling, available)
    size = bisect.bisect_left(range(ceiling), True, ceiling // 2 + 1, key=is_enough)
    return Needed(size, *_interval(by_key, z, size), available, whole)


def _interval(by_key: Sequence[Sequence[Scored]], z: Floats, size: int) -> tuple[int, int | None]:
    """Resample tasks and keys for the evidence per line, and move the pools' z in proportion.

    Pooling a resample itself would not do: a task drawn twice adds its lines twice but its evidence once.
    """
    answers = [answer for answers in by_key for answer in answers]
    sums = np.array([(*_moments(answer.evidence), answer.size) for answer in answers])
    keys = (number for number, answers in enumerate(by_key) for _ in answers)
    weights = task_weights(answer.task for answer in answers) * task_weights(keys, seed=1)
    total, variance, lines = (weights @ sums).T
    strength = total / np.sqrt(np.maximum(variance * lines, 1e-9))
    # The quantile of a few hundred pools is too jagged to find a crossing on.
    typical, spread = z.mean(axis=0), z.std(axis=0)
    shortfall = (
        spread * (typical[size - 1] - np.quantile(z[:, size - 1], 1 - POWER)) / (spread[size - 1] or 1)
    )
    bounds = []
    for factor in np.quantile(strength[1:] / strength[0], [0.975, 0.025]):
        enough = np.flatnonzero(factor * typical - shortfall >= (typical - shortfall)[size - 1])
        bounds.append(int(enough[0]) + 1 if len(enough) else None)
    low, high = bounds
    return min(size, low or size), high and max(size, high)


def _moments(evidence: Evidence) -> tuple[float, float]:
    if not len(evidence):
        return 0.0, 0.0
    centred, variance = evidence.null.centre(evidence.table)
    return centred.sum(), np.broadcast_to(variance, len(evidence)).sum()
