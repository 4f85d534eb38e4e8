"""The test: green draws among distinct sites, against the exact binomial tail."""

import math

import numpy as np

from gtcw.mark.colours import Colours, draws
from gtcw.mark.keys import Key
from gtcw.mark.rules import Channel
from gtcw.mark.sites import Sites, channels_of
from gtcw.mark.statistics import log_binomial_tail
from gtcw.mark.verdict import DEFAULT_ALPHA, Count, Detection, Verdict

# Renaming turns the name channels into noise, so shape is also tested alone. Each view gets an equal
# share of the error budget.
VIEWS = (tuple(Channel), (Channel.SHAPE,))

# The share of green draws in code marked at the default strength.
TYPICAL_GREEN_RATE = 0.57


def log_p_value(counts: dict[Channel, Count]) -> float:
    tails = (
        log_binomial_tail(sum(counts[c].green for c in view), sum(counts[c].scored for c in view))
        for view in VIEWS
    )
    return min(0.0, min(tails) + math.log(len(VIEWS)))


def typical_log_p(scored: int) -> float:
    """The p-value that marked code with this many draws reaches about half the time."""
    return log_binomial_tail(round(scored * TYPICAL_GREEN_RATE), scored) + math.log(len(VIEWS))


def weigh(sites: Sites, key: Key, alpha: float = DEFAULT_ALPHA) -> Detection:
    """Test `sites` as one whole, counting each repeated site once."""
    digests = np.unique(sites.digests)
    channels = channels_of(digests)
    scored = np.bincount(channels, draws(digests), len(Channel))
    green = np.bincount(channels, Colours(key).greens(digests), len(Channel))
    counts = {channel: Count(int(scored[channel]), int(green[channel])) for channel in Channel}
    log_p = log_p_value(counts)
    return Detection(
        Verdict.of(log_p, typical_log_p(int(scored.sum())), alpha),
        log_p,
        int(scored.sum()),
        int(green.sum()),
        key.label,
        key.fingerprint,
        channels={channel.name.lower(): count for channel, count in counts.items()},
    )
