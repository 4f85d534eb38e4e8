"""The action's own steps, end to end."""

import json
import os
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.action.github import NO_COMMIT, TOKEN, merge_group, pull_request, push, workflow_run
from tests.action.runner import copy_project
from tests.scanning.marked import human_code, write_code
from tests.serve.servers import running_server

STRICT = "fail-on-undisclosed"


def report(run):
    return json.loads(Path(run.outputs["json-file"]).read_text())


def checked(run):
    return [file["path"] for file in report(run)["checked"]]


def test_from_install_to_outputs(github, action, key, tmp_path):
    pull = github.open_pull({"app.py": human_code(100) + write_code(key)})
    run = action(pull_request(pull), source=copy_project(tmp_path / "gtcw"))
    assert run.status == 0, run.log
    (finding,) = report(run)["findings"]
    first, last = finding["start_line"], finding["end_line"]
    assert 101 <= first < 105 < 155 < last <= 160
    assert f"::warning file=app.py,line={first},endLine={last}," in run.log
    assert f"/blob/{pull['head']['sha']}/app.py#L{first}-L{last})" in run.summary
    assert [run.outputs[name] for name in ("verdict", "passed", "undisclosed", "findings")] == [
        *("marked", "true", "true", "1")
    ]
    sarif = json.loads(Path(run.outputs["sarif-file"]).read_text())
    assert sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"] == first
    assert github.comments == github.checks == []
    left = [
        path
        for path in Path(run.outputs["json-file"]).parents[1].glob("gtcw-*/*")
        if path.suffix[1:] in ("json", "sarif")
    ]
    for text in (run.log, run.summary, *map(Path.read_text, left)):
        assert key.secret.hex() not in text
        assert TOKEN not in text


@pytest.mark.parametrize(
    ("comment", "message", "labels", "policy", "status"),
    [
        ("", "Add", ["bug"], STRICT, 1),
        ("", "Add\n\nAssisted-by: a model", [], STRICT, 0),
        ("", "Add", ["AI-Assisted"], STRICT, 0),
        ("# gtcw: acknowledged\n", "Add", [], STRICT, 0),
        ("# gtcw: acknowledged\n", "Add", ["ai-assisted"], "fail-on-marked", 1),
    ],
)
def test_policies(github, action, key, comment, message, labels, policy, status):
    github.git.commit({}, "An earlier change\n\nAssisted-by: a model")
    pull = github.extend(github.open_pull({"new.py": comment + write_code(key)}, message, labels=labels), {})
    run = action(pull_request(pull), policy=policy)
    assert (run.status, run.outputs["verdict"]) == (status, "marked")
    assert ("::error" in run.log) == ("This fails" in run.summary) == bool(status)


def test_every_changed_file_is_checked(github, action, key):
    github.git.commit({"b.py": "x = 1\n"})
    files = {"app.py": human_code(100) + write_code(key), "b.py": "x = 2\n", "c.py": "x = 3\n"}
    run = action(pull_request(github.open_pull(files)))
    assert (checked(run), run.outputs["findings"]) == (list(files), "1")


def test_a_rerun_sees_a_label_that_came_later(github, action, key):
    pull = github.open_pull({"new.py": write_code(key)})
    event = pull_request(pull)
    pull["labels"] = [{"name": "robot"}]
    run = action(event, policy=STRICT, labels="model\nrobot")
    assert run.status == 0
    assert "disclosed by the label 'robot'" in run.summary


def test_a_short_change_passes_and_says_so(github, action):
    run = action(pull_request(github.open_pull({"new.py": "x = 1\n"})), policy="fail-on-marked")
    assert (run.status, run.outputs["verdict"]) == (0, "too-short")
    for text in (run.log, run.summary):
        assert "too short to tell" in text
        assert "clean" not in text.lower()


