"""A report as figures: ROC curves, and detection against correctness."""

import io
from collections.abc import Iterator
from typing import Any

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

Json = dict[str, Any]
_PANELS_A_ROW = 4
_COLOURS = [colormaps["tab20"](number) for number in (*range(0, 20, 2), *range(1, 20, 2))]


def render_plots(section: Json) -> Iterator[tuple[str, bytes]]:
    """PNG files for one benchmark, with a panel for each view."""
    marked = [row for row in section["settings"] if any(row["detection"].values())]
    views = list(dict.fromkeys(view for row in marked for view, found in row["detection"].items() if found))
    colours = {row["setting"]: _COLOURS[number % len(_COLOURS)] for number, row in enumerate(marked)}
    tested = all(row["pass_at_1"] for row in marked)
    for name, draw in {"roc": _roc, **({"tradeoff": _tradeoff} if tested else {})}.items() if views else ():
        with rc_context({"text.parse_math": False, "font.size": 9}):
            columns = min(len(views), _PANELS_A_ROW)
            rows = -(-len(views) // columns)
            size = (max(6, 3.3 * columns), 3.1 * rows + 0.6 + 0.2 * len(marked) / 2)
            figure = Figure(figsize=size, layout="constrained")
            panels = list(figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True).flat)
            for view, axes in zip(views, panels, strict=False):
                axes.set_title(view)
                axes.grid(alpha=0.25)
                axes.tick_params(labelbottom=True)
                draw(axes, section, view, colours)
            for unused in panels[len(views) :]:
                unused.remove()
            figure.suptitle(f"{section['benchmark']}, {section['model']}")
            entries = [
                Line2D([], [], color=colour, marker="o", label=label) for label, colour in colours.items()
            ]
            figure.legend(handles=entries, loc="outside lower center", ncols=2, frameon=False)
            figure.savefig(image := io.BytesIO(), format="png", dpi=130)
        yield f"{section['benchmark']}-{name}.png", image.getvalue()


def _roc(axes: Axes, section: Json, view: str, colours: dict[str, Any]) -> None:
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.5)
    for row in section["settings"]:
        for kind, style in (("unmarked", "-"), ("human", ":")):
            if against := (row["detection"].get(view) or {}).get(kind):
                axes.plot(
                    *zip(*against["roc"], strict=True), style, color=colours[row["setting"]], linewidth=1.2
                )
    axes.set(xlabel="FPR (solid: unmarked; dotted: human)", ylabel="TPR", xlim=(0, 1), ylim=(0, 1.01))


def _tradeoff(axes: Axes, section: Json, view: str, colours: dict[str, Any]) -> None:
    for row in section["settings"]:
        if not row["pass_at_1"]:
            continue
        passed, low, high = (100 * row["pass_at_1"][name] for name in ("value", "low", "high"))
        if not row["detection"]:
            axes.axvline(passed, color="grey", linestyle="--", linewidth=0.8)
            place = axes.get_xaxis_transform()
            axes.text(
                passed, 0.98, row["setting"], transform=place, rotation=90, ha="right", va="top", size=7
            )
        elif figures := row["detection"].get(view):
            needed, colour = figures["needed"], colours[row["setting"]]
            size = needed["value"] or max(needed["available"], 1)
            axes.plot([low, high], [size, size], color=colour, alpha=0.3)
            axes.plot(
                [passed] * 2,
                [needed["low"] or size, needed["high"] or needed["available"]],
                color=colour,
                alpha=0.3,
            )
            axes.plot(passed, size, "o" if needed["value"] else "^", color=colour)
    axes.set(xlabel="pass@1 (%)", ylabel=f"{section['unit']} needed (▲: more)", yscale="log")
    bounds = [
        100 * row["pass_at_1"][end]
        for row in section["settings"]
        if row["pass_at_1"]
        for end in ("low", "high")
    ]
    axes.set_xlim(min(bounds) - 2, max(bounds) + 2)
    axes.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=ScalarFormatter(),
        minor_formatter=NullFormatter(),
    )
