"""A model that never ends its text, so that every answer has the length at which papers report."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np

from gtcw.evaluate.generating import Hardware
from gtcw.generation.engine import Branches, Engine, Logits, Row


class _Endless:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def _masked(self, logits: Logits) -> Logits:
        logits[:, list(self._engine.end_tokens)] = -np.inf
        return logits

    def read(self, tokens: Sequence[int], first: int = 0) -> Logits:
        return self._masked(self._engine.read(tokens, first))

    def open(self, prompt: Sequence[int]) -> tuple[Branches, Logits]:
        branches, logits = self._engine.open(prompt)
        return branches, self._masked(logits.copy())  # the engine keeps these for the next such prompt

    def step(self, work: Sequence[tuple[Any, Sequence[Row]]]) -> list[Logits]:
        return [self._masked(logits) for logits in self._engine.step(work)]


@lru_cache(maxsize=1)  # replays are cached by engine
def endless(engine: Any) -> Engine:
    return cast(Engine, _Endless(engine))


class EndlessHardware(Hardware):
    def engine(self, model: str) -> Engine:
        return endless(cast(Hashable, super().engine(model)))
