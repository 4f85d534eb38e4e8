"""The prose report as Markdown tables."""

from gtcw.evaluate.prose.report import CLEAN
from gtcw.evaluate.tables import Json, number, table

DETECTION = ["TPR", "TNR", "F1", "AUROC", "median log10 p"]


def render_prose(report: Json) -> str:
    parts = []
    for section in report["benchmarks"]:
        rows = section["settings"]
        clean = [
            [
                row["setting"],
                str(row["answers"]),
                *detection_cells(row["detection"].get(CLEAN)),
                number(row["perplexity"], scale=1, interval=True),
                number(row["repeats"], ".0f"),
                number(row["similarity"], ".2f", scale=1, interval=True),
            ]
            for row in rows
        ]
        attacked = [
            [row["setting"], attack, *detection_cells(figures)]
            for row in rows
            for attack, figures in row["detection"].items()
            if figures and attack != CLEAN
        ]
        parts.append(f"## {section['benchmark']}, {report['model']}, {report['tokens']} tokens")
        parts.append(table(["setting", "answers", *DETECTION, "perplexity", "repeats", "similarity"], clean))
        if attacked:
            parts.append(table(["setting", "attack", *DETECTION], attacked))
    parts.append(
        f"Texts are flagged at p < {report['alpha']:g}; the negatives are human, and are attacked too. "
        f"Perplexity is under {report['judge']}. Brackets are 95% intervals."
    )
    rows = [row for section in report["benchmarks"] for row in section["settings"]]
    if any(None in (row["perplexity"], *row["detection"].values()) for row in rows):
        parts.append("Some figures need a model and are not stored yet: run --stage replay.")
    return "\n\n".join(parts) + "\n"


def detection_cells(figures: Json | None) -> list[str]:
    if figures is None:
        return [number(None)] * len(DETECTION)
    return [
        number(figures["tpr"], interval=True),
        number(figures["tnr"]),
        f"{figures['f1']:.2f}",
        number(figures["auroc"], ".3f", scale=1, interval=True),
        f"{figures['median_log10_p']:.1f}",
    ]
