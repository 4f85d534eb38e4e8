"""JSON over HTTP to a server that the user named."""

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from gtcw.errors import GtcwError

_CONNECT_SECONDS = 10.0
_CONNECTIONS = 32
_PASSING_FAULTS = (429, 500, 502, 503, 504, 529)
_LONGEST_PAUSE = 30


class EndpointError(GtcwError):
    """`status` and `reason` are those of the reply, if there was one."""

    def __init__(self, message: str, status: int | None = None, reason: str = "") -> None:
        super().__init__(message)
        self.status, self.reason = status, reason


def token_in(variable: str) -> str | None:
    """Tokens come from the environment, since every user of a machine can read a process's arguments."""
    return checked_token(os.environ.get(variable), variable)


def checked_token(token: str | None, name: str) -> str | None:
    token = (token or "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise GtcwError(f"{name} may hold only printable ASCII characters, without blanks")
    return token or None


class Endpoint:
    """Follows no redirect, so that neither token nor code goes anywhere else."""

    def __init__(self, url: str, token: str | None, *, timeout: float, retries: int) -> None:
        try:
            parts = urllib3.util.parse_url(url.strip())
        except ValueError:
            parts = urllib3.util.Url()
        # The address is not quoted, since it may hold a password.
        if parts.scheme not in ("http", "https") or not parts.host:
            raise GtcwError("a server's address starts with http:// or https://, then the host")
        if parts.auth or parts.query or parts.fragment:
            raise GtcwError(
                "a server's address holds no password and no query; a token goes in the environment"
            )
        self.url = parts.url.rstrip("/")
        self._token = token
        self._pool = _pool(
            self.url,
            maxsize=_CONNECTIONS,
            timeout=urllib3.Timeout(connect=min(timeout, _CONNECT_SECONDS), read=timeout),
            retries=urllib3.Retry(
                retries,
                connect=0,
                read=min(retries, 1),  # a kept connection may have just been closed
                other=0,
                allowed_methods=None,
                status_forcelist=_PASSING_FAULTS,
                backoff_factor=0.25,
                backoff_jitter=0.25,
                retry_after_max=_LONGEST_PAUSE,
                raise_on_status=False,
            ),
        )

    def call(self, path: str, body: Any = None) -> Any:
        """POST `body`, or GET if there is none, and return the reply's JSON."""
        try:
            reply = self._pool.request(
                "GET" if body is None else "POST",
                self.url + path,
                body=None if body is None else json.dumps(body).encode(),
                headers={"Content-Type": "application/json"}
                | ({"Authorization": f"Bearer {self._token}"} if self._token else {}),
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            raise EndpointError(f"no answer from {self.url}: {cause.__cause__ or cause}") from None
        try:
            data = json.loads(reply.data)
        except (ValueError, RecursionError):
            data = None
        if reply.status != 200 or data is None:
            reason = _reason(data) or ("not JSON" if reply.status == 200 else reply.reason or "")
            if self._token and len(self._token) > 4:  # some servers quote what they refuse
                reason = reason.replace(self._token, "...")
            raise EndpointError(f"{self.url} answered {reply.status}: {reason[:300]}", reply.status, reason)
        return data


def _pool(url: str, **settings: Any) -> urllib3.PoolManager:
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    if not proxy or proxy_bypass(parts.netloc) or parts.hostname in ("localhost", "127.0.0.1", "::1"):
        return urllib3.PoolManager(**settings)
    address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=address.auth)
    return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=login, **settings)


def _reason(data: Any) -> str:
    match data:
        case {"error": {"message": str(text)}} | {"error": str(text)} | {"message": str(text)}:
            return "".join(letter if letter.isprintable() else " " for letter in text[:10_000])
    return ""
