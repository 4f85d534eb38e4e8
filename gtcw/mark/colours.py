"""Keyed colours. A site draws one or more, each green with probability one half."""

import numpy as np
from numpy.typing import NDArray

from gtcw.mark.keys import Key
from gtcw.mark.rules import Channel, Digests
from gtcw.mark.sites import channels_of

# A new name is a wide choice that costs little, so it weighs as much as many lexemes.
DRAWS = {Channel.SHAPE: 1, Channel.NAME: 4, Channel.BINDING: 16, Channel.PROSE: 1}
_DRAWS = np.array([DRAWS[channel] for channel in Channel], np.int64)
_MASKS = np.array([(1 << DRAWS[channel]) - 1 for channel in Channel], np.uint64)


def draws(digests: Digests) -> NDArray[np.int64]:
    """How many colours each site draws."""
    return _DRAWS[channels_of(digests)]


class Colours:
    def __init__(self, key: Key) -> None:
        self._prf = key.prf("gtcw format 1 sites")

    def greens(self, digests: Digests) -> NDArray[np.uint8]:
        """How many of each site's draws are green."""
        counts: NDArray[np.uint8] = np.bitwise_count(self._prf(digests) & _MASKS[channels_of(digests)])
        return counts
