"""EXP and ITS: sampling from a cyclic key sequence, read by aligning the text with it."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.random import Generator

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key
from gtcw.mark.prf import Prf
from gtcw.mark.verdict import Detection
from gtcw.schemes.evidence import Evidence, Integers, is_first
from gtcw.schemes.nulls import DependentRatios, Floats, Null, Resampled
from gtcw.schemes.passage import Passage
from gtcw.schemes.rules import Gumbel
from gtcw.schemes.scheme import Marker, Scheme, Setting, within
from gtcw.schemes.seedings import PADDING, pair_ids, uniforms
from gtcw.schemes.step import Step

MAX_RESAMPLED_TOKENS = 1000
# The chance that the key moves on by 3, 2, 1 or 0 places between two tokens; the rest jumps anywhere.
_ADVANCES = np.array([0.02, 0.05, 0.88, 0.04])
_JUMP = 1 - _ADVANCES.sum()


@dataclass(eq=False)
class Aligned(Scheme):
    length: int
    resamples: int
    gap: float
    needs_sampling = True

    def __post_init__(self) -> None:
        within("length", self.length, 4, 4096, ends=True)
        within("resamples", self.resamples, 0, 100_000, ends=True)
        within("gap", self.gap, 0, ends=True)

    @abstractmethod
    def _sampler(self, prf: Prf, random: Generator) -> Callable[[Step, int], int]:
        """Picks a step's token by a place in the key."""

    @abstractmethod
    def _costs(self, prf: Prf, tokens: Integers) -> Floats:
        """The published cost of matching each token with each place in the key."""

    @abstractmethod
    def _ratios(self, prf: Prf, tokens: Integers) -> Floats:
        """For each token and place, a likelihood ratio whose mean over the token's own draws is 1."""

    @property
    def unscannable(self) -> str:
        return (
            f"{self.name} aligns a whole text with the key, or with resampled keys, "
            "which gives no score to any line; use 'gtcw detect'"
        )

    def _prf(self, key: Key, resample: int = 0) -> Prf:
        return key.prf(f"tokens/{type(self).__name__.lower()}/{resample}")

    def marker(self, setting: Setting) -> Marker:
        choose = self._sampler(self._prf(setting.key), setting.random)
        offset = int(setting.random.integers(self.length))
        return lambda step: choose(step, (offset + step.position) % self.length)

    def weigh(self, reading: Passage, key: Key) -> Evidence:
        tokens, offsets, ends = reading.split
        null: Null
        if not self.resamples:
            row, null = [self._log_ratio(self._prf(key), tokens)], DependentRatios()
        elif len(tokens) > MAX_RESAMPLED_TOKENS:
            raise GtcwError(f"resampling takes at most {MAX_RESAMPLED_TOKENS} tokens; leave out resamples")
        else:
            costs = (self._costs(self._prf(key, number), tokens) for number in range(self.resamples + 1))
            row, null = [-least_alignment_cost(cost, self.gap) for cost in costs], Resampled()
        name = pair_ids(pair_ids(np.arange(len(tokens), dtype=np.uint64), tokens), [0]).sum(keepdims=True)
        rows = min(1, len(tokens))
        table = np.array([[*row, len(np.unique(tokens))]])
        return Evidence(offsets[:1], ends[-1:], name[:rows], table[:rows], null)

    def _log_ratio(self, prf: Prf, tokens: Integers) -> float:
        """Average the likelihood ratio over all alignments, which bounds p with no resampling.

        Only a token's first occurrence is scored, so no alignment meets the same draw twice.
        """
        first = is_first(tokens.astype(np.uint64))
        fresh = tokens[first]
        rows = (row for at in range(0, len(fresh), 256) for row in self._ratios(prf, fresh[at : at + 256]))
        places, total = np.full(self.length, 1 / self.length), 0.0
        for scored in first.tolist():
            places = np.correlate(np.concatenate([places[-3:], places]), _ADVANCES) + _JUMP / self.length
            if scored:
                places *= next(rows)
                ratio = places.sum()
                places /= ratio
                total += math.log(ratio)
        return total

    def judge(self, evidence: Evidence, key: Key, alpha: float, language: str) -> Detection:
        if self.resamples and 0 < alpha <= 1 / (self.resamples + 1):
            raise GtcwError(
                f"{self.resamples} resampled keys cannot give a p-value below {alpha:g}: "
                "raise --alpha or resamples, or leave out resamples"
            )
        return self._detection(evidence, key, alpha, language, int(evidence.table[:, -1].sum()))


def least_alignment_cost(costs: Floats, gap: float) -> float:
    """The least edit cost between the text and as many places of the key, over all offsets."""
    tokens, length = costs.shape
    # Counting savings against all gaps makes gaps free. Cells whose token and place add up to the same
    # number do not depend on each other, so each such diagonal is one operation, at all offsets.
    numbers = np.arange(tokens)[:, None]
    savings = (costs - 2 * gap).astype(np.float32)[
        numbers, (np.arange(2 * tokens + length) - numbers) % length
    ]
    older, old, new = np.zeros((3, tokens + 1, length), np.float32)
    for diagonal in range(2 * tokens - 1):
        first, end = max(0, diagonal - tokens + 1), min(diagonal + 1, tokens)
        cells = new[first + 1 : end + 1]
        np.add(older[first:end], savings[first:end, diagonal : diagonal + length], out=cells)
        np.minimum(cells, old[first:end], out=cells)
        np.minimum(cells, old[first + 1 : end + 1], out=cells)
        older, old, new = old, new, older
    return float(old[-1].min() + 2 * gap * tokens)


class Exp(Aligned):
    def _sampler(self, prf: Prf, random: Generator) -> Callable[[Step, int], int]:
        return lambda step, place: Gumbel().choose(step, partial(prf, place), random)

    def _costs(self, prf: Prf, tokens: Integers) -> Floats:
        return np.log(uniforms(~prf(np.arange(self.length), tokens[:, None])))

    def _ratios(self, prf: Prf, tokens: Integers) -> Floats:
        return 0.4 + 0.6 * 0.3 * np.exp(-0.7 * self._costs(prf, tokens))


class Its(Aligned):
    def _levels(self, prf: Prf) -> Floats:
        return uniforms(prf(np.arange(self.length), PADDING))

    def _sampler(self, prf: Prf, random: Generator) -> Callable[[Step, int], int]:
        levels, order_of = self._levels(prf), cache(lambda size: prf(PADDING, np.arange(size)).argsort())

        def choose(step: Step, place: int) -> int:
            order = order_of(len(step.logits))
            return int(order[replace(step, logits=step.logits.take(order)).odds.at(levels[place])])

        return choose

    def _costs(self, prf: Prf, tokens: Integers) -> Floats:
        return np.abs(self._levels(prf) - uniforms(prf(PADDING, tokens[:, None])))

    def _ratios(self, prf: Prf, tokens: Integers) -> Floats:
        levels, scale = self._levels(prf), 0.1
        area = scale * (2 - np.exp(-levels / scale) - np.exp((levels - 1) / scale))
        ratios: Floats = 0.3 + 0.7 * np.exp(-self._costs(prf, tokens) / scale) / area
        return ratios


def exp(*, length: int = 256, resamples: int = 0, gap: float = 0.0) -> Exp:
    """Gumbel-max from a cyclic key sequence, read by edit alignment; unbiased."""
    return Exp(length, resamples, gap)


def its(*, length: int = 256, resamples: int = 0, gap: float = 0.4) -> Its:
    """Inverse transform sampling from a cyclic key sequence, read by edit alignment; unbiased."""
    return Its(length, resamples, gap)
