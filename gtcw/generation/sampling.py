"""Sampling as noise on the logits, and the candidates that are close to the best."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gtcw.generation.engine import Logits
from gtcw.schemes.step import NEGLIGIBLE, Sampling, Step


@dataclass(frozen=True)
class Sampler:
    sampling: Sampling
    random: np.random.Generator

    def perturb(self, logits: Logits) -> Logits:
        """Add Gumbel noise, after which the largest logit is an exact sample."""
        sampling = self.sampling
        if not sampling.temperature:
            return logits
        tokens = Step(logits, sampling, (), 0).candidates()
        is_cut = sampling.top_k or sampling.top_p < 1
        noisy = logits - np.float32(2 * NEGLIGIBLE * sampling.temperature if is_cut else 0)
        noisy[tokens] = logits[tokens] + sampling.temperature * self.random.gumbel(size=len(tokens))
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
