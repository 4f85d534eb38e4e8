"""The comment on a pull request, and the check on a commit."""

from functools import cache
from typing import Any

from gtcw.action.api import Api, ApiError
from gtcw.action.outcome import Outcome
from gtcw.scanning.formats.summary import main_lines, printable
from gtcw.scanning.results import Finding

TEXT_LIMIT = 65_000
_MARKER = "<!-- gtcw -->\n"
_ANNOTATIONS_A_REQUEST = 50
_MOST_ANNOTATIONS = 500


def post_comment(api: Api, number: int, page: str) -> None:
    @cache
    def own_login() -> str | None:
        try:
            return str(api.call("GET", "/user")["login"])
        except ApiError:  # a workflow's token is no user's
            return None

    body = {"body": _MARKER + page}
    for comment in api.pages(f"issues/{number}/comments"):
        # Anyone can write the marker, and could later edit what we put in their comment.
        user = comment["user"] or {"type": "", "login": ""}
        if comment["body"].startswith(_MARKER) and (user["type"] == "Bot" or user["login"] == own_login()):
            if comment["body"].strip() != body["body"].strip():
                api.call("PATCH", f"issues/comments/{comment['id']}", body)
            return
    api.call("POST", f"issues/{number}/comments", body)


def post_check(api: Api, head: str, outcome: Outcome, page: str) -> None:
    notes = list(map(_annotation, outcome.findings[:_MOST_ANNOTATIONS]))
    first, *others = (
        {
            "title": outcome.title,
            "summary": page,
            "annotations": notes[start : start + _ANNOTATIONS_A_REQUEST],
        }
        for start in range(0, len(notes) or 1, _ANNOTATIONS_A_REQUEST)
    )
    conclusion = "failure" if not outcome.passed else "neutral" if outcome.needs_attention else "success"
    check = api.call(
        "POST", "check-runs", {"name": "GTCW", "head_sha": head, "conclusion": conclusion, "output": first}
    )
    for output in others:
        api.call("PATCH", f"check-runs/{check['id']}", {"output": output})


def _annotation(finding: Finding) -> dict[str, Any]:
    first, last = main_lines(finding)
    return {
        "path": finding.path.encode(errors="replace").decode(),
        "start_line": first,
        "end_line": last,
        "annotation_level": "notice" if finding.acknowledged else "warning",
        "message": printable(finding.message),
    }
