"""Times the language server from an edit to its diagnostics, and watches its memory.

    python benchmarks/lsp_speed.py FILE... [--edits 500]

Each file is cut to 5,000 lines, 60 of them marked, and typed into at random places. The peer is the
scan of the whole text, in this process and without the protocol.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from gtcw.files import read_text
from gtcw.mark.keys import Key
from gtcw.scanning.documents import language_of
from gtcw.scanning.scanner import scan_text

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.scanning.marked import write_code

KEY = Key(bytes(32), "benchmark")


class Client:
    def __init__(self) -> None:
        command = [sys.executable, "-m", "gtcw", "lsp", "--debounce=0"]
        pipe = subprocess.PIPE
        self.server = psutil.Popen(
            command, stdin=pipe, stdout=pipe, env=os.environ | {"GTCW_KEY": KEY.reveal()}
        )

    def ask(self, method: str, params: Any, **more: Any) -> Any:
        """Send a message and return the next one."""
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()
        headers = list(iter(self.server.stdout.readline, b"\r\n"))
        return json.loads(self.server.stdout.read(int(headers[0].split()[1])))

    def cpu_seconds(self) -> float:
        """Linux only. The usual counters tick too slowly for one edit."""
        threads = Path(f"/proc/{self.server.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def typing(lines: list[str], rng: random.Random) -> Iterator[str]:
    """Types one of the text's lines somewhere else, key by key, with no brackets closed ahead."""
    while True:
        place, line = rng.randrange(len(lines)), rng.choice(lines).strip()
        before, after = "".join(lines[:place]), "".join(lines[place:])
        line = line.replace(" ", f" name{rng.randrange(10**6)} ", rng.random() < 0.3)
        yield from (f"{before}{line[:length]}\n{after}" for length in range(len(line) + 1))


def measure(path: Path, edits: int, length: int) -> None:
    language = language_of(str(path))
    lines = read_text(path).splitlines(True)[: length - 60]
    lines[:0] = write_code(KEY, 60, "text" if language == "markdown" else language).splitlines(True)
    document = {"uri": path.absolute().as_uri(), "version": 0}
    started = time.perf_counter()
    client = Client()
    client.ask("initialize", {"capabilities": {}}, id=1)
    opened = document | {"languageId": language, "text": "".join(lines)}
    assert client.ask("textDocument/didOpen", {"textDocument": opened})["params"]["diagnostics"]
    print(
        f"{path.name}: {len(lines):,} lines; start to first diagnostics {time.perf_counter() - started:.1f} s"
    )
    print(f"  (server CPU {client.cpu_seconds():.1f} s)")

    times: dict[str, list[float]] = {"wall": [], "server CPU": [], "whole scan CPU": []}
    memory = []
    scan_text("".join(lines), KEY, language=language)
    for version, text in enumerate(islice(typing(lines, random.Random(0)), edits), 1):
        change = {"textDocument": document | {"version": version}, "contentChanges": [{"text": text}]}
        cpu, started = client.cpu_seconds(), time.perf_counter()
        diagnostics = client.ask("textDocument/didChange", change)["params"]["diagnostics"]
        times["wall"].append(time.perf_counter() - started)
        times["server CPU"].append(client.cpu_seconds() - cpu)
        if version % (edits // 50) == 0:
            started = time.process_time()
            report = scan_text(text, KEY, language=language, symbols=False)
            times["whole scan CPU"].append(time.process_time() - started)
            assert [d["message"] for d in diagnostics] == [finding.message for finding in report.findings]
        if version % (edits // 10) == 0:
            memory.append(f"{client.server.memory_info().rss / 2**20:.0f}")
    client.server.terminate()
    for name, seconds in times.items():
        median, high = np.percentile(seconds, [50, 95]) * 1000
        print(f"  {name}: median {median:.1f} ms, 95th percentile {high:.1f} ms")
    print(f"  MiB after each tenth of the edits: {' '.join(memory)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--edits", type=int, default=500, help="at least 50")
    parser.add_argument("--lines", type=int, default=5000)
    arguments = parser.parse_args()
    for file in arguments.files:
        measure(file, arguments.edits, arguments.lines)
