"""Tool calls: from a model's text to OpenAI's `tool_calls`, and back for models whose template has none."""

import json
import re
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from gtcw.generation.tasks import Message, Update, text_of

CALL_TAG = "<tool_call>"
_JSON_FENCE = "```json"
_WRAPPING = re.compile(r"(?:\s|</?tool_call>|```(?:json)?)*+")

_OFFER = """You can call these tools:
{}

To call one, answer with <tool_call>{{"name": NAME, "arguments": {{...}}}}</tool_call>"""


def spelt_out(messages: Sequence[Message], tools: Sequence[Mapping[str, Any]]) -> list[Message]:
    """The same chat in plain messages."""
    offer = _OFFER.format("\n".join(json.dumps(tool["function"]) for tool in tools))
    plain = [_plain(message) for message in messages]
    if plain[0]["role"] == "system":
        offer = f"{text_of(plain.pop(0))}\n\n{offer}"
    return [{"role": "system", "content": offer}, *plain]


def _plain(message: Message) -> Message:
    if message["role"] == "tool":
        return {"role": "user", "content": f"<tool_response>{text_of(message)}</tool_response>"}
    calls = (
        f"{CALL_TAG}{json.dumps(call['function'])}</tool_call>" for call in message.get("tool_calls", ())
    )
    return {"role": message["role"], "content": text_of(message) + "".join(calls)}


class CallReader:
    """Holds back what may be tool calls until the answer ends. If it is not, it follows as text."""

    def __init__(self, tools: Sequence[Mapping[str, Any]]) -> None:
        self._names = [tool["function"]["name"] for tool in tools]
        self._held = ""
        self._at_start = True

    def read(self, update: Update) -> Update:
        text = self._held + update.text
        cut = self._start_of_calls(text)
        text, self._held = text[:cut], text[cut:]
        self._at_start = self._at_start and not text
        if not update.finish:
            return update._replace(text=text)
        if calls := self._calls(self._held):
            return update._replace(text=text, finish="tool_calls", tool_calls=calls)
        return update._replace(text=text + self._held)

    def _start_of_calls(self, text: str) -> int:
        opening = text.lstrip()[: len(_JSON_FENCE)]
        if self._at_start and (opening.startswith(("{", "[")) or _JSON_FENCE.startswith(opening)):
            return 0
        if CALL_TAG in text:
            return text.index(CALL_TAG)
        return len(text) - max(size for size in range(len(CALL_TAG)) if text.endswith(CALL_TAG[:size]))

    def _calls(self, text: str) -> list[Mapping[str, Any]]:
        values: list[Any] = []
        try:
            while text := _WRAPPING.sub("", text, count=1):
                value, end = json.JSONDecoder(strict=False).raw_decode(text)
                values += value if isinstance(value, list) else [value]
                text = text[end:]
        except (ValueError, RecursionError):
            return []
        if not all(isinstance(value, dict) and value.get("name") in self._names for value in values):
            return []
        return [_call(value["name"], value.get("arguments", value.get("parameters", {}))) for value in values]


def _call(name: str, arguments: Any) -> Mapping[str, Any]:
    spelt = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    # Mistral's templates take back only ids of nine letters or digits.
    return {
        "id": secrets.token_hex(5)[:9],
        "type": "function",
        "function": {"name": name, "arguments": spelt},
    }
