"""What edits to prose leave of the mark, and of the meaning."""

from collections.abc import Sequence

from gtcw.audit.lab import Lab
from gtcw.audit.quality import likeness
from gtcw.audit.target import Target
from gtcw.errors import GtcwError
from gtcw.evaluate import metrics
from gtcw.evaluate.edits import UNTOUCHED
from gtcw.evaluate.prose.attacks import stored_edits
from gtcw.evaluate.prose.memo import Memo
from gtcw.evaluate.prose.report import detection_figures
from gtcw.evaluate.report import Json, plain


def audit_prose(targets: Sequence[Target], edits: Sequence[str]) -> Json:
    """The targets differ in their keys alone."""
    lab = targets[0].lab
    humans = [task.human.written for task in lab.tasks if task.human]
    if len(humans) < len(lab.tasks):
        raise GtcwError("edits of prose are measured against human text: give each prompt a 'human' answer")
    marked = [sample.text for target in targets for sample in target.samples(lab.tasks)]
    owners = [(target, task.id) for target in targets for task in lab.tasks]

    def surprises(texts: Sequence[str]) -> metrics.Observations:
        return [
            (task, -target.evidence(text).log_p()) for (target, task), text in zip(owners, texts, strict=True)
        ]

    rows = []
    for edit in edits:
        edited, negatives = (_edited(lab, edit, texts, humans) for texts in (marked, humans))
        alike = likeness(lab, list(zip(marked, edited, strict=True)))
        rows.append(
            {
                "edit": edit,
                "answers": len(marked),
                "similarity": plain(
                    metrics.mean([(o[1], value) for o, value in zip(owners, alike, strict=True)])
                ),
                "detection": detection_figures(surprises(edited), surprises(negatives * len(targets))),
            }
        )
    return {"edits": rows}


def _edited(lab: Lab, edit: str, texts: Sequence[str], humans: Sequence[str]) -> list[str]:
    if edit == UNTOUCHED:
        return list(texts)
    edited = stored_edits(Memo(lab.store, "attacks"), edit, texts, lab.hardware, humans, lab.seed)
    return [text or "" for text in edited]
