import shutil

import pytest

from gtcw.errors import GtcwError
from gtcw.evaluate.benchmarks import load_benchmark
from gtcw.evaluate.running.compiled import JavaRunner
from gtcw.evaluate.running.python import PythonRunner, without_examples
from gtcw.evaluate.running.stage import RUNNERS


def task_of(data, benchmark, name, **options):
    return next(t for t in load_benchmark(benchmark, data=data, split="all", **options).tasks if t.id == name)


def test_python_outcomes(data, sandbox, tmp_path):
    pytest.importorskip("evalplus")
    task = task_of(data, "humaneval+", "HumanEval/23")  # the length of a string
    bodies = {
        "return len(string)": "pass",
        "return len(string)\nprint(undefined)\ndef cut_off(": "pass",
        "return len(string) if len(string) < 12 else 0": "base-only",
        "return 0": "fail",
        "import os; os._exit(0)": "fail",
        "return len(bytearray(2**33))": "fail",
        "return len(": "no-build",
        "while True:\n        try: pass\n        except BaseException: pass": "timeout",
        # Waiting, as on a loaded machine, is not CPU time.
        "if string == 'asdasnakj' and not hasattr(strlen, 'a'):\n"
        "        import time; strlen.a = time.sleep(1.5)\n    return len(string)": "pass",
    }
    outcomes = PythonRunner(sandbox, tmp_path).run([(task, f"{task.prefix}    {body}") for body in bodies])
    assert dict(zip(bodies, outcomes, strict=True)) == bodies


def test_tasks_with_special_inputs_or_oracles(data, sandbox, tmp_path):
    pytest.importorskip("evalplus")
    tasks = [task_of(data, "mbpp+", f"Mbpp/{number}") for number in (2, 737, 793)]
    tasks.append(task_of(data, "humaneval+", "HumanEval/32"))
    assert set(PythonRunner(sandbox, tmp_path).run([(task, task.human.text) for task in tasks])) == {"pass"}


def test_examples_go_and_constants_stay():
    text = "import re\nLIMIT = 3\ndef f(x):\n    return x\nresult = f(input())\nprint(result)\n"
    assert without_examples(text, "f").rstrip() == "import re\nLIMIT = 3\ndef f(x):\n    return x"


@pytest.mark.parametrize(
    ("language", "tool", "name", "closer", "instructed"),
    [
        ("cpp", "g++", "CPP/23", "}", "int strlen(string s) { return s.size(); }\nint main() { return 1; }"),
        (
            "java",
            "javac",
            "Java/23",
            "}}",
            "public class Main { int strlen(String s) { return s.length(); } }",
        ),
        (
            "go",
            "go",
            "Go/23",
            "}",
            'package a\nimport "os"\nfunc Strlen(s string) int { return strings.Count(s, "") - 1 }',
        ),
    ],
)
def test_compiled_outcomes(data, sandbox, tmp_path, language, tool, name, closer, instructed):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is absent")
    task = task_of(data, f"humanevalpack-{language}", name)
    texts = [
        task.human.text,
        instructed,
        f"{task.prefix}return 7;{closer}",
        f"{task.prefix}return x y;{closer}",
    ]
    outcomes = RUNNERS[language](sandbox, tmp_path).run([(task, text) for text in texts])
    assert outcomes == ["pass", "pass", "fail", "no-build"]


def test_a_broken_toolchain_is_an_error_and_not_a_failed_test(sandbox, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "java").write_text("#!/bin/sh\necho no compiler >&2; exit 1")
    (tmp_path / "bin" / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(GtcwError, match=r"development kit.*no compiler"):
        JavaRunner(sandbox, tmp_path)
