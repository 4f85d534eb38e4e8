"""The language server's handlers. Each gets a result and converts it; the scan does the analysis."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from gtcw.errors import GtcwError
from gtcw.scanning.notebooks import NOTEBOOK
from gtcw.scanning.results import Finding
from gtcw.scanning.scanner import Scanner
from gtcw_lsp import presenting
from gtcw_lsp.acknowledging import acknowledgement
from gtcw_lsp.buffers import Buffers
from gtcw_lsp.checking import Checker, Result, Snapshot
from gtcw_lsp.colouring import colour
from gtcw_lsp.notices import Notices
from gtcw_lsp.positions import Lines
from gtcw_lsp.protocol import ForgetfulProtocol

_SETTINGS_FILES = ("gtcw.toml", "pyproject.toml")
_ACTION_KINDS = [types.CodeActionKind.QuickFix, types.CodeActionKind.Source]


class Server(LanguageServer):
    """Keys and addresses never come from the client's settings, which a workspace can write."""

    def __init__(self, connect: Callable[[], Scanner], debounce: float) -> None:
        super().__init__(
            "gtcw", version("gtcw"), types.TextDocumentSyncKind.Full, protocol_cls=ForgetfulProtocol
        )
        self.debounce = debounce
        self.buffers = Buffers(Checker(connect), self._publish)
        self.notices = Notices(self, self.buffers.check_all)
        self.client_shows: set[str] = set()  # of our own notifications: status, colours
        self.last_edited = ""
        self.feature(types.INITIALIZE)(_initialize)
        self.feature(types.TEXT_DOCUMENT_DID_OPEN)(_did_open)
        self.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_did_change)
        self.feature(types.TEXT_DOCUMENT_DID_SAVE)(_did_save)
        self.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_did_close)
        self.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_did_change_settings)
        self.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
        self.feature(types.TEXT_DOCUMENT_CODE_LENS)(_code_lenses)
        self.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(_ACTION_KINDS))(_code_actions)
        self.command(presenting.SHOW_COLOURS)(_show_colours)
        self.command(presenting.SHOW_STATUS)(_show_status)

    def lines(self, result: Result) -> Lines:
        return Lines(result.snapshot.text, self.workspace.position_encoding or "utf-16")

    @cached_property
    def private_folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="gtcw-")

    def _publish(self, result: Result) -> None:
        lines, snapshot = self.lines(result), result.snapshot
        diagnostics = [presenting.diagnostic(finding, lines) for finding in result.findings]
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(snapshot.uri, diagnostics, snapshot.version)
        )
        if "status" in self.client_shows:
            self.protocol.notify("gtcw/status", presenting.status(result))
        self.notices.note(result)


def _initialize(ls: Server, params: types.InitializeParams) -> None:
    options = params.initialization_options
    if isinstance(options, dict):
        ls.client_shows = {name for name, wanted in options.items() if wanted is True}
    ls.notices.client_chooses_keys = "chooseKey" in ls.client_shows


def _did_open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    opened = params.text_document
    ls.last_edited = opened.uri
    ls.buffers.update(Snapshot(opened.uri, opened.version, opened.text, opened.language_id))


def _did_change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    uri = ls.last_edited = params.text_document.uri
    if before := ls.buffers.snapshot(uri):
        text = ls.workspace.get_text_document(uri).source
        ls.buffers.update(replace(before, version=params.text_document.version, text=text), ls.debounce)


