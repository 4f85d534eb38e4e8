"""The quality filters. An attack that spoils its text has failed."""

from collections.abc import Sequence

import numpy as np

from gtcw.audit.lab import Lab
from gtcw.evaluate.prose.memo import Memo
from gtcw.evaluate.prose.quality import log_perplexity, repeated_share, similarities
from gtcw.evaluate.tasks import Program, Task
from gtcw.evaluate.trees import is_valid

LEAST_SIMILARITY = 0.7
_WORST_GENUINE = 0.95  # a quantile


def likeness(lab: Lab, pairs: Sequence[tuple[str, str]]) -> list[float]:
    memo = Memo(lab.store, "similarity")
    memo.fill(pairs, lambda some: similarities(some, lab.hardware))
    return [memo.get(pair) for pair in pairs]


def keeps_meaning(
    lab: Lab, tasks: Sequence[Task], originals: Sequence[Program], edited: Sequence[Program]
) -> list[bool]:
    """Prose stays similar, and code that passed its tests still does."""
    if lab.is_prose:
        pairs = [(old.written, new.written) for old, new in zip(originals, edited, strict=True)]
        return [value >= LEAST_SIMILARITY for value in likeness(lab, pairs)]
    worked = _works(lab, tasks, originals)
    checked = [new if passed else old for old, new, passed in zip(originals, edited, worked, strict=True)]
    return [now >= before for now, before in zip(_works(lab, tasks, checked), worked, strict=True)]


def is_sound(
    lab: Lab, judge: str, tasks: Sequence[Task], programs: Sequence[Program], genuine: Sequence[Program]
) -> list[bool]:
    """Code passes its tests. Prose is no more surprising or repetitive than the worst `genuine` answers."""
    if not lab.is_prose:
        return _works(lab, tasks, programs)
    limits = np.quantile(_faults(lab, judge, genuine), _WORST_GENUINE, axis=0)
    return [bool((faults <= limits).all()) for faults in np.array(_faults(lab, judge, programs))]


def _works(lab: Lab, tasks: Sequence[Task], programs: Sequence[Program]) -> list[bool]:
    """With no tests to run, it is enough to parse."""
    pairs = list(zip(tasks, programs, strict=True))
    return [
        passed if task.tests else is_valid(program.text, lab.language) is not False
        for (task, program), passed in zip(pairs, lab.passes(pairs), strict=True)
    ]


def _faults(lab: Lab, judge: str, programs: Sequence[Program]) -> list[tuple[float, float]]:
    memo, wanted = Memo(lab.store, "perplexity"), [(judge, *program) for program in programs]
    memo.fill(wanted, lambda some: [log_perplexity(lab.hardware.engine(judge), *one[1:]) for one in some])
    return [(memo.get(inputs), repeated_share(inputs[2])) for inputs in wanted]
