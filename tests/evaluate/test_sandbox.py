import socket
import sys

import pytest

from gtcw.errors import GtcwError
from gtcw.evaluate.running.sandbox import Sandbox


def python(sandbox, folder, code, **limits):
    readable = [sys.base_prefix, sys.prefix]
    return sandbox.run(
        [sys.executable, "-S", "-c", code], folder, readable=readable, **{"cpu_seconds": 5, **limits}
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def test_only_the_sandbox_hides_files_and_network(sandbox, folder, tmp_path):
    (tmp_path / "team.key").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for code in (
            f"open({str(tmp_path / 'team.key')!r}).read()",
            f"open({str(tmp_path / 'new')!r}, 'w')",
            f"import socket; socket.create_connection({server.getsockname()!r})",
        ):
            assert python(Sandbox(None), folder, code).status == 0
            assert "Error" in python(sandbox, folder, code).errors
    assert python(sandbox, folder, "open('own', 'w')").status == 0


@pytest.mark.parametrize("walled", [True, False])
def test_limits_and_the_empty_environment_always_hold(sandbox, folder, monkeypatch, walled):
    sandbox = sandbox if walled else Sandbox(None)
    monkeypatch.setenv("GTCW_KEY", "secret")
    assert "KeyError" in python(sandbox, folder, "import os; os.environ['GTCW_KEY']").errors
    assert "MemoryError" in python(sandbox, folder, "bytearray(2**28)", memory_bytes=2**27).errors
    assert python(sandbox, folder, "while 1: pass", cpu_seconds=1).timed_out


def test_without_bubblewrap_only_the_flag_lets_code_run(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GtcwError, match="--allow-unsandboxed"):
        Sandbox.open()
    assert Sandbox.open(allow_unsandboxed=True).bubblewrap is None


def test_the_key_folder_is_never_mounted(sandbox, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    with pytest.raises(GtcwError, match="key's folder"):
        sandbox.run(["true"], folder, cpu_seconds=1, readable=[tmp_path])
