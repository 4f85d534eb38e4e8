import json
import os
import random
import shutil
import stat
import subprocess

import numpy as np
import pytest

from gtcw.audit.steering import rename
from gtcw.cli import main
from gtcw.evaluate import generating
from gtcw.evaluate.benchmarks import load_benchmark
from gtcw.evaluate.store import Experiment, Sample, Store
from gtcw.mark.colours import Colours, draws
from gtcw.mark.sites import read_sites
from tests.conftest import SMALL_MODEL

NAMES = b"acc buf cnt cur idx item key num out res run seq tmp tot val word".split()


def write_prompts(folder, rows):
    path = folder / "prompts.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def store_marked(folder, benchmark, key, model="m", tokens=256):
    """Human answers with the greenest names stand in for a model's marked ones."""
    colours = Colours(key)

    def greenness(text):
        digests = np.unique(read_sites(text.encode(), "python").digests)
        return (colours.greens(digests) - draws(digests) / 2).sum()

    store, experiment = Store(folder), Experiment.of(model, benchmark, 0, tokens)
    for task in benchmark.tasks:
        marked = rename(task.human, "python", NAMES, greenness, random.Random(0))
        store.add_sample(
            experiment, Sample(task.id, "gtcw", int(key.fingerprint, 16), marked.written, 9, False, 0)
        )
        store.add_sample(
            experiment, Sample(task.id, "none:temperature=0", 0, task.human.written, 9, False, 0)
        )


@pytest.fixture(scope="module")
def stored_functions(tmp_path_factory, key):
    folder, chance = tmp_path_factory.mktemp("functions"), random.Random(0)
    starts = ["x = f({}, 1)", "for x in range({}): pass", "with f({}) as x: pass"]

    def body():
        forms = chance.choices(starts, k=6)
        lines = [f.format(chance.randrange(99)).replace("x", f"v{n}") for n, f in enumerate(forms)]
        return "".join(f"    {line}\n" for line in lines)

    path = write_prompts(folder, ({"prefix": f"def f{n}():\n", "human": body()} for n in range(100)))
    store_marked(folder / "store", load_benchmark(str(path), language="python"), key)
    return path


@pytest.fixture
def functions(stored_functions, tmp_path, monkeypatch):
    """The arguments for 100 functions whose answers are stored."""
    monkeypatch.setattr(generating, "load_engine", lambda *_: pytest.fail("stored work was redone"))
    shutil.copytree(stored_functions.with_name("store"), tmp_path / "store")
    return "--benchmark", stored_functions, "--lang=python", "--model=m"


def test_renaming_removes_a_mark_in_names_and_formatting_does_not(audit, functions, key_file):
    edits = [f"--edit={edit}" for edit in ("stripped", "renamed", "dead-code", "pasted")]
    section = audit("edits", *functions, "--key", key_file, *edits)
    rows = {row["edit"]: row for row in section["edits"]}
    assert rows["stripped"]["needed"]["value"] < rows["dead-code"]["needed"]["value"]
    assert (rows["renamed"]["needed"]["value"], rows["renamed"]["changed"]) == (None, 1)
    assert all(row["human_log10_p"][0] > -3 for row in rows.values())
    pasted = {(row["edit"], row["size"]): row for row in section["pasted"]}
    assert min(pasted["untouched", 200][name] for name in ("recall", "precision")) > 0.8
    assert pasted["renamed", 200]["found"]["value"] == 0


def test_stolen_names_forge_our_mark_and_blind_ones_do_not(audit, functions, key_file):
    plan = ("--attack=forge", "--attack=scrub", "--queries=70", "--base=own", "--texts=3", "--tries=1")
    rows = audit("stealing", *functions, "--key", key_file, *plan)["attacks"]
    assert rows[2]["green"] > rows[1]["green"] + 0.05
    assert [(row["attack"], row["queries"], round(row["success"]["value"])) for row in rows] == [
        *(("forge", "no attack", 0), ("forge", 0, 0), ("forge", 70, 1), ("forge", 70, 1)),
        ("forge", "has the key", 1),
        *(("scrub", "no attack", 0), ("scrub", 0, 1), ("scrub", 70, 1), ("scrub", "has the key", 1)),
    ]


def test_told_colours_are_only_those_of_the_queried_answers(audit, functions, key_file):
    plan = ("--attack=forge", "--queries=1", "--queries=70", "--base=own", "--texts=3", "--tries=1")
    *_, few, many, keyed = audit("stealing", *functions, "--key", key_file, *plan)["attacks"]
    assert few["base"] == many["base"] == "told colours"
    assert few["green"] + 0.02 < many["green"] < keyed["green"]


