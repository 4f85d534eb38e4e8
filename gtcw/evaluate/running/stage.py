"""The testing stage: each distinct program of a benchmark runs once."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from gtcw.evaluate.running.compiled import CppRunner, GoRunner, JavaRunner
from gtcw.evaluate.running.outcome import Runner
from gtcw.evaluate.running.python import PythonRunner
from gtcw.evaluate.running.sandbox import Sandbox
from gtcw.evaluate.store import Sample, Store, program_name
from gtcw.evaluate.tasks import Benchmark, Task

RUNNERS: dict[str, Callable[[Sandbox, Path], Runner]] = {
    "python": PythonRunner,
    "cpp": CppRunner,
    "java": JavaRunner,
    "go": GoRunner,
}
_BATCH = 48


def run_tests(
    benchmark: Benchmark,
    samples: Iterable[Sample],
    store: Store,
    open_sandbox: Callable[[], Sandbox],
    workers: int = 1,
) -> None:
    tasks = {task.id: task for task in benchmark.tasks if task.tests}
    answers = [(tasks[sample.task], sample.text) for sample in samples if sample.task in tasks]
    run_answers(benchmark.name, answers, store, open_sandbox, workers)


def run_answers(
    label: str,
    answers: Sequence[tuple[Task, str]],
    store: Store,
    open_sandbox: Callable[[], Sandbox],
    workers: int = 1,
) -> None:
    """Store the outcome of each answer that has none. They are all in one language."""
    known = store.outcomes()
    waiting = {
        name: (task, task.program(text).text)
        for task, text in answers
        if (name := program_name(task, text)) not in known
    }
    if not waiting:
        return
    sandbox, names = open_sandbox(), list(waiting)
    batches = [names[start : start + _BATCH] for start in range(0, len(names), _BATCH)]
    with (
        TemporaryDirectory(prefix="gtcw-eval-") as folder,
        tqdm(total=len(names), desc=f"testing {label}", unit="program", mininterval=2) as progress,
    ):
        runner = RUNNERS[answers[0][0].language](sandbox, Path(folder).resolve())
        threads = ThreadPoolExecutor(workers)
        try:
            results = threads.map(lambda batch: runner.run([waiting[name] for name in batch]), batches)
            for batch, outcomes in zip(batches, results, strict=True):
                store.add_outcomes(zip(batch, outcomes, strict=True))
                progress.update(len(batch))
        except BaseException:
            sandbox.abort()
            raise
        finally:
            threads.shutdown(cancel_futures=True)
