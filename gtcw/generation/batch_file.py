"""Reads the JSON Lines that `gtcw generate --batch` takes."""

import json
import re
from dataclasses import replace

from gtcw.errors import GtcwError
from gtcw.files import read_text
from gtcw.generation.request import Request


def read_batch(path: str, template: Request) -> dict[int, Request]:
    """The request on each line that is not blank, by line number."""
    requests = {}
    # Not `splitlines`, which also breaks at characters that JSON strings may hold.
    for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path, exact=True)), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "too deep or too long")
            raise GtcwError(f"{path}, line {number}: not one JSON object on a line ({reason})") from None
        texts = [row.get("prompt"), row.get("prefix")] if isinstance(row, dict) else []
        if not any(texts) or not all(isinstance(text, str | None) for text in texts):
            raise GtcwError(f'{path}, line {number}: expected an object with a "prompt" or "prefix" string')
        requests[number] = replace(template, instruction=texts[0], prefix=texts[1])
    if not requests:
        raise GtcwError(f"{path} holds no prompts")
    return requests