def test_stealing_spoofs_a_green_list_only_once_it_has_learned(audit, tiny_model_folder, tmp_path, key_file):
    path = write_prompts(tmp_path, ({"prefix": f"item {number}"} for number in range(12)))
    arguments = ("--model", tiny_model_folder, "--benchmark", path, "--lang=text", "--max-tokens=100")
    plan = ("--attack=spoof", "--base=own", "--queries=60", "--texts=6", "--tries=2", "--push=4")
    section = audit("stealing", *arguments, *plan, "--key", key_file, "--setting=kgw:gamma=0.25,delta=4")
    genuine, blind, learned = section["attacks"]
    assert min(genuine["green"], learned["green"]) > 0.6 > 0.35 > blind["green"]
    assert blind["success_with_detector"]["value"] == 0
    assert learned["success_with_detector"]["value"] >= learned["success"]["value"] > 0.5
    assert learned["tokens"] == 6000


def test_a_real_model_rewrites_and_spoofs_code(audit, data, sandbox, tmp_path, key, key_file):
    pytest.importorskip("evalplus")
    store_marked(tmp_path / "store", load_benchmark("humaneval+", data=data, limit=2), key, SMALL_MODEL, 6)
    arguments = ("--data", data, "--benchmark=humaneval+", "--model", SMALL_MODEL, "--max-tokens=6")
    arguments += ("--key", key_file, "--stored")
    dead, rewritten = audit("edits", *arguments, "--edit=dead-code", "--edit=rewritten")["edits"]
    assert (dead["passed_before"], dead["still_pass"]) == (2, 2)
    assert (rewritten["changed"], rewritten["still_pass"]) == (1, 0)  # six tokens solve nothing
    plan = ("--attack=spoof", "--queries=1", "--base=human", "--texts=1", "--answers=1", "--tries=1")
    assert [row["good"] for row in audit("stealing", *arguments, *plan)["attacks"]] == [1, 0, 0]


def test_the_key_reaches_no_report_store_or_child(data, sandbox, tmp_path, key, monkeypatch, capsys):
    pytest.importorskip("evalplus")
    store_marked(tmp_path / "store", load_benchmark("humaneval+", data=data, limit=2), key)
    monkeypatch.setenv("GTCW_KEY", key.reveal())
    started, start = [], subprocess.Popen.__init__

    def record(self, command, **options):
        started.append((command, options.get("env"), dict(os.environ)))
        start(self, command, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", record)
    places = ("--data", data, "--store", tmp_path / "store", "--out", tmp_path / "out")
    assert main(["audit", "edits", "--model=m", "--stored", "--edit=combined", *map(str, places)]) == 0
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    shown = capsys.readouterr()
    assert all(text in shown.out for text in (key.fingerprint, "2 of 2"))
    assert any("ruff" in command[0] for command, *_ in started)
    assert key.secret.hex() not in repr([started, written, shown])


def test_prose_is_audited_in_a_private_store(audit, tiny_model_folder, tmp_path):
    path = write_prompts(
        tmp_path, ({"prefix": f"item {n}", "human": f"words of person {n}"} for n in range(6))
    )
    arguments = ("--model", tiny_model_folder, "--benchmark", path, "--lang=text", "--max-tokens=100")
    edits = ("--edit=untouched", "--edit=deletion")
    clean, cut = audit("edits", *arguments, *edits, "--eval-keys=2", "--setting=kgw:delta=4")["edits"]
    assert (clean["answers"], clean["detection"]["f1"]) == (12, 1)
    assert clean["detection"]["median_log10_p"] < cut["detection"]["median_log10_p"] < -1
    assert stat.S_IMODE((tmp_path / "store").stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("edits --edit=paraphrase", "no edit 'paraphrase'"),
        ("edits --setting=none", "a scheme that marks"),
        ("edits --setting=sweet", "rerunning the model"),
        ("edits --allow-unsandboxed", "could read your key"),
        ("edits --eval-keys=1", "either --key or --eval-keys"),
        ("edits --stored --seed=1", "holds no answers of gtcw"),
        ("stealing --texts=5 --queries=51", "too few for 51 queries"),
        ("stealing --alpha=nan", "between 0 and 1"),
        ("stealing --queries=0", "above 0"),
    ],
)
def test_refusals(arguments, message, functions, key_file, tmp_path, capsys):
    given = [*arguments.split(), *functions, "--key", key_file, "--store", tmp_path / "store"]
    assert main(["audit", *map(str, given)]) == 2
    assert message in capsys.readouterr().err
