"""What a benchmark is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

CONTINUATION, INSTRUCTION = PROMPTINGS = ("continuation", "instruction")


class Program(NamedTuple):
    """A whole text: the part that the prompt gave, then the part that is scored."""

    given: str
    written: str

    @property
    def text(self) -> str:
        return self.given + self.written

    @property
    def lines(self) -> int:
        """Non-blank written lines."""
        return sum(1 for line in self.written.split("\n") if line.strip())


@dataclass(frozen=True)
class Task:
    """One prompt: an instruction, or a prefix to continue.

    `closer` is the start of a stop string that belongs to the answer, such as a function's last brace.
    `tests` is the benchmark's own row, for its runner; it is None where there is nothing to run.
    """

    id: str
    language: str
    instruction: str | None = None
    prefix: str | None = None
    stop: tuple[str, ...] = ()
    closer: str = ""
    human: Program | None = None
    tests: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)

    def program(self, answer: str) -> Program:
        return Program(self.prefix or "", answer)


@dataclass(frozen=True)
class Benchmark:
    name: str
    prompting: str
    tasks: tuple[Task, ...]
