"""The search for runs of lines whose evidence passes a threshold.

Each hypothesis gives every row a log likelihood ratio. From any first line, the product of the ratios
of distinct rows is a martingale on unmarked text, so by Ville's inequality it ever reaches R with
probability at most 1 / R. That pays for every last line at once and makes the threshold a rate per
line. It holds for all spans, so the way in which they are proposed can cost power but never soundness.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Ratios = NDArray[np.float64]  # [hypothesis, row], in natural logs

_HORIZON = 2048  # lines; a longer span may come in pieces, which keeps the search linear
_RECENT_ROWS = 500  # a proposal has no start yet, so it drops repeats of this many rows back
_PROPOSAL_SHARE = 0.5  # of the threshold
_GAP = 9.0  # the evidence against the mark at which a stretch splits a span
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Span(NamedTuple):
    first: int
    end: int  # one past its last line
    gain: float
    hypothesis: int


def previous_occurrences(ids: NDArray[np.uint64]) -> Indices:
    """For each row, the nearest row before it with its id, or -1."""
    # Sorting values is several times as fast as argsort, so the row rides in the low bits.
    low = np.uint64((1 << len(ids).bit_length()) - 1)
    packed = (ids * _MIXER) & ~low | np.arange(len(ids), dtype=np.uint64)
    packed.sort()
    repeats = ((packed[1:] ^ packed[:-1]) <= low).nonzero()[0]
    rows = (packed & low).view(np.int64)
    previous = np.full(len(ids), -1)
    previous[rows[repeats + 1]] = rows[repeats]
    return previous


class SpanSearch:
    def __init__(self, ratios: Ratios, previous: Indices, bounds: Indices, rate: float) -> None:
        """Line `i` holds the rows from `bounds[i]` to `bounds[i + 1]`, and at least one."""
        self._ratios = ratios
        self._previous = previous
        self._bounds = bounds
        self.threshold = math.log(len(ratios) / rate)

    def spans(self) -> list[Span]:
        """Disjoint spans in order, each of which passes the threshold by its own distinct rows."""
        lines = len(self._bounds) - 1
        found: list[Span] = []
        first = 0
        while first + 2 * _HORIZON < lines:
            middle = first + _HORIZON
            found += (span for span in self._within(first, middle + _HORIZON) if span.first < middle)
            first = max(middle, found[-1].end if found else 0)
        return found + self._within(first, lines)

    def _within(self, first: int, end: int) -> list[Span]:
        found = []
        pending = [(first, end)]
        while pending:
            first, end = pending.pop()
            span = self._strongest(first, end)
            if span is None:
                continue
            taken = span.first, span.end
            if span.gain >= self.threshold:
                if gap := self._gap(span):
                    taken = gap
                else:
                    found.append(span)
            pending += [(first, taken[0]), (taken[1], end)]
        return sorted(found)

    def _strongest(self, first: int, end: int) -> Span | None:
        """The best span between these lines, or a proposal that failed, with no gain."""
        if first == end:
            return None
        start, stop = self._bounds[first], self._bounds[end]
        recent = np.maximum(np.arange(start - _RECENT_ROWS, stop - _RECENT_ROWS), start)
        proposal = _best_run(self._sums(first, end, self._previous[start:stop] < recent), first)
        if proposal.gain < self.threshold * _PROPOSAL_SHARE:
            return None
        span = _best_run(self._sums_from(proposal.first, end), proposal.first)
        if span.gain > 0:
            span = self._best_end(self._best_start(first, span.end), end)
        return span if span.gain >= self.threshold else proposal._replace(gain=0.0)

    def _best_start(self, first: int, end: int) -> int:
        start, stop = self._bounds[first], self._bounds[end]
        previous = self._previous[start:stop]
        is_last = np.ones(stop - start, bool)
        is_last[previous[previous >= start] - start] = False
        sums = self._sums(first, end, is_last)
        return end - 1 - int((sums[:, -1:] - sums[:, -2::-1]).max(axis=0).argmax())

    def _best_end(self, first: int, end: int) -> Span:
        sums = self._sums_from(first, end)
        hypothesis, length = divmod(int(sums.argmax()), sums.shape[1])
        return Span(first, first + length, float(sums[hypothesis, length]), hypothesis)

    def _gap(self, span: Span) -> tuple[int, int] | None:
        """Unmarked lines inside `span`, unless the mark shows only when both sides count together."""
        gap = _best_run(-self._sums_from(span.first, span.end)[span.hypothesis, None], span.first)
        if gap.gain < _GAP:
            return None
        sides = self._strongest(span.first, gap.first), self._strongest(gap.end, span.end)
        return (gap.first, gap.end) if any(side and side.gain for side in sides) else None

    def _sums_from(self, first: int, end: int) -> Ratios:
        start = self._bounds[first]
        return self._sums(first, end, self._previous[start : self._bounds[end]] < start)

    def _sums(self, first: int, end: int, counted: NDArray[np.bool_]) -> Ratios:
        """[hypothesis, n]: the sum of the counted rows in the `n` lines from `first` on."""
        bounds = self._bounds[first : end + 1]
        ratios = self._ratios[:, bounds[0] : bounds[-1]] * counted
        sums = np.zeros((len(ratios), len(bounds)))
        np.add.reduceat(ratios, bounds[:-1] - bounds[0], axis=1).cumsum(axis=1, out=sums[:, 1:])
        return sums


def _best_run(sums: Ratios, first: int) -> Span:
    gains = sums - np.minimum.accumulate(sums, axis=1)
    hypothesis, end = divmod(int(gains.argmax()), gains.shape[1])
    length = int(sums[hypothesis, end::-1].argmin())
    return Span(first + end - length, first + end, float(gains[hypothesis, end]), hypothesis)
