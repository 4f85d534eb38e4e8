"""Where a new name lives, judged from the indentation of unfinished code in any language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CODE_LINE = re.compile(rb"[ \t]*+(?!(?:public|protected|private):)[\w@]")  # no comment, label or bracket
_TYPE = re.compile(
    rb"\s*+(?:\w++ )*?(?:class|struct|union|enum|record|interface|trait|impl|namespace|mod)\b(?![^(]*\*)"
)
_NESTED_TYPE = (
    rb"\b(?:class|struct|union|enum|interface)\b[ \w]*+(?:\([\w., ]*\))?\s*[{:]"  # with fields of its own
)
_FENCE = re.compile(rb"^[ \t]*+(?:```|~~~)")
_PUBLISHED = re.compile(rb"^(?:export|extern|pub)\b[^(]*\Z|[(,]\s*@\w")  # or an annotated parameter
_NO_HEADER = re.compile(rb"\s*+(?:for|if|while|let|catch|try)\b|.*(?:=|\bfor\b|\blambda\b)")
# Frameworks pass these functions' arguments by name.
_CALLED_BY_NAME = re.compile(rb"(?m)^\s*+(?:@.*\n\s*+(?:async )?def |(?:async )?def test)[^\n]*\Z")


class _Line(NamedTuple):
    start: int
    indent: int
    text: bytes


class Scope(NamedTuple):
    start: int  # of the outermost function or block around the name
    ending: re.Pattern[bytes]  # finds what lies beyond it
    is_local: bool
    is_parameter: bool
    is_public: bool  # code that we do not see may rely on the name


def scope_at(text: bytes) -> Scope:
    """For a name that is being bound at the end of `text`."""
    own, *around = _enclosing(text)
    outermost = next((line for line in reversed(around) if not _TYPE.match(line.text)), own)
    is_parameter = own.text.count(b"(") > own.text.count(b")")
    is_local = outermost is not own or is_parameter
    holder = own if is_parameter or not around else around[0]
    header_end = holder.start + len(holder.text)
    is_public = _TYPE.match(own.text) or _TYPE.match(holder.text) or _PUBLISHED.search(own.text)
    if holder.text.count(b"(") > holder.text.count(b")"):
        is_public = is_public or _CALLED_BY_NAME.search(text, max(0, holder.start - 400), header_end)
    ending = _FENCE.pattern + (rb"|^[ \t]{0,%d}[\w@]|%b" % (outermost.indent, _NESTED_TYPE)) * is_local
    return Scope(
        outermost.start,
        re.compile(ending, re.MULTILINE),
        is_local,
        is_parameter and not _NO_HEADER.match(own.text),
        bool(is_public),
    )


def _enclosing(text: bytes) -> Iterator[_Line]:
    """The last line, and then each line before it that is indented less than all since."""
    end, least = len(text), None
    while end >= 0 and least != 0:
        start = text.rfind(b"\n", 0, end) + 1
        line = text[start:end]
        if least is not None and _FENCE.match(line):
            return
        indent = len(line) - len(line.lstrip())
        if least is None or (indent < least and _CODE_LINE.match(line)):
            least = indent
            yield _Line(start, indent, line)
        end = start - 1
