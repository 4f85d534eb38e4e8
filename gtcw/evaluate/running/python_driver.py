"""Runs inside the sandbox, without GTCW: `python_driver.py prepare|check JOBS`.

The comparisons are those of evalplus. Each program gets a fork of this process, so the imports are
paid for once, and the results go to JOBS.out, one a line.
"""

import gc
import json
import os
import pickle
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import evalplus.eval as checker

# Not 0, which a program could reach by exiting early.
_PASSED = 77
_LOADING_SECONDS = 3


def prepare(job: dict[str, Any]) -> str:
    """Store a task's inputs with the reference solution's outputs and CPU times."""
    from evalplus.data.mbpp import mbpp_deserialize_inputs

    row, scope = job["row"], dict[str, Any]()
    exec(row["prompt"] + row["canonical_solution"], scope)
    for part, path in job["parts"].items():
        inputs = list(row[f"{part}_input"])
        if job["dataset"] == "mbpp":
            inputs = mbpp_deserialize_inputs(row["task_id"], inputs)
        outputs, seconds = [], []
        for arguments in deepcopy(inputs):
            start = time.process_time()
            outputs.append(scope[row["entry_point"]](*arguments))
            seconds.append(time.process_time() - start)
        if row["entry_point"] in checker.MBPP_OUTPUT_NOT_NONE_TASKS:
            outputs = [output is not None for output in outputs]
        draft = Path(f"{path}.{os.urandom(4).hex()}")
        with draft.open("wb") as file:
            pickle.dump((inputs, outputs, seconds), file)
        draft.replace(path)
    return "done"


def check(job: dict[str, Any]) -> str:
    for part, path in job["parts"].items():
        if (child := os.fork()) == 0:
            try:
                os._exit(_PASSED if _passes(job, path) else 1)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != _PASSED:
            late = -status in (signal.SIGPROF, signal.SIGALRM, signal.SIGXCPU)
            return "base-only" if part == "plus" else "timeout" if late else "fail"
    return "pass"


def _passes(job: dict[str, Any], path: str) -> bool:
    gc.disable()  # some tasks expect millions of objects, which every collection would visit
    with open(path, "rb") as file:
        inputs, outputs, seconds = pickle.load(file)
    gc.freeze()
    gc.enable()
    limits = [max(checker.DEFAULT_MIN_TIME_LIMIT, checker.DEFAULT_GT_TIME_LIMIT_FACTOR * s) for s in seconds]
    deadline = time.process_time() + job["cpu_seconds"] + checker.DEFAULT_GT_TIME_LIMIT_FACTOR * sum(seconds)

    def allow(cpu_seconds: float) -> None:
        # Either signal ends the process, also inside a long call into C.
        signal.setitimer(signal.ITIMER_PROF, max(1e-3, min(cpu_seconds, deadline - time.process_time())))
        signal.setitimer(signal.ITIMER_REAL, cpu_seconds * job["wall_factor"])

    @contextmanager
    def cpu_limit(cpu_seconds: float) -> Iterator[None]:
        allow(cpu_seconds)
        yield
        allow(job["cpu_seconds"])

    checker.time_limit = cpu_limit  # evalplus counts wall time, which fails good programs under load
    allow(_LOADING_SECONDS)
    state, passed = SimpleNamespace(value=None), [False] * len(inputs)
    checker.unsafe_execute(
        job["dataset"],
        job["entry_point"],
        job["code"],
        inputs,
        outputs,
        limits,
        job["atol"],
        True,
        state,
        passed,
        SimpleNamespace(value=0),
    )
    return bool(state.value == checker._SUCCESS)


if __name__ == "__main__":
    action, jobs = {"prepare": prepare, "check": check}[sys.argv[1]], Path(sys.argv[2])
    results = [action(job) for job in json.loads(jobs.read_bytes())]
    jobs.with_suffix(".out").write_text("\n".join(results))
