"""A change's commits, fetched as git objects. Nothing is checked out, and the job's workspace is not read.

A shallow history can give a merge base that is too old, and so blame a change for others' lines. So one
repository gets every commit without its files, and another the files of the three commits that matter.
"""

import base64
import os
from pathlib import Path

from gtcw.action.events import Change
from gtcw.errors import GtcwError
from gtcw.scanning.api import scan_diff
from gtcw.scanning.diffs import settings_at
from gtcw.scanning.git import Repository, run_git
from gtcw.scanning.results import Report
from gtcw.scanning.scanner import Scanner

_AUTHOR = ("-c", "user.name=gtcw", "-c", "user.email=gtcw@localhost")


class History:
    def __init__(self, folder: Path, url: str, token: str, change: Change) -> None:
        self._login = _login(url, token)
        self._commits, self._files = folder / "commits", folder / "files"
        for repository in (self._commits, self._files):
            run_git(folder, "init", "--quiet", "--template=", str(repository))
            run_git(repository, "remote", "add", "origin", url)
        self.head = self._fetch_commits(change.head)
        self._base, self._fork = self._choose_base(change)

    def scan(self, scanner: Scanner) -> Report:
        wanted = sorted(filter(None, {self._base, self._fork, self.head}))
        self._fetch(self._files, "--depth=1", "origin", *wanted)
        repository = Repository(self._files)
        fork = self._fork or self._commit(repository.empty_tree())
        # The shallow commits have no parents here, so the head's files go into a child of the fork.
        head = self._commit(f"{self.head}^{{tree}}", "-p", fork)
        settings = settings_at(repository, self._base or fork)
        return scan_diff(scanner, fork, head, folder=self._files, settings=settings)

    def trailers(self, head: str) -> list[str]:
        """The `Name: value` lines of the commits that `head` adds to the base."""
        commits = [self._fetch_commits(head) if head != self.head else head]
        commits += [f"^{self._base}"] if self._base else []
        log = run_git(self._commits, "log", "--format=%(trailers:only,unfold)", *commits, "--")
        return list(filter(None, log.decode(errors="replace").split("\n")))

    def _choose_base(self, change: Change) -> tuple[str, str]:
        """The base commit and the merge base. Either may be empty."""
        found, failure = None, None
        for candidate in change.bases:
            try:
                base = self._fetch_commits(candidate)
            except GtcwError as error:
                if not change.is_push:
                    raise
                failure = error
                continue
            found = base, _text(run_git(self._commits, "merge-base", base, self.head))
            if found[1] != self.head or change.is_push:
                break
        if failure and not found:
            raise failure
        return found or ("", "")

    def _fetch_commits(self, revision: str) -> str:
        self._fetch(self._commits, "--filter=tree:0", "origin", revision)
        return _text(run_git(self._commits, "rev-parse", "--verify", "FETCH_HEAD^{commit}"))

    def _fetch(self, repository: Path, *arguments: str) -> None:
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        run_git(repository, "fetch", *options, *arguments, environment=self._login, statuses=(0,))

    def _commit(self, tree: str, *parents: str) -> str:
        return _text(
            run_git(self._files, *_AUTHOR, "commit-tree", "--no-gpg-sign", "-m", "-", *parents, tree)
        )


def _login(url: str, token: str) -> dict[str, str]:
    """Settings for one git process, so that the token is in no file and no argument."""
    environment = {"GIT_TERMINAL_PROMPT": "0"}
    if token:
        number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        environment |= {
            "GIT_CONFIG_COUNT": str(number + 1),
            f"GIT_CONFIG_KEY_{number}": f"http.{url}.extraHeader",
            f"GIT_CONFIG_VALUE_{number}": f"Authorization: Basic {secret}",
        }
    return environment


def _text(output: bytes) -> str:
    return output.decode().strip()
