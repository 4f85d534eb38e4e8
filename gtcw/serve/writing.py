"""The endpoints that write: chat, completions and infill."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from starlette.responses import Response
from starlette.types import Send

from gtcw.generation.request import Request
from gtcw.generation.tasks import Task, Update, Usage
from gtcw.serve import metrics
from gtcw.serve.bodies import Body, ChatBody, CompletionBody, InfillBody
from gtcw.serve.errors import HttpError
from gtcw.serve.replies import ChatReply, InfillReply, Json, Reply
from gtcw.serve.tickets import Backend, Ticket

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),  # for nginx
]


@dataclass(frozen=True)
class Writing:
    backend: Backend
    defaults: Request
    language: str | None
    fingerprint: str

    async def chat(self, data: bytes, send: Send) -> Response | None:
        body = ChatBody.parse(data)
        chat = body.task()
        return await self._answer(
            body, chat, ChatReply(body, self.backend.name, self.fingerprint, chat.tools), send
        )

    async def complete(self, data: bytes, send: Send) -> Response | None:
        body = CompletionBody.parse(data)
        return await self._answer(body, body.task(), Reply(body, self.backend.name, self.fingerprint), send)

    async def infill(self, data: bytes, send: Send) -> Response | None:
        body = InfillBody.parse(data)
        return await self._answer(
            body, body.task(), InfillReply(body, self.backend.name, self.fingerprint), send
        )

    async def _answer(self, body: Body, task: Task, reply: Reply, send: Send) -> Response | None:
        answers = [Update("", Usage())] * body.n
        stream = _EventStream(send)
        async with aclosing(self._updates(body, task, reply)) as updates:
            try:
                async for index, update in updates:
                    answers[index] = update._replace(text=answers[index].text + update.text)
                    if body.stream:
                        await stream.send(reply.events(index, update))
            except HttpError as error:
                if stream.has_begun:
                    await stream.send([error.to_json()], is_last=True)
                raise
        if not body.stream:
            return Response(_spelt(reply.whole(answers)), media_type="application/json")
        await stream.send([*reply.closing_events(answers), *filter(None, [reply.last_event])], is_last=True)
        return None

    async def _updates(
        self, body: Body, task: Task, reply: Reply
    ) -> AsyncGenerator[tuple[int, Update], None]:
        loop, start = asyncio.get_running_loop(), time.monotonic()
        inbox: asyncio.Queue[tuple[int, Update | HttpError]] = asyncio.Queue()

        def deliver(index: int, news: Update | HttpError) -> None:
            loop.call_soon_threadsafe(inbox.put_nowait, (index, news))

        tickets = [
            Ticket(
                task,
                body.request(self.defaults, index),
                body.language or self.language,
                partial(deliver, index),
            )
            for index in range(body.n)
        ]
        try:
            for ticket in tickets:
                self.backend.submit(ticket)
            while not all(ticket.cancelled for ticket in tickets):
                index, news = await inbox.get()
                if isinstance(news, HttpError):
                    raise HttpError(news.status, str(news), news.code)
                if start:
                    metrics.FIRST_TEXT_SECONDS.observe(time.monotonic() - start)
                    start = 0
                if body.max_tokens == 0:  # the client only wants its prompt cached
                    news = Update("", news.usage._replace(completion=0), "length")
                if not tickets[index].cancelled:
                    update = reply.shape(index, news)
                    tickets[index].cancelled = update.finish is not None
                    yield index, update
        finally:
            for ticket in tickets:
                ticket.cancelled = True


class _EventStream:
    """Its headers wait for the first event, so that a request that fails at once gets its own status."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.has_begun = False

    async def send(self, events: Iterable[Json | str], *, is_last: bool = False) -> None:
        if not self.has_begun:
            self.has_begun = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        text = "".join(f"data: {event if isinstance(event, str) else _spelt(event)}\n\n" for event in events)
        await self._send({"type": "http.response.body", "body": text.encode(), "more_body": not is_last})


def _spelt(data: Json) -> str:
    # ASCII, since some clients split a stream at U+2028 too. llama.vim wants no blank after a colon.
    return json.dumps(data, separators=(",", ":"))
