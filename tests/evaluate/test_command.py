import json
from dataclasses import replace

import pytest

from gtcw.cli import main
from gtcw.evaluate import generating
from gtcw.evaluate.benchmarks import load_benchmark
from gtcw.evaluate.running.python import PythonRunner
from gtcw.evaluate.scoring import Scorer, Text, View
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import Experiment, Sample, Store
from gtcw.evaluate.tasks import Task

GREEDY = "none:temperature=0"
FORCEFUL = "gtcw:green_temperature=0.6,strength=strong"


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(*arguments):
        assert main(["eval", "--store", str(tmp_path / "store"), "--format=json", *map(str, arguments)]) == 0
        report = json.loads(capsys.readouterr().out)
        return {row["setting"]: row for row in report["benchmarks"][0]["settings"]}

    return run


def forbid(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda *_: pytest.fail(f"{name} ran for work that was stored"))


def test_stored_answers_are_tested_once_and_reported_without_a_model(
    data, sandbox, tmp_path, evaluate, monkeypatch
):
    pytest.importorskip("evalplus")
    forbid(monkeypatch, generating, "load_engine")
    benchmark, store = load_benchmark("humaneval+", data=data, limit=4), Store(tmp_path / "store")
    for number, task in enumerate(benchmark.tasks):
        right = Sample(task.id, GREEDY, 0, task.human.written, 10, False, 0.0)
        marked = replace(right, setting="gtcw", tokens=12, regret=3.0)
        for one in (
            right,
            marked,
            replace(marked, key=1, text="    # later\n" if number else "    (", cut=True),
        ):
            store.add_sample(Experiment.of("m", benchmark, 0, 256), one)
    arguments = ("--data", data, "--model=m", "--stage=report")

    untested = evaluate(*arguments)["gtcw"]
    assert (untested["pass_at_1"], untested["untested"]) == (None, 8)

    rows = evaluate(*arguments, "--stage=test", "--out", tmp_path / "out")
    expected = {"pass_at_1": 0.5, "pass_at_1_change": -0.5, "valid": 0.875, "empty": 0.5, "cut": 0.5}
    expected |= {"length_ratio": 1.2, "regret": 0.25}
    assert {name: rows["gtcw"][name]["value"] for name in expected} == expected
    assert rows[GREEDY]["pass_at_1"]["value"] == 1
    assert all(figures["needed"]["value"] is None for figures in rows["gtcw"]["detection"].values())
    assert "-50.0 [-50.0, -50.0]" in (tmp_path / "out" / "report.md").read_text()
    assert [path.read_bytes()[1:4] for path in (tmp_path / "out").glob("*.png")] == [b"PNG"] * 2

    forbid(monkeypatch, PythonRunner, "run")
    assert evaluate(*arguments, "--stage=test") == rows


def test_a_real_model_is_marked_and_a_second_run_resumes(small_engine, tmp_path, evaluate, monkeypatch):
    prompts = [
        {"prefix": "def mean_and_spread(values):\n", "human": "    return 1\n"},
        {"prefix": "def count_words(path):\n    with open(path) as"},
        {"prefix": "def largest_files(folder, count):\n    for"},
    ]
    (tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, prompts)))
    arguments = ["--benchmark", tmp_path / "mine.jsonl", "--lang=python", "--model", small_engine.name]
    arguments += ["--max-tokens=56", "--keys=1", f"--setting={FORCEFUL}", "--setting=ewd:delta=6"]
    arguments += ["--view=untouched:prompt", "--view=untouched:prompt+model"]
    rows = evaluate(*arguments)
    assert rows[GREEDY]["regret"]["value"] == 0
    for setting, view in (
        (FORCEFUL, "untouched:prompt"),
        ("ewd:delta=6", "untouched:prompt+model"),
    ):
        assert rows[setting]["regret"]["value"] > 0
        assert rows[setting]["detection"][view]["needed"]["whole_pool_log10_p"][0] < -3
        assert rows[setting]["detection"][view]["unmarked"]["auroc"]["value"] > 0.5

    forbid(monkeypatch, generating, "load_engine")
    assert evaluate(*arguments) == rows


def test_a_closing_brace_that_stops_an_answer_belongs_to_it(small_engine):
    task = Task("add", "cpp", prefix="int add(int a, int b) {\n    return a +", stop=("\n}",), closer="\n}")
    order = generating.Order(task, Setting.parse(GREEDY), 0)
    for limit, text in ((8, " b;\n}"), (1, " b")):
        experiment = Experiment(small_engine.name, "own", "own", 0, limit + 1)
        (answer,) = generating.run_unit(generating.Unit(experiment, generating.Hardware(), (order,)))
        assert (answer.text, answer.cut) == (text, limit == 1)


@pytest.mark.parametrize("view", ["untouched", "untouched:prompt"])
def test_the_prompt_is_never_scored_or_counted(tmp_path, view):
    task = Task("f", "python", prefix="def f(a):\n" + "".join(f"    a = g(a) + {n}\n" for n in range(20)))
    answer = "    return [abs(b) for b in sorted(a)]\n\n"
    scorer = Scorer(Experiment("m", "own", "own", 0, 9), Store(tmp_path), None)
    (scored,) = scorer.score(Setting.parse("gtcw"), View.parse(view), [Text(task, task.program(answer), [0])])
    assert scored[0].size == 1
    assert 0 < len(scored[0].evidence) < 20
    assert scored[0].evidence.ends.max() <= len(answer)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--benchmark=absent", "neither a file"),
        ("--baseline=kgw", "its scheme is 'none'"),
        ("--view=shuffled", "EDIT:READER"),
        ("--keys=0", "above 0"),
        ("--stage=report", "no answers"),
        ("--data=.", "has no HumanEvalPlus"),
    ],
)
def test_mistakes_get_one_line(data, tmp_path, capsys, argument, cause):
    assert main(["eval", "--data", str(data), "--store", str(tmp_path), argument]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
