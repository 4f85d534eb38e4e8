import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from gtcw.errors import GtcwError
from gtcw.mark.colours import Colours
from gtcw.mark.keys import Key
from gtcw.scanning.acknowledgements import comment_for
from gtcw.scanning.documents import read_document
from gtcw.scanning.probes import SchemeChoice, probes_for
from gtcw.scanning.results import Report
from gtcw.scanning.scanner import scan_text
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from gtcw.scanning.symbols import Symbols
from gtcw.scanning.units import Job, Unit, run_unit
from tests.scanning.marked import SHAPES, human_code, overlap, pasted, write_code

OTHER_KEY = Key(bytes(32), "other")


def findings(text, keys, language="python"):
    return scan_text(text, keys, language=language).findings


def insert(text, line, inserted):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[: line - 1], inserted + "\n", *lines[line - 1 :]])


@pytest.mark.parametrize("language", [*SHAPES, "text"])
def test_marked_lines_are_located(key, language):
    (finding,) = findings(pasted(key, language), key, language)
    assert overlap(finding, 201, 260) > 0.8
    assert (finding.key, finding.fingerprint, finding.language) == ("test", key.fingerprint, language)
    assert ("task_0_3" in finding.symbols) == (language != "text")
    assert not findings(pasted(key, language), OTHER_KEY, language)


def test_verdicts(key):
    assert scan_text(human_code(400), key, language="python").verdict == "none"
    assert scan_text(human_code(10), key, language="python").verdict == "too-short"
    assert scan_text(human_code(10) * 200, key, language="python").verdict == "too-short"
    assert scan_text("", key, language="python").verdict == "too-short"


def test_a_second_copy_is_found_with_an_id_of_its_own(key):
    first, second = findings(pasted(key) + write_code(key), key)
    assert overlap(second, 461, 520) > 0.8
    assert first.id != second.id


def test_a_finding_keeps_its_id_when_it_moves(key):
    assert findings(pasted(key), key)[0].id == findings("import os\n" * 9 + pasted(key), key)[0].id


def test_each_finding_names_its_key(key):
    report = scan_text(pasted(key) + write_code(OTHER_KEY), [OTHER_KEY, key, key], language="python")
    assert [finding.key for finding in report.findings] == ["test", "other"]
    assert len(report.keys) == 2


def test_keys_share_the_error_budget(key):
    text = write_code(key, 30)
    rates = np.geomspace(1e-3, 1e-60, 100).tolist()
    passing = [
        r for r in rates if scan_text(text, key, language="python", settings=Settings(rate=r)).findings
    ]
    keys = [key, *(Key(bytes([number] * 32)) for number in range(4))]
    assert not scan_text(text, keys, language="python", settings=Settings(rate=min(passing))).findings


def test_ratios_average_one_over_keys(sample):
    document = read_document(Source(sample.path.name, sample.source.decode()))
    ratios = []
    for number in range(100):
        (probe,) = probes_for((Key(bytes([number] * 32)),), SchemeChoice())
        ratios.append(np.exp(probe.ratios(probe.evidence(document).distinct())).mean(axis=1))
    assert np.mean(ratios, axis=0) == pytest.approx(1, abs=0.04)


def test_shape_alone_finds_code_drowned_in_new_names(key):
    lines = write_code(key, 80).splitlines(keepends=True)
    noise = "    " + "; ".join(f"name{{0}}_{letter} = 0" for letter in "abc") + "\n"
    text = "".join(line + noise.format(n) * (n % 2 and "=" in line) for n, line in enumerate(lines))
    assert Colours(key).greens(read_document(Source("a.py", text)).sites.digests).max() > 8
    assert findings(text, key)


@pytest.mark.parametrize(
    "damage",
    [
        "def broken(:\n  ((( ]\n",
        "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> topic\n",
        'x = f"{row["a"]!r:>{width}} {f\'{1}\'}"\n',
        "x = " + "[" * 100_000 + "]" * 100_000 + "\n",
        "# \ud800 \x0c \u2028\n",
    ],
    ids=["syntax", "conflict", "f-string", "nesting", "odd characters"],
)
def test_damaged_files_still_scan(key, damage):
    (finding,) = findings(human_code(50) + damage + human_code(50, seed=5) + write_code(key), key)
    assert overlap(finding, 101 + damage.count("\n"), 160 + damage.count("\n")) > 0.8


def test_a_minified_line_is_found(key):
    (finding,) = findings(write_code(key, 60, "javascript").replace("\n", ""), key, "javascript")
    assert (finding.start_line, finding.end_line) == (1, 1)


def test_markdown_fences(key):
    text = f"{human_code(50, 'text')}```rust\n{write_code(key, 60, 'rust')}```\n"
    (finding,) = scan_text(text, key, path="README.md").findings
    assert overlap(finding, 52, 111) > 0.8
    assert "task_0_3" in finding.symbols


