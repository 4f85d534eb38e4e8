"""Comments by which a team discloses a marked span."""

import re
from collections.abc import Sequence

from gtcw.grammar.profile import MARKDOWN, TEXT, profile_for

REACH = 20  # lines above a span, whose start is only known to a few lines

_WORDS = "gtcw: acknowledged"
_COMMENT = re.compile(
    rb"[ \t]*+(?:(?:\#+|//+|--|;+|%+)[ \t]*+WORDS(.{0,200})"
    rb"|(?:/\*|\{/\*|<!--)[ \t]*+WORDS((?:(?!\*/|-->).){0,200})(?:\*/\}?|-->)[ \t]*+)".replace(
        b"WORDS", rb"gtcw: ?acknowledged\b"
    )
)
_LINE_END = re.compile(rb"\n|\Z")


def comment_for(language: str, reason: str = "") -> str:
    """The comment, without indentation or line end."""
    words = " ".join([_WORDS, *reason[:50].replace("-->", "").split()])
    profile = profile_for(language)
    if profile.name == MARKDOWN:
        return f"<!-- {words} -->"
    return f"# {words}" if profile.name == TEXT or re.match(profile.comment, "#") else f"// {words}"


def lift_comments(source: bytes) -> tuple[bytes, dict[int, str]]:
    """`source` with these comments blanked, so that they never alter the evidence, and their reasons.

    The reasons are by offset.
    """
    reasons: dict[int, str] = {}
    parts, done, end = [], 0, 0
    while (found := source.find(b"gtcw:", end)) >= 0:
        start = source.rfind(b"\n", 0, found) + 1
        end = _LINE_END.search(source, found).start()  # type: ignore[union-attr]
        if comment := _COMMENT.fullmatch(source, start, end):
            reasons[start] = (comment[1] or comment[2] or b"").decode(errors="replace").strip(" \t:,-")
            parts += [source[done:start], b" " * (end - start)]
            done = end
    return b"".join([*parts, source[done:]]), reasons


def reasons_for(spans: Sequence[tuple[int, int]], comments: dict[int, str]) -> list[str | None]:
    """For each span of lines, in order, the reason of a comment inside it or just above it."""
    reasons, previous_end = [], -1
    for first, last in spans:
        lines = range(min(first, max(first - REACH, previous_end + 1)), last + 1)
        reasons.append(next((comments[line] for line in lines if line in comments), None))
        previous_end = last
    return reasons
