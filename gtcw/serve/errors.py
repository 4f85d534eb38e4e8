"""Failures as replies, in the shape of OpenAI's errors."""

import logging
import traceback
from typing import Any

from starlette.responses import JSONResponse

from gtcw.endpoint import EndpointError
from gtcw.errors import GtcwError

log = logging.getLogger("gtcw.serve")

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class HttpError(GtcwError):
    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    @classmethod
    def of(cls, error: BaseException) -> "HttpError":
        if isinstance(error, HttpError):
            return error
        if isinstance(error, EndpointError):
            # The upstream's other refusals, such as of our token, are not the client's fault.
            return cls(error.status if error.status in (400, 413, 422, 429) else 502, f"upstream: {error}")
        if isinstance(error, GtcwError):
            return cls(400, str(error))
        # An exception's own text may quote the prompt, so only its place is logged.
        log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        return cls(500, f"the request failed ({type(error).__name__}); see the server's log")

    def to_json(self) -> dict[str, Any]:
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        message = str(self).encode(errors="replace").decode()
        return {"error": {"message": message, "type": kind, "param": None, "code": self.code}}

    def response(self) -> JSONResponse:
        return JSONResponse(self.to_json(), self.status, _HEADERS.get(self.status))
