"""Telling the user, once, why buffers are not checked."""

import asyncio
from collections.abc import Callable

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key, NoKeyError, default_key_path
from gtcw_lsp.checking import Result

CREATE_KEY = "Create a new key"
CHOOSE_KEY = "Choose a key file"


class Notices:
    def __init__(self, server: LanguageServer, on_new_key: Callable[[], None]) -> None:
        self.client_chooses_keys = False
        self._server = server
        self._on_new_key = on_new_key
        self._told: dict[str, str] = {}  # each failure, and the last buffer that had it
        self._offer: asyncio.Task[None] | None = None

    def show(self, message: str, level: types.MessageType = types.MessageType.Info) -> None:
        # VS Code makes a link of [text](address) in a message, and file names get in here.
        text = f"GTCW: {message}".replace("](", "] (")
        self._server.window_show_message(types.ShowMessageParams(level, text))

    def note(self, result: Result) -> None:
        uri = result.snapshot.uri
        if isinstance(result.error, NoKeyError):
            self._offer = self._offer or asyncio.create_task(self._offer_key())
        elif result.error:
            if result.detail not in self._told:
                self.show(result.detail, types.MessageType.Warning)
            self._told[result.detail] = uri
        else:  # a failure that comes back after a success is news again
            self._told = {detail: last for detail, last in self._told.items() if last != uri}

    async def _offer_key(self) -> None:
        message = f"no key, so nothing is checked. Save your team's key as {default_key_path()}"
        window = self._server.client_capabilities.window
        if not (window and window.show_message):
            self.show(f"{message}, or run 'gtcw keygen'.", types.MessageType.Warning)
            return
        titles = [CHOOSE_KEY, CREATE_KEY] if self.client_chooses_keys else [CREATE_KEY]
        answer = await self._server.window_show_message_request_async(
            types.ShowMessageRequestParams(
                types.MessageType.Warning,
                f"GTCW: {message}. A new key finds only code that is marked with it from now on.",
                [types.MessageActionItem(title) for title in titles],
            )
        )
        if answer and answer.title == CHOOSE_KEY:
            self._server.protocol.notify("gtcw/chooseKey", {})
        elif answer and answer.title == CREATE_KEY:
            self._create_key()

    def _create_key(self) -> None:
        key = Key.generate()
        try:
            self.show(f"wrote key '{key.label}' ({key.fingerprint}) to {key.save()}")
        except (GtcwError, OSError) as error:
            self.show(str(error), types.MessageType.Error)
        self._on_new_key()
