"""One run of the action."""

import json
import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gtcw.action import markdown, posting, runner
from gtcw.action.api import Api, ApiError
from gtcw.action.disclosure import disclosing_label, disclosing_trailer
from gtcw.action.events import Change, pull_requests_of, read_change, run_head
from gtcw.action.history import History
from gtcw.action.inputs import Inputs, variable
from gtcw.action.outcome import Outcome
from gtcw.errors import GtcwError
from gtcw.files import read_text
from gtcw.mark.keys import KEY_VARIABLE, parse_keys
from gtcw.scanning.scanner import LocalScanner, Scanner

_NO_SECRET = "the input '{}' is empty. Runs for forks and Dependabot get no repository secrets"


class Job:
    def __init__(self) -> None:
        self._inputs = Inputs.from_environment()
        self._token = os.environ.pop("GTCW_GITHUB_TOKEN", "").strip()  # so that no child inherits it
        self._event_name = variable("GITHUB_EVENT_NAME")
        try:
            self._event = json.loads(read_text(variable("GITHUB_EVENT_PATH")))
        except ValueError:
            raise GtcwError("the event file is not JSON") from None
        repository = variable("GITHUB_REPOSITORY")
        self._url = f"{variable('GITHUB_SERVER_URL')}/{repository}"
        self._api = Api(variable("GITHUB_API_URL"), repository, self._token)

    def run(self) -> Outcome:
        change = None
        try:
            change = read_change(self._event_name, self._event, self._api)
            outcome = self._check(change)
        except GtcwError as error:
            cause = " ".join(str(error).removeprefix("not checked: ").split())
            outcome = Outcome(self._inputs, cause=cause)
        self._publish(outcome, change)
        return outcome

    def _check(self, change: Change) -> Outcome:
        scanner = self._scanner()
        with TemporaryDirectory(prefix="gtcw-", dir=variable("RUNNER_TEMP")) as folder:
            history = History(Path(folder), self._url, self._token, change)
            outcome = Outcome(self._inputs, history.scan(scanner), history.head)
            if outcome.is_undisclosed:
                return replace(outcome, disclosure=self._disclosure(change, history))
            return outcome

    def _scanner(self) -> Scanner:
        if self._inputs.remote:
            from gtcw.scanning.remote import TOKEN_VARIABLE, RemoteScanner

            if not os.environ.get(TOKEN_VARIABLE, "").strip():
                raise GtcwError(_NO_SECRET.format("remote-token"))
            return RemoteScanner(self._inputs.remote)
        # Never the runner's own default key, which would be a different test.
        if not (text := os.environ.get(KEY_VARIABLE, "").strip()):
            raise GtcwError(_NO_SECRET.format("key"))
        return LocalScanner(parse_keys(text, "the input 'key'"), jobs=None)

    def _disclosure(self, change: Change, history: History) -> str:
        inputs = self._inputs
        if trailer := disclosing_trailer(history.trailers(history.head), inputs.trailers):
            return f"the commit trailer '{trailer}'"
        try:
            pulls = pull_requests_of(change, self._api)
        except ApiError as error:
            runner.log("warning", f"The current labels could not be read. {error}")
            pulls = [change.pull] if change.pull else []
        for pull in pulls:
            if label := disclosing_label(pull.labels, inputs.labels):
                return f"the label '{label}'"
            # A squash can drop the trailers of the commits that it replaces.
            if not change.pull and (
                trailer := disclosing_trailer(history.trailers(pull.head), inputs.trailers)
            ):
                return f"the commit trailer '{trailer}'"
        return ""

    def _publish(self, outcome: Outcome, change: Change | None) -> None:
        head = run_head(self._event_name, self._event)
        runner.log_outcome(outcome, with_findings=head is None)
        runner.write_outputs(outcome)
        runner.write_summary(markdown.page(outcome, self._url, runner.SUMMARY_LIMIT))
        page = markdown.page(outcome, self._url, posting.TEXT_LIMIT)
        if self._inputs.comment and change and change.pull:
            try:
                posting.post_comment(self._api, change.pull.number, page)
            except ApiError as error:
                runner.log("warning", f"No comment was posted, which needs 'pull-requests: write'. {error}")
        if head:  # its failure is an error, since the pull request would show nothing at all
            posting.post_check(self._api, head, outcome, page)
