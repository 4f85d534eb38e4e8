"""`gtcw calibrate`."""

import argparse
import json
from typing import Any

from gtcw.cli.scan import add_shared_arguments, local_scanner, settings_of_paths
from gtcw.errors import GtcwError
from gtcw.scanning.calibration import Trial, calibrate
from gtcw.scanning.formats.summary import coverage, printable
from gtcw.scanning.walk import walk


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="code that is known to be unmarked")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")
    add_shared_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    scanner = local_scanner(arguments)
    settings = settings_of_paths(arguments.paths, arguments)
    trials = calibrate(scanner, walk(arguments.paths, settings), settings)
    if not trials[0].lines:
        raise GtcwError("no line could be checked")
    print(json.dumps(_json(trials), indent=1) if arguments.format == "json" else "\n".join(_text(trials)))
    return int(trials[-1].breaks_promise)


def _json(trials: list[Trial]) -> dict[str, Any]:
    whole = trials[0].report.to_json()
    rates = [
        {
            "promised": trial.report.rate,
            "findings": len(trial.report.findings),
            "measured": trial.measured_rate,
            "upper_95": trial.upper_rate,
            "breaks_promise": trial.breaks_promise,
        }
        for trial in reversed(trials)
    ]
    findings = trials[-1].report.to_json()["findings"]
    shared = {name: whole[name] for name in ("version", "keys", "lines", "skipped")}
    return shared | {"rates": rates, "findings": findings}


def _text(trials: list[Trial]) -> list[str]:
    in_force = trials[-1]
    lines = [printable(f"{f.path}:{f.start_line}: {f.message}") for f in in_force.report.findings]
    lines += [*coverage(trials[0].report), "", "False findings per million lines:"]
    lines.append(f"{'promised':>10} {'measured':>10} {'95% limit':>10} {'findings':>10}")
    for trial in reversed(trials):
        lines.append(
            f"{trial.report.rate * 1e6:10g} {trial.measured_rate * 1e6:10.2f} {trial.upper_rate * 1e6:10.2f} "
            f"{len(trial.report.findings):10,}{'  in force' if trial is in_force else ''}"
        )
    if in_force.breaks_promise:
        conclusion = "More findings than promised: this code is marked, or copies of one passage fit the key."
    elif in_force.upper_rate <= in_force.report.rate:
        conclusion = "The promise holds for this code."
    else:
        needed = 3 / in_force.report.rate
        conclusion = f"Consistent with the promise. Confirming it takes at least {needed:,.0f} lines."
    return [*lines, "", conclusion]
