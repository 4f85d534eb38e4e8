"""The prose report: each scheme's detection, clean and attacked, beside what it costs the text."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import median

from tqdm import tqdm

from gtcw.evaluate import metrics
from gtcw.evaluate.edits import UNTOUCHED
from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.metrics import Estimate, Observations
from gtcw.evaluate.prose.attacks import stored_edits
from gtcw.evaluate.prose.endless import EndlessHardware
from gtcw.evaluate.prose.memo import Memo
from gtcw.evaluate.prose.quality import ENCODER, log_perplexity, repeated_share, similarities
from gtcw.evaluate.report import Json, Results, plain
from gtcw.evaluate.scoring import ALONE, PROMPT_AND_MODEL, NotReplayedError, Scorer, Text, View
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import Store
from gtcw.evaluate.tasks import Task
from gtcw.mark.verdict import DEFAULT_ALPHA

VERSION = 1
CLEAN = "clean"
# For each setting and measure, a value for each answer; None where one has not been computed.
Measures = dict[Setting, dict[str, list[tuple[str, float | None]]]]


@dataclass(frozen=True)
class Study:
    """Without `hardware` no model is run, and figures that are not stored are left out."""

    store: Store
    baseline: Setting
    attacks: Sequence[str]
    hosts: Sequence[Task]  # whose human texts copy-paste pastes into
    judge: str
    hardware: Hardware | None

    def report(self, results: Sequence[Results]) -> Json:
        attacked = [self._attacked(part) for part in results]
        # Stage by stage, since one model is in memory at a time.
        measured = [self._detected(part, texts) for part, texts in zip(results, attacked, strict=True)]
        for part, measures in zip(results, measured, strict=True):
            self._add_quality(part, measures)
        sections = {part.benchmark.name: measures for part, measures in zip(results, measured, strict=True)}
        if len(results) > 1:
            sections[" and ".join(sections)] = _joined(measured)
        return {
            "version": VERSION,
            "model": results[0].experiment.model,
            "tokens": results[0].experiment.max_tokens,
            "judge": self.judge,
            "encoder": ENCODER,
            "alpha": DEFAULT_ALPHA,
            "benchmarks": [
                {"benchmark": name, "settings": [self._row(*entry) for entry in measures.items()]}
                for name, measures in sections.items()
            ],
        }

    def _attacked(self, results: Results) -> dict[tuple[str, str], str | None]:
        """Each marked and each human text after each attack."""
        marked = [pair for setting, found in results.answers.items() if setting.is_marked for pair in found]
        texts = [text for task, sample in marked for text in (sample.text, _human(task))]
        attacked: dict[tuple[str, str], str | None] = {(CLEAN, text): text for text in texts}
        memo, seed = Memo(self.store, "attacks"), results.experiment.seed
        humans = [_human(task) for task in self.hosts]
        for attack in self.attacks:
            edited = stored_edits(memo, attack, texts, self.hardware, humans, seed)
            attacked |= {(attack, text): new for text, new in zip(texts, edited, strict=True)}
        return attacked

    def _detected(self, results: Results, attacked: Mapping[tuple[str, str], str | None]) -> Measures:
        scorer = Scorer(results.experiment, self.store, self.hardware and EndlessHardware(*self.hardware))
        work = [
            (attacked[attack, text], setting, f"{attack} {side}", task, sample.key)
            for setting, found in results.answers.items()
            if setting.is_marked
            for task, sample in found
            for side, text in (("marked", sample.text), ("human", _human(task)))
            for attack in (CLEAN, *self.attacks)
        ]
        # So that a prompt is read once, and all schemes share one replay of a text.
        work.sort(key=lambda item: (item[3].id, item[0] or ""))
        measures: Measures = {setting: {} for setting in results.answers}
        for text, setting, name, task, key in tqdm(work, "detecting", delay=5, mininterval=2):
            view = View(UNTOUCHED, PROMPT_AND_MODEL if "model" in setting.detector_scheme.needs else ALONE)
            surprise = None
            if text is not None:
                with suppress(NotReplayedError):
                    scored = scorer.score(setting, view, [Text(task, task.program(text), [key])])
                    surprise = -scored[0][key].evidence.log_p()
            measures[setting].setdefault(name, []).append((task.id, surprise))
        return measures

    def _add_quality(self, results: Results, measures: Measures) -> None:
        surprises, likenesses = Memo(self.store, "perplexity"), Memo(self.store, "similarity")
        unmarked = {
            (task.id, sample.key): sample.text for task, sample in results.answers.get(self.baseline, [])
        }
        if self.hardware:
            answers = (answer for found in results.answers.values() for answer in found)
            surprises.fill(sorted((self.judge, task.prefix, one.text) for task, one in answers), self._judged)
        for setting, found in results.answers.items():
            texts = [(task.id, (self.judge, task.prefix, sample.text)) for task, sample in found]
            pairs = [
                (task.id, (sample.text, unmarked[task.id, sample.key]))
                for task, sample in found
                if setting != self.baseline and (task.id, sample.key) in unmarked
            ]
            if self.hardware:
                likenesses.fill(
                    (inputs for _, inputs in pairs), partial(similarities, hardware=self.hardware)
                )
            measures[setting]["surprise"] = [(task, surprises.get(inputs)) for task, inputs in texts]
            measures[setting]["repeats"] = [(task.id, repeated_share(one.text)) for task, one in found]
            measures[setting]["similarity"] = [(task, likenesses.get(inputs)) for task, inputs in pairs]

    def _judged(self, wanted: Sequence[tuple[str, str, str]]) -> list[float]:
        assert self.hardware
        return [log_perplexity(self.hardware.engine(judge), prefix, text) for judge, prefix, text in wanted]

    def _row(self, setting: Setting, measures: Mapping[str, Sequence[tuple[str, float | None]]]) -> Json:
        def complete(name: str) -> Observations:
            known = [(task, value) for task, value in measures.get(name, ()) if value is not None]
            return known if len(known) == len(measures.get(name, ())) else []

        surprise = metrics.mean(complete("surprise"))
        return {
            "setting": setting.name,
            "answers": len(measures["surprise"]),
            "perplexity": plain(surprise and Estimate(*map(math.exp, surprise))),
            "repeats": plain(metrics.mean(complete("repeats"))),
            "similarity": plain(metrics.mean(complete("similarity"))),
            "detection": {
                attack: detection_figures(complete(f"{attack} marked"), complete(f"{attack} human"))
                for attack in (CLEAN, *self.attacks)
                if setting.is_marked
            },
        }


def detection_figures(marked: Observations, human: Observations) -> Json | None:
    """From -ln p of as many marked as human texts. The threshold is the detector's own, not a tuned one."""
    if (separation := metrics.separation(marked, human)) is None:
        return None
    hits, false_alarms = (
        sum(surprise > -math.log(DEFAULT_ALPHA) for _, surprise in side) for side in (marked, human)
    )
    return {
        "tpr": plain(metrics.proportion(hits, len(marked))),
        "tnr": plain(metrics.proportion(len(human) - false_alarms, len(human))),
        "f1": 2 * hits / (hits + false_alarms + len(marked)),
        "auroc": plain(separation.auroc),
        "median_log10_p": -median(surprise for _, surprise in marked) / math.log(10),
    }


def _joined(parts: Sequence[Measures]) -> Measures:
    joined: Measures = {}
    for part in parts:
        for setting, measures in part.items():
            for name, values in measures.items():
                joined.setdefault(setting, {}).setdefault(name, []).extend(values)
    return joined


def _human(task: Task) -> str:
    assert task.human, "prose tasks have a human continuation"
    return task.human.written
