import gzip
import hashlib
import json

import pytest

from gtcw.errors import GtcwError
from gtcw.evaluate import data as sources
from gtcw.evaluate.benchmarks import load_benchmark, spread


def ids(benchmark):
    return [task.id for task in benchmark.tasks]


def test_tuning_and_report_splits_partition_mbpp(data):
    tune, report, every = (
        ids(load_benchmark("mbpp+", data=data, split=s)) for s in ("tune", "report", "all")
    )
    assert (len(tune), len(report)) == (126, 252)
    assert sorted(tune + report) == sorted(every)
    assert ids(load_benchmark("mbpp+", data=data, split="tune", limit=10)) == tune[:10]


def test_other_benchmarks_cannot_be_tuned_on(data):
    with pytest.raises(GtcwError, match="reporting only"):
        load_benchmark("humanevalpack-go", data=data, split="tune")


@pytest.mark.parametrize("limit", [5, 20, 41, 100])
def test_every_limit_is_evenly_spread(limit):
    chosen = sorted(spread(range(164))[:limit])
    assert max(b - a for a, b in zip(chosen, [*chosen[1:], 164], strict=True)) <= 2.5 * 164 / limit


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_own_prompts_as_people_save_them(tmp_path, encoding, end):
    rows = [{"prompt": "Sort naïvely\u2028"}, {"prefix": "func f() {\n", "language": "go", "stop": "\n}"}]
    path = tmp_path / "mine.jsonl"
    path.write_bytes(
        (end.join(json.dumps(row, ensure_ascii=False) for row in rows) + end * 2).encode(encoding)
    )
    first, second = load_benchmark(str(path), language="py").tasks
    assert (first.instruction, first.language, first.tests) == ("Sort naïvely\u2028", "python", None)
    assert (second.prefix, second.language, second.stop) == ("func f() {\n", "go", ("\n}",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ('{"prompt": "a", "language": "go"}\n[1]', "line 2: expected one JSON object"),
        ('{"prompt": "a"}', "--lang"),
        ('{"prompt": " ", "language": "go"}', "prompt 1 is empty"),
        ('{"prompt": "a", "language": "klingon"}', "unknown language"),
        ('{"prompt": 3, "language": "go"}', "hold text"),
        ('{"prompt": "a", "prefix": "b", "language": "go"}', "either"),
    ],
)
def test_bad_prompts_name_the_cause(tmp_path, text, cause):
    (tmp_path / "mine.jsonl").write_text(text)
    with pytest.raises(GtcwError, match=cause):
        load_benchmark(str(tmp_path / "mine.jsonl"))


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "cache_folder", lambda _: tmp_path)
    content, remote = b'{"a": 1}\n', tmp_path / "remote.jsonl.gz"
    remote.write_bytes(gzip.compress(content))
    source = sources.Source("set.jsonl", remote.as_uri(), hashlib.sha256(content).hexdigest())
    with pytest.raises(GtcwError, match="not the file"):
        sources.read_rows(source._replace(sha256="0"), None, ["a"])
    assert sources.read_rows(source, None, ["a"]) == [{"a": 1}]
    remote.unlink()
    assert sources.read_rows(source, None, ["a"]) == [{"a": 1}]
    with pytest.raises(GtcwError, match="--data"):
        sources.read_rows(source._replace(name="other.jsonl"), None, ["a"])
