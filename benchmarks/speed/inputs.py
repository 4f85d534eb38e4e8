"""The files that are timed."""

import argparse
import os
import random
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from gtcw.grammar.profile import language_of_path
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from gtcw.scanning.walk import walk


def by_language(arguments: argparse.Namespace) -> dict[str, list[str]]:
    """Each language's files, in random order."""
    found = [entry.path for entry in walk(arguments.folders, Settings()) if isinstance(entry, Source)]
    random.Random(arguments.seed).shuffle(found)
    languages = defaultdict(list)
    for path in found:
        if language := language_of_path(path):
            languages[language].append(path)
    return dict(sorted(languages.items()))


def texts_of(paths: Iterable[str]) -> list[str]:
    return [Path(path).read_text("utf-8", "replace") for path in paths]


def megabytes(paths: Iterable[str]) -> float:
    return sum(map(os.path.getsize, paths)) / 1e6


def sample(paths: Iterable[str], size: float) -> list[str]:
    """About `size` megabytes, of which no file is more than a fifth."""
    chosen, total = [], 0.0
    for path in paths:
        if total < size and 100 < os.path.getsize(path) < size * 2e5:
            chosen.append(path)
            total += megabytes([path])
    return chosen


def small(paths: Iterable[str], count: int) -> list[str]:
    """The files nearest to 4 kB."""
    return sorted(paths, key=lambda path: abs(os.path.getsize(path) - 4000))[:count]
