"""What a detector finds in a text: scores that can be cut into spans, pooled and tested."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtcw.errors import GtcwError
from gtcw.schemes.nulls import AnyOf, Floats, Null

Integers = NDArray[np.int64]
Words = NDArray[np.uint64]
Mask = NDArray[np.bool_]


def table_of(*columns: Any) -> Floats:
    table = np.empty((len(columns[0]), len(columns)))
    for number, column in enumerate(columns):
        table[:, number] = column
    return table


def is_first(ids: Words) -> Mask:
    """Which entries are the first with their value."""
    first = np.zeros(len(ids), bool)
    first[np.unique(ids, return_index=True)[1]] = True
    return first


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """A row for each scored piece of text, by byte offset. Rows with equal ids are one random draw."""

    offsets: Integers
    ends: Integers
    ids: Words
    table: Floats
    null: Null

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> "Evidence":
        return Evidence(self.offsets[rows], self.ends[rows], self.ids[rows], self.table[rows], self.null)

    @property
    def scores(self) -> Floats:
        return self.table[:, 0]

    @property
    def excess(self) -> Floats:
        """The scores, scaled to mean 0 and variance 1 on unmarked text."""
        centred, deviation = self._centred()
        return centred / deviation

    def log_ratios(self, tilt: float) -> Floats:
        """`tilt * excess`, less a constant that gives its exponential mean 1 on unmarked text; tilt < 1."""
        centred, deviation = self._centred()
        return tilt / deviation * centred - self.null.cumulant(self.table, tilt / deviation)

    def _centred(self) -> tuple[Floats, float]:
        centred, variance = self.null.centre(self.table)
        return centred, (float(np.sqrt(np.mean(variance))) if len(self) else 0.0) or 1.0

    @property
    def green(self) -> int | None:
        return int(self.distinct().scores.sum()) if self.null.coloured else None

    def between(self, start: int, end: int) -> "Evidence":
        return self[(start <= self.offsets) & (self.offsets < end)]

    def distinct(self) -> "Evidence":
        return self[is_first(self.ids)]

    def log_p(self) -> float:
        return self.null.log_p(self.table[is_first(self.ids)]) if len(self) else 0.0

    def z(self) -> float:
        return self.null.z(self.table[is_first(self.ids)]) if len(self) else 0.0

    def parts(self) -> list["Evidence"]:
        """The simple tests that this one combines."""
        if not isinstance(self.null, AnyOf):
            return [self]
        parts = [self[self.table[:, 1] == number] for number in range(len(self.null.tests))]
        return [
            replace(part, table=part.table[:, :1], null=test)
            for part, test in zip(parts, self.null.tests, strict=True)
        ]


def pool(texts: Sequence[Evidence]) -> Evidence:
    """The evidence of several texts under one key and scheme."""
    if len({text.null for text in texts}) != 1:
        raise GtcwError("pooling needs at least one text, and the same scheme for all")
    return Evidence(
        np.concatenate([text.offsets for text in texts]),
        np.concatenate([text.ends for text in texts]),
        np.concatenate([text.ids for text in texts]),
        np.concatenate([text.table for text in texts]),
        texts[0].null,
    )


def any_of(tests: Sequence[Evidence]) -> Evidence:
    """One text's evidence from several tests, each with a plain score, of which the best decides."""
    null = AnyOf(tuple(test.null for test in tests))
    numbered = [
        replace(
            test, ids=test.ids ^ np.uint64(number << 56), table=np.insert(test.table, 1, number, 1), null=null
        )
        for number, test in enumerate(tests)
    ]
    joined = pool(numbered)
    return joined[np.argsort(joined.offsets, kind="stable")]
