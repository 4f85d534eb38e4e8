import asyncio
import threading

import pytest
from gtcw_lsp.buffers import Buffers
from gtcw_lsp.checking import Checker, Snapshot

from gtcw.scanning.scanner import LocalScanner

pytestmark = pytest.mark.asyncio


class HeldScanner:
    """Each scan waits until it is let go."""

    def __init__(self, key):
        self.key, self.texts = key, []
        self.started, self.free = threading.Event(), threading.Event()

    def scan(self, sources, settings):
        self.texts.append(sources[0].text)
        self.started.set()
        assert self.free.wait(60)
        return LocalScanner(self.key).scan(sources, settings)


def version(number, uri="untitled:a"):
    return Snapshot(uri, number, f"x = {number}", "python")


async def test_a_result_that_an_edit_overtook_is_never_published(key):
    scanner, published = HeldScanner(key), []
    buffers = Buffers(Checker(lambda: scanner), published.append)
    buffers.update(version(1))
    waiting = asyncio.create_task(buffers.result("untitled:a"))
    await asyncio.to_thread(scanner.started.wait, 60)
    buffers.update(version(2), delay=60)
    buffers.update(version(3))
    buffers.update(version(4, "untitled:closed"))
    buffers.close("untitled:closed")
    scanner.free.set()
    assert (await waiting).snapshot.version == 3
    assert [result.snapshot.version for result in published] == [3]
    assert scanner.texts == ["x = 1", "x = 3"]


async def test_a_crash_is_not_checked():
    buffers = Buffers(Checker(lambda: 1 / 0), [].append)
    buffers.update(version(1))
    assert (await buffers.result("untitled:a")).verdict == "not-checked"
