"""The report: every figure that the stored answers allow, as plain data."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tqdm import tqdm

from gtcw.evaluate import metrics
from gtcw.evaluate.edits import edits_for
from gtcw.evaluate.edits.comments import remove_comments
from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.metrics import Observations
from gtcw.evaluate.pooling import Scored, size_needed
from gtcw.evaluate.running.outcome import Outcome
from gtcw.evaluate.scoring import PROMPT, NotReplayedError, Scorer, Text, View
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import Experiment, Sample, Store, program_name
from gtcw.evaluate.tasks import Benchmark, Program, Task
from gtcw.evaluate.trees import is_valid
from gtcw.grammar.profile import TEXT, profile_for

VERSION = 1
SINGLE_ALPHA = 1e-3
Json = dict[str, Any]
Answers = list[tuple[Task, Sample]]


class Results(NamedTuple):
    """One benchmark's answers to each setting."""

    experiment: Experiment
    benchmark: Benchmark
    answers: Mapping[Setting, Answers]

    @classmethod
    def load(
        cls,
        store: Store,
        experiment: Experiment,
        benchmark: Benchmark,
        settings: Sequence[Setting],
        keys: int,
    ) -> "Results":
        tasks = {task.id: task for task in benchmark.tasks}
        samples = [one for one in store.samples(experiment) if one.task in tasks and one.key < keys]
        samples.sort(key=lambda sample: (sample.task, sample.key))
        answers = {
            setting: [
                (tasks[sample.task], sample) for sample in samples if sample.setting == setting.writing.name
            ]
            for setting in settings
        }
        return cls(experiment, benchmark, {setting: found for setting, found in answers.items() if found})


def make_report(
    results: Sequence[Results],
    store: Store,
    baseline: Setting,
    views: Sequence[View],
    hardware: Hardware | None,
) -> Json:
    outcomes = store.outcomes()
    sections = []
    for experiment, benchmark, answers in results:
        rows = _quality_rows(answers, baseline, outcomes)
        detection = _Detection(Scorer(experiment, store, hardware), answers.get(baseline, []))
        work = [
            (setting, view)
            for setting in answers
            for view in views
            if _applies(view, setting, [task for task, _ in answers[setting]])
        ]
        if hardware:
            detection.replay([(setting, view, answers[setting]) for setting, view in work if view.replays])
        for setting, view in tqdm(work, f"scoring {benchmark.name}", unit="view", delay=5, mininterval=2):
            rows[setting]["detection"][str(view)] = None
            with suppress(NotReplayedError):
                rows[setting]["detection"][str(view)] = detection.figures(setting, view, answers[setting])
        unit = "words" if benchmark.tasks[0].language == TEXT else "lines"
        sections.append({**experiment._asdict(), "unit": unit, "settings": list(rows.values())})
    return {
        "version": VERSION,
        "baseline": baseline.name,
        "benchmarks": sections,
        "combined": _combined(results, baseline, outcomes),
    }


def _combined(results: Sequence[Results], baseline: Setting, outcomes: Mapping[str, str]) -> list[Json]:
    """A model's quality over all the tested benchmarks of a language, where it has several."""
    groups: dict[tuple[str, str], list[Results]] = {}
    for part in results:
        if (task := part.benchmark.tasks[0]).tests:
            groups.setdefault((part.experiment.model, task.language), []).append(part)
    sections = []
    for (model, _), parts in groups.items():
        if len(parts) > 1:
            answers: dict[Setting, Answers] = {}
            for part in parts:
                for setting, found in part.answers.items():
                    answers.setdefault(setting, []).extend(found)
            rows = list(_quality_rows(answers, baseline, outcomes).values())
            name = " and ".join(part.benchmark.name for part in parts)
            sections.append({"model": model, "benchmark": name, "settings": rows})
    return sections


def _quality_rows(
    answers: Mapping[Setting, Answers], baseline: Setting, outcomes: Mapping[str, str]
) -> dict[Setting, Json]:
    measured = {setting: _measures(found, outcomes) for setting, found in answers.items()}
    rows = {}
    for setting, own in measured.items():
        other = measured.get(baseline, {}) if setting != baseline else {}
        rows[setting] = {
            "setting": setting.name,
            "tasks": len({task.id for task, _ in answers[setting]}),
            "answers": len(answers[setting]),
            "untested": sum(task.tests is not None for task, _ in answers[setting]) - len(own["pass_at_1"]),
            **{name: plain(metrics.mean(values)) for name, values in own.items()},
            "pass_at_1_change": plain(
                metrics.paired_difference(own["pass_at_1"], other.get("pass_at_1", []))
            ),
            "length_ratio": plain(metrics.paired_ratio(own["tokens"], other.get("tokens", []))),
            "detection": {},
        }
    return rows


