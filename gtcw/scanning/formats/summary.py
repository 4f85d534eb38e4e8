"""The closing sentences that all formats share."""

from collections import Counter, defaultdict

from gtcw.mark.verdict import Verdict
from gtcw.scanning.results import Finding, Report, describe_evidence
from gtcw.scanning.sources import is_gap

_NAMED_FILES = 3


def summary(report: Report) -> list[str]:
    """What was read and skipped, then the verdict. Names in it are users' text, made printable."""
    return [*coverage(report), *([pooled_test(report)] if report.pools else []), _conclusion(report)]


def coverage(report: Report) -> list[str]:
    return [_reading(report), *_skips(report)]


def printable(text: str) -> str:
    """`text` with control characters and undecodable bytes spelled out, so that it stays one inert line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def main_lines(finding: Finding) -> tuple[int, int]:
    """The lines to point at. Hosts show a note on a pull request only if all its lines are in the diff."""
    whole = finding.start_line, finding.end_line
    return max(finding.added, key=lambda lines: lines[1] - lines[0], default=whole)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def pooled_test(report: Report) -> str:
    pool = report.pool
    assert pool, "only a diff is pooled"
    state = ", all of it acknowledged" if report.pool_acknowledged else ""
    return (
        f"All added lines as one test: {pool.verdict}{state} (key '{pool.key}', {describe_evidence(pool)})."
    )


def _reading(report: Report) -> str:
    languages = Counter(file.language for file in report.checked).most_common()
    read_as = f" ({', '.join(f'{count:,} as {name}' for name, count in languages)})" if languages else ""
    keys = ", ".join(f"'{label}' ({fingerprint})" for label, fingerprint in report.keys)
    return (
        f"Checked {counted(report.lines, 'added line' if report.pools else 'line')} "
        f"in {counted(len(report.checked), 'file')}{read_as} with key{'s' * (len(report.keys) > 1)} {keys}."
    )


def _skips(report: Report) -> list[str]:
    paths = defaultdict(list)
    for file in sorted(report.skipped, key=is_gap, reverse=True):
        paths[file.reason].append(file.path)
    sentences = []
    for reason, names in paths.items():
        more = f" and {len(names) - _NAMED_FILES:,} more" if len(names) > _NAMED_FILES else ""
        sentences.append(printable(f"Skipped, {reason}: {', '.join(names[:_NAMED_FILES])}{more}."))
    return sentences


def _conclusion(report: Report) -> str:
    short = sum(file.verdict is Verdict.TOO_SHORT for file in report.checked)
    if report.pools or report.verdict is Verdict.TOO_SHORT:
        short = 0
    aside = f" Too short to tell: {counted(short, 'file')}." if short else ""
    if not report.findings:
        return f"Verdict: {report.verdict} ({report.verdict.meaning}).{aside}"
    acknowledged = sum(finding.acknowledged for finding in report.findings)
    spans = counted(len(report.findings), "span") + (
        f", {acknowledged:,} acknowledged" if acknowledged else ""
    )
    return f"Verdict: marked ({spans}).{aside}"
