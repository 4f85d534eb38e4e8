"""The laws of scores on unmarked text, with exact tails in natural logs.

A null reads a table with one row for each independent draw. Column 0 is the score; further columns
hold whatever else the law depends on.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtcw.mark.statistics import log_binomial_tail

Floats = NDArray[np.float64]


class Null(ABC):
    coloured = False  # whether a score counts green draws

    @abstractmethod
    def log_p(self, table: Floats) -> float: ...

    def centre(self, table: Floats) -> tuple[Floats, Floats | float]:
        """Each row's score less its mean, and its variance."""
        return table[:, 0], 1.0

    def cumulant(self, table: Floats, tilt: float) -> Floats | float:
        """ln E[exp(tilt * centred score)] of each row, for the nulls whose rows can be cut into spans."""
        raise NotImplementedError

    def z(self, table: Floats) -> float:
        centred, variance = self.centre(table)
        spread = math.sqrt(np.broadcast_to(variance, len(table)).sum())
        return float(centred.sum()) / spread if spread else 0.0


@dataclass(frozen=True)
class Coins(Null):
    """Each row is green at the same rate."""

    rate: float
    coloured = True

    def log_p(self, table: Floats) -> float:
        return log_binomial_tail(int(table.sum()), len(table), self.rate)

    def centre(self, table: Floats) -> tuple[Floats, float]:
        return table[:, 0] - self.rate, self.rate * (1 - self.rate)

    def cumulant(self, table: Floats, tilt: float) -> Floats:
        return coin_cumulant(self.rate, tilt)


@dataclass(frozen=True)
class UnequalCoins(Null):
    """Columns: colour, rate, whole-number weight."""

    coloured = True

    def log_p(self, table: Floats) -> float:
        green, rates, weights = table.T
        kinds, counts = np.unique(rates + 1j * weights, return_counts=True)
        return log_weighted_tail(int(green @ weights), kinds.imag, kinds.real, counts)

    def centre(self, table: Floats) -> tuple[Floats, Floats]:
        green, rates, weights = table.T
        return weights * (green - rates), weights**2 * rates * (1 - rates)

    def cumulant(self, table: Floats, tilt: float) -> Floats:
        return coin_cumulant(table[:, 1], tilt * table[:, 2])


@dataclass(frozen=True)
class Layers(Null):
    """Each row sums one bit for each layer, times the layer's whole-number weight."""

    weights: tuple[int, ...]
    rate: float = 0.5

    def log_p(self, table: Floats) -> float:
        weights, layers = np.unique(np.array(self.weights, float), return_counts=True)
        rates = np.full(len(weights), self.rate)
        return log_weighted_tail(int(table.sum()), weights, rates, layers * len(table))

    def centre(self, table: Floats) -> tuple[Floats, float]:
        squares = sum(weight**2 for weight in self.weights)
        return table[:, 0] - self.rate * sum(self.weights), squares * self.rate * (1 - self.rate)

    def cumulant(self, table: Floats, tilt: float) -> float:
        return float(coin_cumulant(self.rate, tilt * np.array(self.weights)).sum())


@dataclass(frozen=True)
class Exponentials(Null):
    """Each row is Exp(1), or a mixture of two such scores in which one has the weight `share`."""

    share: float = 0.0

    def log_p(self, table: Floats) -> float:
        rows, total = len(table), float(table.sum())
        small = min(self.share, 1 - self.share)
        if small in (0, 0.5):
            draws = 2 if small else 1
            return float(_log_gamma_tails(rows * draws, total * draws)[-1])
        # On the smaller scale, the larger term is a gamma variable whose shape is negative binomial.
        ratio, total = small / (1 - small), total / small
        extra = np.arange(1, max(total, rows / ratio) + (12 * math.sqrt(rows) + 40) / ratio)
        steps = np.log((rows + extra - 1) / extra * (1 - ratio))
        log_shapes = rows * math.log(ratio) + np.concatenate([[0], np.cumsum(steps)])
        tails = _log_gamma_tails(2 * rows + len(extra), total)[2 * rows - 1 :]
        return min(0.0, float(np.logaddexp.reduce(log_shapes + tails)))

    def centre(self, table: Floats) -> tuple[Floats, float]:
        return table[:, 0] - 1, self.share**2 + (1 - self.share) ** 2

    def cumulant(self, table: Floats, tilt: float) -> float:
        return -tilt - math.log1p(-tilt * self.share) - math.log1p(-tilt * (1 - self.share))


@dataclass(frozen=True)
class Ratios(Null):
    """Each column holds log likelihood ratios, whose product averages 1; the best column decides."""

    def log_p(self, table: Floats) -> float:
        return min(0.0, math.log(table.shape[1]) - float(table.sum(axis=0).max()))

    def z(self, table: Floats) -> float:
        return float(table.sum(axis=0).max())


