"""Fresh environments, used from outside the checkout. Those with an extra run in `make test-extras`."""

import importlib.metadata
import json
import os
import subprocess
import sys
import tomllib
from typing import NamedTuple

import pytest
import urllib3

from tests.action.github import Git
from tests.action.runner import copy_project
from tests.conftest import SMALL_MODEL
from tests.lsp.programs import ROOT
from tests.scanning.marked import write_code
from tests.serve.tiny import save_tiny_model

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
GENERATE = ["generate", "--lang=python", "--max-tokens=8", "Add two numbers."]
# For each extra, a command that needs it.
NEEDING = {
    "tokens": ["detect", "marked.py", "--scheme=kgw", f"--tokenizer={SMALL_MODEL}"],
    "generate": [*GENERATE, f"--model={SMALL_MODEL}"],
    "llama": [*GENERATE, "--model=tiny.gguf"],
    "ray": ["scan", "marked.py", "--ray=local"],
    "scan-server": ["serve", "--port=0", "--scan-only"],
    "serve": ["serve", "--port=0", f"--model={SMALL_MODEL}"],
    "eval": ["eval", "--benchmark=tasks.jsonl", f"--model={SMALL_MODEL}", "--max-tokens=8", "--out=report"],
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What pip is given, by kind."""
    git = Git(tmp_path_factory.mktemp("source") / "gtcw")
    copy_project(git.folder)
    git.commit({})
    wheels = tmp_path_factory.mktemp("wheels")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", wheels, git.folder], check=True
    )
    return {"wheel": next(wheels.iterdir()).as_uri(), "git": f"git+file://localhost{git.folder}"}


class Installed(NamedTuple):
    program: str
    settings: dict

    def start(self, *arguments, **settings):
        return subprocess.Popen(
            [self.program, *arguments], stdout=subprocess.PIPE, **self.settings, **settings
        )

    def run(self, *arguments):
        return subprocess.run([self.program, *arguments], capture_output=True, text=True, **self.settings)


@pytest.fixture
def install(sources, key, tmp_path):
    def install(source, extra=""):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        # The releases that the other tests run on, so that a CPU build of PyTorch stays one.
        pins = "torch==" + importlib.metadata.version("torch").partition("+")[0]
        options = []
        if extra == "llama" and "LLAMA_CPP_LIB_PATH" in os.environ:  # the library is built already
            pins += "\nllama-cpp-python==" + importlib.metadata.version("llama-cpp-python")
            options = ["-C", "wheel.cmake=false"]
        (tmp_path / "pins").write_text(pins)
        pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env", "install", "-q", "--no-compile"]
        wanted = f"gtcw[{extra}] @ {sources[source]}"
        subprocess.run([*pip, *options, "-c", tmp_path / "pins", wanted], check=True, env=environment)
        (work := tmp_path / "work").mkdir()
        (work / "marked.py").write_text(write_code(key))
        (work / "tasks.jsonl").write_text('{"prompt": "Add two numbers.", "language": "python"}\n')
        settings = {"cwd": work, "env": environment | {"GTCW_KEY": key.reveal()}}
        return Installed(str(tmp_path / "env/bin/gtcw"), settings)

    return install


def first_diagnostics(installed, text):
    document = {"uri": "file:///marked.py", "version": 0, "languageId": "python", "text": text}
    with installed.start("lsp", stdin=subprocess.PIPE) as server:
        for message in [
            {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
            {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        ]:
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            server.stdin.flush()
            length = int(server.stdout.readline().split()[1])
            while server.stdout.readline().strip():
                pass
            reply = json.loads(server.stdout.read(length))
        server.terminate()
    return reply["params"]["diagnostics"]


def check_base(installed, key):
    assert installed.run("--version").stdout == f"gtcw {PROJECT['version']}\n"
    assert "carry the mark" in installed.run("scan").stdout
    assert "carry the mark" in first_diagnostics(installed, write_code(key))[0]["message"]


def test_every_extra_is_tried():
    assert {*NEEDING, "dev"} == set(PROJECT["optional-dependencies"])


def test_the_bare_wheel_scans_and_names_each_missing_extra(install, key, tmp_path):
    installed = install("wheel")
    check_base(installed, key)
    typed = {path.parent.name for path in tmp_path.glob("env/lib/*/site-packages/*/py.typed")}
    assert {"gtcw", "gtcw_lsp"} <= typed
    for extra, command in NEEDING.items():
        refused = installed.run(*command)
        assert (refused.returncode, refused.stderr.count("\n")) == (2, 1), refused.stderr
        assert f"pip install '.[{extra}]'" in refused.stderr


@pytest.mark.extras
@pytest.mark.parametrize(("source", "extra"), [("git", "generate"), *(("wheel", extra) for extra in NEEDING)])
def test_an_extra_is_enough_by_itself(source, extra, install, key, tmp_path):
    installed = install(source, extra)
    check_base(installed, key)
    if extra == "llama":
        from tests.serve.to_gguf import write_gguf

        write_gguf(save_tiny_model(tmp_path / "tiny"), tmp_path / "work/tiny.gguf")
    if NEEDING[extra][0] != "serve":
        result = installed.run(*NEEDING[extra])
        assert (result.returncode, bool(result.stdout)) == (int(extra == "ray"), True), result.stderr
        return
    with installed.start(*NEEDING[extra], text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert "carry the mark" in installed.run("scan", "--remote", url).stdout
            if extra == "serve":
                body = {"prompt": "def add(a, b):", "max_tokens": 4}
                assert urllib3.request("POST", f"{url}/v1/completions", json=body, timeout=120).status == 200
        finally:
            server.terminate()
