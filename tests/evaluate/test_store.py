import pickle
import shutil

import pytest

from gtcw.errors import GtcwError
from gtcw.evaluate.generating import Hardware, plan_units
from gtcw.evaluate.settings import Setting, evaluation_key
from gtcw.evaluate.store import Experiment, Sample, Store
from gtcw.evaluate.tasks import Benchmark, Task

BENCHMARK = Benchmark("few", "own", tuple(Task(name, "python", prefix="x = ") for name in "abc"))
EXPERIMENT = Experiment.of("org/model", BENCHMARK, 0, 64)


def sample(task, setting="gtcw", key=0):
    return Sample(task, setting, key, "'é\u2028'\n", 3, False, 0.0)


def planned(store, *settings, keys=2, batch_size=16):
    return plan_units(
        EXPERIMENT, BENCHMARK, [*map(Setting.parse, settings)], keys, store, Hardware(batch_size)
    )


def test_a_setting_has_one_name_however_it_is_spelled():
    spellings = ("kgw:delta=2,temperature=0.8", "kgw:temperature=.80, delta=2.0")
    assert {Setting.parse(text).name for text in spellings} == {spellings[0]}
    request = Setting.parse("gtcw:strength=strong,top-k=5,beams=2.0,tag=v2").request(BENCHMARK.tasks[0], 9, 1)
    assert (request.strength, request.top_k, request.options) == ("strong", 5, {"beams": "2"})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "nope",
        "kgw:delta",
        "kgw:gamma=2",
        "gtcw:temperature=hot",
        "gtcw:temperature=-1",
        "none:delta=1",
        "gtcw:beans=2",
        "sweet:writer=lookahead",
    ],
)
def test_bad_settings_are_refused(text):
    with pytest.raises(GtcwError):
        Setting.parse(text)


def test_the_writer_of_a_baseline_is_its_own_option():
    assert Setting.parse("kgw:writer=lookahead").request().options == {"writer": "lookahead"}
    assert Setting.parse("gtcw:writer=per-step").request().writer == "per-step"


def test_keys_differ_by_seed_and_number():
    assert len({evaluation_key(seed, number).secret for seed in (0, 1, 11) for number in (0, 1, 11)}) == 9


def test_only_missing_answers_are_planned_task_by_task(tmp_path):
    store = Store(tmp_path)
    store.add_sample(EXPERIMENT, sample("a"))
    (unit,) = planned(store, "none:temperature=0", "gtcw", "kgw", "ewd")
    assert [order.task.id for order in unit.orders] == [*"aaaa", *"bbbbb", *"ccccc"]
    first = [(order.setting.name, order.key) for order in unit.orders[:4]]
    assert first == [("none:temperature=0", 0), ("gtcw", 1), ("kgw", 0), ("kgw", 1)]
    assert pickle.loads(pickle.dumps(unit)) == unit


def test_a_unit_never_splits_a_task(tmp_path):
    units = planned(Store(tmp_path), "none:temperature=1", keys=10, batch_size=1)
    assert [len(unit.orders) for unit in units] == [20, 10]


def test_stores_merge_by_copying_and_survive_a_torn_row(tmp_path):
    here, there = Store(tmp_path / "here"), Store(tmp_path / "there")
    here.add_sample(EXPERIMENT, sample("a"))
    for task in "abc":
        there.add_sample(EXPERIMENT, sample(task))
    (file,) = there.folder.rglob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-9])
    shutil.copytree(there.folder, here.folder, dirs_exist_ok=True)
    assert here.samples(EXPERIMENT) == [sample("a"), sample("b")]
    assert here.samples(EXPERIMENT._replace(model="other/model")) == []
