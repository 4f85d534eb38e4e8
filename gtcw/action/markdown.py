"""The page that serves as job summary, comment and check. The change's own text stands only in code spans."""

import os
import re
from collections.abc import Iterator
from urllib.parse import quote

from gtcw.action.outcome import Outcome
from gtcw.scanning.formats.summary import counted, coverage, printable, summary
from gtcw.scanning.results import Finding, describe_evidence

_LONGEST_TEXT = 1000
_RESERVE = 200  # bytes, for the line that counts what was left out


def page(outcome: Outcome, repository_url: str, limit: int) -> str:
    """At most `limit` bytes; findings that do not fit are counted."""
    text = "".join(f"{paragraph}\n\n" for paragraph in _opening(outcome))
    rows, room = [], limit - _RESERVE - len(text.encode())
    for finding in sorted(outcome.findings, key=lambda finding: finding.acknowledged):
        row = _row(finding, f"{repository_url}/blob/{outcome.head}")
        if (room := room - len(row.encode())) < 0:
            break
        rows.append(row)
    if left := len(outcome.findings) - len(rows):
        rows.append(f"- and {counted(left, 'more span')}; the JSON report has them all\n")
    return text + "".join(rows)


def code(text: str) -> str:
    """Inside a code span nothing is markup, a link or a mention."""
    text = printable(text)[:_LONGEST_TEXT]
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def _plain(sentences: str) -> str:
    """For our own words, with the names that the workflow gave its labels and keys."""
    return re.sub(r"[\\`*_~\[\]<>&$]", r"\\\g<0>", sentences)


def _opening(outcome: Outcome) -> Iterator[str]:
    yield f"### GTCW: {outcome.title}"
    yield _plain(" ".join(outcome.decision))
    if outcome.report is None:
        yield f"Nothing is known about this change: {code(outcome.cause)}"
        return
    reading, *skips = coverage(outcome.report)
    yield _plain(" ".join([f"Commit {outcome.head}.", reading, *summary(outcome.report)[1 + len(skips) :]]))
    yield from map(code, skips[:20])


def _row(finding: Finding, files_url: str) -> str:
    first, last = finding.start_line, finding.end_line
    address = f"{files_url}/{quote(os.fsencode(finding.path))}#L{first}-L{last}"
    place = f" in {code(', '.join(finding.symbols[:3]))}" if finding.symbols else ""
    state = f"; acknowledged {finding.reason and code(finding.reason)}" if finding.acknowledged else ""
    return (
        f"- {code(finding.path)}, [lines {first}-{last}]({address}){place}: "
        f"key {code(finding.key)}, {describe_evidence(finding)}{state}\n"
    )
