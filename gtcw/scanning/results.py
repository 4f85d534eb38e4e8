"""What a scan yields, for every surface. Results hold neither colours nor source text."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

from gtcw.errors import GtcwError
from gtcw.mark.statistics import format_p
from gtcw.mark.verdict import Count, Detection, Verdict

LineRanges = tuple[tuple[int, int], ...]  # from 1, inclusive

_VERSION = 1
_NAMED_SYMBOLS = 3


class KeyName(NamedTuple):
    label: str
    fingerprint: str


@dataclass(frozen=True)
class Finding:
    """A marked span. `log_p` is that of the span alone; the search is paid for by the threshold."""

    path: str
    start_line: int
    end_line: int
    log_p: float
    key: str
    fingerprint: str
    scored: int
    green: int | None
    language: str
    id: str
    scheme: str = "gtcw"
    symbols: tuple[str, ...] = ()
    acknowledged: bool = False
    reason: str = ""
    cell: int | None = None
    added: LineRanges = ()

    @property
    def p_value(self) -> float:
        return math.exp(self.log_p)

    @property
    def message(self) -> str:
        places = [f"cell {self.cell}"] if self.cell else []
        places += self.symbols[:_NAMED_SYMBOLS]
        more = len(self.symbols) - _NAMED_SYMBOLS
        place = f" in {', '.join(places)}{f' and {more} more' if more > 0 else ''}" if places else ""
        scheme = "" if self.scheme == "gtcw" else f"{self.scheme} "
        state = f"; acknowledged{self.reason and f': {self.reason}'}" if self.acknowledged else ""
        lines = "The added lines among" if len(self.added) > 1 else "Lines"
        return (
            f"{lines} {self.start_line}-{self.end_line}{place} carry the {scheme}mark of key '{self.key}' "
            f"({self.fingerprint}): {describe_evidence(self)}{state}"
        )


def describe_evidence(test: Finding | Detection) -> str:
    counts = f"{test.scored} scored" if test.green is None else f"{test.green} of {test.scored} green"
    return f"{counts}, p = {format_p(test.log_p)}"


@dataclass(frozen=True)
class Checked:
    """A file that was read, and in which language."""

    path: str
    language: str
    lines: int
    verdict: Verdict


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class Report:
    keys: tuple[KeyName, ...]
    rate: float
    findings: tuple[Finding, ...] = ()
    checked: tuple[Checked, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    pools: tuple[Detection, ...] = ()  # a diff's added lines as one text, under each key
    pool_acknowledged: bool = False

    @property
    def lines(self) -> int:
        return sum(file.lines for file in self.checked)

    @property
    def pool(self) -> Detection | None:
        return min(self.pools, key=lambda pool: pool.log_p, default=None)

    @property
    def verdict(self) -> Verdict:
        if self.findings:
            return Verdict.MARKED
        verdicts = {test.verdict for test in self.pools or self.checked}
        return next(filter(verdicts.__contains__, Verdict), Verdict.NOT_CHECKED)

    @property
    def unacknowledged(self) -> bool:
        pooled = any(pool.verdict is Verdict.MARKED for pool in self.pools) and not self.pool_acknowledged
        return pooled or not all(finding.acknowledged for finding in self.findings)

    @staticmethod
    def merge(reports: Iterable["Report"]) -> "Report":
        """Join the reports on one or more batches of files. Pooled tests cannot be joined."""
        parts = list(reports)
        return Report(
            parts[0].keys,
            parts[0].rate,
            tuple(finding for part in parts for finding in part.findings),
            tuple(file for part in parts for file in part.checked),
            tuple(file for part in parts for file in part.skipped),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "version": _VERSION,
            "verdict": self.verdict.value,
            "keys": [key._asdict() for key in self.keys],
            "rate": self.rate,
            "lines": self.lines,
            "findings": [asdict(finding) | {"p_value": finding.p_value} for finding in self.findings],
            "pools": [pool.to_json() | {"log_p": pool.log_p} for pool in self.pools],
            "pool_acknowledged": self.pool_acknowledged,
            "skipped": [dict(vars(file)) for file in self.skipped],
            "checked": [vars(file) | {"verdict": file.verdict.value} for file in self.checked],
        }

    @staticmethod
    def from_json(data: Any) -> "Report":
        try:
            if data["version"] != _VERSION:
                raise GtcwError(f"this release reads version {_VERSION} of scan reports only; upgrade GTCW")
            return Report(
                tuple(KeyName(key["label"], key["fingerprint"]) for key in data["keys"]),
                data["rate"],
                tuple(Finding(**_fields_of(Finding, finding)) for finding in data["findings"]),
                tuple(Checked(**_fields_of(Checked, file)) for file in data["checked"]),
                tuple(Skipped(**_fields_of(Skipped, file)) for file in data["skipped"]),
                tuple(Detection(**_fields_of(Detection, pool)) for pool in data["pools"]),
                data["pool_acknowledged"],
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise GtcwError("not a scan report") from None


_FROM_JSON: dict[str, Any] = {
    "verdict": Verdict,
    "symbols": tuple,
    "added": lambda ranges: tuple(map(tuple, ranges)),
    "channels": lambda channels: {name: Count(**count) for name, count in channels.items()},
}


def _fields_of(kind: Any, data: Any) -> dict[str, Any]:
    values = {field.name: data[field.name] for field in fields(kind)}
    return values | {name: convert(values[name]) for name, convert in _FROM_JSON.items() if name in values}
