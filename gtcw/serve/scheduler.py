"""Continuous batching: one thread owns the model, and answers join and leave between its steps."""

import threading
from dataclasses import dataclass, replace
from queue import SimpleQueue

from gtcw.generation.engine import Engine
from gtcw.generation.job import Job, advance, start_job
from gtcw.generation.request import Request
from gtcw.generation.tasks import Update, Usage
from gtcw.grammar.profile import profiles
from gtcw.mark.keys import Key
from gtcw.mark.sites import read_sites
from gtcw.serve import metrics
from gtcw.serve.prompts import Prompter
from gtcw.serve.tickets import Ticket

# A long prompt is read in slices, between which other answers go on and a disconnect is noticed.
_SLICE_TOKENS = 512


@dataclass(eq=False, repr=False)
class _Work:
    ticket: Ticket
    job: Job
    dictated: str
    cached: int
    read: int  # tokens of the prompt
    failed: bool = False

    @property
    def is_over(self) -> bool:
        return self.job.finished or self.failed or self.ticket.cancelled


class Scheduler:
    def __init__(self, engine: Engine, key: Key, defaults: Request, batch_size: int) -> None:
        self.name = engine.name
        self._engine, self._key, self._batch_size = engine, key, batch_size
        self._prompter = Prompter(engine)
        self._inbox: SimpleQueue[Ticket | None] = SimpleQueue()
        self._waiting: list[Ticket] = []
        self._reading: list[_Work] = []
        self._running: list[_Work] = []
        # Bad settings fail here and not at the first request, which also finds the grammars loaded.
        start_job(engine, key, replace(defaults, prefix="x"))
        for language in profiles():
            read_sites(b"x", language)
        self._thread = threading.Thread(target=self._run, name="model", daemon=True)
        self._thread.start()

    def submit(self, ticket: Ticket) -> None:
        self._inbox.put(ticket)

    def close(self) -> None:
        self._inbox.put(None)
        self._thread.join()

    def _run(self) -> None:
        while self._take_tickets():
            try:
                self._admit()
                self._read_prompts()
                self._step(self._running)
            except Exception as error:  # this thread must outlive any fault, or every request would hang
                self._fail([*self._reading, *self._running], error)
            for work in (*self._reading, *self._running):
                if work.is_over:
                    work.job.close()
            self._reading = [work for work in self._reading if not work.is_over]
            self._running = [work for work in self._running if not work.is_over]
            metrics.RUNNING_ANSWERS.set(len(self._reading) + len(self._running))

    def _take_tickets(self) -> bool:
        """Wait if there is nothing to do. False once closed."""
        while not self._inbox.empty() or not (self._waiting or self._reading or self._running):
            if (ticket := self._inbox.get()) is None:
                return False
            self._waiting.append(ticket)
        self._waiting = [ticket for ticket in self._waiting if not ticket.cancelled]
        return True

    def _admit(self) -> None:
        while self._waiting and len(self._reading) + len(self._running) < self._batch_size:
            ticket = self._waiting.pop(0)
            try:
                prompt, dictated = self._prompter.prompt(ticket.task, ticket.request, ticket.language)
                request = replace(ticket.request, language=prompt.surroundings.language)
                job = start_job(self._engine, self._key, request, prompt)
                cached = self._engine.cached_length(prompt.tokens)
            except Exception as error:
                ticket.fail(error)
            else:
                self._reading.append(_Work(ticket, job, dictated, cached, cached))

    def _read_prompts(self) -> None:
        """Start every answer whose prompt is nearly read, and read a slice of the oldest other one."""
        long = [work for work in self._reading if len(work.job.prompt.tokens) - work.read > _SLICE_TOKENS]
        for work in self._reading:
            if work not in long and not work.is_over:
                self._step([work])
                self._running.append(work)
        self._reading = long
        if live := [work for work in long if not work.is_over]:
            work = live[0]
            tokens = work.job.prompt.tokens
            work.read = max(work.read, self._engine.cached_length(tokens)) + _SLICE_TOKENS
            try:
                self._engine.open(tokens[: work.read])[0].close()
            except Exception as error:
                self._fail([work], error)

    def _step(self, batch: list[_Work]) -> None:
        batch = [work for work in batch if not work.is_over]
        try:
            advance(self._engine, [work.job for work in batch])
        except Exception as error:  # the step is half done for all of them, and none may go on unmarked
            self._fail(batch, error)
            return
        for work in batch:
            job = work.job
            text, work.dictated = work.dictated + job.take_text(), ""
            usage = Usage(len(job.prompt.tokens), len(job.answer.tokens), work.cached)
            work.ticket.send(Update(text, usage, job.answer.finish))

    def _fail(self, batch: list[_Work], error: Exception) -> None:
        for work in batch:
            work.failed = True
            work.ticket.fail(error)
