"""A scan's work, as picklable units that one plain function runs."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtcw.mark.keys import Key
from gtcw.mark.sites import read_sites
from gtcw.mark.verdict import DEFAULT_ALPHA, Verdict
from gtcw.scanning.acknowledgements import reasons_for
from gtcw.scanning.documents import Document, SiteReader, read_document
from gtcw.scanning.notebooks import NotebookError
from gtcw.scanning.probes import Probe, SchemeChoice, probes_for
from gtcw.scanning.results import Checked, Finding, LineRanges, Skipped
from gtcw.scanning.sources import Source
from gtcw.scanning.spans import SpanSearch, previous_occurrences
from gtcw.scanning.symbols import Symbols
from gtcw.schemes.evidence import Evidence, Mask, Words


@dataclass(frozen=True, eq=False)
class Job:
    """What all the units of a scan share."""

    keys: tuple[Key, ...]
    rate: float
    scheme: SchemeChoice = field(default_factory=SchemeChoice)
    held: tuple[Words, ...] | None = None  # in a diff, each probe's sorted ids that the base holds
    read: SiteReader = read_sites
    symbols: bool = True

    @property
    def probes(self) -> list[Probe]:
        return probes_for(self.keys, self.scheme)


class Unit(NamedTuple):
    sources: list[Source | Skipped]
    is_base: bool = False


class Added(NamedTuple):
    """One probe's evidence in one file of a diff."""

    evidence: Evidence
    acknowledged: Mask


@dataclass
class Outcome:
    """`held` and `added` have a row a file and a column a probe."""

    findings: list[Finding] = field(default_factory=list)
    checked: list[Checked] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    held: list[list[Words]] = field(default_factory=list)
    added: list[list[Added]] = field(default_factory=list)


def run_unit(job: Job, unit: Unit) -> Outcome:
    outcome = Outcome()
    for entry in unit.sources:
        source = entry.loaded() if isinstance(entry, Source) else entry
        if isinstance(source, Skipped):
            outcome.skipped.append(source)
            continue
        try:
            file = _File(job, source, read_document(source, job.read))
        except NotebookError as error:
            outcome.skipped.append(Skipped(source.path, str(error)))
            continue
        if unit.is_base:
            outcome.held.append([file.evidence(probe).ids for probe in job.probes])
        else:
            file.scan(outcome)
    return outcome


class _File:
    def __init__(self, job: Job, source: Source, document: Document) -> None:
        self._job = job
        self._path = source.path
        self._document = document
        self._tested = None if source.added is None else _among(document.file_lines, source.added)
        self._symbols = Symbols(document)
        self._ids: Counter[str] = Counter()

    def evidence(self, probe: Probe) -> Evidence:
        evidence = probe.evidence(self._document)
        if self._tested is None:
            return evidence
        return evidence[self._tested[self._document.line_starts.searchsorted(evidence.offsets, "right") - 1]]

    def scan(self, outcome: Outcome) -> None:
        job, document = self._job, self._document
        findings, added, verdict = [], [], Verdict.TOO_SHORT
        for number, probe in enumerate(job.probes):
            evidence = self.evidence(probe)
            if job.held is not None:
                evidence = evidence[~_is_in(evidence.ids, job.held[number])]
            previous = previous_occurrences(evidence.ids)
            cuts = evidence.offsets.searchsorted(document.line_starts)
            lines = (cuts[1:] > cuts[:-1]).nonzero()[0]
            bounds = np.append(cuts[lines], len(evidence))
            search = SpanSearch(probe.ratios(evidence), previous, bounds, job.rate / len(job.probes))
            spans = [(int(lines[span.first]), int(lines[span.end - 1])) for span in search.spans()]
            acknowledged = np.zeros(len(evidence), bool)
            for (first, last), reason in zip(spans, reasons_for(spans, document.comments), strict=True):
                rows = slice(cuts[first], cuts[last + 1])
                acknowledged[rows] = reason is not None
                findings.append(self._finding(probe, evidence[rows], first, last, reason))
            if verdict is Verdict.TOO_SHORT and not probe.is_too_short(
                evidence, previous < 0, search.threshold, document.language
            ):
                verdict = Verdict.NONE
            added.append(Added(evidence, acknowledged))
        outcome.findings += sorted(findings, key=lambda finding: finding.start_line)
        count = len(document.file_lines) if self._tested is None else int(self._tested.sum())
        verdict = Verdict.MARKED if findings else verdict
        outcome.checked.append(Checked(self._path, document.language, count, verdict))
        if job.held is not None:
            outcome.added.append(added)

    def _finding(self, probe: Probe, rows: Evidence, first: int, last: int, reason: str | None) -> Finding:
        document = self._document
        test = probe.judge(rows, DEFAULT_ALPHA)
        # The smallest id usually outlives edits and shifts of the span's ends.
        name = f"{self._path!a} {test.fingerprint} {rows.ids.min()}"
        self._ids[name] += 1
        file_lines = document.file_lines[first : last + 1]
        return Finding(
            path=self._path,
            start_line=int(file_lines[0]),
            end_line=int(file_lines[-1]),
            log_p=test.log_p,
            key=test.key,
            fingerprint=test.fingerprint,
            scored=test.scored,
            green=test.green,
            language=document.language,
            id=hashlib.sha256(f"{name} {self._ids[name]}".encode()).hexdigest()[:32],
            scheme=test.scheme,
            symbols=self._symbols.at(rows.offsets) if self._job.symbols else (),
            acknowledged=reason is not None,
            reason=reason or "",
            cell=document.cell_at(int(rows.offsets[0])),
            added=() if self._tested is None else tuple(_runs(file_lines[self._tested[first : last + 1]])),
        )


def _among(lines: NDArray[np.intp], ranges: LineRanges) -> Mask:
    firsts, lasts = np.sort(np.array(ranges, np.intp).reshape(-1, 2).T)
    inside: Mask = firsts.searchsorted(lines, "right") > lasts.searchsorted(lines)
    return inside


def _runs(lines: NDArray[np.intp]) -> Iterator[tuple[int, int]]:
    for run in np.split(lines, (np.diff(lines) > 1).nonzero()[0] + 1):
        yield int(run[0]), int(run[-1])


def _is_in(ids: Words, ordered: Words) -> Mask:
    found: Mask = ordered.searchsorted(ids, "right") > ordered.searchsorted(ids)
    return found
