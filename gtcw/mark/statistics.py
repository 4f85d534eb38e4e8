"""Exact tails, in natural logs because real p-values underflow."""

import math

import numpy as np


def log_binomial_tail(successes: int, trials: int, rate: float = 0.5) -> float:
    """ln Pr[Binomial(trials, rate) >= successes]."""
    if successes <= 0:
        return 0.0
    if successes > trials:
        return -math.inf
    # Terms this far past the mode are below the last bit of the sum.
    last = min(trials, int(max(successes, trials * rate) + 6 * math.sqrt(trials) + 40))
    first_term = (
        math.lgamma(trials + 1)
        - math.lgamma(successes + 1)
        - math.lgamma(trials - successes + 1)
        + successes * math.log(rate)
        + (trials - successes) * math.log1p(-rate)
    )
    counts = np.arange(successes, last)
    later_terms = np.cumsum(np.log((trials - counts) / (counts + 1) * (rate / (1 - rate))))
    return min(0.0, first_term + float(np.logaddexp.reduce(later_terms, initial=0.0)))


def format_p(log_p: float) -> str:
    """A p-value for people, also below the smallest float."""
    if log_p > -700:
        return f"{math.exp(log_p):.2g}"
    return f"1e{math.ceil(log_p / math.log(10))}"