def _measures(answers: Answers, outcomes: Mapping[str, str]) -> dict[str, Observations]:
    def passes(*good: Outcome) -> Callable[[Task, Sample], float | None]:
        return lambda task, sample: (
            outcome in good if (outcome := outcomes.get(program_name(task, sample.text))) else None
        )

    measures: dict[str, Callable[[Task, Sample], float | None]] = {
        "pass_at_1": passes(Outcome.PASS),
        "pass_at_1_base": passes(Outcome.PASS, Outcome.BASE_ONLY),
        "valid": lambda task, sample: is_valid(task.program(sample.text).text, task.language),
        "tokens": lambda _, sample: sample.tokens,
        "lines": lambda task, sample: task.program(sample.text).lines,
        "empty": lambda task, sample: _is_empty(task.program(sample.text), task.language),
        "cut": lambda _, sample: sample.cut,
        "regret": lambda _, sample: sample.regret / sample.tokens if sample.tokens else None,
    }
    return {
        name: [(task.id, value) for task, sample in answers if (value := measure(task, sample)) is not None]
        for name, measure in measures.items()
    }


def _is_empty(program: Program, language: str) -> bool:
    """Comments, braces and `pass` are no answer."""
    if profile_for(language).wheel:
        program = remove_comments(program, language)
    return not set(re.findall(r"\w+", program.written)) - {"pass"}


def _applies(view: View, setting: Setting, tasks: Sequence[Task]) -> bool:
    return (
        setting.is_marked
        and all(view.edit in edits_for(task.language) for task in tasks)
        and (not view.replays or "model" in setting.detector_scheme.needs)
        and (view.reader != PROMPT or any(task.prefix for task in tasks))
    )


class _Detection:
    """Negatives get the same edits and keys as marked answers, and are scored once for each detector."""

    def __init__(self, scorer: Scorer, unmarked: Answers) -> None:
        self._scorer = scorer
        self._unmarked = unmarked
        self._negatives: dict[Any, Observations] = {}

    def replay(self, work: Sequence[tuple[Setting, View, Answers]]) -> None:
        """Rerun the model prompt by prompt and text by text, so that it reads each once."""
        wanted = [
            (text, setting, view)
            for setting, view, answers in work
            for texts in self._texts(answers).values()
            for text in texts
        ]
        wanted.sort(key=lambda item: (item[0].task.id, item[2], item[0].program.written))
        for text, setting, view in tqdm(wanted, "replaying", unit="text", delay=5, mininterval=2):
            self._scorer.score(setting, view, [text])

    def _texts(self, answers: Answers) -> dict[str, list[Text]]:
        keys, tasks = sorted({sample.key for _, sample in answers}), {task.id: task for task, _ in answers}
        return {
            "marked": [Text(task, task.program(sample.text), [sample.key]) for task, sample in answers],
            "human": [Text(task, task.human, keys) for task in tasks.values() if task.human],
            "unmarked": self._unmarked_texts(tasks, keys),
        }

    def figures(self, setting: Setting, view: View, answers: Answers) -> Json:
        negatives = self._texts(answers)
        by_key: dict[int, list[Scored]] = {}
        for scored in self._scorer.score(setting, view, negatives.pop("marked")):
            for key, answer in scored.items():
                by_key.setdefault(key, []).append(answer)
        marked = [(answer.task, -answer.evidence.log_p()) for found in by_key.values() for answer in found]
        keys, tasks = sorted(by_key), dict.fromkeys(task.id for task, _ in answers)
        figures = {
            "needed": size_needed([by_key[key] for key in keys])._asdict(),
            "tpr_at_p_1e-3": plain(_flagged(marked)),
        }
        for kind, texts in negatives.items():
            name = (kind, view, setting.detector_name, *keys, *tasks)
            if name not in self._negatives:
                self._negatives[name] = [
                    (answer.task, -answer.evidence.log_p())
                    for scored in self._scorer.score(setting, view, texts)
                    for answer in scored.values()
                ]
            figures[kind] = _against(marked, self._negatives[name])
        return figures

    def _unmarked_texts(self, tasks: Mapping[str, Task], keys: Sequence[int]) -> list[Text]:
        """A greedy baseline has one answer a task, which serves for every key."""
        one_for_all = all(sample.key == 0 for _, sample in self._unmarked)
        return [
            Text(task, task.program(sample.text), keys if one_for_all else [sample.key])
            for task, sample in self._unmarked
            if task.id in tasks and (one_for_all or sample.key in keys)
        ]


def _against(marked: Observations, negatives: Observations) -> Json | None:
    if (found := metrics.separation(marked, negatives)) is None:
        return None
    return {
        "auroc": plain(found.auroc),
        "tpr_at_5_fpr": plain(found.tpr_at_5_fpr),
        "fpr_at_p_1e-3": plain(_flagged(negatives)),
        "roc": found.roc,
    }


def _flagged(scores: Observations) -> metrics.Estimate | None:
    return metrics.mean([(task, score > -math.log(SINGLE_ALPHA)) for task, score in scores])


def plain(estimate: metrics.Estimate | None) -> Json | None:
    return estimate and {name: round(value, 5) for name, value in estimate._asdict().items()}
