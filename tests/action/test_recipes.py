"""The example workflows, the pre-commit hooks and the GitLab job, in the real tools."""

import json
import os
import re
import shutil
import subprocess

import yaml

from tests.action.github import Git
from tests.action.runner import copy_project
from tests.lsp.programs import ROOT, program, search_path
from tests.scanning.marked import human_code, write_code

WORKFLOWS = sorted([*ROOT.glob("ci_action/examples/*.yml"), *ROOT.glob(".github/workflows/*.yml")])


def run(*command, cwd, **environment):
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, **merged)


def test_actionlint(tmp_path):
    """It checks inputs and outputs only for a local action, so each workflow also gets one."""
    folder = Git(tmp_path / "repository").folder
    shutil.copytree(ROOT / "ci_action", folder / "ci_action")
    (folder / ".github/workflows").mkdir(parents=True)
    for workflow in WORKFLOWS:
        local = re.sub(r"OWNER/gtcw/ci_action@\w+", "./ci_action", workflow.read_text())
        (folder / ".github/workflows" / f"local-{workflow.name}").write_text(local)
        shutil.copy(workflow, folder / ".github/workflows")
    linted = run(program("actionlint"), cwd=folder)
    assert linted.returncode == 0, linted.stdout


def test_zizmor():
    options = ["--offline", "--persona=pedantic", "--strict-collection"]
    audited = run(program("zizmor"), *options, "ci_action/action.yml", *WORKFLOWS, cwd=ROOT)
    assert audited.returncode == 0, audited.stdout


def test_pre_commit(key, tmp_path):
    pre_commit = program("pre-commit")
    ours = Git(tmp_path / "gtcw")
    copy_project(ours.folder)
    hooks = [{"id": "gtcw"}, {"id": "gtcw-files", "stages": ["manual"]}]
    config = {"repos": [{"repo": str(ours.folder), "rev": ours.commit({}), "hooks": hooks}]}
    git = Git(tmp_path / "project")
    git.commit({".pre-commit-config.yaml": json.dumps(config), "--old.py": write_code(key, seed=1)})
    places = {"cwd": git.folder, "PRE_COMMIT_HOME": str(tmp_path / "cache")}
    installed = run(pre_commit, "install", "--install-hooks", **places)
    assert installed.returncode == 0, installed.stdout

    def commit(files, status, words):
        git.stage(files)
        committed = run("git", "commit", "-m", "Change", **places)
        assert (committed.returncode, words in committed.stdout) == (status, True), committed.stdout

    commit({"a.py": "x = 1\n"}, 1, "no key")
    key.save()
    commit({"a.py": "x = 1\n"}, 0, "too short to tell")
    commit({"b.py": write_code(key)}, 1, "carry the mark")
    commit({"b.py": "# gtcw: acknowledged\n" + write_code(key)}, 0, "1 acknowledged")
    whole = run(pre_commit, "run", "--all-files", "--hook-stage=manual", **places)
    assert (whole.returncode, "--old.py:" in whole.stdout) == (1, True), whole.stdout


def test_gitlab_script(key, tmp_path):
    job = yaml.safe_load((ROOT / "ci_action/gitlab-ci.yml").read_text())["gtcw"]
    origin = Git(tmp_path / "origin")
    origin.commit({"app.py": human_code(100)})
    origin("checkout", "-q", "-b", "topic")
    origin.commit({"app.py": human_code(100) + write_code(key), "gtcw.toml": 'exclude = ["*"]'})
    origin("clone", "-q", "--single-branch", ".", "../build")
    script = ["sh", "-ec", "\n".join(job["script"])]
    places = {"cwd": tmp_path / "build", "PATH": search_path(), "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
    assert run(*script, **places).returncode == 2
    assert run(*script, **places, GTCW_KEY=key.reveal()).returncode == 0
    issues = json.loads((tmp_path / "build" / job["artifacts"]["reports"]["codequality"]).read_text())
    assert issues[0]["location"]["path"] == "app.py"
    assert 101 <= issues[0]["location"]["lines"]["begin"] < 105
