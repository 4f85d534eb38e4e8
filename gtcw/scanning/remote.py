"""A scan that `gtcw serve` runs, so that the key stays on its host."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from gtcw.endpoint import Endpoint, EndpointError, checked_token, token_in
from gtcw.errors import GtcwError
from gtcw.scanning.results import Report, Skipped
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source

TOKEN_VARIABLE = "GTCW_TOKEN"
SCAN_PATH = "/v1/scan"
_BATCH_CHARACTERS = 1 << 20
_FILE_CHARACTERS = 200  # what a file weighs besides its text
_BATCHES_AT_ONCE = 3


class RemoteError(GtcwError):
    """The server could not be reached or refused, so nothing was checked."""


class RemoteScanner:
    """`token` defaults to GTCW_TOKEN. It connects at the first scan, and threads may share it."""

    def __init__(self, url: str, token: str | None = None, *, timeout: float = 300, retries: int = 4) -> None:
        token = token_in(TOKEN_VARIABLE) if token is None else checked_token(token, "the token")
        url = url.strip().rstrip("/").removesuffix("/v1")  # the address that assistants are given
        self._endpoint = Endpoint(url, token, timeout=timeout, retries=retries)

    def scan(
        self, sources: Iterable[Source | Skipped], settings: Settings, base: Iterable[Source] | None = None
    ) -> Report:
        skipped: list[Skipped] = []
        texts = _loaded(sources, skipped)
        if base is None:
            report = self._scan_in_batches(texts, settings)
        else:
            report = self._ask(list(texts), settings, list(_loaded(base, [])))
        return replace(report, skipped=(*skipped, *report.skipped))

    def _scan_in_batches(self, sources: Iterable[Source], settings: Settings) -> Report:
        reports = []
        running: deque[Future[Report]] = deque()
        with ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
            for batch in _batches(sources):
                if len(running) == _BATCHES_AT_ONCE:
                    reports.append(running.popleft().result())
                running.append(pool.submit(self._ask, batch, settings))
            reports += [future.result() for future in running]
        if len({report.keys for report in reports}) > 1:
            raise RemoteError(f"not checked: {self._endpoint.url} changed its keys during the scan")
        return Report.merge(reports)

    def _ask(self, sources: Sequence[Source], settings: Settings, base: list[Source] | None = None) -> Report:
        question = {
            "sources": [source.to_json() for source in sources],
            "base": None if base is None else [source.to_json() for source in base],
            "settings": settings.to_json(),
        }
        try:
            report = Report.from_json(self._endpoint.call(SCAN_PATH, question))
        except EndpointError as error:
            raise RemoteError(f"not checked: {error}") from None
        except GtcwError as error:
            raise RemoteError(f"not checked: {self._endpoint.url}: {error}") from None
        reported = {file.path for file in report.checked} | {file.path for file in report.skipped}
        if reported != {file.path for file in sources}:
            raise RemoteError(f"not checked: {self._endpoint.url} reported on other files than it was sent")
        return report


def _loaded(sources: Iterable[Source | Skipped], skipped: list[Skipped]) -> Iterator[Source]:
    for source in sources:
        loaded = source.loaded() if isinstance(source, Source) else source
        if isinstance(loaded, Source):
            yield loaded
        else:
            skipped.append(loaded)


def _batches(sources: Iterable[Source]) -> Iterator[list[Source]]:
    """At least one, so that even a scan of nothing shows whether the server answers."""
    batch: list[Source] = []
    size = 0
    for source in sources:
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(source)
        size += _FILE_CHARACTERS + len(source.text or "")
    yield batch
