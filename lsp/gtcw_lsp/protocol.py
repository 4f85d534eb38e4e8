"""pygls 3.0 keeps a future for every notification that it has handled, about 2 kB a keystroke."""

from typing import Any

from pygls.protocol import LanguageServerProtocol


class ForgetfulProtocol(LanguageServerProtocol):
    def _execute_handler(self, msg_id: Any, *arguments: Any, **named: Any) -> None:
        super()._execute_handler(msg_id, *arguments, **named)
        if future := self._request_futures.get(msg_id):
            future.add_done_callback(lambda _: self._request_futures.pop(msg_id, None))
