"""One answer being written, and the loop that advances many at once."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from gtcw.generation.answer import Answer, Limits
from gtcw.generation.engine import Engine, Logits, Row, Writer
from gtcw.generation.prompts import Prompt, build_prompt
from gtcw.generation.request import Request
from gtcw.generation.sharing import Share, open_shared, step_shared
from gtcw.generation.writers import make_writer
from gtcw.mark.keys import Key
from gtcw.mark.vocabulary import Vocabulary


class Job:
    """Made by `start_job`; the model first runs when it is passed to `advance`."""

    def __init__(self, request: Request, prompt: Prompt, limits: Limits, writer: Writer) -> None:
        self.request = request
        self.prompt = prompt
        self.share: Share | None = None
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
    def context(self) -> list[int]:
        """What the model must read before it can go on."""
        return [*self.prompt.tokens, *self.answer.tokens]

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
        if not self.rows:
            self.close()

    def close(self) -> None:
        """Free what the engine holds for this job."""
        if self.share:
            self.share.close()
        self.share, self.rows = None, []


def start_job(engine: Engine, key: Key, request: Request, prompt: Prompt | None = None) -> Job:
    """Check a request and prepare its writer. A `prompt` replaces its instruction and prefix."""
    prompt = prompt or build_prompt(engine, request)
    limits = limits_of(engine, request, prompt)
    return Job(request, prompt, limits, make_writer(engine, key, request, prompt, limits))


def limits_of(engine: Engine, request: Request, prompt: Prompt) -> Limits:
    return Limits(
        engine.vocabulary,
        min(request.max_tokens, engine.context_length - len(prompt.tokens)),
        engine.end_tokens | prompt.end_tokens,
        tuple(stop.encode() for stop in (*prompt.stop, *request.stop) if stop),
        prompt.stop_from,
    )


def advance(engine: Engine, jobs: Sequence[Job]) -> None:
    """Give each unfinished job one step: read the prompts of new ones, and run the others together."""
    running = [job for job in jobs if job.share]
    new = [job for job in jobs if not job.share and not job.finished]
    if work := [(job.share, job.rows) for job in running if job.share]:
        for job, logits in zip(running, step_shared(engine, work), strict=True):
            job.receive(logits)
    for alike in _sharers(new):
        shares, logits = open_shared(engine, alike[0].context, len(alike))
        for job, share in zip(alike, shares, strict=True):
            job.share = share
        for job in alike:
            start = b"" if job.answer.tokens else job.prompt.taken_back
            job.receive(
                np.where(_starting_with(engine.vocabulary, start), logits, -np.inf) if start else logits
            )


def run_jobs(engine: Engine, jobs: Iterable[Job], batch_size: int) -> Iterator[Job]:
    """Yield jobs as they finish, starting more whenever a place is free.

    Neighbours with one prompt start together, up to `batch_size` of them, and may share their work.
    """
    waiting = (
        alike[start : start + batch_size]
        for alike in _by_prompt(jobs)
        for start in range(0, len(alike), batch_size)
    )
    running: list[Job] = []
    try:
        while True:
            while len(running) < batch_size and (alike := next(waiting, None)):
                running += alike
            if not running:
                return
            advance(engine, running)
            yield from (job for job in running if job.finished)
            running = [job for job in running if not job.finished]
    finally:
        for job in running:
            job.close()


def _by_prompt(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    return (list(alike) for _, alike in groupby(jobs, lambda job: job.context))


def _sharers(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Sampled answers part at once, and then each row of a shared tree pays for the slots of all."""
    for alike in _by_prompt(jobs):
        sampled = [job for job in alike if job.request.temperature]
        if sum(job.request.max_tokens for job in sampled) > len(alike[0].context):
            yield from ([job] for job in sampled)
            alike = [job for job in alike if job not in sampled]
        if alike:
            yield alike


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
