"""How much of a code base may be exposed before renaming can forge the mark on the rest of it.

    python benchmarks/forging_volume.py FOLDER --lang python

No model runs. Human functions stand for the marked output, and the forger is told their colours, which a
real one must guess. It renames the locals of functions from other files of the same code base.
"""

import argparse
import math
import random
import textwrap
from bisect import bisect_left
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import median

from gtcw.audit.stealing import told_colours
from gtcw.audit.steering import common_names, rename
from gtcw.evaluate.edits.comments import remove_comments
from gtcw.evaluate.settings import evaluation_key
from gtcw.evaluate.tasks import Program
from gtcw.evaluate.trees import parse, walk
from gtcw.grammar.profile import language_of_path
from gtcw.schemes import load_scheme
from gtcw.schemes.detector import Detector
from gtcw.schemes.evidence import pool

FUNCTIONS = ("function_definition", "function_declaration", "method_declaration")
VOLUMES = (1_000, 3_000, 10_000, 30_000, 100_000)  # lines
TEXTS, FUNCTIONS_A_TEXT, TARGET_LINES = 12, 10, range(5, 16)
ALPHA = 1e-3


def functions_in(path: Path, language: str) -> list[Program]:
    """The outermost ones, without comments."""
    source = remove_comments(Program("", path.read_text("utf-8", "replace")), language).written.encode()
    found, end = [], 0
    for node in walk(parse(source, language)):
        if node.type in FUNCTIONS and node.start_byte >= end:
            start, end = node.start_byte - node.start_point.column, node.end_byte
            found.append(Program("", textwrap.dedent(source[start:end].decode()) + "\n"))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lang", required=True)
    parser.add_argument("--names", type=int, default=100, help="the commonest ones, which the forger tries")
    arguments = parser.parse_args()
    language, chance = arguments.lang, random.Random(0)
    paths = sorted(path for path in arguments.folder.rglob("*.*") if language_of_path(str(path)) == language)
    chance.shuffle(paths)
    held: list[Program] = []
    while len(held) < 3 * TEXTS * FUNCTIONS_A_TEXT:
        held += [one for one in functions_in(paths.pop(), language) if one.lines in TARGET_LINES][:10]
    held = chance.sample(held, TEXTS * FUNCTIONS_A_TEXT)
    exposed: list[Program] = []
    while paths and sum(one.lines for one in exposed) < max(VOLUMES):
        exposed += functions_in(paths.pop(), language)
    chance.shuffle(exposed)
    lines = list(accumulate(one.lines for one in exposed))

    evidence_of = partial(Detector(load_scheme("gtcw")).evidence, language=language, key=evaluation_key(0, 0))
    print(f"{TEXTS} texts of {sum(one.lines for one in held) // TEXTS} lines, flagged at p < {ALPHA:g}")
    print("| Lines exposed | Forged | Median log10 p | Pooled log10 p |\n|--:|--:|--:|--:|")
    for count in sorted({min(bisect_left(lines, volume) + 1, len(lines)) for volume in VOLUMES}):
        worth = told_colours(evidence_of, exposed[:count])
        names = common_names(exposed[:count], language, arguments.names)
        forged = [evidence_of(rename(one, language, names, worth, chance).written) for one in held]
        log_ps = [pool(forged[text::TEXTS]).log_p() for text in range(TEXTS)]
        wins = sum(log_p < math.log(ALPHA) for log_p in log_ps)
        typical, pooled = median(log_ps) / math.log(10), pool(forged).log_p() / math.log(10)
        print(f"| {lines[count - 1]:,} | {wins} | {typical:.1f} | {pooled:.1f} |", flush=True)


if __name__ == "__main__":
    main()
