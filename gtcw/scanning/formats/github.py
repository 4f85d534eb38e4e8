"""GitHub Actions workflow commands."""

from gtcw.mark.verdict import Verdict
from gtcw.scanning.formats.summary import main_lines, pooled_test, printable, summary
from gtcw.scanning.results import Report

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def command(level: str, message: str, **properties: object) -> str:
    values = {name: str(value).translate(_IN_PROPERTY) for name, value in properties.items()}
    listed = ",".join(f"{name}={value}" for name, value in values.items())
    return printable(f"::{level} {listed}::{message.translate(_IN_MESSAGE)}") + "\n"


def render(report: Report) -> str:
    # A step shows ten annotations of each level, so what speaks for the whole comes first.
    unchecked = report.verdict is Verdict.NOT_CHECKED
    commands = [command("warning" if unchecked else "notice", "\n".join(summary(report)), title="GTCW")]
    if report.pool and report.pool.verdict is Verdict.MARKED and not report.findings:
        commands.append(command("warning", pooled_test(report), title="GTCW: marked code"))
    for finding in report.findings:
        first, last = main_lines(finding)
        level, state = ("notice", "acknowledged") if finding.acknowledged else ("warning", "marked")
        place = {"file": finding.path, "line": first, "endLine": last}
        commands.append(command(level, finding.message, **place, title=f"GTCW: {state} code"))
    return "".join(commands)
