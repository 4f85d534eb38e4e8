"""Scanning beside mere tokenising, on one core: python benchmarks/scan_speed.py FOLDER...

Each figure is CPU time in a fresh process, so that the scan starts with cold caches, as a user's does.
"""

import argparse
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from gtcw.grammar.profile import language_of_path
from gtcw.grammar.reader import reader_for
from gtcw.mark.keys import Key
from gtcw.scanning.api import scan
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from gtcw.scanning.walk import walk

KEY = Key(bytes(32))
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def timed(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def texts_of(paths: Iterable[str]) -> list[str]:
    return [Path(path).read_text("utf-8", "replace") for path in paths]


def scanning(paths: list[str]) -> float:
    return timed(lambda: scan(paths, KEY, settings=Settings()))


def tokenising(paths: list[str]) -> float:
    """The library's quickest call, which skips offsets. Loading and reading are not timed."""
    from gtcw.schemes.passage import Tokenizer

    encode, texts = Tokenizer(TOKENIZER).backend.encode_batch_fast, texts_of(paths)
    return timed(lambda: [len(encode([text], add_special_tokens=False)[0]) for text in texts])


def detecting(paths: list[str]) -> float:
    """Tokenising is not timed."""
    import torch
    from transformers import AutoConfig, AutoTokenizer, WatermarkDetector, WatermarkingConfig

    torch.set_num_threads(1)
    detector: Any = WatermarkDetector(AutoConfig.from_pretrained(TOKENIZER), "cpu", WatermarkingConfig())
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    tokens = [tokenizer(text, return_tensors="pt").input_ids for text in texts_of(paths)]
    return timed(lambda: list(map(detector, tokens)))


def afresh(measure: Callable[[list[str]], float], paths: list[str]) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, paths).result()


def megabytes(paths: list[str]) -> float:
    return sum(map(os.path.getsize, paths)) / 1e6


def sample(paths: list[str], size: float) -> list[str]:
    chosen, total = [], 0.0
    for path in paths:
        if total < size and 100 < os.path.getsize(path) < size * 2e5:
            chosen.append(path)
            total += megabytes([path])
    return chosen


def start_up(path: str) -> float:
    """Through the command line, interpreter included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "gtcw", "scan", path]
    subprocess.run(
        command, env=os.environ | {"GTCW_KEY": KEY.reveal()}, stdout=subprocess.DEVNULL, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def growth(paths: list[str], minify: bool) -> float:
    """The time of ten copies of some Java in one file over that of one, with warm caches."""
    pieces = reader_for("java").lexer.cut("".join(texts_of(sample(paths, 0.5))).encode())
    source = b"".join(piece for piece in pieces if not piece.lstrip().startswith(b"//"))
    with tempfile.TemporaryDirectory() as folder:
        files = {copies: Path(folder, f"{copies}.java") for copies in (1, 10)}
        for copies, path in files.items():
            path.write_bytes((b" ".join(source.split()) if minify else source) * copies)
        rounds = [[scanning([str(path)]) for path in files.values()] for _ in range(6)]
    return statistics.median(large / small for small, large in rounds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--megabytes", type=float, default=8, help="of each language, at most")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ |= {"RAYON_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    found = [entry.path for entry in walk(arguments.folders, Settings()) if isinstance(entry, Source)]
    random.Random(arguments.seed).shuffle(found)
    languages = defaultdict(list)
    for path in found:
        if language := language_of_path(path):
            languages[language].append(path)
    groups = {language: sample(paths, arguments.megabytes) for language, paths in sorted(languages.items())}
    groups["mix"] = [path for paths in groups.values() for path in paths]

    print("| Language | MB | Scan, MB/s | tokenizers, MB/s | Ratio |\n|---|--:|--:|--:|--:|")
    for name, paths in groups.items():
        size = megabytes(paths)
        ours, theirs = size / afresh(scanning, paths), size / afresh(tokenising, paths)
        print(f"| {name} | {size:.1f} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)
    few = sample(languages["python"], 0.1)
    rate = megabytes(few) / afresh(detecting, few)
    print(f"WatermarkDetector: {rate:.4f} MB/s; the scan of the mix is {ours / rate:.0f} times as fast")
    for name, paths in languages.items():
        small = min(paths, key=lambda path: abs(os.path.getsize(path) - 4000))
        print(f"One 4 kB {name} file: {statistics.median(start_up(small) for _ in range(5)):.2f} s")
    for minify in (False, True):
        shape = "one line" if minify else "many lines"
        print(f"Ten times the input, {shape}: {growth(groups['java'], minify):.1f} times the time")


if __name__ == "__main__":
    main()
