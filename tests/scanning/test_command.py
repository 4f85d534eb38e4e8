import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.stats import beta

from gtcw.cli import main
from gtcw.mark.keys import Key
from tests.action.github import Git
from tests.scanning.marked import human_code, pasted, write_code
from tests.serve.servers import running_server

TOKEN = "a-token-for-the-tests"


@pytest.fixture(autouse=True)
def project(key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GTCW_KEY", key.reveal())
    Path("marked.py").write_text(pasted(key))
    Path("told.py").write_text("# gtcw: acknowledged\n" + write_code(key))
    Path("human.py").write_text(human_code(400))
    Path("short.py").write_text("x = 1\n")
    Path("binary.py").write_bytes(b"\0")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 1, "Verdict: marked (2 spans, 1 acknowledged)"),
        ("marked.py --exit-zero", 0, "carry the mark of key 'test'"),
        ("told.py", 0, "; acknowledged"),
        ("human.py binary.py", 0, "Skipped, binary (holds NUL bytes): binary.py."),
        ("human.py binary.py --strict", 2, "was skipped"),
        ("short.py", 0, "Verdict: too-short"),
        ("short.py --strict", 2, "too short to tell"),
        ("binary.py --exit-zero", 2, "Verdict: not-checked"),
        ("--exclude m*.py --verbose", 0, "marked.py: skipped: excluded"),
        ("marked.py --exclude m*.py", 1, "marked.py:"),
        ("marked.py --exclude m*.py --force-exclude", 0, "not-checked"),
        ("human.py --lang go --verbose", 0, "human.py: read as go"),
        ("--lang klingon", 2, "unknown language"),
        ("--rate 0", 2, "rate must be"),
        ("--jobs 0", 2, "jobs must be"),
        ("--head HEAD", 2, "--head goes with --diff"),
        ("--scheme sweet", 2, "rerunning the model"),
        ("-", 2, "--lang or --stdin-filename"),
    ],
)
def test_exit_status(capsys, arguments, status, words):
    assert main(["scan", *arguments.split()]) == status
    assert words in "".join(capsys.readouterr())


def test_no_key_is_an_error(monkeypatch, capsys):
    monkeypatch.delenv("GTCW_KEY")
    assert main(["scan"]) == 2
    assert capsys.readouterr().out == ""


def test_standard_input(key, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pasted(key).encode("utf-16"))))
    assert main(["scan", "-", "--stdin-filename", "src/a.py", "--format", "json"]) == 1
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert (finding["path"], finding["key"]) == ("src/a.py", "test")
    assert finding["p_value"] < 1e-8


def test_several_key_files_and_an_output_file(key_file, run_gtcw):
    Key(bytes(32), "retired").save("old.key")
    done = run_gtcw("scan", "--key", "old.key", "--key", key_file, "--format", "json", "--output", "out.json")
    assert (done.returncode, done.stdout) == (1, "")
    assert [key["label"] for key in json.loads(Path("out.json").read_text())["keys"]] == ["retired", "test"]


def test_a_remote_scan_needs_no_key_and_finds_the_same(key_file, monkeypatch, capsys):
    main(["scan"])
    local = capsys.readouterr().out
    monkeypatch.delenv("GTCW_KEY")
    monkeypatch.setenv("GTCW_TOKEN", TOKEN)
    with running_server("--scan-only", "--key", key_file, GTCW_TOKEN=TOKEN) as server:
        assert main(["scan", "--remote", server.url]) == 1
        assert capsys.readouterr().out == local
        assert main(["scan", "--remote", server.url, "--key", str(key_file)]) == 2


def test_a_scan_imports_nothing_heavy():
    code = "import sys; from gtcw.cli import main; main(['scan', 'human.py']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gtcw.scanning.spans" in modules
    assert not {"torch", "tokenizers", "scipy", "tqdm", "pathspec", "multiprocessing"} & set(modules)


def test_calibrate_gives_the_rate_beside_the_promise(capsys):
    assert main(["calibrate", "human.py", "--format", "json"]) == 0
    in_force = json.loads(capsys.readouterr().out)["rates"][0]
    assert (in_force["promised"], in_force["findings"]) == (1e-6, 0)
    assert in_force["upper_95"] == pytest.approx(beta.ppf(0.95, 1, 400), rel=1e-3)


def test_calibrate_fails_on_marked_code(capsys):
    assert main(["calibrate", "."]) == 1
    assert "More findings than promised" in capsys.readouterr().out


def test_a_diff_with_nothing_committed_says_what_it_leaves_out(tmp_path, monkeypatch, key, capsys):
    git = Git(tmp_path / "repository")
    git.commit({"old.py": "x = 1\n"})
    (git.folder / "new.py").write_text(write_code(key))
    monkeypatch.chdir(git.folder)
    assert main(["scan", "--diff", "main"]) == 0
    assert "Only commits are compared" in capsys.readouterr().err
