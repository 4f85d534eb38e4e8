"""The shipped set-ups, in the real Neovim and Helix."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from gtcw.scanning.scanner import scan_text
from tests.lsp.programs import ROOT, eventually, program, search_path
from tests.scanning.marked import pasted


@pytest.fixture
def config(key, tmp_path, monkeypatch):
    key.save()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", search_path())
    for name in ("CACHE", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / name))
    return Path(os.environ["XDG_CONFIG_HOME"])


def test_neovim(key, config):
    text = pasted(key).replace("\n", "  # 😀\n")
    (finding,) = scan_text(text, key, language="python").findings
    Path("unmarked.py").write_text("x = 1\n")
    Path("pasted.txt").write_text(text)
    session = Path(__file__).with_name("neovim_session.lua")
    command = [program("nvim"), "--headless", "-n", "-u", ROOT / "lsp/neovim/gtcw.lua", "-l", session]
    ran = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=300)
    assert ran.returncode == 0, ran.stderr
    seen = json.loads(ran.stdout)
    width = len(text.split("\n")[finding.end_line - 1].encode())
    assert seen["marked"] == [[finding.start_line, finding.end_line, width]]
    assert seen["acknowledged"] == [[finding.start_line + 1, finding.end_line + 1, width]]
    assert {"item", "=", "def"} <= set(seen["colours"])


def test_helix(key, config):
    (finding,) = scan_text(pasted(key), key, language="python").findings
    Path("a.py").write_text(pasted(key))
    (config / "helix").mkdir()
    shutil.copy(ROOT / "lsp/helix/languages.toml", config / "helix")
    helix, multiplexer = program("hx"), program("tmux")

    def tmux(*arguments):
        return subprocess.check_output([multiplexer, "-u", "-S", "tmux.socket", *arguments], text=True)

    def press(*keys, until):
        tmux("send-keys", *keys)
        return eventually(lambda: tmux("capture-pane", "-p"), lambda screen: until in screen)

    Path("bin").mkdir()  # so that no other language server joins in
    Path("bin/gtcw").symlink_to(program("gtcw"))
    tmux("new-session", "-d", "-x", "200", "-y", "90", "env", f"PATH={Path.cwd()}/bin", helix, "a.py")
    try:
        press("", until="● 1")
        screen = press("]", "d", until=f"Lines {finding.start_line}-{finding.end_line} carry the mark")
        assert f" {finding.start_line}:" in screen or f" {finding.end_line}:" in screen
        assert "GTCW: marked" in press("Space", "a", until="GTCW: acknowledge lines")
        press("Enter", until="[+]")
        press("z", "b", until="# gtcw: acknowledged")
        press(":lsp-workspace-command gtcw.showColours", "Enter", until="[+item]")
    finally:
        tmux("kill-server")
