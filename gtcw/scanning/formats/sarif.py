"""SARIF 2.1.0."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gtcw.mark.verdict import Verdict
from gtcw.scanning.formats.summary import main_lines, pooled_test, printable, summary
from gtcw.scanning.results import Finding, Report
from gtcw.scanning.sources import is_gap

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RULES = {
    "marked-code": "These lines carry a GTCW watermark.",
    "marked-diff": "The added lines, taken together, carry a GTCW watermark.",
}
_HELP = "To disclose a span, put the comment 'gtcw: acknowledged' on a line of its own above it."
# Brackets would make a link, and braces a placeholder.
_IN_MESSAGE = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render(report: Report) -> str:
    rules = [
        {
            "id": name,
            "shortDescription": {"text": text},
            "fullDescription": {"text": text},
            "help": {"text": _HELP},
        }
        for name, text in _RULES.items()
    ]
    results = list(map(_result, report.findings))
    if report.pool and report.pool.verdict is Verdict.MARKED:
        # GitHub refuses a result with no location.
        path = max(report.checked, key=lambda file: file.lines).path
        results.append(
            {
                "ruleId": "marked-diff",
                "level": "note" if report.pool_acknowledged else "warning",
                "message": _message(pooled_test(report)),
                "locations": [_location(path, (1, 1))],
            }
        )
    notifications: list[dict[str, Any]] = [{"level": "note", "message": _message(" ".join(summary(report)))}]
    notifications += (
        {
            "level": "warning",
            "message": _message(f"Not checked: {f.reason}"),
            "locations": [_location(f.path)],
        }
        for f in filter(is_gap, report.skipped)
    )
    run = {
        "tool": {"driver": {"name": "GTCW", "version": version("gtcw"), "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": report.verdict is not Verdict.NOT_CHECKED,
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": results,
        "properties": {"verdict": report.verdict.value, "keys": [key._asdict() for key in report.keys]},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _result(finding: Finding) -> dict[str, Any]:
    location = _location(finding.path, main_lines(finding))
    if finding.symbols:
        location["logicalLocations"] = [{"fullyQualifiedName": name} for name in finding.symbols]
    suppression = {"kind": "inSource"} | ({"justification": finding.reason} if finding.reason else {})
    return {
        "ruleId": "marked-code",
        "level": "note" if finding.acknowledged else "warning",
        "message": _message(finding.message),
        "locations": [location],
        "partialFingerprints": {"gtcw/v1": finding.id},
        "suppressions": [suppression] if finding.acknowledged else [],
        "properties": {"key": finding.key, "fingerprint": finding.fingerprint, "p_value": finding.p_value},
    }


def _message(text: str) -> dict[str, str]:
    return {"text": printable(text).translate(_IN_MESSAGE)}


def _location(path: str, lines: tuple[int, int] | None = None) -> dict[str, Any]:
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))
    region = {"region": {"startLine": lines[0], "endLine": lines[1]}} if lines else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}
