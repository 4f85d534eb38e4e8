"""Finding a benchmark by name, and choosing its tasks."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gtcw.errors import GtcwError
from gtcw.evaluate import code_benchmarks
from gtcw.evaluate.data import parse_rows
from gtcw.evaluate.prose.benchmarks import PROSE_BENCHMARKS
from gtcw.evaluate.tasks import CONTINUATION, Benchmark, Program, Task
from gtcw.files import read_text
from gtcw.grammar.profile import profile_for

# Each loader takes the --data folder and the prompting.
BENCHMARKS: dict[str, Callable[[Path | None, str], list[Task]]] = {
    "humaneval+": code_benchmarks.humaneval_plus,
    "mbpp+": code_benchmarks.mbpp_plus,
    "humanevalpack-cpp": partial(code_benchmarks.humanevalpack, "cpp"),
    "humanevalpack-java": partial(code_benchmarks.humanevalpack, "java"),
    "humanevalpack-go": partial(code_benchmarks.humanevalpack, "go"),
    **PROSE_BENCHMARKS,
}
SPLITS = ("report", "tune", "all")
_TUNED = "mbpp+"


def load_benchmark(
    name: str,
    *,
    data: Path | None = None,
    prompting: str = CONTINUATION,
    split: str = "report",
    limit: int | None = None,
    language: str | None = None,
) -> Benchmark:
    """A benchmark by name, or a file of prompts, which has no splits. Tasks come in `spread` order."""
    if name in BENCHMARKS:
        tasks = _in_split(name, BENCHMARKS[name](data, prompting), split)
    elif Path(name).is_file():
        name, prompting, tasks = Path(name).name, "own", _own_tasks(name, language)
    else:
        raise GtcwError(f"'{name}' is neither a file of prompts nor one of {', '.join(BENCHMARKS)}")
    return Benchmark(name, prompting, tuple(spread(tasks)[:limit]))


def spread(tasks: Sequence[Task]) -> list[Task]:
    """Order by bit-reversed position, so that every beginning of the order covers the list evenly."""
    return [tasks[place] for place in sorted(range(len(tasks)), key=lambda place: f"{place:032b}"[::-1])]


def _in_split(name: str, tasks: list[Task], split: str) -> list[Task]:
    if split == "all":
        return tasks
    if split == "tune" and name != _TUNED:
        raise GtcwError(f"{name} is for reporting only: tune on {_TUNED} or on prompts of your own")
    return [
        task for place, task in enumerate(tasks) if (name == _TUNED and place % 3 == 0) == (split == "tune")
    ]


def _own_tasks(path: str, language: str | None) -> list[Task]:
    rows = parse_rows(read_text(path, exact=True), path)
    tasks = [_own_task(row, language, f"{path}, prompt {number}") for number, row in enumerate(rows, 1)]
    return list({task.id: task for task in tasks}.values())


def _own_task(row: dict[str, Any], language: str | None, place: str) -> Task:
    instruction, prefix, human = row.get("prompt"), row.get("prefix"), row.get("human")
    language, stop = row.get("language", language), row.get("stop", [])
    stop = stop if isinstance(stop, list) else [stop]
    if (instruction is None) == (prefix is None):
        raise GtcwError(f"{place}: give either 'prompt' (an instruction) or 'prefix' (text to continue)")
    if language is None:
        raise GtcwError(f"{place}: give its 'language', or pass --lang")
    texts = [value for value in (instruction, prefix, human) if value is not None]
    if not all(isinstance(value, str) for value in (*texts, language, *stop)):
        raise GtcwError(f"{place}: 'prompt', 'prefix', 'human', 'language' and 'stop' hold text")
    if not (instruction or prefix or "").strip():
        raise GtcwError(f"{place} is empty")
    language = profile_for(language).name
    # Named by content, so that editing the file never pairs a prompt with another's stored answer.
    name = hashlib.sha256(json.dumps([language, instruction, prefix, stop]).encode()).hexdigest()[:12]
    task = Task(name, language, instruction, prefix, tuple(stop))
    return task if human is None else replace(task, human=Program(prefix or "", human))