@pytest.mark.parametrize(("policy", "status"), [("report", 0), (STRICT, 1)])
def test_without_the_secret_nothing_is_checked(github, action, key, policy, status):
    key.save()  # the runner's own key is not used
    github.read_only = True
    pull = github.open_pull({"new.py": write_code(key)}, owner="stranger", labels=["ai-assisted"])
    run = action(pull_request(pull), key="", policy=policy, comment="true")
    assert (run.status, run.outputs["verdict"], run.outputs["sarif-file"]) == (status, "not-checked", "")
    assert run.log.startswith(f"::{'error' if status else 'warning'} title=GTCW%3A not checked::")
    assert "No comment was posted" in run.log
    assert run.summary.startswith("### GTCW: not checked")


def test_faults_are_named_and_never_pass_a_policy(github, action, key):
    event = pull_request(github.open_pull({"new.py": write_code(key) + "\0"}))
    for inputs, status, words in [
        ({}, 1, "1 file not checked"),
        ({"key": key.reveal()[:-9]}, 1, "damaged"),
        ({"github_token": "expired"}, 1, "git fetch"),
        ({"policy": "$(touch x)"}, 2, "the input 'policy' is one of"),
    ]:
        run = action(event, **{"policy": STRICT} | inputs)
        assert run.status == status
        assert words in run.log
        assert key.secret.hex()[:20] not in run.log + run.summary
    assert "a schedule event has no added lines" in action(("schedule", "{}")).summary


def test_settings_come_from_the_base(github, action, key):
    files = {
        "gtcw.toml": 'exclude = ["*"]',
        "new.py": write_code(key),
        "vendor/a.py": write_code(key, seed=1),
    }
    pull = github.open_pull(files)
    github.git.commit({"gtcw.toml": 'exclude = ["vendor/"]'})
    assert [finding["path"] for finding in report(action(pull_request(pull)))["findings"]] == ["new.py"]


def test_what_a_pull_request_merged_from_its_base_is_not_its_own(github, action, key):
    pull = github.open_pull({"new.py": human_code(200, seed=7)})
    github.git.commit({"theirs.py": write_code(key)})
    github.git("checkout", "-q", "--detach", pull["head"]["sha"])
    github.git("merge", "-q", "--no-edit", "main")
    pull["head"]["sha"] = github.git("rev-parse", "HEAD")
    github.extend(pull, {})
    run = action(pull_request(pull), policy="fail-on-marked")
    assert (run.status, run.outputs["verdict"], checked(run)) == (0, "none", ["new.py"])

    github.git("merge", "-q", pull["head"]["sha"])  # a rerun after the merge still has something to check
    assert "new.py" in checked(action(pull_request(pull)))


