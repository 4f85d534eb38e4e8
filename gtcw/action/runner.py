"""What the runner reads: the log, the step's outputs and its summary."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from gtcw.action.inputs import variable
from gtcw.action.outcome import Outcome
from gtcw.files import write_whole
from gtcw.scanning.formats import render
from gtcw.scanning.formats.github import command

SUMMARY_LIMIT = 1_000_000
_SARIF_RESULTS = 4_999  # GitHub keeps 5,000, and the pooled test is one


def log(level: str, message: str, title: str = "GTCW") -> None:
    """Every line that we print is an escaped command, so nothing inside one can be taken for another."""
    _write(command(level, message, title=title))


def log_outcome(outcome: Outcome, with_findings: bool) -> None:
    level = "error" if not outcome.passed else "warning" if outcome.needs_attention else "notice"
    cause = [f"Not checked: {outcome.cause}."] if outcome.cause else []
    log(level, " ".join([*cause, *outcome.decision]), f"GTCW: {outcome.title}")
    if outcome.report and with_findings:
        _write(render(outcome.report, "github"))


def write_summary(page: str) -> None:
    _append("GITHUB_STEP_SUMMARY", page)


def write_outputs(outcome: Outcome) -> None:
    outputs = {
        "verdict": outcome.verdict.value,
        "passed": str(outcome.passed).lower(),
        "undisclosed": str(outcome.is_undisclosed).lower(),
        "findings": str(len(outcome.findings)),
    }
    # An empty SARIF file would close the alerts of a change that nobody checked.
    if report := outcome.report:
        strongest = sorted(report.findings, key=lambda finding: finding.log_p)[:_SARIF_RESULTS]
        folder = Path(mkdtemp(prefix="gtcw-", dir=variable("RUNNER_TEMP")))
        for name, content in (("json", report), ("sarif", replace(report, findings=tuple(strongest)))):
            outputs[f"{name}-file"] = path = str(folder / f"gtcw.{name}")
            write_whole(path, render(content, name))
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _write(commands: str) -> None:
    sys.stdout.buffer.write(commands.encode())


def _append(name: str, text: str) -> None:
    with open(variable(name), "a", encoding="utf-8", newline="") as file:
        file.write(text)
