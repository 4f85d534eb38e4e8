"""An answer's passage between the event loop and the thread that writes it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from gtcw.generation.request import Request
from gtcw.generation.tasks import Task, Update, Usage
from gtcw.serve import metrics
from gtcw.serve.errors import HttpError


@dataclass(eq=False, repr=False)
class Ticket:
    task: Task
    request: Request
    language: str | None  # for code whose language the prompt does not name
    deliver: Callable[[Update | HttpError], object]
    cancelled: bool = False
    _counted: Usage = Usage()  # noqa: RUF009

    def send(self, update: Update) -> None:
        for kind, now, before in zip(Usage._fields, update.usage, self._counted, strict=True):
            if now > before:
                metrics.TOKENS.labels(kind).inc(now - before)
        self._counted = update.usage
        if not self.cancelled and (update.text or update.finish):
            self.deliver(update)

    def fail(self, error: BaseException) -> None:
        # A fresh one, since a traceback would keep the writer's frames alive.
        failure = HttpError.of(error)
        if not self.cancelled:
            self.deliver(HttpError(failure.status, str(failure), failure.code))


class Backend(Protocol):
    name: str

    def submit(self, ticket: Ticket) -> None:
        """Return at once. The ticket gets updates until one finishes it, or else one failure."""

    def close(self) -> None: ...
