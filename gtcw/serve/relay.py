"""The backend for --upstream: a thread for each answer, which mostly waits."""

from concurrent.futures import ThreadPoolExecutor

from gtcw.generation.reranking import Reranker
from gtcw.serve import metrics
from gtcw.serve.tickets import Ticket


class Relay:
    def __init__(self, reranker: Reranker, batch_size: int) -> None:
        self.name = reranker.upstream.model
        self._reranker = reranker
        self._threads = ThreadPoolExecutor(batch_size)
        upstream = reranker.upstream
        metrics.UPSTREAM.labels("requests").set_function(lambda: upstream.requests)
        metrics.UPSTREAM.labels("prompt_tokens").set_function(lambda: upstream.billed.prompt)
        metrics.UPSTREAM.labels("completion_tokens").set_function(lambda: upstream.billed.completion)

    def submit(self, ticket: Ticket) -> None:
        self._threads.submit(self._write, ticket)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _write(self, ticket: Ticket) -> None:
        with metrics.RUNNING_ANSWERS.track_inprogress():
            try:
                updates = self._reranker.write(ticket.task, ticket.request, ticket.language)
                while not ticket.cancelled and (update := next(updates, None)):
                    ticket.send(update)
            except Exception as error:
                ticket.fail(error)
