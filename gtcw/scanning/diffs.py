"""A diff as sources: the added lines, and the base whose sites do not count."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from gtcw.files import decode
from gtcw.scanning.documents import plain_line_ends
from gtcw.scanning.git import Entry, Repository, run_git
from gtcw.scanning.results import LineRanges, Skipped
from gtcw.scanning.settings import Settings, settings_in
from gtcw.scanning.sources import EXCLUDED, LINK, SUBMODULE, Source, reason_by_name

_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_FILE = re.compile(rb"^diff --git a/old/(\d+) ", re.MULTILINE)
# A copied passage has this many telling lines in common with the diff, none far from the next.
_TELLING_LENGTH = 12
_COPIED_LINES = 3
_COPIED_GAP = 12


def settings_at(repository: Repository, commit: str) -> Settings:
    """The settings at the top of a commit, so that a change cannot exclude itself."""
    files = repository.contents(repository.files(commit, "gtcw.toml", "pyproject.toml"))
    texts = {entry.path: decode(data, entry.path) for entry, data in files}
    return settings_in(repository.root, lambda path: texts.get(path.name)) or Settings(root=repository.root)


class Diff:
    """From the tree `old` to the tree `new`, or to the index for None, limited to `paths` if any."""

    def __init__(
        self, repository: Repository, old: str, new: str | None, settings: Settings, paths: Sequence[str] = ()
    ) -> None:
        self._repository = repository
        self._old = old
        self._settings = settings
        changes = [
            (before, after)
            for before, after in repository.changes(old, new)
            if not (before and after and before.is_file == after.is_file and before.blob == after.blob)
        ]
        olds = self._load([before for before, _ in changes if before and before.is_file])
        self.base = [source for source in olds.values() if isinstance(source, Source)]

        changed = [(before, after) for before, after in changes if after and _is_under(after.path, paths)]
        reasons = {after: self._reason_to_skip(after) for _, after in changed}
        news = self._load([after for after, reason in reasons.items() if not reason])
        self.sources: list[Source | Skipped] = [Skipped(e.path, why) for e, why in reasons.items() if why]
        self.sources += (entry for entry in news.values() if isinstance(entry, Skipped))
        pairs = [
            (_text(olds.get(before)) if before else "", source)
            for before, after in changed
            if isinstance(source := news.get(after), Source)
        ]
        added = _added_lines([(text, _text(source)) for text, source in pairs])
        self.sources += (replace(s, added=lines) for (_, s), lines in zip(pairs, added, strict=True) if lines)

    def copied_passages(self) -> Iterator[Source]:
        """What the added lines copy from files that the diff leaves alone.

        Taking every site of a large base away instead would take most of the evidence with it.
        """
        added: set[bytes] = set()
        for source in self.sources:
            if isinstance(source, Source):
                lines = _bare_lines(source)
                added.update(*(lines[first - 1 : last] for first, last in source.added or ()))
        added = {line for line in added if len(line) >= _TELLING_LENGTH}
        known = {source.path for source in self.base}
        files = self._repository.files(self._old)
        others = [entry for entry in files if entry.path not in known and not reason_by_name(entry.path)]
        for entry, data in self._repository.contents(others):
            source = Source.from_bytes(entry.path, data)
            if isinstance(source, Source) and not added.isdisjoint(lines := _bare_lines(source)):
                shared = [number for number, line in enumerate(lines, 1) if line in added]
                if passages := tuple(_passages(shared)):
                    yield replace(source, added=passages)

    def _load(self, entries: list[Entry]) -> dict[Entry, Source | Skipped]:
        wanted = (entry for entry in entries if not reason_by_name(entry.path))
        return {
            entry: Source.from_bytes(entry.path, data) for entry, data in self._repository.contents(wanted)
        }

    def _reason_to_skip(self, entry: Entry) -> str | None:
        if self._settings.excludes(self._repository.root / entry.path):
            return EXCLUDED
        if not entry.is_file:
            return SUBMODULE if entry.mode == "160000" else LINK
        return reason_by_name(entry.path)


def _is_under(path: str, folders: Sequence[str]) -> bool:
    return not folders or any(PurePosixPath(path).is_relative_to(folder) for folder in folders)


def _text(source: Source | Skipped | None) -> str:
    return plain_line_ends(source.text or "") if isinstance(source, Source) else ""


def _bare_lines(source: Source) -> list[bytes]:
    """Its lines without what formatters change, and without a notebook's JSON."""
    return _text(source).encode().replace(b"\\n", b"").translate(None, b" \t\"'\\,;{}").split(b"\n")


def _passages(lines: list[int]) -> Iterator[tuple[int, int]]:
    runs: list[list[int]] = []
    for line in lines:
        if not runs or line - runs[-1][-1] > _COPIED_GAP:
            runs.append([])
        runs[-1].append(line)
    return ((run[0], run[-1]) for run in runs if len(run) >= _COPIED_LINES)


def _added_lines(pairs: Sequence[tuple[str, str]]) -> list[LineRanges]:
    """The lines that each second text adds to its first.

    Git compares decoded copies under plain names, so that encodings, line ends, attributes and odd
    file names cannot hide a line.
    """
    added: dict[int, list[tuple[int, int]]] = defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="gtcw-") as folder:
        Path(folder, "old").mkdir()
        Path(folder, "new").mkdir()
        for number, (old, new) in enumerate(pairs):
            if old:
                Path(folder, "old", str(number)).write_bytes(old.encode())
                Path(folder, "new", str(number)).write_bytes(new.encode())
            elif new:
                added[number].append((1, new.count("\n", 0, -1) + 1))
        options = "--no-index --text --no-ext-diff --no-textconv --no-color --no-renames --unified=0"
        options += " --inter-hunk-context=0 --diff-algorithm=myers --src-prefix=a/ --dst-prefix=b/"
        patch = run_git(folder, "diff", *options.split(), "old", "new")
    _, *files = _FILE.split(patch)
    for name, hunks in zip(files[::2], files[1::2], strict=True):
        for first, length in _HUNK.findall(hunks):
            if count := int(length or 1):
                added[int(name)].append((int(first), int(first) + count - 1))
    return [tuple(added[number]) for number in range(len(pairs))]
