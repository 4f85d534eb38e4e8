"""The action's check step, fetches included, beside `gtcw scan --diff` in a clone.

A folder's files become the base, served by the tests' stand-in for GitHub on loopback. The pull request
adds 94 lines to each of ten Python files, and a marked file.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed.timing import KEY, Row, children_time, timed
from tests.action.github import pull_request, running_github
from tests.action.runner import run_action
from tests.scanning.marked import write_code


def finding(run: Callable[[], int]) -> float:
    def checked() -> None:
        assert run() == 1, "the marked file is found"

    return timed(checked, children_time, runs=3)


def measure(folder: str) -> Row:
    with tempfile.TemporaryDirectory() as scratch, running_github(Path(scratch)) as github:
        git = github.git
        shutil.copytree(
            folder, git.folder, ignore=shutil.ignore_patterns(".git", "__pycache__"), dirs_exist_ok=True
        )
        git.commit({f"part{number}.py": "import os\n" for number in range(10)})
        git("repack", "-adq")
        sizes = [(git.folder / name).stat().st_size for name in git("ls-files", "-z").split("\0")[:-1]]
        human = Path(argparse.__file__).read_text().splitlines(True)
        files = {f"part{n}.py": "".join(["import os\n", *human[94 * n :][:94]]) for n in range(10)}
        pull = github.open_pull(files | {"new.py": write_code(KEY, 60)})
        inputs = {"key": KEY.reveal(), "policy": "fail-on-undisclosed", "comment": "true"}
        assert run_action(github, pull_request(pull), **inputs).outputs["findings"] == "1"
        ours = finding(lambda: run_action(github, pull_request(pull), **inputs).status)
        command = [sys.executable, "-m", "gtcw", "scan", "--diff", "main", "--head", pull["head"]["sha"]]
        theirs = finding(lambda: subprocess.run(command, cwd=git.folder, capture_output=True).returncode)
    name = f"1,000 lines onto {len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB"
    return Row("the action", name, ours, "`gtcw scan --diff`", theirs)


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    return map(measure, dict.fromkeys([arguments.folders[0], arguments.folders[-1]]))
