"""Counting a key's false findings on code that is known to be unmarked."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from gtcw.mark.statistics import log_binomial_tail
from gtcw.scanning.results import Report, Skipped
from gtcw.scanning.scanner import Scanner
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source

# Few teams have the millions of lines that it takes to test the default, so looser rates are tried too.
_LOOSER_RATES = (1e-3, 1e-4, 1e-5)
_SURPRISE = -4.6  # ln 0.01


class Trial(NamedTuple):
    report: Report
    lines: int

    @property
    def measured_rate(self) -> float:
        return len(self.report.findings) / max(self.lines, 1)

    @property
    def upper_rate(self) -> float:
        """The one-sided 95% limit of Clopper and Pearson, which takes findings to be independent."""
        low, high = 0.0, 1.0
        for _ in range(50):
            rate = (low + high) / 2
            is_plausible = log_binomial_tail(len(self.report.findings) + 1, self.lines, rate) < -0.051293
            low, high = (rate, high) if is_plausible else (low, rate)
        return high

    @property
    def breaks_promise(self) -> bool:
        return log_binomial_tail(len(self.report.findings), self.lines, self.report.rate) < _SURPRISE


def calibrate(scanner: Scanner, sources: Iterable[Source | Skipped], settings: Settings) -> list[Trial]:
    """A trial at each looser rate, then at the rate in force. Only the first reads every file."""
    trials: list[Trial] = []
    sources = list(sources)
    for rate in [*(rate for rate in _LOOSER_RATES if rate > settings.rate), settings.rate]:
        report = scanner.scan(sources, replace(settings, rate=rate))
        trials.append(Trial(report, trials[0].lines if trials else report.lines))
        accused = {finding.path for finding in report.findings}
        sources = [source for source in sources if source.path in accused]
    return trials
