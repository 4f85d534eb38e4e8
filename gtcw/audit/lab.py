"""Where an audit gets its answers and their test results. Each is made once and kept in the store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gtcw.errors import GtcwError
from gtcw.evaluate.generating import Hardware, Order, Starter, Unit, generate
from gtcw.evaluate.prose.endless import EndlessHardware
from gtcw.evaluate.running.outcome import Outcome
from gtcw.evaluate.running.sandbox import Sandbox
from gtcw.evaluate.running.stage import run_answers
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import Experiment, Sample, Store, program_name
from gtcw.evaluate.tasks import Benchmark, Program, Task
from gtcw.grammar.profile import TEXT


@dataclass(frozen=True)
class Lab:
    model: str
    benchmarks: Sequence[Benchmark]
    seed: int
    max_tokens: int
    store: Store
    hardware: Hardware
    open_sandbox: Callable[[], Sandbox]
    workers: int = 1

    def __post_init__(self) -> None:
        if len({task.language for task in self.tasks}) != 1:
            raise GtcwError("an audit needs at least one task, and all its tasks in one language")

    @cached_property
    def tasks(self) -> list[Task]:
        """The benchmarks take turns in proportion, so that every beginning of the list is a fair sample."""
        placed = [
            (place / len(benchmark.tasks), task)
            for benchmark in self.benchmarks
            for place, task in enumerate(benchmark.tasks)
        ]
        return [task for _, task in sorted(placed, key=lambda pair: pair[0])]

    @property
    def language(self) -> str:
        return self.tasks[0].language

    @property
    def is_prose(self) -> bool:
        return self.language == TEXT

    def with_stored(self, setting: Setting, keys: Sequence[int]) -> "Lab":
        """Only the tasks that have a stored answer under each of `keys`."""
        found = self._stored(self.model, "")
        benchmarks = [
            replace(one, tasks=tasks)
            for one in self.benchmarks
            if (tasks := tuple(t for t in one.tasks if all((t.id, setting.name, k) in found for k in keys)))
        ]
        if not benchmarks:
            raise GtcwError(f"{self.store.folder} holds no answers of {setting.name} under these keys")
        return replace(self, benchmarks=benchmarks)

    def answers(
        self,
        tasks: Sequence[Task],
        setting: Setting,
        key: int = 0,
        starter: Starter | None = None,
        *,
        model: str | None = None,
        purpose: str = "",
    ) -> list[Sample]:
        """`key` only numbers the answers. Those with a `purpose` are kept out of `gtcw eval`'s sight."""
        model = model or self.model
        # Prose has the length at which papers report.
        hardware = EndlessHardware(*self.hardware) if self.is_prose else self.hardware
        found = self._stored(model, purpose)
        for benchmark in self.benchmarks:
            own = {task.id for task in benchmark.tasks}
            orders = tuple(
                Order(task, setting, key)
                for task in dict.fromkeys(tasks)
                if task.id.partition(_VARIANT)[0] in own and (task.id, setting.name, key) not in found
            )
            if orders:
                unit = Unit(self._experiment(benchmark, model, purpose), hardware, orders)
                generate([unit], self.store, starter)
                found = self._stored(model, purpose)
        return [found[task.id, setting.name, key] for task in tasks]

    def passes(self, programs: Sequence[tuple[Task, Program]]) -> list[bool]:
        """False where a task has no tests."""
        answers = [
            (replace(task, prefix=program.given or None), program.written) for task, program in programs
        ]
        tested = [(task, text) for task, text in answers if task.tests]
        run_answers("programs", tested, self.store, self.open_sandbox, self.workers)
        outcomes = self.store.outcomes()
        return [outcomes.get(program_name(*answer)) == Outcome.PASS for answer in answers]

    def _experiment(self, benchmark: Benchmark, model: str, purpose: str) -> Experiment:
        named = replace(benchmark, name=f"{benchmark.name}-{purpose}") if purpose else benchmark
        return Experiment.of(model, named, self.seed, self.max_tokens)

    def _stored(self, model: str, purpose: str) -> dict[tuple[str, str, int], Sample]:
        return {
            (sample.task, sample.setting, sample.key): sample
            for benchmark in self.benchmarks
            for sample in self.store.samples(self._experiment(benchmark, model, purpose))
        }


_VARIANT = "#"


def variant(task: Task, name: object) -> Task:
    """The task under another name, so that it gets an answer and sampling noise of its own."""
    return replace(task, id=f"{task.id}{_VARIANT}{name}") if name else task
