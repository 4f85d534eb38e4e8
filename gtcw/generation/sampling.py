"""Sampling as noise on the logits, and the candidates that are close to the best."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gtcw.generation.engine import Logits

_NEGLIGIBLE = 18.0  # nats below the best token


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    random: np.random.Generator = field(default_factory=np.random.default_rng)

    def perturb(self, logits: Logits) -> Logits:
        """Add Gumbel noise, after which the largest logit is an exact sample."""
        if not self.temperature:
            return logits
        tokens = (logits >= logits.max() - _NEGLIGIBLE * self.temperature).nonzero()[0]
        if self.top_k or self.top_p < 1:
            tokens = tokens[np.argsort(-logits[tokens], kind="stable")][: self.top_k or None]
            mass = np.exp((logits[tokens] - logits[tokens[0]]) / self.temperature).cumsum()
            tokens = tokens[: mass.searchsorted(self.top_p * mass[-1]) + 1]
        noisy = logits - np.float32(2 * _NEGLIGIBLE * self.temperature if self.top_k or self.top_p < 1 else 0)
        noisy[tokens] = logits[tokens] + self.temperature * self.random.gumbel(size=len(tokens))
        return noisy

    def choose(self, logits: Logits) -> int:
        return int(self.perturb(logits).argmax())


def candidates(logits: Logits, max_regret: float, limit: int) -> tuple[NDArray[np.intp], Logits]:
    """The likeliest tokens within `max_regret` of the best, best first, and their regrets."""
    top = logits.max()
    tokens = (logits >= top - max_regret).nonzero()[0]
    if not len(tokens):
        raise FloatingPointError("the model's logits hold NaN")
    tokens = tokens[np.argsort(-logits[tokens], kind="stable")[:limit]]
    return tokens, top - logits[tokens]
