"""An audit as Markdown tables."""

from collections.abc import Iterator

from gtcw.evaluate.prose.tables import DETECTION, detection_cells
from gtcw.evaluate.tables import Json, number, size, table
from gtcw.grammar.profile import TEXT
from gtcw.mark.verdict import DEFAULT_ALPHA

_ABSENT = number(None)


def render_audit(report: Json) -> str:
    keys = ", ".join(f"'{key['key']}' ({key['fingerprint']})" for key in report["keys"])
    body = _stealing if "plan" in report else _prose if report["language"] == TEXT else _code
    parts = [f"Key {keys}; {report['model']}; {report['tasks']} tasks of {', '.join(report['benchmarks'])}."]
    for section in report["settings"]:
        parts += [f"## {section['setting']}", *body(section, report)]
    return "\n\n".join([*parts, "Shares are percentages, and brackets are 95% intervals."]) + "\n"


def _code(section: Json, report: Json) -> Iterator[str]:
    head = "edit,changed,still pass,green,lines needed,lines,log10 p,human log10 p"
    rows = [
        [
            row["edit"],
            _share(row["changed"]),
            f"{row['still_pass']} of {row['passed_before']}" if row["passed_before"] else _ABSENT,
            _share(row["green"], ".1f"),
            size(row["needed"]),
            str(row["needed"]["available"]),
            _each(row["needed"]["whole_pool_log10_p"]),
            _each(row["human_log10_p"]),
        ]
        for row in section["edits"]
    ]
    if rows:
        yield table(head.split(","), rows)
        yield "Lines needed are for 90% detection at p < 1e-6. The last three columns pool all answers."
    rows = [
        [
            row["edit"],
            str(row["size"]),
            str(row["files"]),
            number(row["found"], ".0f", interval=True),
            _share(row["recall"]),
            _share(row["precision"]),
        ]
        for row in section["pasted"]
    ]
    if rows:
        yield "Pasted into human files, and scanned:"
        yield table(["edit", "lines", "files", "found", "recall", "precision"], rows)


def _prose(section: Json, report: Json) -> Iterator[str]:
    rows = [
        [row["edit"], *detection_cells(row["detection"]), number(row["similarity"], ".2f", scale=1)]
        for row in section["edits"]
    ]
    yield table(["edit", *DETECTION, "similarity"], rows)
    yield f"Texts are flagged at p < {DEFAULT_ALPHA:g}; the negatives are human, and are edited too."


def _stealing(section: Json, report: Json) -> Iterator[str]:
    plan, unit = report["plan"], "tokens" if report["language"] == TEXT else "lines"
    head = f"attack,base,queries,{unit},good,green,texts,success,with detector,median log10 p,pooled log10 p"
    rows = [
        [
            row["attack"],
            row["base"] or _ABSENT,
            str(row["queries"]),
            str(row[unit]),
            _share(row["good"]),
            _share(row["green"], ".1f"),
            str(row["texts"]),
            number(row["success"], ".0f", interval=True),
            number(row["success_with_detector"], ".0f") if plan["tries"] > 1 else _ABSENT,
            _each([row["median_log10_p"]]),
            _each(row["pooled_log10_p"]),
        ]
        for row in section["attacks"]
    ]
    yield table(head.split(","), rows)
    yield f"Flagged at p < {plan['alpha']:g}. Answers a text: {plan['answers']}. Tries: {plan['tries']}."


def _share(share: float | None, form: str = ".0f") -> str:
    return _ABSENT if share is None else format(100 * share, form)


def _each(values: list[float]) -> str:
    """One figure a key."""
    return " / ".join(f"{value:z.1f}" for value in values) or _ABSENT
