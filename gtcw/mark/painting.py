"""Which stretches of a text are green and which red."""

from typing import NamedTuple

import numpy as np

from gtcw.mark.colours import Colours, draws
from gtcw.mark.keys import Key
from gtcw.mark.sites import Sites


class Paint(NamedTuple):
    """The draws that count for the lexeme between two byte offsets."""

    start: int
    end: int
    green: int
    scored: int

    @property
    def colour(self) -> str:
        return "green" if 2 * self.green > self.scored else "red"


def paint(sites: Sites, key: Key) -> list[Paint]:
    """One entry for each scored lexeme, in order. A repeated site counts where it first stands."""
    first = sites[np.sort(np.unique(sites.digests, return_index=True)[1])]
    starts, places = np.unique(first.starts, return_index=True)
    if not len(starts):
        return []
    greens = np.add.reduceat(Colours(key).greens(first.digests).astype(np.int64), places)
    scored = np.add.reduceat(draws(first.digests), places)
    return list(map(Paint, starts.tolist(), first.ends[places].tolist(), greens.tolist(), scored.tolist()))
