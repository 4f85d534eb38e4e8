"""Results on disk. Each run appends to files of its own, so runs can share a folder or be copied into one."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gtcw.errors import GtcwError
from gtcw.evaluate.tasks import Benchmark, Task


class Experiment(NamedTuple):
    """What answers must share to be compared."""

    model: str
    benchmark: str
    prompting: str
    seed: int
    max_tokens: int

    @classmethod
    def of(cls, model: str, benchmark: Benchmark, seed: int, max_tokens: int) -> "Experiment":
        return cls(model, benchmark.name, benchmark.prompting, seed, max_tokens)

    def place(self, kind: str) -> str:
        model = model_label(self.model)
        return f"{kind}/{model}/{self.benchmark}-{self.prompting}-seed{self.seed}-tokens{self.max_tokens}"


@dataclass(frozen=True)
class Sample:
    """One answer. `cut` says that it met the token limit; `regret` is summed over its tokens."""

    task: str
    setting: str
    key: int
    text: str
    tokens: int
    cut: bool
    regret: float


def model_label(model: str) -> str:
    """A file name, different for two folders of one name."""
    return f"{Path(model).name}-{digest(model)[:6]}"


def program_name(task: Task, answer: str) -> str:
    return digest([task.id, task.prefix, answer.rstrip()])


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._own_file = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{os.urandom(4).hex()}.jsonl"

    def samples(self, experiment: Experiment) -> list[Sample]:
        """One for each task, setting and key: the first stored."""
        found: dict[tuple[str, str, int], Sample] = {}
        for row in self.rows(experiment.place("samples")):
            found.setdefault((row["task"], row["setting"], row["key"]), Sample(**row))
        return list(found.values())

    def add_sample(self, experiment: Experiment, sample: Sample) -> None:
        self.add_rows(experiment.place("samples"), [asdict(sample)])

    def outcomes(self) -> dict[str, str]:
        """Test outcomes by `program_name`."""
        return {row["program"]: row["outcome"] for row in self.rows("outcomes")}

    def add_outcomes(self, outcomes: Iterable[tuple[str, str]]) -> None:
        self.add_rows("outcomes", [{"program": name, "outcome": outcome} for name, outcome in outcomes])

    def rows(self, kind: str) -> Iterator[dict[str, Any]]:
        for path in sorted((self.folder / kind).glob("*.jsonl")):
            # What follows the last line break is a row that its run has not finished writing.
            for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], 1):
                try:
                    yield json.loads(line)
                except ValueError:
                    raise GtcwError(
                        f"{path}, line {number} is damaged: delete it to redo that work"
                    ) from None

    def add_rows(self, kind: str, rows: Iterable[dict[str, Any]]) -> None:
        (self.folder / kind).mkdir(parents=True, exist_ok=True)
        with (self.folder / kind / self._own_file).open("a", encoding="ascii") as file:
            file.write("".join(json.dumps(row) + "\n" for row in rows))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
