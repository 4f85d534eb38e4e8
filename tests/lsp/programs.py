"""Finding the real programs that some tests drive."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def search_path():
    """With this Python's scripts first, so that `gtcw` is the one under test."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def program(name):
    return shutil.which(name, path=search_path()) or pytest.skip(f"{name} is not on PATH")


def eventually(get, is_ready=bool, seconds=180):
    deadline = time.monotonic() + seconds
    while not is_ready(value := get()):
        assert time.monotonic() < deadline, value
        time.sleep(0.1)
    return value
