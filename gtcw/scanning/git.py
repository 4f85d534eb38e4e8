"""Reading a repository as git objects. Nothing that the repository configures is run."""

import os
import subprocess
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from gtcw.errors import GtcwError
from gtcw.files import MAX_TEXT_BYTES
from gtcw.mark.keys import KEY_VARIABLE

_GIT = ("git", "-c", "core.fsmonitor=false", "--no-pager", "--no-replace-objects")
_WITHHELD = (KEY_VARIABLE, "GTCW_TOKEN", "GIT_DIFF_OPTS")


class NoMergeBaseError(GtcwError):
    """Two commits share no history here, as in a shallow clone."""


class Entry(NamedTuple):
    path: str
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Change(NamedTuple):
    old: Entry | None
    new: Entry | None


def _start(
    folder: str | Path,
    *arguments: str,
    stdin: int | IO[bytes] = subprocess.DEVNULL,
    environment: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    inherited = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    try:
        return subprocess.Popen(
            [*_GIT, "-C", str(folder), *arguments],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**inherited, **(environment or {})},
        )
    except FileNotFoundError:
        raise GtcwError("scanning a diff needs git, which is not installed") from None


def run_git(
    folder: str | Path,
    *arguments: str,
    environment: Mapping[str, str] | None = None,
    statuses: Container[int] = (0, 1),
) -> bytes:
    """Git's output. Its status 1 means "different" or "none", unless all it gives is a complaint."""
    with _start(folder, *arguments, environment=environment) as process:
        output, errors = process.communicate()
    if process.returncode not in statuses or (process.returncode and errors and not output):
        raise GtcwError(f"git {arguments[0]}: {errors.decode(errors='replace').removeprefix('fatal: ')}")
    return output


class Repository:
    def __init__(self, folder: str | Path = ".") -> None:
        self.root = Path(os.fsdecode(run_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))

    def find_commit(self, revision: str) -> str:
        """Its id, or the empty string."""
        return self._line("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def commit(self, revision: str) -> str:
        if commit := self.find_commit(revision):
            return commit
        raise GtcwError(f"git knows no commit {revision!r}; fetch it first")

    def empty_tree(self) -> str:
        return self._line("hash-object", "-t", "tree", "--stdin")

    def merge_base(self, base: str, head: str) -> str:
        if common := self._line("merge-base", self.commit(base), self.commit(head)):
            return common
        raise NoMergeBaseError(
            f"{base} and {head} have no merge base; in a shallow clone, run 'git fetch --unshallow'"
        )

    def changes(self, old: str, new: str | None) -> Iterator[Change]:
        """From one tree to another, or to the index for None, with renames followed."""
        command = ("diff-tree", "-r", old, new) if new else ("diff-index", "--cached", old)
        fields = iter(os.fsdecode(run_git(self.root, *command, "--raw", "-z", "-M", "--")).split("\0")[:-1])
        for header in fields:
            old_mode, new_mode, old_blob, new_blob, status = header[1:].split()
            old_path = next(fields)
            new_path = next(fields) if status[0] in "RC" else old_path
            if status == "U":
                raise GtcwError(f"{new_path} has an unresolved merge conflict; resolve and stage it first")
            yield Change(
                None if status == "A" else Entry(old_path, old_mode, old_blob),
                None if status == "D" else Entry(new_path, new_mode, new_blob),
            )

    def files(self, tree: str, *names: str) -> Iterator[Entry]:
        """The regular files in a tree: all, or those with these paths."""
        for line in os.fsdecode(run_git(self.root, "ls-tree", "-r", "-z", tree, "--", *names)).split("\0")[
            :-1
        ]:
            header, _, path = line.partition("\t")
            mode, _, blob = header.split()
            if (entry := Entry(path, mode, blob)).is_file:
                yield entry

    def contents(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, bytes]]:
        """Each file with its bytes, cut off just past the size limit."""
        entries = list(entries)
        if not entries:
            return
        with tempfile.TemporaryFile() as wanted:
            wanted.writelines(f"{entry.blob}\n".encode() for entry in entries)
            wanted.seek(0)
            with _start(self.root, "cat-file", "--batch", "--buffer", stdin=wanted) as process:
                assert process.stdout
                for entry in entries:
                    header = process.stdout.readline().split()
                    if len(header) != 3:
                        raise GtcwError(f"git lacks the contents of {entry.path}; fetch them first")
                    size = int(header[2])
                    data = process.stdout.read(min(size, MAX_TEXT_BYTES + 1))
                    for left in range(size + 1 - len(data), 0, -MAX_TEXT_BYTES):
                        process.stdout.read(min(left, MAX_TEXT_BYTES))
                    yield entry, data

    def _line(self, *arguments: str) -> str:
        return run_git(self.root, *arguments).decode().strip()
