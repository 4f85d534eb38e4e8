"""The routes, and the socket that they are served on."""

import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from gtcw.errors import GtcwError
from gtcw.scanning.remote import SCAN_PATH, TOKEN_VARIABLE
from gtcw.serve import metrics
from gtcw.serve.errors import HttpError
from gtcw.serve.gate import HEALTH_PATH, Gate, Handler, Lane, is_loopback
from gtcw.serve.scan import ScanEndpoint
from gtcw.serve.writing import Writing

MAX_PROMPT_BYTES = 4 << 20
MAX_SCAN_BYTES = 64 << 20
_OPEN_SCANS = 16
_SHUTDOWN_SECONDS = 5


@dataclass(frozen=True)
class _Admitted:
    lane: Lane
    handle: Handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.lane.admit(self.handle, scope, receive, send)


def build_app(scan: ScanEndpoint, writing: Writing | None, token: str | None, places: int) -> ASGIApp:
    """`places` is how many requests to write may be open at once."""
    started = int(time.time())
    names = [writing.backend.name] if writing else []
    models = [{"id": name, "object": "model", "created": started, "owned_by": "gtcw"} for name in names]
    routes = [
        _page(HEALTH_PATH, lambda: JSONResponse({"status": "ok"})),
        _page(
            "/metrics", lambda: Response(generate_latest(metrics.REGISTRY), media_type=CONTENT_TYPE_LATEST)
        ),
        _page("/v1/models", lambda: JSONResponse({"object": "list", "data": models})),
        Route(SCAN_PATH, _Admitted(Lane("scan", _OPEN_SCANS, MAX_SCAN_BYTES), scan), methods=["POST"]),
    ]
    if writing:
        lane = Lane("write", places, MAX_PROMPT_BYTES)
        handlers = {
            "/v1/chat/completions": writing.chat,
            "/v1/completions": writing.complete,
            "/infill": writing.infill,
        }
        routes += [
            Route(path, _Admitted(lane, handle), methods=["POST"]) for path, handle in handlers.items()
        ]
    paths = [route.path for route in routes]

    async def not_found(scope: Scope, receive: Receive, send: Send) -> None:
        raise HttpError(404, f"no such path; this server has {', '.join(paths)}")

    return Gate(Router(routes, redirect_slashes=False, default=not_found), token, paths)


def _page(path: str, render: Callable[[], Response]) -> Route:
    async def show(request: Request) -> Response:
        return render()

    return Route(path, show)


def bind(host: str, port: int, token: str | None) -> socket.socket:
    """Take the address before a model is loaded, which is slow, and only a loopback one without a token."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not token and not is_loopback(str(address[0])):
            raise GtcwError(
                f"other machines can reach {host}, so the server needs a bearer token: set {TOKEN_VARIABLE}"
            )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise GtcwError(
            f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}"
        ) from None
    return listener


def serve(app: ASGIApp, listener: socket.socket, announce: Callable[[str], object], **tls: Any) -> None:
    """Run until a signal. `announce` gets the URL once connections are taken."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,  # it would show query strings
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        timeout_keep_alive=75,  # longer than clients keep theirs, so that none posts into a closing one
        **tls,
    )
    try:
        config.load()
    except OSError as error:
        raise GtcwError(f"cannot use the TLS certificate and key: {error}") from None
    listener.listen(config.backlog)
    host, port = listener.getsockname()[:2]
    announce(f"{'https' if config.ssl else 'http'}://{f'[{host}]' if ':' in host else host}:{port}")
    uvicorn.Server(config).run([listener])