def _did_save(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    if saved := ls.buffers.snapshot(params.text_document.uri):
        if saved.name in _SETTINGS_FILES:
            ls.buffers.check_all()
        else:  # which is also the way to try an unreachable server again
            ls.buffers.update(saved)


def _did_change_settings(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    ls.buffers.check_all()


def _did_close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.buffers.close(params.text_document.uri)
    ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


async def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    result = await ls.buffers.result(params.text_document.uri)
    if result and (findings := result.findings_on(params.position.line, params.position.line)):
        return presenting.hover(findings, ls.lines(result))
    return None


async def _code_lenses(ls: Server, params: types.CodeLensParams) -> list[types.CodeLens]:
    result = await ls.buffers.result(params.text_document.uri)
    return [presenting.lens(result, finding) for finding in result.findings] if result else []


async def _code_actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    kinds = [kind for kind in _ACTION_KINDS if kind in (params.context.only or _ACTION_KINDS)]
    # An editor that asks for its actions on save must not wait for a check.
    result = await ls.buffers.result(params.text_document.uri) if kinds else None
    if result is None:
        return []
    actions = []
    for finding in result.findings_on(params.range.start.line, params.range.end.line):
        if not finding.acknowledged:
            actions += await ls.buffers.work(_acknowledge, ls, result, finding)
        if result.keys:
            command = presenting.colours_command(result, finding, "GTCW: show this span's colours")
            actions.append(types.CodeAction(command.title, types.CodeActionKind.QuickFix, command=command))
    if "status" not in ls.client_shows:  # so that every editor has a place for the verdict
        command = types.Command(
            f"GTCW: {result.verdict}", presenting.SHOW_STATUS, arguments=[result.snapshot.uri]
        )
        actions.append(types.CodeAction(command.title, types.CodeActionKind.Source, command=command))
    return [action for action in actions if action.kind in kinds]


def _acknowledge(ls: Server, result: Result, finding: Finding) -> list[types.CodeAction]:
    lines, snapshot = ls.lines(result), result.snapshot
    edit = acknowledgement(result, finding, lines)
    if edit is None:
        return []
    workspace = ls.client_capabilities.workspace
    if workspace and workspace.workspace_edit and workspace.workspace_edit.document_changes:
        target = types.OptionalVersionedTextDocumentIdentifier(snapshot.uri, snapshot.version)
        change = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(target, [edit])])
    else:
        change = types.WorkspaceEdit({snapshot.uri: [edit]})
    title = f"GTCW: acknowledge lines {finding.start_line}-{finding.end_line}"
    fixed = [presenting.diagnostic(finding, lines)]
    return [types.CodeAction(title, types.CodeActionKind.QuickFix, fixed, edit=change)]


async def _asked_about(ls: Server, arguments: tuple[Any, ...]) -> Result | None:
    """A command takes a buffer's URI and a line. Helix sends neither."""
    result = await ls.buffers.result(str(arguments[0]) if arguments else ls.last_edited)
    if result is None:
        ls.notices.show("this buffer is not checked")
    return result


async def _show_status(ls: Server, *arguments: Any) -> None:
    if result := await _asked_about(ls, arguments):
        ls.notices.show(f"{result.snapshot.name}: {result.detail}")


async def _show_colours(ls: Server, *arguments: Any) -> None:
    result = await _asked_about(ls, arguments)
    if result is None:
        return
    line = arguments[1] if len(arguments) > 1 and isinstance(arguments[1], int) else None
    try:
        colouring = await ls.buffers.work(colour, result, line)
    except GtcwError as error:
        ls.notices.show(str(error), types.MessageType.Warning)
        return
    snapshot, document = result.snapshot, result.document
    if "colours" not in ls.client_shows or document.language == NOTEBOOK:
        await _open_page(ls, colouring.as_text(document.source))
    elif (newest := ls.buffers.snapshot(snapshot.uri)) and newest.version == snapshot.version:
        places = {
            name: ls.lines(result).places(document, [p[:2] for p in colouring.paints if p.colour == name])
            for name in ("green", "red")
        }
        ls.protocol.notify("gtcw/colours", {"uri": snapshot.uri, "version": snapshot.version, **places})


async def _open_page(ls: Server, text: str) -> None:
    # A new name each time, or the editor would show the copy that it has open. As a log it is not scanned.
    folder = Path(ls.private_folder.name)
    page = folder / f"colours-{len(list(folder.iterdir())) + 1}.log"
    page.write_text(text, "utf-8")
    with suppress(JsonRpcException):  # Helix can show a document, but does not declare it
        shown = await ls.window_show_document_async(types.ShowDocumentParams(page.as_uri(), take_focus=True))
        if shown.success:
            return
    ls.notices.show(f"the colours are in {page}")
