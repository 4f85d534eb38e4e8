"""The parts of an answer that programs read, where the model's own token must stand.

They are quotations of the prompt, such as the search half of an edit, and framing: fence lines, edit
markers, JSON, data blocks and tool calls.
"""

import re
from typing import NamedTuple

from gtcw.grammar.profile import MARKDOWN, TEXT, language_of_path
from gtcw.mark.fences import Fence, regions

_COPY_LENGTH = 20  # bytes, blanks aside, after which any stretch of the prompt counts as quoted
_TELLING_LENGTH = 3  # shorter lines, such as a closing brace, recur by chance
_BLANKS = b" \t\r\n"
_DATA_FENCES = frozenset({"json", "jsonc", "jsonl", "json5", "diff", "patch", "csv", "tool", "tool_call"})
_TOOL_TAGS = frozenset({b"tool_call", b"function", b"function_calls", b"invoke", b"tool_use"})
_THOUGHT_TAGS = frozenset({b"think", b"thinking"})

_LINES = re.compile(rb"[^\n]*\n|[^\n]+")
_FENCE = re.compile(rb"\s*+(?:```|~~~|`{1,2}\Z)")
_MARKER = re.compile(rb"\s*+(?:<{3}|={3}|>{3}|-{4}|\+{4}|[<=>]{1,2}\Z)")
_SEARCH = re.compile(rb"\s*+[<-]{3,}+ ?SEARCH")
_DIVIDER = re.compile(rb"\A={5,9}\s*\Z")
_TAG = re.compile(rb"<([A-Za-z_][\w:-]{0,40})(?=[ =>])")
_TAG_BEGUN = re.compile(rb"<[\w:-]{0,40}\Z")
_STRING = rb'"(?:[^"\\]|\\.?)*+'
_JSON_WORD = rb"(?:t(?:ru?)?|f(?:a(?:ls?)?)?|n(?:ul?)?)"
_JSON = re.compile(
    rb'(?:[\s{}\[\],:]|-|\d[\d.eE+-]*+|true|false|null|%s")*+(?:%s|%s)?\Z' % (_STRING, _STRING, _JSON_WORD)
)
_JSON_LINE = re.compile(rb"\s*+[{\[]" + _JSON.pattern)
_JSON_INLINE = re.compile(rb'\{\s*+(?="|\Z)' + _JSON.pattern)
_PATH_END = re.compile(rb"[\w./-]{1,200}\Z")
_PATH_JOINT = re.compile(rb"\w[./]\w")
_PATH_LINE = re.compile(rb"[#*`\s]*+([\w./\\-]{1,200})[*`:\s]*")


class Block(NamedTuple):
    """What the complete lines of an answer have opened."""

    fence: Fence | None = None
    until: re.Pattern[bytes] | None = None  # the end of a search half or a tool call
    in_json: bool = False
    file_language: str | None = None  # of the file last named on a line of its own


class Place(NamedTuple):
    block: Block = Block()
    line: bytes = b""  # the unfinished line
    last_line: bytes = b""  # the last complete line that is not blank, without its blanks
    recent: bytes = b""  # the answer's last bytes, without blanks
    length: int = 0  # of the answer