@pytest.mark.parametrize("language", ["python", "go", "text", "markdown"])
def test_an_acknowledgement_leaves_the_evidence_alone(key, language):
    text = pasted(key, "text" if language == "markdown" else language)
    (plain,) = findings(text, key, language)
    report = scan_text(insert(text, plain.start_line, comment_for(language, "PR 12")), key, language=language)
    moved = {"start_line": plain.start_line + 1, "end_line": plain.end_line + 1}
    assert report.findings == (replace(plain, acknowledged=True, reason="PR 12", **moved),)
    assert report.verdict == "marked"
    assert not report.unacknowledged


@pytest.mark.parametrize(
    ("line", "comment", "acknowledged"),
    [
        (230, "    # gtcw: acknowledged", True),
        (190, "# gtcw: acknowledged", True),
        (150, "# gtcw: acknowledged", False),
        (300, "# gtcw: acknowledged", False),
        (230, "    x = '# gtcw: acknowledged'", False),
        (230, "/* gtcw: acknowledged */ hidden() /* */", False),
    ],
)
def test_the_reach_of_an_acknowledgement(key, line, comment, acknowledged):
    first, second = findings(insert(pasted(key) + write_code(key), line, comment), key)
    assert (first.acknowledged, second.acknowledged) == (acknowledged, False)


def notebook(*cells, kernel="python", split=True):
    listed = [{"cell_type": k, "source": text.splitlines(True) if split else text} for k, text in cells]
    return json.dumps({"cells": listed, "metadata": {"language_info": {"name": kernel}}}, indent=1)


@pytest.mark.parametrize(("kernel", "language"), [("python", "python"), ("C++17", "cpp")])
def test_notebook_findings_point_into_the_file(key, kernel, language):
    cells = [("markdown", "# Title"), ("code", ""), ("code", "%time\n" + write_code(key, 60, language))]
    text = notebook(*cells, kernel=kernel)
    (finding,) = scan_text(text, key, path="a.IPYNB").findings
    first = next(number for number, line in enumerate(text.splitlines(), 1) if "task_0_0" in line)
    assert overlap(finding, first, first + 59) > 0.9
    assert (finding.cell, finding.language) == (3, "notebook")
    (joined,) = scan_text(notebook(*cells, kernel=kernel, split=False), key, path="a.ipynb").findings
    assert (joined.log_p, joined.start_line) == (finding.log_p, joined.end_line)


def test_small_cells_count_together(key):
    cells = [("code", function + "\n") for function in write_code(key, 120, tries=3).split("\n\n")]
    assert scan_text(notebook(*cells), key, path="a.ipynb").findings


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{\n<<<<<<<", "not valid JSON (line 2)"),
        ("[1]", "format 4"),
        ('{"cells": [{"cell_type": "code", "source": [1]}]}', "format 4"),
        ("[" * 100_000, "nested more than 100"),
    ],
    ids=["conflict", "list", "source", "nesting"],
)
def test_bad_notebooks_are_not_checked(key, text, reason):
    report = scan_text(text, key, path="a.ipynb")
    assert report.verdict == "not-checked"
    assert reason in report.skipped[0].reason


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("a.py", "class A:\n  @d\n  def f(s):\n    def g(): pass\nclass B: x = 1", ("A.f", "B")),
        ("a.c", "struct s { int x; };\nstatic struct s *f(int a) { return 0; }", ("s", "f")),
        ("a.cpp", "namespace n { class A { A() {} }; int &A::f() {} }", ("A.A", "A::f")),
        ("a.java", "class A { A() {} int f() { return 1; } }", ("A.A", "A.f")),
        ("a.go", "package p\nfunc (a A) f() {}", ("f",)),
        ("a.rs", "impl Show for A { fn f() {} }", ("A.f",)),
        ("a.tsx", "export const F = () => <a/>; class A { f() {} }", ("F", "A.f")),
    ],
)
def test_symbols(path, text, names):
    assert Symbols(read_document(Source(path, text))).at(np.arange(len(text))) == names


def test_units_and_reports_travel(key):
    job, unit = Job((key,), 1e-6), Unit([Source("a.py", pasted(key))])
    outcome = run_unit(*pickle.loads(pickle.dumps((job, unit))))
    report = scan_text(pasted(key), key, path="a.py")
    assert tuple(pickle.loads(pickle.dumps(outcome)).findings) == report.findings
    assert Report.from_json(json.loads(json.dumps(report.to_json()))) == report
    assert key.secret.hex() not in repr(job) + repr(report)


@pytest.mark.parametrize(
    "data",
    [[], {"path": "/etc/passwd"}, {"path": "a", "text": "", "added": [[2, 1]]}, {"path": 1, "text": ""}],
)
def test_bad_sources_are_refused(data):
    with pytest.raises(GtcwError):
        Source.from_json(data)
