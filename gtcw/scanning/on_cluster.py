"""A scan whose units run on a Ray cluster, and which resumes after an interruption."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from gtcw.cluster import run_on_cluster
from gtcw.files import read_text, write_whole
from gtcw.mark.keys import Key
from gtcw.scanning.probes import SchemeChoice
from gtcw.scanning.results import Report
from gtcw.scanning.scanner import LocalScanner
from gtcw.scanning.sources import Source
from gtcw.scanning.units import Job, Outcome, Unit
from gtcw.scanning.workers import run_without_collector


class ClusterScanner(LocalScanner):
    """Files are read here and sent, so workers need no shared disk. They do get the keys."""

    def __init__(
        self,
        address: str,
        keys: Key | Iterable[Key],
        progress: bool = False,
        scheme: SchemeChoice | None = None,
    ) -> None:
        super().__init__(keys, 1, progress, scheme)
        self._address = address

    def run_units(self, job: Job, units: Sequence[Unit]) -> Iterator[Outcome]:
        journal = _Journal(job, units)
        finished: dict[int, Outcome] = {}

        def unfinished() -> Iterator[tuple[int, Unit]]:
            for number, unit in enumerate(map(_loaded, units)):
                if (outcome := journal.recall(number, unit)) is None:
                    yield number, unit
                else:
                    finished[number] = outcome

        given = 0
        for (number, _), outcome in run_on_cluster(self._address, _run, job, unfinished()):
            journal.keep(number, outcome)
            finished[number] = outcome
            while given in finished:
                yield finished.pop(given)
                given += 1
        yield from map(finished.pop, range(given, len(units)))
        journal.clear()


def _loaded(unit: Unit) -> Unit:
    return unit._replace(sources=[one.loaded() if isinstance(one, Source) else one for one in unit.sources])


def _run(job: Job, numbered: tuple[int, Unit]) -> Outcome:
    return run_without_collector(job, numbered[1])


class _Journal:
    """Finished units, named by all that their outcome depends on, so that a changed file is read again.

    A diff is not kept: its outcomes hold colours, which help to forge the mark.
    """

    def __init__(self, job: Job, units: Sequence[Unit]) -> None:
        self._job = job
        keys = [(key.label, key.fingerprint, key.fallback) for key in job.keys]
        start = [os.path.abspath(unit.sources[0].path) for unit in units[:1]]
        name = _digest((version("gtcw"), keys, job.rate, job.scheme, start))
        self._folder = user_cache_path("gtcw", appauthor=False) / "scans" / name
        self._files: dict[int, Path] = {}

    def recall(self, number: int, unit: Unit) -> Outcome | None:
        if unit.is_base or self._job.held is not None:
            return None
        file = self._files[number] = self._folder / f"{_digest(unit)}.json"
        if not file.exists():
            return None
        kept = Report.from_json(json.loads(read_text(file)))
        return Outcome(list(kept.findings), list(kept.checked), list(kept.skipped))

    def keep(self, number: int, outcome: Outcome) -> None:
        if file := self._files.get(number):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            files = tuple(outcome.checked), tuple(outcome.skipped)
            report = Report((), self._job.rate, tuple(outcome.findings), *files)
            write_whole(file, json.dumps(report.to_json()))

    def clear(self) -> None:
        if self._files:
            shutil.rmtree(self._folder, ignore_errors=True)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