class Verbatim:
    """`hurry` is a number of bytes at the answer's start that are left alone, so that they stream at once."""

    def __init__(self, language: str, preceding: bytes, asked: bytes, hurry: int = 0) -> None:
        self._language = language
        self._asked = asked
        self._hurry = hurry
        self._prompt = (asked + preceding).translate(None, _BLANKS)
        # Code that is being continued often has lines that begin like its neighbours, and quotes none.
        quotable = asked if language == MARKDOWN or not preceding else b""
        self._lines = b"\n%s\n" % quotable.replace(b"\r", b"\n").translate(None, b" \t")
        self._tags = _TOOL_TAGS.union(re.findall(rb"</([\w:-]+)>", asked)) - _THOUGHT_TAGS
        begun = preceding if language == MARKDOWN else preceding.rpartition(b"\n")[2]
        self.first = self.after(Place(), begun)._replace(recent=b"", length=0)

    def after(self, place: Place, piece: bytes) -> Place:
        block, line, last_line = place.block, place.line, place.last_line
        for part in _LINES.findall(piece):
            line += part
            if part.endswith(b"\n"):
                block = self._after_line(block, line)
                line, last_line = b"", line.translate(None, _BLANKS) or last_line
        recent = (place.recent + piece.translate(None, _BLANKS))[-_COPY_LENGTH:]
        return Place(block, line, last_line, recent, place.length + len(piece))

    def must_follow(self, place: Place, piece: bytes) -> bool:
        """Whether the model's own choice of `piece` stands, whatever its colour."""
        if not piece or place.length < self._hurry or (place.line and self.is_framing(place)):
            return True
        after = self.after(place, piece)
        return self.is_framing(after) or self.is_quoting(after) or self._continues_path(place, after)

    def may_offer(self, place: Place, piece: bytes) -> bool:
        """Whether `piece` may replace the model's choice: not if it would begin framing."""
        return bool(piece) and not self.is_framing(self.after(place, piece))

    def must_keep(self, place: Place) -> bool:
        """Whether the unfinished line is data or a quotation, which a rewritten answer must hold too."""
        line = place.line.translate(None, _BLANKS)
        if not line or _FENCE.match(line):
            return False
        is_whole_line = len(line) >= _TELLING_LENGTH and b"\n%s\n" % line in self._lines
        return self.is_framing(place) or is_whole_line or (len(line) >= _COPY_LENGTH and line in self._prompt)

    def is_framing(self, place: Place) -> bool:
        block, line = place.block, place.line
        if block.until or (block.fence and block.fence.tag in _DATA_FENCES):
            return True
        if _MARKER.match(line) or _FENCE.match(line) or self._is_json(block, line):
            return True
        return self._is_prose(block) and bool(self._open_tag(line) or _TAG_BEGUN.search(line[-42:]))

    def is_quoting(self, place: Place) -> bool:
        """Whether the text ends in a long stretch of the prompt, or in the start of one of its lines."""
        if len(place.recent) == _COPY_LENGTH and place.recent in self._prompt:
            return True
        line = place.line.translate(None, _BLANKS) or (place.last_line and place.last_line + b"\n")
        return bool(line) and b"\n" + line in self._lines

    def _continues_path(self, place: Place, after: Place) -> bool:
        if not self._is_prose(place.block) or not (path := _PATH_END.search(after.line[-200:])):
            return False
        is_begun = len(path[0]) > after.length - place.length
        return is_begun and bool(_PATH_JOINT.search(path[0]) or path[0] in self._asked)

    def _is_prose(self, block: Block) -> bool:
        return self._language in (MARKDOWN, TEXT) and block.fence is None

    def _is_json(self, block: Block, line: bytes) -> bool:
        if block.in_json and _JSON.match(line):
            return True
        if self._is_prose(block):
            return bool(_JSON_LINE.match(line) or _JSON_INLINE.search(line))
        return block.fence is not None and not block.fence.tag and bool(_JSON_LINE.match(line))

    def _open_tag(self, line: bytes) -> bytes | None:
        """The closing tag of a tool call that `line` opens and leaves open."""
        for tag in _TAG.finditer(line):
            if tag[1] in self._tags and line.find(closing := b"</%s>" % tag[1], tag.end()) < 0:
                return closing
        return None

    def _after_line(self, block: Block, line: bytes) -> Block:
        fence = block.fence
        if self._language == MARKDOWN and _FENCE.match(line):
            *_, (_, _, fence) = regions(line, fence)
        if block.until:
            return block._replace(fence=fence, until=None if block.until.search(line) else block.until)
        until, language = _DIVIDER if _SEARCH.match(line) else None, block.file_language
        if self._is_prose(block):
            if closing := self._open_tag(line):
                until = re.compile(re.escape(closing))
            if (path := _PATH_LINE.fullmatch(line)) and re.search(rb"\w\.[A-Za-z]\w*\Z", path[1]):
                language = language_of_path(path[1].decode()) or TEXT
        return Block(fence, until, self._is_json(block, line), language)
