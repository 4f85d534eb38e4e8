"""On a real Ray cluster, which these tests start on loopback."""

import ipaddress
import json
import os
import signal
import tempfile
from pathlib import Path

import psutil
import pytest

from gtcw import cluster
from gtcw.cli import main
from gtcw.errors import GtcwError
from gtcw.scanning import on_cluster, workers
from tests.generation.tiny_models import byte_fallback_tokenizer, tiny_model
from tests.scanning.marked import human_code, pasted


@pytest.fixture(scope="module")
def ray_folder(key):
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("GTCW_KEY", key.reveal())
        others = set(psutil.Process().children(recursive=True))
        ray = cluster._connect(cluster.LOCAL)
        yield Path(folder), others
        ray.shutdown()
        cluster._connect.cache_clear()


@pytest.fixture
def scan(ray_folder, tmp_path, key, key_file, monkeypatch, capsys):
    """Scans two repositories, a file a unit."""
    monkeypatch.setattr(workers, "_UNIT_BYTES", 1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for name in ("one", "two"):
        Path(name, ".git").mkdir(parents=True)
        Path(name, "marked.py").write_text(pasted(key))
        Path(name, "vendored.py").write_text(pasted(key))
        Path(name, "image.png").write_bytes(b"\0")
        for number in range(10):
            Path(name, f"{number}.go").write_text(human_code(50, "go", number))
    Path("two/gtcw.toml").write_text('exclude = ["vendored.py"]')

    def run(*arguments):
        status = main(["scan", "one", "two", f"--key={key_file}", "--format=json", "--jobs=1", *arguments])
        return status, json.loads(capsys.readouterr().out or "null")

    return run


def test_a_scan_equals_the_local_one_and_shows_the_key_nowhere(scan, ray_folder, key):
    status, report = scan("--ray=local")
    assert (status, report) == scan()
    assert [finding["path"] for finding in report["findings"]] == [
        "one/marked.py",
        "one/vendored.py",
        "two/marked.py",
    ]
    folder, others = ray_folder
    logs = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    processes = set(psutil.Process().children(recursive=True)) - others
    assert len(logs) > 5 < len(processes)
    shown = [*logs, *(repr([one.environ(), one.cmdline()]).encode() for one in processes)]
    spellings = (key.secret, key.secret.hex().encode(), repr(key.secret)[2:-1].encode())
    assert not any(spelling in text for text in shown for spelling in spellings)
    listening = [
        link.laddr.ip for one in processes for link in one.net_connections() if link.status == "LISTEN"
    ]
    assert listening
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)


def test_a_killed_worker_loses_nothing(scan, monkeypatch, tmp_path):
    run, killed = on_cluster._run, tmp_path / "killed"

    def dies_once(job, numbered):
        if numbered[0] == 3 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return run(job, numbered)

    monkeypatch.setattr(on_cluster, "_run", dies_once)
    assert scan("--ray=local") == scan()
    assert killed.exists()


def test_an_interrupted_scan_resumes_and_reads_changed_files_again(scan, monkeypatch, tmp_path, key):
    finished = []

    def interrupted_once(*arguments):
        for result in cluster.run_on_cluster(*arguments):
            finished.append(result[0][0])
            yield result
            if len(finished) == 15:
                raise KeyboardInterrupt

    monkeypatch.setattr(on_cluster, "run_on_cluster", interrupted_once)
    assert scan("--ray=local") == (130, None)
    changed = min(finished)
    Path(f"one/{changed}.go").write_text(pasted(key, "go"))
    assert scan("--ray=local") == scan()
    assert set(finished[:15]) & set(finished[15:]) == {changed}
    assert not list((tmp_path / "cache").rglob("*.json"))


def test_an_evaluation_of_two_models_equals_the_local_one(ray_folder, tmp_path, capsys):
    tokenizer, arguments = byte_fallback_tokenizer(), []
    for family in ("llama", "gpt2"):
        tiny_model(family, len(tokenizer)).save_pretrained(tmp_path / family)
        tokenizer.save_pretrained(tmp_path / family)
        arguments.append(f"--model={tmp_path / family}")
    (tmp_path / "own.jsonl").write_text('{"prefix": "def f(a):\\n"}\n{"prefix": "x = 1\\n"}\n')
    arguments += [f"--benchmark={tmp_path / 'own.jsonl'}", "--lang=python", "--max-tokens=12", "--keys=2"]
    arguments += ["--setting=gtcw", "--setting=kgw:temperature=1", "--view=untouched", "--format=json"]
    reports = []
    for place in (["--ray=local"], []):
        assert main(["eval", *arguments, f"--store={tmp_path / str(len(place))}", *place]) == 0
        reports.append(json.loads(capsys.readouterr().out))
    assert reports[0] == reports[1]
    assert [[row["answers"] for row in one["settings"]] for one in reports[0]["benchmarks"]] == [
        [2, 4, 4]
    ] * 2


def test_a_units_own_error_reaches_the_user(ray_folder):
    def fails(shared, unit):
        raise GtcwError("cannot load the model")

    with pytest.raises(GtcwError, match=r"^cannot load the model$"):
        list(cluster.run_on_cluster(cluster.LOCAL, fails, None, [1]))
