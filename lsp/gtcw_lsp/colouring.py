"""The colours of a span or a whole buffer."""

from typing import NamedTuple

from gtcw.errors import GtcwError
from gtcw.explanation import for_terminal
from gtcw.mark.painting import Paint, paint
from gtcw.mark.sites import Sites
from gtcw.mark.verdict import DEFAULT_ALPHA, Detection
from gtcw.scanning.probes import SchemeChoice, probes_for
from gtcw.schemes.painting import paint_tokens
from gtcw.schemes.sites import SiteDraws
from gtcw_lsp.checking import Result


class Colouring(NamedTuple):
    """Offsets are those of the result's document."""

    start: int
    end: int
    paints: list[Paint]
    test: Detection

    def as_text(self, source: bytes) -> str:
        paints = [p._replace(start=p.start - self.start, end=p.end - self.start) for p in self.paints]
        return for_terminal(source[self.start : self.end], paints, self.test, colour=False) + "\n"


def colour(result: Result, line: int | None) -> Colouring:
    """Of the span on `line`, or else of the whole buffer under the key that fits it best."""
    if not result.report:
        raise GtcwError(result.detail)
    if not result.keys:
        raise GtcwError("colours need the key, and a remote scan never gives them")
    document = result.document
    probes = probes_for(result.keys, SchemeChoice())
    start, end = 0, len(document.source)
    if line is not None and (findings := result.findings_on(line, line)):
        span = findings[0]
        probes = [probe for probe in probes if probe.key.fingerprint == span.fingerprint]
        inside = (span.start_line <= document.file_lines) & (document.file_lines <= span.end_line)
        first, last = inside.nonzero()[0][[0, -1]]
        start, end = int(document.line_starts[first]), int(document.line_starts[last + 1])
    colourings = []
    for probe in probes:
        evidence = probe.evidence(document)
        evidence = evidence[(start <= evidence.offsets) & (evidence.offsets < end)]
        if isinstance(evidence.null, SiteDraws):
            paints = paint(Sites(evidence.ids, evidence.offsets, evidence.ends), probe.key)
        else:
            paints = paint_tokens(evidence)
        colourings.append(Colouring(start, end, paints, probe.judge(evidence, DEFAULT_ALPHA)))
    return min(colourings, key=lambda colouring: colouring.test.log_p)
