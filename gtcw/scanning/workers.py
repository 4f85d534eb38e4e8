"""Running units on this machine's cores."""

import gc
import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from gtcw.errors import GtcwError
from gtcw.scanning.results import Skipped
from gtcw.scanning.sources import Source
from gtcw.scanning.units import Job, Outcome, Unit, run_unit

_UNIT_BYTES = 1 << 19
_FILE_BYTES = 2000  # what opening a file costs, in bytes of scanning
_UNITS_A_WORKER = 2  # below which starting a worker costs more than it saves

_job: Job  # set in workers only, so that it is sent once to each


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def into_units(sources: Iterable[Source | Skipped], *, is_base: bool = False) -> list[Unit]:
    units: list[Unit] = []
    room = 0
    for source in sources:
        if room <= 0:
            units.append(Unit([], is_base))
            room = _UNIT_BYTES
        units[-1].sources.append(source)
        if isinstance(source, Source):
            with suppress(OSError):
                room -= _FILE_BYTES + (
                    os.path.getsize(source.path) if source.text is None else len(source.text)
                )
    return units


def run_units(job: Job, units: Sequence[Unit], jobs: int) -> Iterator[Outcome]:
    """The units' outcomes, in order."""
    workers = min(jobs, len(units) // _UNITS_A_WORKER)
    if workers < 2:
        with _without_collector():  # once for all, since each pause ends in a search
            yield from (run_unit(job, unit) for unit in units)
        return
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(job,))
    running: deque[Future[Outcome]] = deque()
    try:
        for unit in units:
            running.append(pool.submit(_run_in_worker, unit))
            if len(running) > 32 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenExecutor:
        raise GtcwError("a worker was killed, perhaps for lack of memory; try fewer with --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: Job) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports an interruption


def _run_in_worker(unit: Unit) -> Outcome:
    return run_without_collector(_job, unit)


def run_without_collector(job: Job, unit: Unit) -> Outcome:
    with _without_collector():
        return run_unit(job, unit)


@contextmanager
def _without_collector() -> Iterator[None]:
    """The recogniser's caches hold no garbage, and searching them for it takes a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
