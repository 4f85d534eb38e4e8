"""GitHub's REST API, for one repository."""

import json
from collections.abc import Iterator
from email.message import Message
from http.client import HTTPException
from itertools import count
from time import sleep, time
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from gtcw.errors import GtcwError

_PAGE = 100
_ATTEMPTS = 4
_TIMEOUT = 30
_PATIENCE = 180  # seconds of waiting in one run
_SECONDARY_LIMIT_PAUSE = 60


class ApiError(GtcwError):
    """GitHub refused, or could not be reached."""


class Api:
    def __init__(self, url: str, repository: str, token: str) -> None:
        self._url = url.rstrip("/")
        self._repository = repository
        self._token = token
        self._patience: float = _PATIENCE

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """`path` is inside the repository unless it starts with a slash."""
        path = path if path.startswith("/") else f"/repos/{self._repository}/{path}"
        for attempt in count(1):
            try:
                with urlopen(self._request(method, path, body), timeout=_TIMEOUT) as reply:
                    return json.load(reply)
            except HTTPError as error:
                text = " ".join(error.read(300).decode(errors="replace").split())
                cause, is_passing = f"{error.code} {text}", error.code >= 500
                pause = _rate_limit_pause(error.code, error.headers, text)
            except (OSError, HTTPException, ValueError) as error:
                cause, is_passing, pause = str(error), True, None
            # A POST that failed may still have been carried out.
            if pause is None and is_passing and method != "POST":
                pause = 0.25 * 2**attempt
            if pause is None or pause > self._patience or attempt == _ATTEMPTS:
                break
            self._patience -= pause
            sleep(pause)
        raise ApiError(f"GitHub's API, {method} {path}: {cause}")

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        for page in count(1):
            items = self.call("GET", f"{path}?{urlencode(query | {'per_page': _PAGE, 'page': page})}")
            yield from items
            if len(items) < _PAGE:
                return

    def _request(self, method: str, path: str, body: Any) -> Request:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "gtcw",
        }
        data = None if body is None else json.dumps(body).encode()
        request = Request(self._url + path, data, headers, method=method)
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        return request


def _rate_limit_pause(status: int, headers: Message, text: str) -> float | None:
    if status not in (403, 429):
        return None
    after, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
    if after.isdecimal():
        return int(after)
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(0.0, int(reset) - time()) + 1
    return _SECONDARY_LIMIT_PAUSE if status == 429 or "rate limit" in text.lower() else None
