"""For a terminal."""

from gtcw.scanning.formats.summary import printable, summary
from gtcw.scanning.results import Report


def render(report: Report, *, verbose: bool = False) -> str:
    lines = [f"{finding.path}:{finding.start_line}: {finding.message}" for finding in report.findings]
    if verbose:
        lines += (f"{file.path}: read as {file.language}: {file.verdict}" for file in report.checked)
        lines += (f"{file.path}: skipped: {file.reason}" for file in report.skipped)
    return "".join(f"{printable(line)}\n" for line in [*lines, *summary(report)])