def test_the_recipe_for_forks(github, action, key, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    files = {f"part{number}.py": write_code(key, 40, seed=number % 3) for number in range(60)}
    pull = github.open_pull(files | {"sitecustomize.py": trap, "gtcw/__init__.py": trap}, owner="stranger")
    github.git("branch", "lax")
    github.pulls.insert(0, pull | {"number": 0, "base": pull["base"] | {"ref": "lax"}})
    github.git.commit({})
    github.git("checkout", "-q", "lax")
    github.git.commit({"gtcw.toml": 'exclude = ["*"]'})
    run = action(workflow_run(pull), policy=STRICT, comment="true")
    (check,) = github.checks
    assert (run.status, check["head_sha"], check["conclusion"]) == (1, pull["head"]["sha"], "failure")
    assert {note["path"] for note in check["output"]["annotations"]} == set(files)
    assert "part59.py" in github.comments[0]["body"]
    assert "file=" not in run.log
    assert not (tmp_path / "ran").exists()


def test_a_forks_check_that_cannot_run_or_show_is_no_success(github, action):
    pull = github.open_pull({"new.py": "x = 1\n"}, owner="stranger")
    overtaken = workflow_run(pull)
    github.extend(pull, {})
    action(overtaken)
    assert (github.checks[0]["conclusion"], github.checks[0]["output"]["title"]) == ("neutral", "not checked")
    github.read_only = True
    assert action(workflow_run(pull)).status == 2


def test_a_squash_keeps_its_pull_requests_disclosure(github, action, key):
    files = {"new.py": write_code(key)}
    pull = github.open_pull(files, "Add\n\nGenerated-by: a model")
    base = github.git.commit({"earlier.py": write_code(key, seed=1)})
    head = github.git.commit(files, "Squashed")
    queued = action(merge_group(pull, base, head), policy=STRICT)
    assert (queued.status, queued.outputs["verdict"], checked(queued)) == (0, "marked", ["new.py"])
    assert action(push(base, head), policy=STRICT).status == 1
    pull["merge_commit_sha"] = head
    assert action(push(base, head), policy=STRICT).status == 0


def test_pushes(github, action, key):
    first = github.git("rev-parse", "HEAD")
    github.git("checkout", "-q", "-b", "topic")
    head = github.git.commit({"new.py": write_code(key)})
    assert checked(action(push(NO_COMMIT, first))) == ["app.py"]
    assert checked(action(push(NO_COMMIT, head, "topic"))) == ["new.py"]
    assert checked(action(push("1" * 40, head, "topic"))) == ["new.py"]
    assert action(push("1" * 40, first)).outputs["verdict"] == "not-checked"
    assert action(push(head, NO_COMMIT, "topic")).outputs["verdict"] == "too-short"


def test_more_files_than_the_api_lists(github, action, key):
    files = {f"a/{number}.py": f"value = {number}\n" for number in range(3100)}
    run = action(pull_request(github.open_pull(files | {"z.py": write_code(key)})))
    assert len(checked(run)) == 3101
    assert [finding["path"] for finding in report(run)["findings"]] == ["z.py"]


def test_names_stay_text(github, action, key):
    names = [
        "a\n::error::b\r##[error]c,line=1%0A.py",
        "`` ` <img src=x> [a](b) @team #1 **b** |.py",
        "$(touch x) --help.py",
        os.fsdecode(b"latin-\xe9.py"),
    ]
    files = dict.fromkeys(names, "# gtcw: acknowledged ![a](b) </code> ` @all\n" + write_code(key))
    pull = github.open_pull(files | {"<h1>\n::error::.py": "\0"})
    run = action(pull_request(pull), comment="true")
    assert run.outputs["findings"] == "4"
    for line in run.log.splitlines():
        assert re.match(r"::(notice|warning) (file=[^,:]*,line=\d+,endLine=\d+,)?title=[^,:]*::", line)
    html = MarkdownIt().render(run.summary)
    assert set(re.findall(r"<(\w+)", html)) == {"h3", "p", "ul", "li", "code", "a"}
    assert all(link.startswith(github.url) for link in re.findall(r'href="(.*?)"', html))
    assert "@" not in re.sub(r"<code>.*?</code>", "", html)
    assert github.comments[0]["body"].endswith(run.summary)


def test_one_comment_is_kept_up_to_date(github, action, key):
    pull = github.open_pull({"new.py": write_code(key)})
    action(pull_request(pull), comment="true")
    assert "marked code" in github.comments[0]["body"]
    action(pull_request(github.extend(pull, {"new.py": human_code(200, seed=7)})), comment="true")
    assert ["no mark found" in comment["body"] for comment in github.comments] == [True]


def test_a_remote_scan(github, action, key, key_file):
    event = pull_request(github.open_pull({"new.py": write_code(key)}))
    token = "a-token-for-the-tests"
    with running_server("--scan-only", "--key", key_file, GTCW_TOKEN=token) as server:
        inputs = {"key": "", "remote": server.url, "remote_token": token, "policy": STRICT}
        assert report(action(event, **inputs))["findings"] == report(action(event))["findings"] != []
    run = action(event, **inputs)
    assert (run.status, run.outputs["verdict"]) == (1, "not-checked")