@dataclass(frozen=True)
class DependentRatios(Null):
    """A row for each text: a log likelihood ratio and its distinct tokens.

    Texts share draws, so only the mean of their ratios is safe.
    """

    def log_p(self, table: Floats) -> float:
        return min(0.0, -self.z(table))

    def z(self, table: Floats) -> float:
        return float(np.logaddexp.reduce(table[:, 0])) - math.log(len(table))


@dataclass(frozen=True)
class Resampled(Null):
    """A row for each text: its statistic, the same under other keys, and last its distinct tokens."""

    def log_p(self, table: Floats) -> float:
        totals = table[:, :-1].sum(axis=0)
        return math.log(np.mean(totals >= totals[0]))

    def centre(self, table: Floats) -> tuple[Floats, Floats]:
        return table[:, 0] - table[:, 1:-1].mean(axis=1), table[:, 1:-1].var(axis=1)


@dataclass(frozen=True)
class AnyOf(Null):
    """Several tests, of which the best decides. Column 1 numbers the test of each row."""

    tests: tuple[Null, ...]

    def _split(self, table: Floats) -> list[tuple[Null, Floats]]:
        parts = [(test, table[table[:, 1] == number, :1]) for number, test in enumerate(self.tests)]
        return [(test, rows) for test, rows in parts if len(rows)]

    def log_p(self, table: Floats) -> float:
        best = min(test.log_p(rows) for test, rows in self._split(table))
        return min(0.0, best + math.log(len(self.tests)))

    def centre(self, table: Floats) -> tuple[Floats, float]:
        standard = np.empty(len(table))
        for number, test in enumerate(self.tests):
            rows = table[:, 1] == number
            centred, variance = test.centre(table[rows, :1])
            standard[rows] = centred / np.sqrt(variance)
        return standard, 1.0

    def z(self, table: Floats) -> float:
        return max(test.z(rows) for test, rows in self._split(table))


def coin_cumulant(rate: Floats | float, tilt: Floats | float) -> Floats:
    return np.asarray(np.log1p(rate * np.expm1(tilt)) - rate * tilt)


def _log_gamma_tails(shapes: int, total: float) -> Floats:
    """ln Pr[Gamma(n) >= total] for n = 1 ... `shapes`."""
    steps = np.log(max(total, 1e-300) / np.arange(1, shapes))
    terms = np.concatenate([[0], np.cumsum(steps)]) - total
    tails: Floats = np.minimum(np.logaddexp.accumulate(terms), 0)
    return tails


def log_weighted_tail(total: int, weights: Floats, rates: Floats, counts: NDArray[np.int64]) -> float:
    """ln Pr[sum of weight * Binomial(count, rate) >= total], for whole-number weights.

    A transform alone is blind below 1e-16. So the law is first tilted until `total` is its mean,
    where the transform is accurate, and the tilt is undone in logs.
    """
    if total <= 0:
        return 0.0
    used = weights > 0
    weights, rates, counts = weights[used], rates[used], counts[used]
    if len(weights) == 1:
        return log_binomial_tail(math.ceil(total / weights[0]), int(counts[0]), float(rates[0]))
    if total >= weights @ counts:
        return float(counts @ np.log(rates))

    log_odds = np.log(rates) - np.log1p(-rates)
    low, high = 0.0, 60.0
    for _ in range(24):
        tilt = (low + high) / 2
        tilted = 0.5 + 0.5 * np.tanh((log_odds + tilt * weights) / 2)
        low, high = (tilt, high) if (weights * counts) @ tilted < total else (low, tilt)
    mean = (weights * counts) @ tilted
    reach = int(10 * math.sqrt((weights**2 * counts) @ (tilted * (1 - tilted))) + 12 * weights.max())
    size = 1 << (2 * reach).bit_length()
    turns = np.exp(-2j * np.pi / size * np.arange(size))
    frequencies = np.arange(size // 2 + 1)
    transform = np.ones(len(frequencies), complex)
    for weight, rate, count in zip(weights.astype(int), tilted, counts, strict=True):
        transform *= (1 - rate + rate * turns[frequencies * weight % size]) ** count
    sums = np.arange(max(total, int(mean) - reach), int(mean) + reach)
    tail = np.fft.irfft(transform, size)[sums % size] @ np.exp(-tilt * (sums - total))
    log_scale = counts @ (np.log1p(-rates) + np.logaddexp(0, log_odds + tilt * weights))
    return min(0.0, math.log(tail) + float(log_scale) - tilt * total)
