"""Scanning through the library, the command and the server, beside mere tokenising."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.speed.inputs import by_language, megabytes, sample, small, texts_of
from benchmarks.speed.timing import KEY, Row, children_time, clock_of, timed
from gtcw.grammar.reader import reader_for
from gtcw.scanning.api import scan
from gtcw.scanning.settings import Settings
from tests.serve.servers import running_server

AIM = 0.5
SMALL_FILES = 20
TOKENISE = """
import sys, tokenizers
encode = tokenizers.Tokenizer.from_file(sys.argv[1]).encode_batch_fast
for path in sys.argv[2:]:
    encode([open(path, errors="replace").read()], add_special_tokens=False)
"""


def scanning(paths: list[str]) -> float:
    return timed(lambda: scan(paths, KEY, settings=Settings()))


def tokenising(tokenizer: str, paths: list[str]) -> float:
    """The library's quickest call, which skips offsets. Loading and reading are not timed."""
    encode, texts = Tokenizer.from_file(tokenizer).encode_batch_fast, texts_of(paths)
    return timed(lambda: [len(encode([text], add_special_tokens=False)[0]) for text in texts])


def detecting(model: str, paths: list[str]) -> float:
    """Tokenising is not timed."""
    from transformers import AutoConfig, AutoTokenizer, WatermarkDetector, WatermarkingConfig

    detector: Any = WatermarkDetector(AutoConfig.from_pretrained(model), "cpu", WatermarkingConfig())
    tokenizer = AutoTokenizer.from_pretrained(model)
    tokens = [tokenizer(text, return_tensors="pt").input_ids for text in texts_of(paths)]
    return timed(lambda: list(map(detector, tokens)))


def afresh(measure: Callable[[list[str]], float], paths: list[str]) -> float:
    """In a new process, so that the scan starts with cold caches, as a user's does."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, paths).result()


def command_time(*words: str, runs: int) -> float:
    run = partial(subprocess.run, [sys.executable, *words], capture_output=True, check=True)
    return timed(run, children_time, runs)


def served(server: Any, paths: list[str]) -> float:
    body = {
        "sources": [{"path": path, "text": text} for path, text in zip(paths, texts_of(paths), strict=True)]
    }
    return timed(lambda: server.post("/v1/scan", body).json()["checked"], clock_of(server.process.pid))


def growth(paths: list[str], minify: bool) -> Row:
    """Ten copies of some Java in one file against one, with warm caches."""
    pieces = reader_for("java").lexer.cut("".join(texts_of(sample(paths, 0.5))).encode())
    source = b"".join(piece for piece in pieces if not piece.lstrip().startswith(b"//"))
    with tempfile.TemporaryDirectory() as folder:
        times = []
        for copies in (1, 10):
            (path := Path(folder, "Long.java")).write_bytes(
                (b" ".join(source.split()) if minify else source) * copies
            )
            times.append(min(scanning([str(path)]) for _ in range(2)))
    return Row("`gtcw.scan`", f"5 MB file{', one line' * minify}", times[1], "a tenth of it", times[0])


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    languages, tokenizer = by_language(arguments), hf_hub_download(arguments.model, "tokenizer.json")
    tokenise = partial(tokenising, tokenizer)
    large = {language: sample(paths, arguments.megabytes) for language, paths in languages.items()}
    large = {language: paths for language, paths in large.items() if megabytes(paths) > 0.5}
    for language, paths in large.items():
        name = f"{language}, {megabytes(paths):.1f} MB"
        yield Row("`gtcw.scan`", name, afresh(scanning, paths), "tokenizers", tokenise(paths), AIM)

    mix = [path for paths in languages.values() for path in sample(paths, arguments.megabytes / 4)]
    inputs = {f"{language}, 4 kB": (small(paths, 1), 3) for language, paths in languages.items()}
    for name, (paths, runs) in (inputs | {f"all, {megabytes(mix):.0f} MB": (mix, 1)}).items():
        ours = command_time("-m", "gtcw", "scan", "--jobs=1", "--isolated", *paths, runs=runs)
        theirs = command_time("-c", TOKENISE, tokenizer, *paths, runs=runs)
        yield Row("`gtcw scan`", name, ours, "a tokenising script", theirs, AIM)

    with running_server("--scan-only") as server:
        server.post("/v1/scan", {"sources": []})  # starts its worker
        name = f"all, {megabytes(mix):.0f} MB"
        yield Row("`/v1/scan`", name, served(server, mix), "tokenizers", tokenise(mix), AIM)
        seen = set(mix)
        few = [path for paths in languages.values() for path in small(set(paths) - seen, SMALL_FILES)]
        ours, theirs = sum(served(server, [path]) for path in few) / len(few), tokenise(few) / len(few)
        yield Row("`/v1/scan`", "a further 4 kB file", ours, "tokenizers", theirs, AIM)

    few = sample(mix, 0.05)
    theirs = afresh(partial(detecting, arguments.model), few)
    yield Row("`gtcw.scan`", "50 kB", afresh(scanning, few), "transformers' `WatermarkDetector`", theirs)
    if "java" in large:
        yield from (growth(large["java"], minify) for minify in (False, True))
