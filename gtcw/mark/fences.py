"""Markdown code fences, followed line by line so that a stream and a finished text agree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gtcw.grammar.profile import MARKDOWN, TEXT, find_profile

_FENCE_LINE = re.compile(rb"(?<![^\r\n])[ \t]*+(`{3,}+|~{3,}+)([^`\r\n]*+)(?:\r\n|\r|\n|\Z)")
_FENCE_BEGUN = re.compile(rb"[ \t]*+(?:`{0,2}|~{1,2}|(?:`{3,}+|~{3,}+)[^`\r\n]*+\r?)")
_FIRST_WORD = re.compile(r"[\w+#]*")


class Fence(NamedTuple):
    marker: bytes
    tag: str  # the first word after the marker, in lower case

    def language(self, default: str = TEXT) -> str:
        """The language to read the block in: `default` if it names none, text if we know no grammar."""
        profile = find_profile(self.tag or default)
        return profile.name if profile and profile.name != MARKDOWN else TEXT


class Region(NamedTuple):
    start: int
    end: int
    fence: Fence | None


def regions(source: bytes, fence: Fence | None = None, start: int = 0) -> Iterator[Region]:
    """The stretches of prose and of fenced code from `start` on, without the fence lines."""
    for line in _FENCE_LINE.finditer(source, start):
        marker, info = line[1], line[2].decode(errors="replace").strip(" \t{.").lower()
        if fence is None or (marker.startswith(fence.marker) and not info):
            yield Region(start, line.start(), fence)
            fence = None if fence else Fence(marker, _FIRST_WORD.findall(info)[0])
            start = line.end()
    yield Region(start, len(source), fence)


def may_become_fence(unfinished_line: bytes) -> bool:
    return _FENCE_BEGUN.fullmatch(unfinished_line) is not None
