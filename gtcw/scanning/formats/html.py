"""One page that loads nothing else and runs no script."""

from collections.abc import Sequence
from html import escape

from gtcw.scanning.formats.summary import counted, printable, summary
from gtcw.scanning.results import Finding, Report, describe_evidence

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>GTCW scan</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
p { margin: .25rem 0 }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid #8884; padding: .3rem .8rem .3rem 0; text-align: left; vertical-align: top }
td:first-child { font-family: ui-monospace, monospace; min-width: 16rem; overflow-wrap: anywhere }
summary { cursor: pointer; font-size: 1.2rem; font-weight: 600; margin: 1.5rem 0 .5rem }
</style>
"""


def render(report: Report) -> str:
    findings = list(map(_finding_row, report.findings))
    skipped = [(file.path, file.reason) for file in report.skipped]
    checked = [(file.path, file.language, f"{file.lines:,}", file.verdict) for file in report.checked]
    parts = [
        f"<h1>GTCW scan: {report.verdict}</h1>",
        *(f"<p>{_text(sentence)}</p>" for sentence in summary(report)),
        _table(counted(len(findings), "marked span"), "File|Lines|In|Key|Evidence|State", findings, "open"),
        _table(f"{counted(len(skipped), 'path')} skipped", "Path|Reason", skipped),
        _table(f"{counted(len(checked), 'file')} checked", "File|Read as|Lines|Verdict", checked),
    ]
    return _HEAD + "\n".join(filter(None, parts)) + "\n</html>\n"


def _finding_row(finding: Finding) -> Sequence[str]:
    return (
        finding.path,
        f"{finding.start_line}–{finding.end_line}" + (f" (cell {finding.cell})" if finding.cell else ""),
        ", ".join(finding.symbols),
        f"{finding.key} ({finding.fingerprint})",
        describe_evidence(finding),
        f"acknowledged{finding.reason and f': {finding.reason}'}" if finding.acknowledged else "marked",
    )


def _table(title: str, columns: str, rows: Sequence[Sequence[str]], state: str = "") -> str:
    head = "".join(f"<th>{column}</th>" for column in columns.split("|"))
    body = "".join(f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in row)}</tr>\n" for row in rows)
    return (
        body
        and f"<details {state}><summary>{title}</summary><table>\n<tr>{head}</tr>\n{body}</table></details>"
    )


def _text(text: str) -> str:
    return escape(printable(text))
