"""The test: green draws among distinct sites, against the exact binomial tail."""

import math

import numpy as np
from numpy.typing import NDArray

from gtcw.mark.colours import Colours, draws
from gtcw.mark.keys import Key
from gtcw.mark.rules import Channel, Digests
from gtcw.mark.sites import Sites, channels_of
from gtcw.mark.statistics import log_binomial_tail
from gtcw.mark.verdict import DEFAULT_ALPHA, Count, Detection, Verdict

# Renaming turns the names into noise, and a careful writer leaves the shape to the model, so each is also
# tested alone. Each view gets an equal share of the error budget.
VIEWS = (tuple(Channel), (Channel.SHAPE,), (Channel.NAME, Channel.BINDING))

# The share of green draws at the default strength, which leaves the shape and the comments of code alone.
_TYPICAL_IN_CODE = {Channel.SHAPE: 0.5, Channel.NAME: 0.55, Channel.BINDING: 0.61, Channel.PROSE: 0.5}
_TYPICAL_IN_PROSE = _TYPICAL_IN_CODE | {Channel.PROSE: 0.58}


def log_p_value(counts: dict[Channel, Count]) -> float:
    tails = (
        log_binomial_tail(sum(counts[c].green for c in view), sum(counts[c].scored for c in view))
        for view in VIEWS
    )
    return min(0.0, min(tails) + math.log(len(VIEWS)))


def typical_log_p(digests: Digests) -> float:
    """The p-value that marked text with such distinct sites reaches about half the time."""
    scored = _by_channel(digests, draws(digests))
    typical = _TYPICAL_IN_CODE if scored[Channel.SHAPE] else _TYPICAL_IN_PROSE
    return log_p_value({c: Count(scored[c], round(scored[c] * typical[c])) for c in Channel})


def _by_channel(digests: Digests, values: NDArray[np.integer]) -> list[int]:
    return list(map(int, np.bincount(channels_of(digests), values, len(Channel))))


def weigh(sites: Sites, key: Key, alpha: float = DEFAULT_ALPHA) -> Detection:
    """Test `sites` as one whole, counting each repeated site once."""
    digests = np.unique(sites.digests)
    scored, green = _by_channel(digests, draws(digests)), _by_channel(digests, Colours(key).greens(digests))
    counts = {channel: Count(scored[channel], green[channel]) for channel in Channel}
    log_p = log_p_value(counts)
    return Detection(
        Verdict.of(log_p, typical_log_p(digests), alpha),
        log_p,
        sum(scored),
        sum(green),
        key.label,
        key.fingerprint,
        channels={channel.name.lower(): count for channel, count in counts.items()},
    )
