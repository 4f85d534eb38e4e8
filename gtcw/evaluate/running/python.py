"""HumanEval+ and MBPP+, checked by evalplus."""

import ast
import hashlib
import json
import re
import shutil
import site
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from gtcw.errors import GtcwError, needs_extra
from gtcw.evaluate.data import cache_folder
from gtcw.evaluate.running.outcome import Outcome
from gtcw.evaluate.running.sandbox import MEMORY_BYTES, WALL_FACTOR, Sandbox
from gtcw.evaluate.tasks import Task
from gtcw.evaluate.trees import parse_python

_PROGRAM_SECONDS = 60
_DRIVER_SECONDS = 600
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_UNINDENTED = re.compile(r"^(?=\S)", re.MULTILINE)


class PythonRunner:
    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        with needs_extra("eval"):
            import_module("evalplus")
        self._sandbox = sandbox
        self._folder = folder
        self._expected = cache_folder(f"expected-{sys.implementation.cache_tag}")
        self._parts: dict[str, dict[str, str]] = {}
        self._preparing = Lock()

    def run(self, programs: Sequence[tuple[Task, str]]) -> list[Outcome]:
        self._prepare([task.tests for task, _ in programs if task.tests])
        jobs = [self._job(task, text) for task, text in programs]
        results = iter(self._drive("check", [job for job in jobs if job]))
        return [Outcome(next(results)) if job else Outcome.NO_BUILD for job in jobs]

    def _job(self, task: Task, text: str) -> dict[str, Any] | None:
        assert task.tests is not None
        code = without_examples(text, task.tests["entry_point"])
        if code is None:
            return None
        # An answer to an instruction may rely on the imports and helpers that the instruction showed.
        given = "" if task.prefix else task.tests["prompt"]
        return {
            "dataset": _dataset(task.tests),
            "entry_point": task.tests["entry_point"],
            "atol": task.tests["atol"],
            "code": f"{given}\n{code}",
            "parts": self._parts[task.id],
            "cpu_seconds": _PROGRAM_SECONDS,
            "wall_factor": WALL_FACTOR,
        }

    def _prepare(self, rows: Sequence[Mapping[str, Any]]) -> None:
        with self._preparing:
            jobs = []
            for row in rows:
                if row["task_id"] not in self._parts:
                    name = hashlib.sha256(json.dumps(row).encode()).hexdigest()[:24]
                    parts = {part: str(self._expected / f"{name}.{part}") for part in ("base", "plus")}
                    self._parts[row["task_id"]] = parts
                    if not all(Path(path).exists() for path in parts.values()):
                        jobs.append({"dataset": _dataset(row), "row": row, "parts": parts})
            self._drive("prepare", jobs)

    def _drive(self, action: str, jobs: Sequence[Mapping[str, Any]]) -> list[str]:
        if not jobs:
            return []
        libraries = [*site.getsitepackages(), *([site.getusersitepackages()] * bool(site.ENABLE_USER_SITE))]
        with TemporaryDirectory(dir=self._folder) as name:
            folder = Path(name)
            driver = shutil.copy(Path(__file__).with_name("python_driver.py"), folder)
            (folder / "jobs").write_text(json.dumps(jobs))
            finished = self._sandbox.run(
                [sys.executable, driver, action, folder / "jobs"],
                folder,
                cpu_seconds=_DRIVER_SECONDS,
                readable=[sys.base_prefix, sys.prefix, *libraries, self._expected],
                writable=[self._expected] if action == "prepare" else [],
                variables={
                    "PYTHONPATH": ":".join(libraries),
                    "PYTHONHASHSEED": "0",
                    "OPENBLAS_NUM_THREADS": "1",
                    "EVALPLUS_MAX_MEMORY_BYTES": str(MEMORY_BYTES),
                },
            )
            if finished.status != 0:
                raise GtcwError(f"evalplus failed with status {finished.status}: {finished.errors[-300:]}")
            return (folder / "jobs.out").read_text().split()


def without_examples(text: str, entry_point: str) -> str | None:
    """The program without the calls that demonstrate it, nor an unfinished last statement.

    The harness of evalplus drops these too. None if the program does not parse even then.
    """
    last = max((match.start() for match in _UNINDENTED.finditer(text)), default=0)
    whole = parse_python(text)
    tree = whole or parse_python(text[:last])
    if tree is None or (whole is None and f"def {entry_point}(" not in text[:last]):
        return None
    lines = re.split(r"\r\n?|\n", text)
    for statement in tree.body:
        called = {
            getattr(node.func, "id", None) for node in ast.walk(statement) if isinstance(node, ast.Call)
        }
        assigns = isinstance(statement, ast.Assign | ast.AnnAssign) and not called & {"input", entry_point}
        if not isinstance(statement, _DEFINITIONS) and not assigns:
            first, end = statement.lineno - 1, statement.end_lineno or statement.lineno
            lines[first:end] = [""] * (end - first)
    return "\n".join(lines[: tree.body[-1].end_lineno] if tree.body else [])


def _dataset(row: Mapping[str, Any]) -> str:
    return "mbpp" if row["task_id"].startswith("Mbpp") else "humaneval"
