"""A report as Markdown tables, aligned so that they also read well in a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

Json = dict[str, Any]
_ABSENT = "-"


def render_tables(report: Json) -> str:
    parts = []
    for section in report["benchmarks"]:
        parts += [
            f"## {section['benchmark']} ({section['prompting']}), {section['model']}",
            _quality(section),
        ]
        if any(row["detection"] for row in section["settings"]):
            parts += [f"{section['unit'].capitalize()} for 90% detection at p < 1e-6:", _needed(section)]
            parts += ["Single answers, against human / unmarked negatives:", _single(section)]
    for section in report["combined"]:
        parts += [f"## {section['benchmark']}, {section['model']}", _quality(section)]
    parts.append(
        f"Change and length are paired by task with {report['baseline']}. Brackets are 95% intervals."
    )
    return "\n\n".join([*parts, *_gaps(report)]) + "\n"


def _quality(section: Json) -> str:
    head = "setting,tasks,answers,pass@1,change,base,valid,tokens,length,empty,cut,regret"
    rows = [
        [
            row["setting"],
            str(row["tasks"]),
            str(row["answers"]),
            number(row["pass_at_1"], interval=True),
            number(row["pass_at_1_change"], "+.1f", interval=True),
            number(row["pass_at_1_base"]),
            number(row["valid"]),
            number(row["tokens"], ".0f", scale=1),
            number(row["length_ratio"], ".2f", scale=1),
            number(row["empty"]),
            number(row["cut"]),
            number(row["regret"], ".3f", scale=1),
        ]
        for row in section["settings"]
    ]
    return table(head.split(","), rows)


def _needed(section: Json) -> str:
    marked = [row for row in section["settings"] if row["detection"]]
    views = list(dict.fromkeys(view for row in marked for view in row["detection"]))
    rows = [[row["setting"], *(_size(row["detection"].get(view)) for view in views)] for row in marked]
    return table(["setting", *views], rows)


def _single(section: Json) -> str:
    def both(figures: Json, name: str) -> str:
        return " / ".join(number(figures[kind] and figures[kind][name]) for kind in ("human", "unmarked"))

    rows = [
        [
            row["setting"],
            view,
            both(figures, "auroc"),
            both(figures, "tpr_at_5_fpr"),
            number(figures["tpr_at_p_1e-3"], interval=True),
            both(figures, "fpr_at_p_1e-3"),
        ]
        for row in section["settings"]
        for view, figures in row["detection"].items()
        if figures
    ]
    return table(["setting", "view", "AUROC", "TPR at 5% FPR", "TPR at p < 1e-3", "FPR at p < 1e-3"], rows)


def _gaps(report: Json) -> Iterator[str]:
    rows = [row for section in report["benchmarks"] for row in section["settings"]]
    if untested := sum(row["untested"] for row in rows):
        yield f"{untested} answers are not tested, and pass@1 leaves them out: run --stage test."
    if any(figures is None for row in rows for figures in row["detection"].values()):
        yield "Views that need the model are not scored yet: run --stage replay."


def number(estimate: Json | None, form: str = ".1f", *, scale: int = 100, interval: bool = False) -> str:
    if estimate is None:
        return _ABSENT
    value, low, high = (format(estimate[name] * scale, form) for name in ("value", "low", "high"))
    return f"{value} [{low}, {high}]" if interval else value


def _size(figures: Json | None) -> str:
    return _ABSENT if figures is None else size(figures["needed"])


def size(needed: Json) -> str:
    beyond = f">{needed['available']}"
    return f"{needed['value']} [{needed['low']}, {needed['high'] or beyond}]" if needed["value"] else beyond


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Columns that are empty throughout are left out."""
    columns = [column for column in zip(head, *rows, strict=True) if set(column[1:]) != {_ABSENT}]
    padded = []
    for title, *cells in columns:
        width = max(map(len, [title, *cells, "---"]))
        padded.append([cell.ljust(width) for cell in (title, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
