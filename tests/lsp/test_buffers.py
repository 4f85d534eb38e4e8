import asyncio
import gc
import io
import threading

import pytest
from gtcw_lsp.buffers import Buffers
from gtcw_lsp.checking import Checker, Snapshot
from gtcw_lsp.server import Server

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


async def test_edits_leave_nothing_behind(key):
    server = Server(lambda: LocalScanner(key), debounce=0)
    server.protocol.set_writer(io.BytesIO())
    document = {"uri": "untitled:a", "version": 0}

    def send(method, params, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        server.protocol.handle_message(server.protocol.structure_message(message))

    async def objects_after_edits():
        for _ in range(100):
            document["version"] += 1
            send("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": "x = 1"}]})
            assert (await server.buffers.result("untitled:a")).snapshot.version == document["version"]
        gc.collect()
        return len(gc.get_objects())

    send("initialize", {"capabilities": {}}, id=1)
    send("textDocument/didOpen", {"textDocument": document | {"languageId": "python", "text": ""}})
    before = await objects_after_edits()
    assert await objects_after_edits() - before < 100
