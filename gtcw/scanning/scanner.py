"""From sources to a report. `Scanner` is the seam at which a remote scan replaces the local one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key
from gtcw.mark.sites import read_sites
from gtcw.mark.verdict import Detection, Verdict
from gtcw.scanning.documents import SiteReader, read_document
from gtcw.scanning.probes import SchemeChoice
from gtcw.scanning.results import KeyName, Report, Skipped
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from gtcw.scanning.units import Added, Job, Outcome, Unit, run_unit
from gtcw.scanning.workers import cores, into_units, run_units
from gtcw.schemes.evidence import Words, pool

_DEFAULT_SETTINGS = Settings()


class Scanner(Protocol):
    def scan(
        self, sources: Iterable[Source | Skipped], settings: Settings, base: Iterable[Source] | None = None
    ) -> Report:
        """With a `base`, this is a diff: what the base holds does not count, and the rest is pooled."""


class LocalScanner:
    """Scans on `jobs` processes; on every core for None."""

    def __init__(
        self,
        keys: Key | Iterable[Key],
        jobs: int | None = 1,
        progress: bool = False,
        scheme: SchemeChoice | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise GtcwError(f"jobs must be at least 1, not {jobs}")
        self.keys = _distinct(keys)
        self._jobs = jobs or cores()
        self._progress = progress
        self._scheme = scheme or SchemeChoice()

    def scan(
        self, sources: Iterable[Source | Skipped], settings: Settings, base: Iterable[Source] | None = None
    ) -> Report:
        job = Job(self.keys, settings.rate, self._scheme)
        held: list[list[Words]] = [[np.zeros(0, np.uint64)] for _ in job.probes]
        if base is not None:
            for outcome in self._outcomes(job, into_units(base, is_base=True)):
                for ids, files in zip(held, zip(*outcome.held, strict=True), strict=False):
                    ids += files
            job = replace(job, held=tuple(np.sort(np.concatenate(ids)) for ids in held))
        return _report(job, list(self._outcomes(job, into_units(sources))), settings)

    def run_units(self, job: Job, units: Sequence[Unit]) -> Iterator[Outcome]:
        """`run_unit` of each, in order. Override this to run them elsewhere."""
        return run_units(job, units, self._jobs)

    def _outcomes(self, job: Job, units: Sequence[Unit]) -> Iterable[Outcome]:
        outcomes = self.run_units(job, units)
        if not self._progress or len(units) < 2:
            return outcomes
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # a thread must not be running when workers fork
        layout = "Scanning {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"
        bar: Iterable[Outcome] = tqdm(outcomes, total=len(units), leave=False, bar_format=layout)
        return bar


def scan_text(
    text: str,
    keys: Key | Iterable[Key],
    *,
    path: str = "<text>",
    language: str | None = None,
    settings: Settings = _DEFAULT_SETTINGS,
    read: SiteReader = read_sites,
    symbols: bool = True,
) -> Report:
    """Scan one text in this thread. `read` may be any faster equal of `read_sites`."""
    job = Job(_distinct(keys), settings.rate, read=read, symbols=symbols)
    return _report(job, [run_unit(job, Unit([Source(path, text, language)]))], settings)


def _distinct(keys: Key | Iterable[Key]) -> tuple[Key, ...]:
    by_secret: dict[bytes, Key] = {}
    for key in [keys] if isinstance(keys, Key) else keys:
        if not isinstance(key, Key):
            raise GtcwError("a key is a gtcw.Key, such as Key.load(path) gives")
        by_secret.setdefault(key.secret, key)
    if not by_secret:
        raise GtcwError("a scan needs at least one key")
    return tuple(by_secret.values())


def _report(job: Job, outcomes: Sequence[Outcome], settings: Settings) -> Report:
    report = Report(
        tuple(KeyName(key.label, key.fingerprint) for key in job.keys),
        job.rate,
        tuple(finding for outcome in outcomes for finding in outcome.findings),
        tuple(file for outcome in outcomes for file in outcome.checked),
        tuple(file for outcome in outcomes for file in outcome.skipped),
    )
    if job.held is None:
        return report
    files = [file for outcome in outcomes for file in outcome.added]
    pools, rests = zip(*_pooled_tests(job, files, settings.alpha / len(job.probes)), strict=True)
    marked = [any(test.verdict is Verdict.MARKED for test in tests) for tests in (pools, rests)]
    return replace(report, pools=pools, pool_acknowledged=marked[0] and not marked[1])


def _pooled_tests(job: Job, files: list[list[Added]], alpha: float) -> Iterator[tuple[Detection, Detection]]:
    """Each probe's test of all the added lines, and of those that are not acknowledged."""
    nothing = read_document(Source("", ""))
    for number, probe in enumerate(job.probes):
        added = [file[number] for file in files]
        empty = probe.evidence(nothing)
        whole = probe.judge(pool([empty, *(evidence for evidence, _ in added)]), alpha)
        if any(acknowledged.any() for _, acknowledged in added):
            yield whole, probe.judge(pool([evidence[~mask] for evidence, mask in added]), alpha)
        else:
            yield whole, whole
