"""The open buffers, each with the check of its newest text."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from gtcw.errors import GtcwError
from gtcw_lsp.checking import Checker, Result, Snapshot
from gtcw_lsp.rereading import Rereader

_T = TypeVar("_T")


@dataclass
class _Buffer:
    snapshot: Snapshot
    read: Rereader
    check: asyncio.Task[Result]


class Buffers:
    """An edit cancels the check before it, so `publish` never sees a result that is out of date."""

    def __init__(self, checker: Checker, publish: Callable[[Result], None]) -> None:
        self._checker = checker
        self._publish = publish
        self._open: dict[str, _Buffer] = {}
        self._worker = ThreadPoolExecutor(1)  # the readers' caches are not made for several threads

    def snapshot(self, uri: str) -> Snapshot | None:
        return self._open[uri].snapshot if uri in self._open else None

    def update(self, snapshot: Snapshot, delay: float = 0) -> None:
        before = self._open.get(snapshot.uri)
        if before:
            before.check.cancel()
        read = before.read if before else Rereader()
        self._open[snapshot.uri] = _Buffer(
            snapshot, read, asyncio.create_task(self._check(snapshot, read, delay))
        )

    def check_all(self) -> None:
        for buffer in list(self._open.values()):
            self.update(buffer.snapshot)

    def close(self, uri: str) -> None:
        if buffer := self._open.pop(uri, None):
            buffer.check.cancel()

    async def result(self, uri: str) -> Result | None:
        """Waits for the newest text's result. None if the buffer is not open."""
        while buffer := self._open.get(uri):
            await asyncio.wait([buffer.check])
            if self._open.get(uri) is buffer:
                return buffer.check.result()
        return None

    async def work(self, function: Callable[..., _T], *arguments: Any) -> _T:
        return await asyncio.get_running_loop().run_in_executor(self._worker, function, *arguments)

    async def _check(self, snapshot: Snapshot, read: Rereader, delay: float) -> Result:
        await asyncio.sleep(delay)
        try:
            result = await self.work(self._checker.check, snapshot, read)
        except Exception as error:
            # The last result must not stay on show as if it were this text's.
            logging.getLogger(__name__).exception("the check failed")
            result = Result(
                snapshot, error=GtcwError(f"{type(error).__name__} in the language server; see its log")
            )
        self._publish(result)
        return result
