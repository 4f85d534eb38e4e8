"""The prompts that an engine has read lately, so that a new one is read only from where it differs."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from gtcw.generation.engine import Logits

_PROMPTS = 8

Memory = TypeVar("Memory")  # an engine's own record of some tokens


class ReadPrompt(NamedTuple, Generic[Memory]):
    tokens: list[int]
    memory: Memory
    logits: Logits
    size: int  # in the unit of the cache's room


class PromptCache(Generic[Memory]):
    def __init__(self, room: int, release: Callable[[Memory], None] = lambda _: None) -> None:
        """The latest prompt is always kept, and the others within `room`."""
        self._room, self._release = room, release
        self._prompts: list[ReadPrompt[Memory]] = []  # the latest last

    def known_length(self, tokens: Sequence[int]) -> int:
        return max((_shared_length(tokens, known.tokens) for known in self._prompts), default=0)

    def fetch(
        self, tokens: list[int], read_on: Callable[[list[int], Memory | None, int], ReadPrompt[Memory]]
    ) -> ReadPrompt[Memory]:
        """`read_on(tokens, memory, length)` reads what follows the first `length` tokens of `memory`."""
        prompts = self._prompts
        place = next((place for place, known in enumerate(prompts) if known.tokens == tokens), None)
        if place is not None:
            prompts.append(prompts.pop(place))
            return prompts[-1]
        # The last token is always read, for its logits.
        lengths = [_shared_length(tokens[:-1], known.tokens) for known in prompts]
        length = max(lengths, default=0)
        nearest = prompts[lengths.index(length)] if length else None
        prompts.append(read_on(tokens, nearest.memory if nearest else None, length))
        if nearest and len(nearest.tokens) == length:  # the new prompt holds all of it
            self._release(prompts.pop(lengths.index(length)).memory)
        while len(prompts) > _PROMPTS or sum(known.size for known in prompts[:-1]) > self._room:
            self._release(prompts.pop(0).memory)
        return prompts[-1]


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    length = min(len(first), len(second))
    return int(np.append(np.equal(first[:length], second[:length]), False).argmin())
