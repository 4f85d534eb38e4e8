"""The language server, from a keystroke to its diagnostics, beside tokenising the buffer.

Each language's files are joined and cut to length, 60 lines are marked, and it is typed into at random.
"""

import argparse
import json
import random
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import psutil
from tokenizers import Tokenizer

from benchmarks.speed.inputs import by_language, sample, texts_of
from benchmarks.speed.timing import KEY, Row, clock_of, timed
from gtcw.scanning.scanner import scan_text
from tests.scanning.marked import SHAPES, write_code

MARKED_LINES = 60


class Client:
    def __init__(self) -> None:
        command = [sys.executable, "-m", "gtcw", "lsp", "--debounce=0"]
        pipe = subprocess.PIPE
        self.server = psutil.Popen(command, stdin=pipe, stdout=pipe)

    def ask(self, method: str, params: Any, **more: Any) -> Any:
        """Send a message and return the next one."""
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()
        headers = list(iter(self.server.stdout.readline, b"\r\n"))
        return json.loads(self.server.stdout.read(int(headers[0].split()[1])))


def typing(lines: list[str], rng: random.Random) -> Iterator[str]:
    """Types one of the text's lines somewhere else, key by key, with no brackets closed ahead."""
    while True:
        place, line = rng.randrange(len(lines)), rng.choice(lines).strip()
        before, after = "".join(lines[:place]), "".join(lines[place:])
        line = line.replace(" ", f" name{rng.randrange(10**6)} ", rng.random() < 0.3)
        yield from (f"{before}{line[:length]}\n{after}" for length in range(len(line) + 1))


def keystrokes(language: str, lines: list[str], edits: int) -> list[float]:
    document = {"uri": "untitled:buffer", "version": 0}
    client = Client()
    client.ask("initialize", {"capabilities": {}}, id=1)
    opened = document | {"languageId": language, "text": "".join(lines)}
    assert client.ask("textDocument/didOpen", {"textDocument": opened})["params"]["diagnostics"]
    clock, times, memory = clock_of(client.server.pid), [], client.server.memory_info().rss
    for version, text in enumerate(islice(typing(lines, random.Random(0)), edits), 1):
        change = {"textDocument": document | {"version": version}, "contentChanges": [{"text": text}]}
        start = clock()
        diagnostics = client.ask("textDocument/didChange", change)["params"]["diagnostics"]
        times.append(clock() - start)
    findings = scan_text(text, KEY, language=language, symbols=False).findings
    assert [one["message"] for one in diagnostics] == [finding.message for finding in findings]
    assert client.server.memory_info().rss < 1.2 * memory, "memory stays level"
    client.server.terminate()
    return times


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    encode = Tokenizer.from_pretrained(arguments.model).encode_batch_fast
    for language, paths in by_language(arguments).items():
        marked = write_code(KEY, MARKED_LINES, language if language in SHAPES else "text").splitlines(True)
        human = "".join(texts_of(sample(paths, 1))).splitlines(True)
        for length in (150, 5000):
            lines = (marked + human)[:length]
            ours = float(np.percentile(keystrokes(language, lines, arguments.edits), 95))
            theirs = timed(lambda lines=lines: encode(["".join(lines)], add_special_tokens=False), runs=5)
            name = f"{language}, {len(lines):,} lines"
            yield Row("keystroke, 95th percentile", name, ours, "tokenizers", theirs, 0.5)
