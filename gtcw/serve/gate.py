"""Who gets in, and how much: the token, the queue's bound and the size of a body."""

import hmac
import ipaddress
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gtcw.serve import metrics
from gtcw.serve.errors import HttpError, log

HEALTH_PATH = "/health"
DISCONNECTED = 499
_UPLOAD_SECONDS = 120


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


class Gate:
    """Checks the token, turns failures into replies, and counts and logs each request."""

    def __init__(self, app: ASGIApp, token: str | None, paths: Collection[str]) -> None:
        self._app, self._token, self._paths = app, token, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.monotonic(), None

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            if scope["path"] != HEALTH_PATH:
                self._check(Headers(scope=scope))
            await self._app(scope, receive, send_noting_status)
        except ClientDisconnect:
            status = DISCONNECTED
        except Exception as error:
            failure = HttpError.of(error)
            if status is None:
                await failure.response()(scope, receive, send)
            status = failure.status
        path = scope["path"] if scope["path"] in self._paths else "other"  # a path is the client's text
        seconds = time.monotonic() - start
        metrics.REQUESTS.labels(path, status).inc()
        metrics.REQUEST_SECONDS.labels(path).observe(seconds)
        if scope["method"] != "GET" or status != 200:
            log.info("%s %s %.0f ms", status, path, seconds * 1000)

    def _check(self, headers: Headers) -> None:
        if self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                given.strip().encode(), self._token.encode()
            ):
                raise HttpError(401, "this server needs its bearer token (GTCW_TOKEN)", "invalid_api_key")
            return
        # A web page can make a browser post to loopback, or point a name of its own at it.
        origin = headers.get("origin", "")
        from_web = origin == "null" or (origin.startswith("http") and not is_loopback(_host_in(origin)))
        if from_web or not is_loopback(_host_in("//" + headers.get("host", "localhost"))):
            raise HttpError(403, "without a token (GTCW_TOKEN), this server answers this machine alone")


def _host_in(url: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(url).hostname
    return None


Handler = Callable[[bytes, Send], Awaitable[Response | None]]


@dataclass
class Lane:
    """Room for one kind of request."""

    kind: str
    places: int
    max_bytes: int
    _taken: int = 0

    async def admit(self, handle: Handler, scope: Scope, receive: Receive, send: Send) -> None:
        """Run `handle` on the body until it is done or the client leaves. It returns a reply or sends one."""
        if self._taken >= self.places:
            raise HttpError(429, f"the queue is full ({self.places} requests); try again", "queue_full")
        self._taken += 1
        try:
            with metrics.OPEN_REQUESTS.labels(self.kind).track_inprogress():
                body = await self._read(Request(scope, receive))
                response = await _while_connected(lambda: handle(body, send), receive)
                if response:
                    await response(scope, receive, send)
        finally:
            self._taken -= 1

    async def _read(self, request: Request) -> bytes:
        body = bytearray()
        size = int(request.headers.get("content-length", 0))
        with anyio.move_on_after(_UPLOAD_SECONDS):
            chunks = request.stream()
            while max(size, len(body)) <= self.max_bytes:
                if (chunk := await anext(chunks, None)) is None:
                    return bytes(body)
                body += chunk
            raise HttpError(413, f"the request is larger than the limit of {self.max_bytes >> 20} MiB")
        raise HttpError(408, f"the request did not arrive within {_UPLOAD_SECONDS} seconds")


async def _while_connected(
    work: Callable[[], Awaitable[Response | None]], receive: Receive
) -> Response | None:
    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        tasks.cancel_scope.cancel()

    failure: Exception = ClientDisconnect()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch)
        try:
            return await work()
        except Exception as error:  # raised outside, or the task group would wrap it
            failure = error
        finally:
            tasks.cancel_scope.cancel()
    try:
        raise failure
    finally:
        del failure  # or it and this frame would keep each other, and the body, alive
