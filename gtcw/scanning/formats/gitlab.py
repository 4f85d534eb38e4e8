"""A GitLab code quality report."""

import hashlib
import json
from typing import Any

from gtcw.mark.verdict import Verdict
from gtcw.scanning.formats.summary import main_lines, pooled_test, printable
from gtcw.scanning.results import Report
from gtcw.scanning.sources import is_gap


def render(report: Report) -> str:
    issues = [
        _issue("marked-code", f.message, f.path, main_lines(f), "info" if f.acknowledged else "minor", f.id)
        for f in report.findings
    ]
    if report.pool and report.pool.verdict is Verdict.MARKED:
        # The format has no place for a result on several files.
        path = max(report.checked, key=lambda file: file.lines).path
        severity = "info" if report.pool_acknowledged else "minor"
        issues.append(_issue("marked-diff", pooled_test(report), path, (1, 1), severity))
    for file in filter(is_gap, report.skipped):
        issues.append(_issue("not-checked", f"Not checked: {file.reason}", file.path, (1, 1), "info"))
    return json.dumps(issues, indent=1) + "\n"


def _issue(
    check: str, description: str, path: str, lines: tuple[int, int], severity: str, identity: str = ""
) -> dict[str, Any]:
    return {
        "description": printable(description),
        "check_name": f"gtcw/{check}",
        "fingerprint": identity or hashlib.sha256(f"{check} {path!a}".encode()).hexdigest()[:32],
        "severity": severity,
        "location": {"path": path, "lines": {"begin": lines[0], "end": lines[1]}},
    }
