"""Clocks, and the row that every part reports."""

import resource
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import psutil

from gtcw.mark.keys import Key

KEY = Key(bytes(range(32)), "benchmark")
HEADING = "| What | Input | Ours, ms | Peer | The peer's, ms | Ratio | Aim |\n|---|---|--:|---|--:|--:|--:|"


class Row(NamedTuple):
    what: str
    input: str
    ours: float  # seconds
    peer: str
    theirs: float
    aim: float | None = None  # the largest ratio that we are content with

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        ours, theirs = (f"{1e3 * took:,.{2 if took < 0.1 else 0}f}" for took in (self.ours, self.theirs))
        cells = [self.what, self.input, ours, self.peer, theirs, f"{self.ratio:.3g}", str(self.aim or "")]
        return f"| {' | '.join(cells)} |"


def timed(work: Callable[[], object], clock: Callable[[], float] = time.process_time, runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = clock()
        work()
        times.append(clock() - start)
    return statistics.median(times)


def children_time() -> float:
    """Of the processes that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def clock_of(pid: int) -> Callable[[], float]:
    """Of a running process and the children that it has now."""
    pids = [pid, *(child.pid for child in psutil.Process(pid).children())]
    return lambda: sum(
        time.clock_gettime(~one << 3 | 2) for one in pids
    )  # as clock_getcpuclockid numbers them
