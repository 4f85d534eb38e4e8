"""What a user asks a model to write."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from gtcw.errors import GtcwError
from gtcw.generation.sampling import Sampler
from gtcw.grammar.profile import profile_for
from gtcw.schemes.step import Sampling

DEFAULT_MAX_TOKENS = 1024
UNMARKED = "none"


@dataclass(frozen=True)
class Request:
    """An `instruction` to follow, a `prefix` to continue, or an instruction and the start of its answer."""

    language: str
    instruction: str | None = None
    prefix: str | None = None
    scheme: str = "gtcw"
    options: Mapping[str, str] = field(default_factory=dict)
    strength: str = "balanced"
    writer: str | None = None  # by default, the one that suits the strength and the language
    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    max_tokens: int = DEFAULT_MAX_TOKENS
    stop: tuple[str, ...] = ()
    seed: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", profile_for(self.language).name)
        if not 0 <= self.temperature < math.inf:
            raise GtcwError(f"the temperature must be 0 or more, not {self.temperature}")
        if self.max_tokens < 1:
            raise GtcwError(f"the token limit must be at least 1, not {self.max_tokens}")
        if self.top_k < 0 or not 0 < self.top_p <= 1 or (self.seed or 0) < 0:
            raise GtcwError(
                "top_k and the seed must not be negative, and top_p must be above 0 and at most 1"
            )

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.top_k)

    def new_sampler(self) -> Sampler:
        return Sampler(self.sampling, np.random.default_rng(self.seed))
