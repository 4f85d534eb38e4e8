"""The scoring stage: what one scheme's detector finds in a benchmark's texts, under one view."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from gtcw.errors import GtcwError
from gtcw.evaluate.edits import EDITS, FORMATTED, RENAMED, STRIPPED, UNTOUCHED, edit_all
from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.pooling import LINES, WORDS, Scored
from gtcw.evaluate.settings import Setting, evaluation_key
from gtcw.evaluate.store import Experiment, Store, digest
from gtcw.evaluate.tasks import Program, Task
from gtcw.generation.engine import Engine
from gtcw.generation.prompts import build_prompt
from gtcw.grammar.profile import TEXT
from gtcw.schemes import nulls
from gtcw.schemes.detector import Detector
from gtcw.schemes.evidence import Evidence

# What the detector has besides the key and the answer.
ALONE, PROMPT, MODEL, PROMPT_AND_MODEL = READERS = ("alone", "prompt", "model", "prompt+model")


class View(NamedTuple):
    edit: str
    reader: str = ALONE

    @classmethod
    def parse(cls, text: str) -> "View":
        edit, _, reader = text.partition(":")
        if edit not in EDITS or (reader or ALONE) not in READERS:
            raise GtcwError(
                f"a view is EDIT or EDIT:READER, not '{text}'; "
                f"the edits are {', '.join(EDITS)} and the readers {', '.join(READERS)}"
            )
        return cls(edit, reader or ALONE)

    def __str__(self) -> str:
        return self.edit if self.reader == ALONE else f"{self.edit}:{self.reader}"

    @property
    def replays(self) -> bool:
        return self.reader in (MODEL, PROMPT_AND_MODEL)


DEFAULT_VIEWS = (
    *(View(edit) for edit in (UNTOUCHED, FORMATTED, STRIPPED, RENAMED)),
    *(View(edit, PROMPT) for edit in (UNTOUCHED, STRIPPED)),
    *(View(UNTOUCHED, reader) for reader in (MODEL, PROMPT_AND_MODEL)),
)


class Text(NamedTuple):
    """Something to score, and the numbers of the keys to score it under."""

    task: Task
    program: Program
    keys: Sequence[int]


class NotReplayedError(GtcwError):
    """A view needs the model, and the model is not to be run."""


class Scorer:
    """Edits each text once. Replays are kept in the store, so that later reports need no model."""

    def __init__(self, experiment: Experiment, store: Store, hardware: Hardware | None) -> None:
        """Without `hardware` the model is never run."""
        self._experiment, self._store, self._hardware = experiment, store, hardware
        self._edited: dict[tuple[str, str, Program], Program] = {}
        self._replays = {row["name"]: row for row in store.rows(experiment.place("replays"))}
        self._key = cache(lambda number: evaluation_key(experiment.seed, number))

    def score(self, setting: Setting, view: View, texts: Sequence[Text]) -> list[dict[int, Scored]]:
        """For each text, its evidence by key number."""
        self._edit(view.edit, texts)
        weigher = self._replaying(setting, view) if view.replays else self._reading(setting, view)
        results = []
        for task, program, keys in texts:
            edited = self._edited[view.edit, task.language, program]
            unit = WORDS if task.language == TEXT else LINES
            results.append(
                {key: Scored.of(task.id, edited.written, weigher(task, edited, key), unit) for key in keys}
            )
        return results

    def _edit(self, edit: str, texts: Sequence[Text]) -> None:
        for language in {text.task.language for text in texts}:
            own = {program for task, program, _ in texts if task.language == language}
            new = [program for program in own if (edit, language, program) not in self._edited]
            for program, edited in zip(new, edit_all(edit, new, language), strict=True):
                self._edited[edit, language, program] = edited

    def _reading(self, setting: Setting, view: View) -> Callable[[Task, Program, int], Evidence]:
        detector = Detector(setting.detector_scheme, self._experiment.model, blind=True)
        read = lru_cache(maxsize=1)(detector.read)

        def weigh(task: Task, program: Program, key: int) -> Evidence:
            given = program.given if view.reader == PROMPT else ""
            return _after(given, detector.weigh(read(given + program.written, task.language), self._key(key)))

        return weigh

    def _replaying(self, setting: Setting, view: View) -> Callable[[Task, Program, int], Evidence]:
        @cache
        def loaded() -> tuple[Engine, Detector]:
            if self._hardware is None:
                raise NotReplayedError
            engine = self._hardware.engine(self._experiment.model)
            return engine, Detector(setting.detector_scheme, engine=engine, sampling=setting.sampling)

        @lru_cache(maxsize=1)
        def read(task: Task, text: str) -> Any:
            engine, detector = loaded()
            prompt = build_prompt(engine, setting.request(task, self._experiment.max_tokens))
            return detector.read(text, task.language, prompt if view.reader == PROMPT_AND_MODEL else None)

        def weigh(task: Task, program: Program, key: int) -> Evidence:
            name = digest([setting.detector_name, view.reader, task.id, program.written, key])
            if name not in self._replays:
                evidence = setting.detector_scheme.weigh(read(task, program.written), self._key(key))
                self._replays[name] = {"name": name, **_as_row(evidence)}
                self._store.add_rows(self._experiment.place("replays"), [self._replays[name]])
            return _from_row(self._replays[name])

        return weigh


def _after(given: str, evidence: Evidence) -> Evidence:
    size = len(given.encode())
    if not size:
        return evidence
    own = evidence[evidence.ends > size]
    return replace(own, offsets=np.maximum(own.offsets - size, 0), ends=own.ends - size)


def _as_row(evidence: Evidence) -> dict[str, Any]:
    arrays = {name: getattr(evidence, name).tolist() for name in ("offsets", "ends", "ids")}
    null = [type(evidence.null).__name__, *vars(evidence.null).values()]
    return {**arrays, "columns": evidence.table.T.tolist(), "null": null}


def _from_row(row: dict[str, Any]) -> Evidence:
    kind, *parameters = row["null"]
    return Evidence(
        np.array(row["offsets"], np.int64),
        np.array(row["ends"], np.int64),
        np.array(row["ids"], np.uint64),
        np.array(row["columns"], float).T,
        getattr(nulls, kind)(*parameters),
    )
