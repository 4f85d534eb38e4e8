import json
import os
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest

from gtcw.scanning.formats import FORMATS, render
from gtcw.scanning.results import Skipped
from gtcw.scanning.scanner import LocalScanner
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from tests.scanning.marked import pasted, write_code

ODD_NAME = "a,b:%\n::error::x \x1b[2J<script>[c](d).py"


@pytest.fixture(scope="module")
def report(key):
    sources = [
        Source(ODD_NAME, pasted(key), added=((201, 215), (218, 260))),
        Source("b.py", "# gtcw: acknowledged <b>why</b>\n" + write_code(key, seed=1)),
        Skipped("c\udcff.py", "unreadable (Permission denied)"),
    ]
    return LocalScanner(key).scan(sources, Settings(), base=[])


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_key_and_what_was_skipped(key, report, name):
    output = render(report, name)
    assert key.fingerprint in output
    assert "Permission denied" in output
    assert key.secret.hex() not in output
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_shows_a_marked_pool_with_no_span(report, name):
    output = render(replace(report, findings=()), name)
    assert str(report.pool.scored) in output


def test_github_commands_are_escaped_and_clipped_to_added_lines(report):
    whole, marked, acknowledged = render(report, "github").splitlines()
    assert whole.startswith("::notice title=GTCW::Checked")
    assert marked.startswith("::warning file=a%2Cb%3A%25%0A%3A%3Aerror%3A%3Ax ")
    assert ",line=218," in marked
    assert acknowledged.startswith("::notice file=b.py,")


def test_gitlab_fingerprints_are_distinct(report):
    issues = json.loads(render(report, "gitlab"))
    assert len({issue["fingerprint"] for issue in issues}) == len(issues) == 4
    assert issues[0]["location"]["lines"]["begin"] == 218


def test_sarif_results(report):
    marked, acknowledged, _ = json.loads(render(report, "sarif"))["runs"][0]["results"]
    assert unquote(marked["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]) == ODD_NAME
    assert (marked["suppressions"], acknowledged["suppressions"][0]["kind"]) == ([], "inSource")


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names no sarif-schema-2.1.0.json")
def test_sarif_fits_its_schema(report):
    import jsonschema

    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text())
    for variant in (report, replace(report, findings=(), checked=(), pools=())):
        jsonschema.validate(
            json.loads(render(variant, "sarif")), schema, format_checker=jsonschema.FormatChecker()
        )


def test_html_keeps_users_text_as_text(report):
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(render(report, "html"))
    assert not tags & {"script", "b"}
    assert "acknowledged: <b>why</b>" in texts
