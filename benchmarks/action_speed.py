"""Times the action's check step on a pull request that adds 1,000 lines, fetches included.

    python benchmarks/action_speed.py FOLDER [--runs 7]

FOLDER's files become the base, served by the tests' stand-in for GitHub on loopback. The pull request
adds 94 lines to each of ten Python files, and a marked file. The peer is `gtcw scan --diff` in a clone.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from gtcw.mark.keys import Key

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.action.github import pull_request, running_github
from tests.action.runner import run_action
from tests.scanning.marked import write_code

KEY = Key(bytes(32), "benchmark")


def timed(name: str, runs: int, run: Callable[[], int]) -> None:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    walls, cpus = [], []
    for _ in range(runs):
        wall, used = time.perf_counter(), cpu()
        assert run() == 1, "the marked file is found"
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu() - used)
    print(f"{name}: median {statistics.median(walls):.2f} s, CPU {statistics.median(cpus):.2f} s")


def main(folder: Path, runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, running_github(Path(scratch)) as github:
        git = github.git
        shutil.copytree(
            folder, git.folder, ignore=shutil.ignore_patterns(".git", "__pycache__"), dirs_exist_ok=True
        )
        git.commit({f"part{number}.py": "import os\n" for number in range(10)})
        git("repack", "-adq")
        sizes = [(git.folder / name).stat().st_size for name in git("ls-files", "-z").split("\0")[:-1]]
        print(f"base: {len(sizes):,} files, {sum(sizes) / 1e6:.1f} MB")
        human = Path(argparse.__file__).read_text().splitlines(True)
        files = {f"part{n}.py": "".join(["import os\n", *human[94 * n :][:94]]) for n in range(10)}
        pull = github.open_pull(files | {"new.py": write_code(KEY, 60)})
        inputs = {"key": KEY.reveal(), "policy": "fail-on-undisclosed", "comment": "true"}
        assert run_action(github, pull_request(pull), **inputs).outputs["findings"] == "1"
        timed("action", runs, lambda: run_action(github, pull_request(pull), **inputs).status)
        command = [sys.executable, "-m", "gtcw", "scan", "--diff", "main", "--head", pull["head"]["sha"]]
        environment = os.environ | {"GTCW_KEY": KEY.reveal()}
        timed(
            "scan --diff",
            runs,
            lambda: subprocess.run(command, cwd=git.folder, env=environment, capture_output=True).returncode,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    main(**vars(parser.parse_args()))
