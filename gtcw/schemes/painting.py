"""Colours for `explain`, also where a scheme's scores are not colours."""

import numpy as np

from gtcw.mark.painting import Paint
from gtcw.schemes.evidence import Evidence
from gtcw.schemes.nulls import DependentRatios, Resampled


def paint_tokens(evidence: Evidence) -> list[Paint]:
    """A score above chance is green. Tokens that share a character, or have two scores, are joined."""
    if not len(evidence) or isinstance(evidence.null, DependentRatios | Resampled):
        return []
    first = evidence.distinct()
    places = np.flatnonzero(first.offsets >= np.append(0, first.ends[:-1]))
    greens = np.add.reduceat((first.excess > 0).astype(np.int64), places)
    ends, scored = np.maximum.reduceat(first.ends, places), np.diff(places, append=len(first))
    return list(map(Paint, first.offsets[places].tolist(), ends.tolist(), greens.tolist(), scored.tolist()))
