"""The generating stage: the missing answers, in units that any process can run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tqdm import tqdm

from gtcw.cluster import run_on_cluster
from gtcw.evaluate.settings import Setting, evaluation_key
from gtcw.evaluate.store import Experiment, Sample, Store, digest
from gtcw.evaluate.tasks import Benchmark, Task
from gtcw.generation.engine import Engine
from gtcw.generation.job import Job, run_jobs, start_job
from gtcw.generation.loading import load_engine
from gtcw.generation.request import Request

# A unit's last answers run in a batch that is not full, so units are many batches long.
_BATCHES_A_UNIT = 16

Starter = Callable[[Engine, Request], Job]


class Hardware(NamedTuple):
    batch_size: int = 16
    device: str | None = None
    dtype: str | None = None

    def engine(self, model: str) -> Engine:
        return load_engine(model, self.device, self.dtype)


class Order(NamedTuple):
    """One answer to write."""

    task: Task
    setting: Setting
    key: int


@dataclass(frozen=True)
class Unit:
    """Picklable, and holds neither secrets nor tests."""

    experiment: Experiment
    hardware: Hardware
    orders: tuple[Order, ...]


def plan_units(
    experiment: Experiment,
    benchmark: Benchmark,
    settings: Sequence[Setting],
    keys: int,
    store: Store,
    hardware: Hardware,
) -> list[Unit]:
    """Task by task, so that a prompt is read once and a run cut short still has paired answers."""
    done = {(sample.task, sample.setting, sample.key) for sample in store.samples(experiment)}
    groups: list[list[Order]] = []
    for task in benchmark.tasks:
        prompt_only = replace(task, human=None, tests=None)
        orders = [
            Order(prompt_only, setting, key)
            for setting in dict.fromkeys(setting.writing for setting in settings)
            for key in range(keys if setting.is_marked or setting.request().temperature else 1)
            if (task.id, setting.name, key) not in done
        ]
        if groups and len(groups[-1]) < _BATCHES_A_UNIT * hardware.batch_size:
            groups[-1] += orders
        elif orders:
            groups.append(orders)
    return [Unit(experiment, hardware, tuple(orders)) for orders in groups]


def run_unit(unit: Unit, starter: Starter | None = None) -> Iterator[Sample]:
    """Yield answers as they finish. The model stays loaded for the process's next unit.

    A `starter` writes in place of the evaluation's keys.
    """
    experiment = unit.experiment
    engine = unit.hardware.engine(experiment.model)
    running: dict[Job, Order] = {}

    def start(order: Order) -> Job:
        # The same for every setting, so that sampled settings share their luck as far as they can.
        seed = int(digest([experiment.seed, order.task.id, order.key])[:8], 16)
        request = order.setting.request(order.task, experiment.max_tokens, seed)
        key = evaluation_key(experiment.seed, order.key)
        job = starter(engine, request) if starter else start_job(engine, key, request)
        running[job] = order
        return job

    for job in run_jobs(engine, map(start, unit.orders), unit.hardware.batch_size):
        task, setting, key = running.pop(job)
        answer = job.answer
        after_text = b"".join(engine.vocabulary.pieces[token] for token in answer.tokens)[len(answer.text) :]
        text = job.text + (task.closer if after_text.startswith(task.closer.encode()) else "")
        yield Sample(
            task.id, setting.name, key, text, len(answer.tokens), answer.finish == "length", answer.regret
        )


def generate(
    units: Sequence[Unit], store: Store, starter: Starter | None = None, ray: str | None = None
) -> None:
    """Run the units here, or on the Ray cluster at `ray`, and store their answers."""
    if not units:
        return
    finished: Iterator[tuple[Unit, Iterable[Sample]]] = ((unit, run_unit(unit, starter)) for unit in units)
    if ray:
        finished = run_on_cluster(
            ray, _run_whole, starter, units, wants_gpu=units[0].hardware.device != "cpu"
        )
    total = sum(len(unit.orders) for unit in units)
    with tqdm(total=total, desc="writing", unit="answer", mininterval=2, smoothing=0) as progress:
        for unit, samples in finished:
            for sample in samples:
                store.add_sample(unit.experiment, sample)
                progress.update()


def _run_whole(starter: Starter | None, unit: Unit) -> list[Sample]:
    return list(run_unit(unit, starter))
