"""One answer being written, and the loop that advances many at once."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gtcw.generation.answer import Answer, Limits
from gtcw.generation.engine import Branches, Engine, Logits, Row, Writer
from gtcw.generation.prompts import Prompt, build_prompt
from gtcw.generation.request import Request
from gtcw.generation.writers import make_writer
from gtcw.mark.keys import Key
from gtcw.mark.vocabulary import Vocabulary


class Job:
    """Made by `start_job`; the model first runs when it is passed to `advance`."""

    def __init__(self, request: Request, prompt: Prompt, limits: Limits, writer: Writer) -> None:
        self.request = request
        self.prompt = prompt
        self.branches: Branches | None = None
        self.rows: list[Row] = []
        self._limits = limits
        self._writer = writer
        self._taken = 0

    @property
    def answer(self) -> Answer:
        return self._writer.answer

    @property
    def finished(self) -> bool:
        return self.answer.finish is not None

    @property
    def text(self) -> str:
        """The text that is certain so far, in whole characters."""
        certain = self._limits.certain_text(self.answer)[len(self.prompt.taken_back) :]
        return codecs.utf_8_decode(certain, "replace", False)[0]

    def take_text(self) -> str:
        """The text that has become certain since the last call."""
        fresh = self.text[self._taken :]
        self._taken += len(fresh)
        return fresh

    def receive(self, logits: Logits) -> None:
        self.rows = self._writer.advance(logits)
        if self.finished:
            self.close()

    def close(self) -> None:
        """Free what the engine holds for this job."""
        if self.branches:
            self.branches.close()
        self.branches, self.rows = None, []


def start_job(engine: Engine, key: Key, request: Request, prompt: Prompt | None = None) -> Job:
    """Check a request and prepare its writer. A `prompt` replaces its instruction and prefix."""
    prompt = prompt or build_prompt(engine, request)
    limits = Limits(
        engine.vocabulary,
        min(request.max_tokens, engine.context_length - len(prompt.tokens)),
        engine.end_tokens,
        tuple(stop.encode() for stop in (*prompt.stop, *request.stop) if stop),
        prompt.stop_from,
    )
    return Job(request, prompt, limits, make_writer(engine, key, request, prompt, limits))


def advance(engine: Engine, jobs: Sequence[Job]) -> None:
    """Give each unfinished job one step: read the prompts of new ones, and run the others together."""
    running = [job for job in jobs if job.rows]
    new = [job for job in jobs if not job.rows and not job.finished]
    if running:
        for job, logits in zip(
            running, engine.step([(job.branches, job.rows) for job in running]), strict=True
        ):
            job.receive(logits)
    for job in new:
        job.branches, logits = engine.open(job.prompt.tokens)
        if job.prompt.taken_back:
            logits = np.where(_starting_with(engine.vocabulary, job.prompt.taken_back), logits, -np.inf)
        job.receive(logits)


def run_jobs(engine: Engine, jobs: Iterable[Job], batch_size: int) -> Iterator[Job]:
    """Yield jobs as they finish, starting the next whenever a place is free."""
    waiting = iter(jobs)
    running: list[Job] = []
    try:
        while running := [*running, *islice(waiting, batch_size - len(running))]:
            advance(engine, running)
            yield from (job for job in running if job.finished)
            running = [job for job in running if not job.finished]
    finally:
        for job in running:
            job.close()


def stream_job(engine: Engine, job: Job) -> Iterator[str]:
    """Run one job, yielding its new text, which may be empty, after every step."""
    try:
        while not job.finished:
            advance(engine, [job])
            yield job.take_text()
    finally:
        job.close()


@lru_cache(maxsize=64)
def _starting_with(vocabulary: Vocabulary, start: bytes) -> NDArray[np.bool_]:
    return np.array([piece.startswith(start) for piece in vocabulary.pieces])
