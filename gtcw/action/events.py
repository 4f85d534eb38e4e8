"""What each event asks to be checked."""

import re
from dataclasses import dataclass, replace
from typing import Any

from gtcw.action.api import Api
from gtcw.errors import GtcwError

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_QUEUE_BRANCH = re.compile(r"/pr-(\d+)-[0-9a-f]+\Z")


@dataclass(frozen=True)
class PullRequest:
    number: int
    head: str
    labels: tuple[str, ...]

    @staticmethod
    def from_json(data: Any) -> "PullRequest":
        labels = tuple(label["name"] for label in data["labels"])
        return PullRequest(int(data["number"]), _commit(data["head"]["sha"]), labels)


@dataclass(frozen=True)
class Change:
    head: str
    bases: tuple[str, ...]  # the first that exists and does not hold `head`; with none, all is new
    pull: PullRequest | None = None  # where a comment goes
    queued: int | None = None  # the pull request that a merge queue's entry stands for
    is_push: bool = False


def read_change(name: str, event: Any, api: Api) -> Change:
    try:
        match name:
            case "pull_request" | "pull_request_target":
                return _of_pull_request(event["pull_request"])
            case "workflow_run":
                return _of_workflow_run(event, api)
            case "merge_group":
                group = event["merge_group"]
                change = Change(_commit(group["head_sha"]), (_commit(group["base_sha"]),))
                entry = _QUEUE_BRANCH.search(group["head_ref"])
                return replace(change, queued=int(entry[1])) if entry else change
            case "push":
                return _of_push(event)
    except (KeyError, TypeError, ValueError):
        raise GtcwError(f"the {name} event lacks a field that GitHub documents") from None
    raise GtcwError(
        f"a {name} event has no added lines; run on pull_request, merge_group, push or workflow_run"
    )


def run_head(name: str, event: Any) -> str | None:
    """The commit that a workflow_run is about. GitHub shows the job on the default branch instead."""
    return _commit(event.get("workflow_run", {}).get("head_sha")) if name == "workflow_run" else None


def pull_requests_of(change: Change, api: Api) -> list[PullRequest]:
    """As they are now: an event's labels stay as they were when its job is run again."""
    if number := change.pull.number if change.pull else change.queued:
        return [PullRequest.from_json(api.call("GET", f"pulls/{number}"))]
    found = api.pages(f"commits/{change.head}/pulls") if change.is_push else ()
    return [
        PullRequest.from_json(pull)
        for pull in found
        if change.head in (pull["merge_commit_sha"], pull["head"]["sha"])
    ]


def _of_pull_request(data: Any) -> Change:
    pull = PullRequest.from_json(data)
    # The event's base can be older than what the head has merged from it, which would then count as added.
    return Change(pull.head, (f"refs/heads/{data['base']['ref']}", _commit(data["base"]["sha"])), pull)


def _of_workflow_run(event: Any, api: Api) -> Change:
    # The event's own list of pull requests is empty for forks.
    run = event["workflow_run"]
    branch = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
    pulls = [p for p in api.pages("pulls", state="open", head=branch) if p["head"]["sha"] == run["head_sha"]]
    if not pulls:
        raise GtcwError(f"no open pull request has the head {run['head_sha']}")
    # A check belongs to the commit, so a second pull request into a laxer branch must not decide it.
    default = event["repository"]["default_branch"]
    return _of_pull_request(min(pulls, key=lambda pull: (pull["base"]["ref"] != default, pull["number"])))


def _of_push(event: Any) -> Change:
    default = f"refs/heads/{event['repository']['default_branch']}"
    if event["deleted"]:
        return Change(default, (default,), is_push=True)
    bases = [] if event["created"] else [_commit(event["before"])]
    # A forced push can leave `before` out of reach.
    return Change(_commit(event["after"]), (*bases, *{default} - {event["ref"]}), is_push=True)


def _commit(text: object) -> str:
    if not isinstance(text, str) or not _COMMIT.fullmatch(text):
        raise GtcwError("the event names a commit by something other than its id")
    return text
