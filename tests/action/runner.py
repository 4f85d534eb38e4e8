"""Runs the steps of action.yml as GitHub's runner would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import yaml

from tests.action.github import REPOSITORY, TOKEN
from tests.lsp.programs import ROOT

ACTION = yaml.safe_load((ROOT / "ci_action/action.yml").read_text())


class Run(NamedTuple):
    status: int
    log: str
    outputs: dict
    summary: str


def run_action(github, event, *, source=None, **inputs):
    """Installs from the copy of the project in `source`; without one, this environment stands in for that."""
    job = Path(mkdtemp(dir=github.folder))
    temp = job / "runner temp"
    temp.mkdir()
    (job / "event.json").write_text(event[1])
    (job / "summary").touch()
    known = {
        "github.token": TOKEN,
        "runner.temp": str(temp),
        "steps.python.outputs.python-path": sys.executable,
    }

    def expand(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda name: known[name[1]], text)

    known |= {f"inputs.{name}": expand(about["default"]) for name, about in ACTION["inputs"].items()}
    for name, value in inputs.items():
        assert name.replace("_", "-") in ACTION["inputs"]
        known[f"inputs.{name.replace('_', '-')}"] = value
    environment = os.environ | {
        "GITHUB_ACTION_PATH": str((source or ROOT) / "ci_action"),
        "GITHUB_API_URL": f"{github.url}/api",
        "GITHUB_EVENT_NAME": event[0],
        "GITHUB_EVENT_PATH": str(job / "event.json"),
        "GITHUB_OUTPUT": str(job / "output"),
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_SERVER_URL": github.url,
        "GITHUB_STEP_SUMMARY": str(job / "summary"),
        "RUNNER_TEMP": str(temp),
    }
    log = ""
    for step in ACTION["runs"]["steps"]:
        if step["id"] == "install" and source is None:
            (temp / "gtcw-venv").symlink_to(sys.prefix)
        elif "run" in step:
            (job / "output").write_text("")
            ran = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", expand(step["run"])],
                cwd=expand(step["working-directory"]),
                env=environment | {name: expand(value) for name, value in step["env"].items()},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            log += ran.stdout.decode()
            for name, value in re.findall(r"(.*?)=(.*)\n", (job / "output").read_text()):
                known[f"steps.{step['id']}.outputs.{name}"] = value
            if ran.returncode:
                break
    outputs = {name: known.get(about["value"].strip("${} "), "") for name, about in ACTION["outputs"].items()}
    return Run(ran.returncode, log, outputs, (job / "summary").read_text())


def copy_project(folder):
    """What a clone would hold if the working tree were committed."""
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder
