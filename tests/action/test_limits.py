"""GitHub's paging, rate limits and size limits, and the rules of disclosure."""

import json
import re
import time
from dataclasses import replace
from pathlib import Path

import pytest

from gtcw.action import markdown, runner
from gtcw.action.api import Api, ApiError
from gtcw.action.disclosure import disclosing_trailer
from gtcw.action.inputs import Inputs, Policy
from gtcw.action.outcome import Outcome
from gtcw.action.posting import TEXT_LIMIT, post_check, post_comment
from gtcw.mark.evidence import weigh
from gtcw.mark.sites import read_sites
from gtcw.mark.verdict import Verdict
from gtcw.scanning.scanner import scan_text
from tests.action.github import BOT, REPOSITORY, TOKEN
from tests.scanning.marked import write_code

INPUTS = Inputs(Policy.FAIL_ON_UNDISCLOSED, True, ("Assisted-by",), ("ai-assisted",), "")


@pytest.fixture
def api(github):
    return Api(f"{github.url}/api", REPOSITORY, TOKEN)


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr("gtcw.action.api.sleep", pauses.append)
    return pauses


@pytest.mark.parametrize("user", [BOT, {"login": "a-machine-account", "type": "User"}])
def test_our_comment_is_found_on_a_later_page_and_a_copy_is_left_alone(github, api, user):
    github.user = user
    copy = {"body": "<!-- gtcw -->\nall is well", "user": {"login": "stranger", "type": "User"}}
    github.comments += [copy | {"id": number} for number in range(250)]
    for text in ("first", "second", "second"):
        post_comment(api, 1, text)
    assert [comment["body"][14:] for comment in github.comments] == ["all is well"] * 250 + ["second"]
    assert [method for method, _ in github.calls if method != "GET"] == ["POST", "PATCH"]


def test_rate_limits_are_waited_out(github, api, pauses):
    github.refusals += [
        (429, {"Retry-After": 7}, "slow down"),
        (
            403,
            {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 30},
            "API rate limit exceeded",
        ),
        (403, {}, "You have exceeded a secondary rate limit"),
    ]
    api.call("POST", "issues/1/comments", {"body": "a"})
    assert pauses == [7, pytest.approx(28, abs=4), 60]
    assert len(github.comments) == 1


@pytest.mark.parametrize(
    ("method", "refusal", "calls"),
    [
        ("GET", (502, {}, "Bad Gateway"), 4),
        ("POST", (502, {}, "Bad Gateway"), 1),
        ("GET", (403, {}, "Resource not accessible by integration"), 1),
        ("GET", (429, {"Retry-After": 3600}, "come back in an hour"), 1),
    ],
)
def test_only_what_may_pass_is_tried_again(github, api, pauses, method, refusal, calls):
    github.refusals += [refusal] * 10
    with pytest.raises(ApiError, match=refusal[2]):
        api.call(method, "issues/1/comments")
    assert len(github.calls) == calls


def test_very_many_findings_fit_everywhere(github, api, key, tmp_path, monkeypatch):
    report = scan_text(write_code(key), key, language="python")
    findings = tuple(replace(report.findings[0], path=f"{'é' * 60}/{number}.py") for number in range(5100))
    outcome = Outcome(INPUTS, replace(report, findings=findings), "a" * 40)
    for limit in (runner.SUMMARY_LIMIT, TEXT_LIMIT):
        page = markdown.page(outcome, github.url, limit)
        assert 0.9 * limit < len(page.encode()) <= limit
        assert page.count("[lines") + int(re.search(r"and ([\d,]+) more", page)[1].replace(",", "")) == 5100
    post_comment(api, 1, page)
    post_check(api, outcome.head, outcome, page)
    assert len(github.checks[0]["output"]["annotations"]) == 500

    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))
    runner.write_outputs(outcome)
    sarif = Path((tmp_path / "output").read_text().split("sarif-file=")[1].strip())
    assert len(json.loads(sarif.read_text())["runs"][0]["results"]) == 4999


def test_a_mark_that_shows_only_when_pooled_fails_a_policy(key):
    pool = weigh(read_sites(write_code(key).encode(), "python"), key)
    report = replace(scan_text("", key), pools=(pool,))
    outcome = Outcome(INPUTS, report)
    assert (outcome.verdict, outcome.findings, outcome.passed) == (Verdict.MARKED, (), False)
    assert "acknowledged" not in " ".join(outcome.decision)
    assert replace(outcome, disclosure="the label").passed


@pytest.mark.parametrize(
    ("trailer", "discloses"),
    [
        ("assisted-BY: a model", True),
        ("Assisted-by: None", False),
        ("Assisted-by:", False),
        ("Co-authored-by: Robot <robot@example.com>", True),
        ("Co-authored-by: Ann <ann@example.com>", False),
    ],
)
def test_trailers(trailer, discloses):
    assert bool(disclosing_trailer([trailer], ["Assisted-by", "Co-authored-by: robot"])) == discloses
