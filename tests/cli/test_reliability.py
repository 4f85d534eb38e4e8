import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gtcw.cli import main
from tests.scanning.marked import pasted

GTCW = [sys.executable, "-m", "gtcw"]
ROOT = Path(__file__).parents[2]


@pytest.fixture
def project(tmp_path, key, monkeypatch):
    monkeypatch.setenv("GTCW_KEY", key.reveal())
    monkeypatch.chdir(tmp_path)
    Path("marked.py").write_text(pasted(key))
    Path("report").write_text("the last report")
    # A shell's background jobs inherit an ignored Ctrl-C.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield tmp_path
    signal.signal(signal.SIGINT, inherited)


def assert_untouched(project):
    assert sorted(path.name for path in project.iterdir()) == ["marked.py", "report"]
    assert Path("report").read_text() == "the last report"


WRITERS = ["keygen new.key", "scan marked.py --output report", "explain marked.py --output report"]
PRINTERS = ["scan marked.py", "detect marked.py", "explain marked.py", "schemes", "--version"]


@pytest.mark.parametrize("target", ["code", "fences", "keys"])
def test_fuzzing_finds_no_crash_hang_or_blow_up(target):
    command = [sys.executable, "-m", "tests.fuzz", target]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-200:] + result.stderr


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_leaves_no_half_written_file(project, command):
    result = subprocess.run(
        [*GTCW, *command.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "cannot write" in result.stderr
    assert_untouched(project)


@pytest.mark.parametrize("command", WRITERS)
def test_ctrl_c_in_the_middle_of_a_write_leaves_no_half_written_file(project, command, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    assert main(command.split()) == 130
    assert_untouched(project)


def test_ctrl_c_ends_a_scan_and_its_workers_quietly(project):
    os.mkfifo("slow.py")
    command = [*GTCW, "scan", "marked.py", "slow.py", "--output", "report"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as scan,
        open("slow.py", "w"),
    ):
        os.killpg(scan.pid, signal.SIGINT)
        assert (scan.wait(), scan.stderr.read()) == (130, b"")
    os.unlink("slow.py")
    assert_untouched(project)


@pytest.mark.parametrize("command", PRINTERS)
def test_output_that_is_lost_is_never_a_success(project, command):
    reading, closed = os.pipe()
    os.close(reading)
    result = subprocess.run([*GTCW, *command.split()], stdout=closed, stderr=subprocess.PIPE)
    os.close(closed)
    assert (result.returncode, result.stderr) == (141, b"")
    with open("/dev/full", "w") as full:
        result = subprocess.run([*GTCW, *command.split()], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr.count(b"\n")) == (2, 1)
    assert b"No space left" in result.stderr
