"""False findings on human code, under many keys: python benchmarks/scan_false_findings.py FOLDER..."""

import argparse
import hashlib
from collections import Counter

from gtcw.mark.keys import Key
from gtcw.scanning.calibration import calibrate
from gtcw.scanning.scanner import LocalScanner
from gtcw.scanning.settings import DEFAULT_RATE, Settings
from gtcw.scanning.walk import walk


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--keys", type=int, default=20)
    parser.add_argument("--seed", default="report")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    count = arguments.keys
    keys = [Key(hashlib.sha256(f"{arguments.seed} {n}".encode()).digest(), f"key-{n}") for n in range(count)]
    # Keys share the budget, so this gives each the threshold that it has alone, and files are read once.
    settings = Settings(rate=DEFAULT_RATE * count)
    trials = calibrate(LocalScanner(keys, arguments.jobs), walk(arguments.folders, settings), settings)

    lines: Counter[str] = Counter()
    for file in trials[0].report.checked:
        lines[file.language] += file.lines
    print(f"{lines.total():,} lines in {len(trials[0].report.checked):,} files:", dict(lines.most_common()))
    print("| Promised, per million | Findings | Per million | 95% limit | Worst key |\n|--:|--:|--:|--:|--:|")
    for trial in reversed(trials):
        worst = max(Counter(finding.key for finding in trial.report.findings).values(), default=0)
        rates = [rate * 1e6 / count for rate in (trial.report.rate, trial.measured_rate, trial.upper_rate)]
        print(
            f"| {rates[0]:g} | {len(trial.report.findings)} | {rates[1]:.3f} | {rates[2]:.3f} "
            f"| {worst / trial.lines * 1e6:.2f} |"
        )
    for finding in trials[-1].report.findings:
        print(finding.path, finding.message)


if __name__ == "__main__":
    main()
