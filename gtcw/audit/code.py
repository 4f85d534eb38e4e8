"""What edits to code leave of the mark, and whether the code still works."""

import math
from collections.abc import Sequence

from gtcw.audit.lab import Lab
from gtcw.audit.pasting import pasting_rows
from gtcw.audit.rewriting import rewrite
from gtcw.audit.target import Target
from gtcw.evaluate.edits import EDITS, RENAMED, STRIPPED, edit_all, edits_for
from gtcw.evaluate.edits.dead_code import add_dead_code
from gtcw.evaluate.edits.reordering import reorder_statements
from gtcw.evaluate.pooling import Scored, size_needed
from gtcw.evaluate.report import Json
from gtcw.evaluate.tasks import Program, Task

# These start from stripped code, so that comments do not carry the mark through them.
DEAD_CODE, REORDERED, COMBINED, REWRITTEN = _FURTHER = ("dead-code", "reordered", "combined", "rewritten")
PASTED = "pasted"


def code_edits(language: str) -> tuple[str, ...]:
    simple = edits_for(language)
    further = [edit for edit in _FURTHER if (RENAMED if edit == COMBINED else STRIPPED) in simple]
    return (*simple, *further, PASTED)


def audit_code(targets: Sequence[Target], edits: Sequence[str], rewriter: str) -> Json:
    """The targets differ in their keys alone."""
    rows = [_row(targets, edit, rewriter) for edit in edits if edit != PASTED]
    return {"edits": rows, "pasted": pasting_rows(targets) if PASTED in edits else []}


def _edited(lab: Lab, edit: str, answers: Sequence[tuple[Task, Program]], rewriter: str) -> list[Program]:
    language, programs = lab.language, [program for _, program in answers]
    if edit in EDITS:
        return edit_all(edit, programs, language)
    programs = edit_all(STRIPPED, programs, language)
    if edit in (REORDERED, COMBINED):
        programs = [reorder_statements(program, language) for program in programs]
    if edit in (DEAD_CODE, COMBINED):
        programs = [add_dead_code(program, language, seed=lab.seed) for program in programs]
    if edit == REWRITTEN:
        tasks = [task for task, _ in answers]
        programs = rewrite(lab, rewriter, list(zip(tasks, programs, strict=True)))
    return edit_all(RENAMED if edit == COMBINED else STRIPPED, programs, language)


def _row(targets: Sequence[Target], edit: str, rewriter: str) -> Json:
    lab = targets[0].lab
    # Rewriting human code would double the model's work.
    humans = [(task, task.human) for task in lab.tasks if task.human and edit != REWRITTEN]
    edited_humans = _edited(lab, edit, humans, rewriter) if humans else []
    scored, detections, changed, working = [], [], [], []
    for target in targets:
        answers = list(zip(lab.tasks, target.programs(lab.tasks), strict=True))
        edited = _edited(lab, edit, answers, rewriter)
        before = _edited(lab, _start_of(edit), answers, rewriter)
        changed += [old.written != new.written for old, new in zip(before, edited, strict=True)]
        pairs = list(zip(lab.tasks, edited, strict=True))
        working += lab.passes(
            [pair for pair, passed in zip(pairs, lab.passes(answers), strict=True) if passed]
        )
        scored.append([Scored.of(task.id, new.written, target.evidence(new.written)) for task, new in pairs])
        detections.append(target.detect(edited))
    greens = [detection.green for detection in detections if detection.green is not None]
    return {
        "edit": edit,
        "answers": len(changed),
        "changed": sum(changed) / len(changed),
        "passed_before": len(working),
        "still_pass": sum(working),
        "green": sum(greens) / max(1, sum(one.scored for one in detections)) if greens else None,
        "needed": size_needed(scored)._asdict(),
        "human_log10_p": [
            target.detect(edited_humans).log_p / math.log(10) for target in targets if edited_humans
        ],
    }


def _start_of(edit: str) -> str:
    return EDITS[max(0, EDITS.index(edit) - 1)] if edit in EDITS else STRIPPED
