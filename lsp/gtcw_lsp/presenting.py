"""Findings as diagnostics, hovers and code lenses."""

from typing import Any

from lsprotocol import types

from gtcw.mark.statistics import format_p
from gtcw.scanning.formats.summary import printable
from gtcw.scanning.results import Finding, describe_evidence
from gtcw_lsp.checking import Result
from gtcw_lsp.positions import Lines

SHOW_COLOURS = "gtcw.showColours"
SHOW_STATUS = "gtcw.showStatus"


def diagnostic(finding: Finding, lines: Lines) -> types.Diagnostic:
    severities = types.DiagnosticSeverity
    return types.Diagnostic(
        lines.whole(finding.start_line - 1, finding.end_line - 1),
        printable(finding.message),
        severities.Hint if finding.acknowledged else severities.Warning,
        code="acknowledged" if finding.acknowledged else "marked",
        source="gtcw",
    )


def hover(findings: list[Finding], lines: Lines) -> types.Hover:
    """Plain text, so that an acknowledgement's reason cannot become a link or an image."""
    text = "\n\n".join(map(_in_plain_words, findings))
    extent = lines.whole(findings[0].start_line - 1, findings[0].end_line - 1)
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text), extent)


def _in_plain_words(finding: Finding) -> str:
    if finding.green is None or finding.scheme != "gtcw":
        evidence = f"The {finding.scheme} scheme finds {describe_evidence(finding)}."
    else:
        evidence = (
            f"The key colours each choice in the code green or red. Here {finding.green:,} of "
            f"{finding.scored:,} are green ({finding.green / finding.scored:.0%}); chance gives half."
        )
    sentences = [
        f"These lines carry the mark of key '{finding.key}' ({finding.fingerprint}).",
        evidence,
        f"Text written without the key scores so high with probability {format_p(finding.log_p)}.",
        "The span's ends may be off by a few lines.",
    ]
    if finding.acknowledged:
        sentences.append(printable(f"Acknowledged: {finding.reason}" if finding.reason else "Acknowledged."))
    return "\n".join(sentences)


def colours_command(result: Result, finding: Finding, title: str) -> types.Command:
    return types.Command(title, SHOW_COLOURS, arguments=[result.snapshot.uri, finding.start_line - 1])


def lens(result: Result, finding: Finding) -> types.CodeLens:
    state = "acknowledged" if finding.acknowledged else "marked"
    title = f"GTCW: {state} with '{finding.key}', {describe_evidence(finding)}"
    if result.keys:
        command = colours_command(result, finding, f"{title}. Show colours")
    else:
        command = types.Command(title, SHOW_STATUS, arguments=[result.snapshot.uri])
    start = types.Position(finding.start_line - 1, 0)
    return types.CodeLens(types.Range(start, start), command)


def status(result: Result) -> dict[str, Any]:
    return {
        "uri": result.snapshot.uri,
        "version": result.snapshot.version,
        "verdict": result.verdict.value,
        "spans": len(result.findings),
        "acknowledged": sum(finding.acknowledged for finding in result.findings),
        "detail": result.detail,
    }
