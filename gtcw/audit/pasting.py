"""Marked code pasted into a human file, as `gtcw scan` finds it."""

import random
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from gtcw.audit.target import Target
from gtcw.errors import GtcwError
from gtcw.evaluate.edits import FORMATTED, edit_all, edits_for
from gtcw.evaluate.metrics import proportion
from gtcw.evaluate.report import Json, plain
from gtcw.evaluate.tasks import Program

SIZES = (25, 50, 100, 200, 400)
_HUMAN_LINES_EACH_SIDE = 300


class _Trial(NamedTuple):
    """Counts of non-blank lines."""

    pasted: int
    found: int
    accused: int


def pasting_rows(targets: Sequence[Target]) -> list[Json]:
    lab = targets[0].lab
    humans = [task.human for task in lab.tasks if task.human]
    if not humans:
        raise GtcwError("pasting needs human code: give the prompts a 'human' answer, or choose with --edit")
    rows = []
    for edit in (edit for edit in edits_for(lab.language) if edit != FORMATTED):
        hosts, chance = edit_all(edit, humans, lab.language), random.Random(lab.seed)
        answers = {target: edit_all(edit, target.programs(lab.tasks), lab.language) for target in targets}
        trials: dict[int, list[_Trial]] = {}
        for size, target in product(SIZES, targets):
            for block in _blocks(answers[target], size):
                trials.setdefault(size, []).append(_trial(target, block, hosts, chance))
        rows += [{"edit": edit, "size": size, **_figures(some)} for size, some in trials.items()]
    return rows


def _blocks(programs: Sequence[Program], size: int) -> Iterator[list[Program]]:
    """Runs of whole answers with at least `size` written lines. No answer is in two."""
    block: list[Program] = []
    for program in programs:
        block.append(program)
        if sum(one.lines for one in block) >= size:
            yield block
            block = []


def _trial(target: Target, block: list[Program], hosts: list[Program], chance: random.Random) -> _Trial:
    shuffled = chance.sample(hosts, len(hosts))
    sides = [shuffled[::2], shuffled[1::2]]
    above, below = (next(_blocks(side, _HUMAN_LINES_EACH_SIDE), side) for side in sides)
    parts = [[line for one in part for line in f"{one.text}\n".split("\n")] for part in (above, block, below)]
    lines = [(line, part is parts[1]) for part in parts for line in part]
    findings = target.scan("\n".join(line for line, _ in lines))
    flagged = [
        is_pasted
        for finding in findings
        for line, is_pasted in lines[finding.start_line - 1 : finding.end_line]
        if line.strip()
    ]
    return _Trial(sum(bool(line.strip()) for line in parts[1]), sum(flagged), flagged.count(False))


def _figures(trials: Sequence[_Trial]) -> Json:
    pasted, found, accused = map(sum, zip(*trials, strict=True))
    return {
        "files": len(trials),
        "found": plain(proportion(sum(trial.found > 0 for trial in trials), len(trials))),
        "recall": found / pasted,
        "precision": found / (found + accused) if found + accused else None,
    }
