import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from gtcw.errors import GtcwError
from gtcw.scanning.api import scan_diff
from gtcw.scanning.git import NoMergeBaseError
from gtcw.scanning.results import Report
from gtcw.scanning.scanner import LocalScanner
from tests.scanning.marked import human_code, overlap, pasted, write_code


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments], check=True)


def stage(files):
    """None deletes a file."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            os.remove(name)
        else:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    git("add", "-A")


def commit(files):
    stage(files)
    git("commit", "-q", "--allow-empty", "-m", "change")


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git("init", "-q", "-b", "main")


@pytest.fixture
def change(key):
    def change(before, after, **options):
        commit(before)
        commit(after)
        return scan_diff(LocalScanner(key), "HEAD~1", **options)

    return change


OLD = human_code(200) + human_code(200, seed=101)


@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: text.encode("utf-16"), lambda text: text.replace("\n", "\r").encode()],
    ids=["utf-8", "utf-16", "cr"],
)
def test_only_added_lines_are_tested(key, change, save):
    report = change({"a.py": save(OLD)}, {"a.py": save(pasted(key)), ".gitattributes": "*.py -diff"})
    (finding,) = report.findings
    assert overlap(finding, 201, 260) > 0.9
    assert finding.added == ((finding.start_line, finding.end_line),)
    assert (report.lines, report.pool.verdict) == (61, "marked")
    assert Report.from_json(json.loads(json.dumps(report.to_json()))) == report


def test_a_span_over_several_hunks_leaves_out_the_lines_between(key, change):
    first, second = write_code(key, 30), write_code(key, 30, seed=1)
    (finding,) = change({"a.py": OLD}, {"a.py": first + OLD + second}).findings
    assert len(finding.added) == 2
    assert finding.message.startswith("The added lines among")
    assert not any(name.startswith("task_10") for name in finding.symbols)


@pytest.mark.parametrize("seed", range(4))
def test_each_file_keeps_its_own_added_lines(change, seed):
    rng = random.Random(seed)
    before, after, expected = {}, {}, {}
    for number in range(13):
        name = f"{number:02}.py"
        old = [f"@@ -1 +{line} @@ {number}\n" for line in range(rng.choice([0, 9]))]
        new = list(old)
        for count in range(1, rng.randrange(2, 9)):
            new.insert(rng.randint(0, len(new)), f"diff --git a/old/{count} b\n")
            expected[name] = count
        after[name] = "".join(new)
        before |= {name: "".join(old)} if old else {}
    assert {file.path: file.lines for file in change(before, after).checked} == expected


def test_the_working_tree_is_not_read(key):
    stage({"a.py": pasted(key)})
    Path("a.py").write_text(OLD)
    assert len(scan_diff(LocalScanner(key), None).findings) == 1
    git("commit", "-q", "-m", "first")
    Path("b.py").write_text(pasted(key))
    assert scan_diff(LocalScanner(key), None).verdict == "too-short"


@pytest.mark.parametrize(
    "name", ["a b.py", "-n.py", 'é\n"\t.py', ":(top)*.py", os.fsdecode(b"\xff.py")], ids=ascii
)
def test_a_rename_to_an_odd_name(key, change, name):
    report = change(
        {"old.py": OLD, "gone.py": "x = 1\n"}, {"old.py": None, "gone.py": None, name: pasted(key)}
    )
    assert [finding.path for finding in report.findings] == [name]
    assert report.lines == 60


def reformat(text):
    return text.replace("    ", "\t").replace(" = ", "=").replace("(item)", "(\n\titem,\n)")


@pytest.mark.parametrize("way", ["reformat", "move", "split", "copy", "copy and reformat", "convert"])
def test_old_marked_code_accuses_nobody(key, change, way):
    marked = write_code(key)
    after = {
        "reformat": {"a.py": reformat(pasted(key))},
        "move": {"a.py": OLD + marked},
        "split": {"a.py": OLD, "b.py": reformat(marked)},
        "copy": {"b.py": marked},
        "copy and reformat": {"b.py": reformat(marked)},
        "convert": {"a.py": None, "b.md": f"```python\n{marked}```\n"},
    }
    report = change({"a.py": pasted(key)}, after[way])
    assert report.lines > 0
    assert report.verdict != "marked"


def test_new_marked_code_beside_a_copy_is_found(key, change):
    report = change({"a.py": pasted(key)}, {"b.py": write_code(key), "c.py": write_code(key, seed=1)})
    assert [finding.path for finding in report.findings] == ["c.py"]


def test_small_snippets_count_together(key, change):
    report = change({}, {f"{seed}.py": write_code(key, 10, seed=seed, tries=3) for seed in range(12)})
    assert not report.findings
    assert (report.pool.verdict, report.verdict, report.unacknowledged) == ("marked", "marked", True)


def test_near_duplicates_count_once(key, change):
    snippet = write_code(key, 10, tries=3)
    one = change({}, {"a.py": snippet}).pool
    many = change({"a.py": None}, {f"{n}.py": snippet.replace("task", f"job{n}") for n in range(30)}).pool
    assert many.channels["shape"] == one.channels["shape"]
    assert many.verdict != "marked"


def test_an_acknowledged_span_does_not_fail_through_the_pool(key, change):
    report = change({}, {"a.py": "# gtcw: acknowledged\n" + write_code(key)})
    assert (report.pool.verdict, report.pool_acknowledged, report.unacknowledged) == ("marked", True, False)


def test_the_diff_starts_at_the_merge_base(key):
    commit({"a.py": pasted(key)})
    git("branch", "topic")
    commit({"a.py": None})
    git("switch", "-q", "topic")
    commit({"b.py": human_code(200, seed=7)})
    report = scan_diff(LocalScanner(key), "main")
    assert ([file.path for file in report.checked], report.verdict) == (["b.py"], "none")


def test_a_change_cannot_exclude_itself(key, change):
    after = {
        "gtcw.toml": "exclude = ['*']",
        ".gitignore": "",
        "a.py": pasted(key),
        "vendor/b.py": pasted(key),
    }
    report = change({"gtcw.toml": "exclude = ['vendor/']"}, after)
    assert [finding.path for finding in report.findings] == ["a.py"]
    assert [file.path for file in report.skipped] == ["vendor/b.py"]


def test_paths_limit_a_diff(key, change):
    report = change({}, {"src/a.py": pasted(key), "src2/b.py": pasted(key)}, folder="src", paths=["."])
    assert [finding.path for finding in report.findings] == ["src/a.py"]


def test_links_and_binaries_are_reported(key):
    commit({})
    os.symlink("/etc/passwd", "link.py")
    commit({"a.bin": b"\0"})
    report = scan_diff(LocalScanner(key), "HEAD~1")
    assert {file.path for file in report.skipped} == {"link.py", "a.bin"}


def test_errors_name_their_cause(key, tmp_path_factory):
    commit({"a.py": ""})
    git("switch", "-q", "--orphan", "apart")
    commit({"b.py": ""})
    with pytest.raises(NoMergeBaseError):
        scan_diff(LocalScanner(key), "main")
    for revision in ("typo", "--output=x", ""):
        with pytest.raises(GtcwError, match="knows no commit"):
            scan_diff(LocalScanner(key), revision)
    with pytest.raises(GtcwError, match="not a git repository"):
        scan_diff(LocalScanner(key), "main", folder=tmp_path_factory.mktemp("plain"))
