"""The scan endpoint. Scans run in worker processes, so that they never hold up a streaming answer."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import anyio.to_process
from starlette.responses import Response
from starlette.types import Send

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key
from gtcw.mark.verdict import Detection, Verdict
from gtcw.scanning.probes import SchemeChoice
from gtcw.scanning.scanner import LocalScanner
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from gtcw.scanning.workers import cores

_MAX_WORKERS = 4


class ScanEndpoint:
    def __init__(self, keys: Sequence[Key], scheme: SchemeChoice) -> None:
        self._scanner = LocalScanner(keys, scheme=scheme)
        self._workers = anyio.CapacityLimiter(min(cores(), _MAX_WORKERS))

    async def __call__(self, body: bytes, send: Send) -> Response:
        # Stopping a scan kills its worker, and starting another costs as much as a megabyte of scanning.
        report = await anyio.to_process.run_sync(
            scan_body, self._scanner, body, cancellable=len(body) > 1 << 20, limiter=self._workers
        )
        return Response(report, media_type="application/json")


def scan_body(scanner: LocalScanner, body: bytes) -> bytes:
    try:
        question = json.loads(body)
    except (ValueError, RecursionError):
        raise GtcwError("the body is not JSON") from None
    if not isinstance(question, dict):
        raise GtcwError('the body is an object with "sources"')
    base = question.get("base")
    report = scanner.scan(
        _sources(question.get("sources")),
        Settings.from_json(question.get("settings") or {}),
        None if base is None else _sources(base),
    )
    return json.dumps(replace(report, pools=tuple(map(_discreet, report.pools))).to_json()).encode()


def _sources(data: Any) -> list[Source]:
    if not isinstance(data, list):
        raise GtcwError('"sources" and "base" are lists of files')
    return [Source.from_json(entry) for entry in data]


def _discreet(pool: Detection) -> Detection:
    """The green count of a tiny diff is its colours, so an unmarked pool gives only a bound on p."""
    if pool.verdict is Verdict.MARKED:
        return pool
    return replace(pool, log_p=math.ceil(pool.log_p / math.log(10)) * math.log(10), green=None, channels={})
