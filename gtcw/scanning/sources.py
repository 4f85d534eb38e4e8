"""What a scan reads: a file, standard input, a git blob or an editor's buffer."""

import re
from dataclasses import dataclass, replace
from typing import Any

from gtcw.errors import GtcwError
from gtcw.files import MAX_TEXT_BYTES, decode
from gtcw.grammar.profile import language_of_path
from gtcw.scanning.results import LineRanges, Skipped

IGNORED = "ignored by git"
EXCLUDED = "excluded by settings"
LINK = "symbolic link"
SUBMODULE = "submodule"
DATA = "data or a lock file"
BINARY = "binary (holds NUL bytes)"
TOO_LARGE = f"larger than {MAX_TEXT_BYTES >> 20} MiB"

# Text that programs write.
_DATA_NAME = re.compile(
    r"(?:\.(?:crt|csv|eps|geojson|key|lock|log|map|pdf|pem|svg|tsv)"
    r"|(?:^|/)(?:go\.sum|npm-shrinkwrap\.json|package-lock\.json|pnpm-lock\.yaml))\Z"
)
_FIRST_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    path: str
    text: str | None = None  # None stands for the file at `path`, so that workers read their own
    language: str | None = None  # None goes by `path`
    added: LineRanges | None = None  # the only lines to test

    @staticmethod
    def from_bytes(path: str, data: bytes) -> "Source | Skipped":
        try:
            text = decode(data, path)
        except GtcwError:
            return Skipped(path, BINARY)
        return Skipped(path, TOO_LARGE) if len(data) > MAX_TEXT_BYTES else Source(path, text)

    def loaded(self) -> "Source | Skipped":
        """This source with its text, or the reason why it has none."""
        if self.text is not None:
            return self if len(self.text) <= MAX_TEXT_BYTES else Skipped(self.path, TOO_LARGE)
        try:
            with open(self.path, "rb") as file:
                data = file.read(_FIRST_BYTES)
                source = Source.from_bytes(self.path, data)
                if isinstance(source, Source) and len(data) == _FIRST_BYTES:  # most binaries are out by now
                    source = Source.from_bytes(self.path, data + file.read(MAX_TEXT_BYTES))
        except OSError as error:
            return unreadable(self.path, error)
        return replace(self, text=source.text) if isinstance(source, Source) else source

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @staticmethod
    def from_json(data: Any) -> "Source":
        """The text is required, so that a server never opens a path that it was sent."""
        match data:
            case {"path": str(path), "text": str(text)} if isinstance(data.get("language"), str | None):
                added = data.get("added")
                return Source(path, text, data.get("language"), None if added is None else _ranges(added))
        raise GtcwError("a source has a path and a text, and may have a language and added lines")


def reason_by_name(path: str) -> str | None:
    return DATA if _DATA_NAME.search(path.lower()) else None


def is_gap(skipped: Skipped) -> bool:
    """Whether the file may hold code that was meant to be checked."""
    if skipped.reason == BINARY:
        return language_of_path(skipped.path) is not None
    return skipped.reason not in (IGNORED, EXCLUDED, LINK, SUBMODULE, DATA)


def unreadable(path: str, error: OSError) -> Skipped:
    return Skipped(path, f"unreadable ({error.strerror})")


def _ranges(data: Any) -> LineRanges:
    def pair(entry: Any) -> tuple[int, int]:
        match entry:
            case [int(first), int(last)] if 1 <= first <= last <= MAX_TEXT_BYTES:
                return first, last
        raise GtcwError("added lines are a list of [first, last] pairs, counted from 1")

    return tuple(map(pair, data if isinstance(data, list | tuple) else [data]))
