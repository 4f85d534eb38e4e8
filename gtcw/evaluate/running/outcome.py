"""What every language's runner takes and gives."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

from gtcw.evaluate.tasks import Task


class Outcome(StrEnum):
    PASS = "pass"
    BASE_ONLY = "base-only"  # passes the original tests, but not those that EvalPlus added
    FAIL = "fail"
    TIMEOUT = "timeout"
    NO_BUILD = "no-build"


class Runner(Protocol):
    def run(self, programs: Sequence[tuple[Task, str]]) -> list[Outcome]:
        """Test whole programs. A fault in the set-up raises; it never counts as a failed test."""
