"""pytest-lsp's client, with the few moves that an editor makes."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager
from itertools import count

import pytest_lsp
from lsprotocol import types
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features

OURS = {"status": True, "colours": True}
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor(pytest_lsp.LanguageClient):
    def __init__(self):
        super().__init__()
        self.published, self.statuses, self.colours, self.questions = [], [], [], []
        self.answer = None
        self.versions = count(1)
        self.arrived = asyncio.Event()

        def into(items):
            def receive(params):
                items.append(params)
                self.arrived.set()

            return receive

        def asked(params):
            into(self.questions)(params)
            return self.answer and types.MessageActionItem(self.answer)

        receivers = {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: into(self.published),
            types.WINDOW_SHOW_MESSAGE: into(self.messages),
            types.WINDOW_SHOW_MESSAGE_REQUEST: asked,
            "gtcw/status": into(self.statuses),
            "gtcw/colours": into(self.colours),
        }
        register_lsp_features(self, DEFAULT_CLIENT_FEATURES | receivers)

    async def until(self, get):
        async with asyncio.timeout(90):
            while not (value := get()):
                self.arrived.clear()
                await self.arrived.wait()
        return value

    async def diagnosed(self, version):
        return list(
            (await self.until(lambda: [p for p in self.published if p.version == version]))[-1].diagnostics
        )

    async def status(self):
        version = self.version
        return (await self.until(lambda: [s for s in self.statuses if s.version == version]))[-1]

    async def open(self, place, text, language="python"):
        self.uri = place if isinstance(place, str) else place.as_uri()
        self.document, self.version = types.TextDocumentIdentifier(self.uri), next(self.versions)
        item = types.TextDocumentItem(self.uri, language, self.version, text)
        self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.diagnosed(self.version)

    def send(self, text):
        self.version = next(self.versions)
        target = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.uri)
        whole = types.TextDocumentContentChangeWholeDocument(text)
        self.text_document_did_change(types.DidChangeTextDocumentParams(target, [whole]))
        return self.version

    async def change(self, text):
        return await self.diagnosed(self.send(text))

    async def hover(self, line):
        return await self.text_document_hover_async(types.HoverParams(self.document, types.Position(line, 0)))

    async def lenses(self):
        return await self.text_document_code_lens_async(types.CodeLensParams(self.document))

    async def actions(self, line):
        here = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(self.document, here, types.CodeActionContext([]))
        return list(await self.text_document_code_action_async(params))

    async def execute(self, command, arguments=None):
        await self.workspace_execute_command_async(types.ExecuteCommandParams(command, arguments))


@asynccontextmanager
async def editing(*arguments, profile="visual-studio-code", encoding=None, options=OURS, **environment):
    command = [sys.executable, "-m", "gtcw", "lsp", "--debounce=0", *map(str, arguments)]
    editor = await pytest_lsp.ClientServerConfig(command, Editor, os.environ | environment).start()
    capabilities = pytest_lsp.client_capabilities(profile)
    if encoding:
        capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
    try:
        started = await editor.initialize_session(
            types.InitializeParams(capabilities, initialization_options=options)
        )
        editor.encoding = started.capabilities.position_encoding
        yield editor
        await editor.shutdown_session()
        assert editor._server.returncode == 0
    finally:
        if editor._server.returncode is None:
            editor._server.terminate()
        await editor.stop()


def index_of(text, line, column, encoding):
    """A position as an index into `text`, worked out apart from the server's own arithmetic."""
    codec, width = CODECS[encoding]
    start = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))][line]
    return start + len(text[start : start + column].encode(codec)[: column * width].decode(codec))


def covered(text, extent, encoding):
    start, end = (index_of(text, at.line, at.character, encoding) for at in (extent.start, extent.end))
    return text[start:end]


def applied(text, edit, encoding="utf-16"):
    at = index_of(text, edit.range.start.line, edit.range.start.character, encoding)
    return text[:at] + edit.new_text + text[at:]
