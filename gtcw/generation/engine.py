"""What a writer needs from a model, and what a model needs from a writer."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gtcw.generation.answer import Answer
from gtcw.mark.vocabulary import Vocabulary

Logits = NDArray[np.float32]


class Row(NamedTuple):
    """One token to run: it continues row number `parent` of the same job's previous step."""

    parent: int
    token: int


class Branches(Protocol):
    """An engine's memory of one prompt and the tree of continuations grown from it."""

    def close(self) -> None: ...


class Engine(Protocol):
    name: str
    vocabulary: Vocabulary
    end_tokens: frozenset[int]
    context_length: int

    def encode(self, text: str, *, begin: bool = False) -> list[int]:
        """Tokenise; with `begin`, add what the model expects at the start of a plain document."""

    def chat_prompt(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Any] | None = None
    ) -> str | None:
        """The text up to the assistant's next words, or None if the model has no chat template."""

    def read(self, tokens: Sequence[int], first: int = 0) -> Logits:
        """The logits after each token from number `first` on, of shape [tokens, vocabulary]."""

    def cached_length(self, prompt: Sequence[int]) -> int:
        """How many tokens at the start of `prompt` the engine remembers from earlier prompts."""

    def open(self, prompt: Sequence[int]) -> tuple[Branches, Logits]:
        """Read a prompt. The logits, of shape [1, vocabulary], are row 0 of the first step."""

    def step(self, work: Sequence[tuple[Any, Sequence[Row]]]) -> list[Logits]:
        """Run the rows of several `Branches` at once; each gets logits of shape [rows, vocabulary]."""


class Writer(Protocol):
    """Chooses the tokens of one answer."""

    @property
    def answer(self) -> Answer:
        """What is settled so far. Later steps only add to it."""

    def advance(self, logits: Logits) -> list[Row]:
        """Take the logits of the rows last asked for, and ask for the next; none when finished.

        Asking for none before then has the model read the prompt and `answer` afresh.
        """
