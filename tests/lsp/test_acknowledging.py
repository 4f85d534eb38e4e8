import ast
import json
from dataclasses import replace

import pytest
from gtcw_lsp.acknowledging import acknowledgement
from gtcw_lsp.checking import Checker, Snapshot
from gtcw_lsp.positions import Lines
from gtcw_lsp.rereading import Rereader

from gtcw.scanning.scanner import LocalScanner
from tests.lsp.editor import applied
from tests.scanning.marked import SHAPES, pasted, write_code


@pytest.fixture
def check(key):
    checker = Checker(lambda: LocalScanner(key))
    return lambda text, language, uri="untitled:a": checker.check(
        Snapshot(uri, 1, text, language), Rereader()
    )


def acknowledged(result, **moved):
    text = result.snapshot.text
    edit = acknowledgement(result, replace(result.findings[0], **moved), Lines(text, "utf-16"))
    return edit and applied(text, edit)


@pytest.mark.parametrize("language", [*SHAPES, "text"])
def test_the_scan_honours_the_comment(check, key, language):
    before = check(pasted(key, language), language)
    (after,) = check(acknowledged(before), language).findings
    assert after.acknowledged
    assert after.log_p == before.findings[0].log_p


@pytest.mark.parametrize(
    ("opening", "line"),
    [('text = """\none\ntwo\n"""\n', 3), ("total = 1 + \\\n    2\n", 2), ('text = f"""\n{1}\n"""\n', 2)],
)
def test_the_program_stays_the_same(check, key, opening, line):
    text = "import os\n" + opening + write_code(key)
    changed = acknowledged(check(text, "python"), start_line=line + 1)
    assert changed.split("\n")[1] == "# gtcw: acknowledged"
    assert ast.dump(ast.parse(changed)) == ast.dump(ast.parse(text))


@pytest.mark.parametrize("top", ["#!/usr/bin/env python\n", "# A file.\n# coding: latin-1\n", "\ufeff"])
def test_what_must_come_first_stays_first(check, key, top):
    changed = acknowledged(check(top + write_code(key), "python"), start_line=1)
    assert changed.startswith(top + "# gtcw: acknowledged\n")


def test_the_comment_stays_out_of_jsx(check, key):
    text = "let a = 1;\nconst page = <div>\n  words\n</div>;\n" + write_code(key, 60, "tsx")
    assert (
        acknowledged(check(text, "typescriptreact"), start_line=3).split("\n")[1] == "// gtcw: acknowledged"
    )


@pytest.mark.parametrize(
    ("language", "comment"),
    [("markdown", "<!-- gtcw"), ("lua", "-- gtcw"), ("kotlin", "// gtcw"), ("css", "/* gtcw")],
)
def test_a_language_with_no_grammar_gets_its_own_comment(check, key, language, comment):
    changed = acknowledged(check(write_code(key, 60, "text"), language))
    assert comment in changed
    assert check(changed, language).findings[0].acknowledged


def test_a_fenced_block_gets_the_comment_of_its_language(check, key):
    changed = acknowledged(check(f"```go\n{write_code(key, 60, 'go')}```\n", "markdown"))
    assert changed.startswith("```go\n")
    assert "// gtcw: acknowledged" in changed


def test_json_gets_no_comment(check, key, tmp_path):
    assert acknowledged(check(write_code(key, 60, "text"), "json")) is None
    cell = {"cell_type": "code", "source": write_code(key).splitlines(True)}
    notebook = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4}, indent=1)
    assert acknowledged(check(notebook, "json", (tmp_path / "a.ipynb").as_uri())) is None
