"""How often marked answers pasted into a 3,000-line human file are found, and how exactly.

python benchmarks/scan_localisation.py STORE/samples/MODEL/BENCHMARK*/*.jsonl --hosts FOLDER

The answers are those that `gtcw eval` stores. Those of HumanEval+ are function bodies, and are pasted under
their unmarked signatures, without the docstring. Only the non-blank lines that the model wrote count.
"""

import argparse
import ast
import json
import random
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scipy.stats import binomtest

from gtcw.evaluate.benchmarks import load_benchmark
from gtcw.evaluate.edits import EDITS, FORMATTED, edit_all
from gtcw.evaluate.settings import evaluation_key
from gtcw.evaluate.tasks import Program
from gtcw.mark.keys import Key
from gtcw.scanning.scanner import scan_text
from gtcw.scanning.settings import DEFAULT_RATE, Settings

HOST_LINES = 3000
DOCSTRING = re.compile(r"""^ +(\"{3}|'{3}).*?\1 *\n?""", re.DOTALL | re.MULTILINE)


class Trial(NamedTuple):
    overlap: float  # of the marked lines with all the lines found, as intersection over union
    found: list[bool]  # for each copy


def parses(text: str) -> bool:
    try:
        return bool(ast.parse(text).body)
    except (SyntaxError, ValueError):
        return False


def hosts_in(folder: str) -> Iterator[list[str]]:
    """Formatted human files, cut to length, as their top-level statements."""
    texts = [path.read_text("utf-8", "replace") for path in sorted(Path(folder).rglob("*.py"))]
    long = [Program("", text) for text in texts if text.count("\n") >= HOST_LINES and parses(text)]
    for _, text in edit_all(FORMATTED, long, "python"):
        lines = text.split("\n")
        ends = [node.end_lineno for node in ast.parse(text).body if (node.end_lineno or 0) < HOST_LINES]
        if len(ends) >= 10 and len(lines) >= HOST_LINES:
            cuts = zip([0, *ends], [*ends, HOST_LINES], strict=True)
            yield ["".join(f"{line}\n" for line in lines[first:end]) for first, end in cuts]


def snippet(answers: list[Program], lines: int, chance: random.Random) -> str:
    """Whole answers with at most this many written lines."""
    chosen = []
    for answer in chance.sample(answers, len(answers)):
        if 0 < answer.lines <= lines:
            chosen.append(f"\n\n{answer.text}")
            lines -= answer.lines
    return "".join(chosen)


def try_once(
    key: Key, marked: str, host: list[str], copies: int, rate: float, chance: random.Random
) -> Trial:
    places = set(chance.sample(range(len(host) - 1), copies))
    text, truths = "", []
    for number, statement in enumerate(host):
        text += statement
        if number in places:
            first = text.count("\n") + 3
            text += marked
            truths.append(set(range(first, text.count("\n") + 1)))
    findings = scan_text(text, key, language="python", settings=Settings(rate=rate), symbols=False).findings
    lines = {line for finding in findings for line in range(finding.start_line, finding.end_line + 1)}
    truth = set().union(*truths)
    return Trial(len(truth & lines) / len(truth | lines), [not lines.isdisjoint(copy) for copy in truths])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="+")
    parser.add_argument("--hosts", required=True, help="a folder with long Python files")
    parser.add_argument("--setting", action="append", help="(default: gtcw and gtcw:strength=strong)")
    parser.add_argument("--edit", choices=EDITS, default=FORMATTED)
    parser.add_argument("--lines", type=int, nargs="+", default=[45, 60, 120, 240, 400])
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--rate", type=float, default=DEFAULT_RATE)
    parser.add_argument("--data", type=Path, help="as for gtcw eval")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="that of the evaluation")
    arguments = parser.parse_args()
    rows = [json.loads(line) for path in arguments.samples for line in Path(path).read_text().splitlines()]
    hosts = list(hosts_in(arguments.hosts))
    tasks = load_benchmark("humaneval+", data=arguments.data).tasks
    signatures = defaultdict(str, {task.id: DOCSTRING.sub("", task.prefix or "").lstrip() for task in tasks})

    for setting in arguments.setting or ["gtcw", "gtcw:strength=strong"]:
        written = defaultdict(list)
        for row in rows:
            answer = Program(signatures[row["task"]], row["text"])
            while row["setting"] == setting and answer.written and not parses(answer.text):
                answer = Program(answer.given, answer.written.rpartition("\n")[0])  # it was cut off
            if row["setting"] == setting and answer.lines:
                written[evaluation_key(arguments.seed, row["key"])].append(answer)
        answers = [(key, edit_all(arguments.edit, texts, "python")) for key, texts in written.items()]
        available = [sum(answer.lines for answer in texts) for _, texts in answers]
        print(f"\n{setting}, {arguments.edit}: lines under each key {available}; {len(hosts)} hosts")
        print("| Lines | Found | 95% interval | Median IoU | Every copy found |\n|--:|--:|--:|--:|--:|")
        for lines in (lines for lines in arguments.lines if lines <= min(available)):
            chance, trials = random.Random(lines), []
            for number in range(arguments.trials):
                key, texts = answers[number % len(answers)]
                marked, host = snippet(texts, lines, chance), chance.choice(hosts)
                trials.append(try_once(key, marked, host, arguments.copies, arguments.rate, chance))
            found = sum(any(trial.found) for trial in trials)
            low, high = binomtest(found, len(trials)).proportion_ci()
            print(
                f"| {lines} | {found / len(trials):.1%} | {low:.0%}–{high:.0%} "
                f"| {statistics.median(trial.overlap for trial in trials):.2f} "
                f"| {statistics.mean(all(trial.found) for trial in trials):.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
