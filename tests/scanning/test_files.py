import os
import subprocess

import pytest

from gtcw.errors import GtcwError
from gtcw.files import MAX_TEXT_BYTES
from gtcw.scanning import workers
from gtcw.scanning.api import scan
from gtcw.scanning.settings import Settings, find_settings
from gtcw.scanning.sources import Source
from gtcw.scanning.walk import walk
from tests.scanning.marked import human_code, pasted


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


def walked(*paths):
    return sorted(entry.path for entry in walk(paths, find_settings()) if isinstance(entry, Source))


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "latin-1": lambda text: text.encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_findings_do_not_depend_on_how_a_file_is_saved(key, write, way):
    text = pasted(key).replace("def task_0_2(item):", "def task_0_2(item):  # à la façon de Müller")
    write({"a.py": text})
    clean = scan("a.py", key)
    write({"a.py": SAVED[way](text)})
    assert len(clean.findings) == 1
    assert scan("a.py", key) == clean


def test_files_with_no_grammar_are_read_as_text(key, write):
    write({"run.sh": pasted(key, "text"), "A.PY": pasted(key)})
    report = scan(".", key)
    assert [(f.path, f.language) for f in report.findings] == [("A.PY", "python"), ("run.sh", "text")]


def test_odd_entries_are_reported_and_never_end_a_scan(key, write):
    write(
        {
            "z.py": pasted(key),
            "image.png": b"\x89PNG\0",
            "yarn.lock": "",
            "big.py": b"#" * (MAX_TEXT_BYTES + 1),
        }
    )
    os.symlink("loop", "loop")
    os.symlink(".", "here")
    os.mkfifo("pipe.py")
    report = scan([".", "loop", "z.py"], key)
    assert len(report.findings) == 1
    assert {file.path: file.reason for file in report.skipped} == {
        "big.py": "larger than 32 MiB",
        "here": "symbolic link",
        "image.png": "binary (holds NUL bytes)",
        "loop": "symbolic link",
        "pipe.py": "not a regular file",
        "yarn.lock": "data or a lock file",
    }


def test_an_unreadable_file_is_skipped(write):
    assert Source("vanished.py").loaded().reason == "unreadable (No such file or directory)"


def test_a_missing_path_is_an_error(key, write):
    with pytest.raises(GtcwError, match="typo does not exist"):
        scan("typo", key)


@pytest.mark.parametrize(
    "ignores",
    [
        {".gitignore": "*.gen.py\n/top.py\nbuild/\n!build/keep.py\n", "src/.gitignore": "!b.gen.py\r\n"},
        {".gitignore": "*\n!*/\n!a.py\n"},
        {".gitignore": "build/**\n!build/keep.py\n"},
        {".gitignore": "build/*\n!build/keep.py\n!\n[\nfoo\\\n"},
        {".gitignore": "build\n", "src/.gitignore": "!build\n"},
        {".gitignore": "src/*\n!src/build\n", ".git/info/exclude": "top.py\n"},
    ],
)
def test_the_walk_ignores_what_git_ignores(write, ignores):
    subprocess.run(["git", "init", "-q"], check=True)
    names = "top.py a.gen.py build/keep.py build/x.py "
    names += "src/a.py src/top.py src/b.gen.py src/c.gen.py src/build/y.py"
    write(dict.fromkeys(names.split(), "") | ignores)
    listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True).split()
    assert walked(".") == sorted(listed)
    assert walked("src") == sorted(name for name in listed if name.startswith("src/"))


def test_what_is_named_is_read_though_ignored(write):
    write({".gitignore": "build/\n*.pyc\n", "gtcw.toml": "exclude = ['v.py']", "build/a.py": "", "v.py": ""})
    write({"build/a.pyc": ""})
    assert walked("build", "v.py") == ["build/a.py", "v.py"]


@pytest.mark.parametrize(("name", "header"), [("gtcw.toml", ""), ("pyproject.toml", "[tool.gtcw]\n")])
def test_settings_apply_from_any_folder(key, write, monkeypatch, name, header):
    write(
        {
            name: header + "exclude = ['/src/vendor']\nrate = 1e-7",
            "src/vendor/a.py": pasted(key),
            "src/b.py": "",
        }
    )
    monkeypatch.chdir("src")
    report = scan(".", key)
    assert (report.rate, report.findings) == (1e-7, ())
    assert [(file.path, file.reason) for file in report.skipped] == [("vendor/", "excluded by settings")]


@pytest.mark.parametrize(
    "text",
    ["key = 'a.key'", "remote = 'x'", "root = '/'", "rate = 1.0", "rate = nan", "exclude = 'a'", "= ="],
)
def test_bad_settings_name_their_file(write, text):
    write({"gtcw.toml": text})
    with pytest.raises(GtcwError, match=r"gtcw\.toml"):
        find_settings()


def test_workers_give_the_same_report(key, write, monkeypatch):
    write({f"{number}.py": pasted(key) if number % 3 else human_code(100) for number in range(9)})
    monkeypatch.setattr(workers, "_UNIT_BYTES", 1)
    report = scan(".", key, jobs=2, settings=Settings())
    assert len(report.findings) == 6
    assert report == scan(".", key)
