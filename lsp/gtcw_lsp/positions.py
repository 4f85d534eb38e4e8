"""Lines and columns as the protocol counts them. pygls also breaks lines at form feeds and U+2028."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from lsprotocol import types

from gtcw.scanning.documents import Document, plain_line_ends

_BYTES = np.arange(256)
_STARTS_CHARACTER = (_BYTES >> 6 != 0b10).astype(np.int64)
# The code units that each byte of UTF-8 stands for.
_UNITS = {
    "utf-8": np.ones(256, np.int64),
    "utf-16": _STARTS_CHARACTER + (_BYTES >= 0xF0),
    "utf-32": _STARTS_CHARACTER,
}
_BYTE_ORDER_MARK = "\ufeff"


class Lines:
    """Lines count from 0."""

    def __init__(self, text: str, encoding: str) -> None:
        self._text = text
        self._units = _UNITS[encoding]

    def __getitem__(self, line: int) -> str:
        return self._lines[line]

    @cached_property
    def _lines(self) -> list[str]:
        return plain_line_ends(self._text).split("\n")

    @property
    def line_end(self) -> str:
        found = re.search(r"\r\n?|\n", self._text)
        return found[0] if found else "\n"

    def start_of(self, line: int) -> types.Position:
        has_mark = line == 0 and self._text.startswith(_BYTE_ORDER_MARK)
        return types.Position(line, self._width(_BYTE_ORDER_MARK) if has_mark else 0)

    def whole(self, first: int, last: int) -> types.Range:
        return types.Range(types.Position(first, 0), types.Position(last, self._width(self[last])))

    def places(self, document: Document, extents: Sequence[tuple[int, int]]) -> list[list[int]]:
        """Each pair of offsets in the document as [first line, column, last line, column]."""
        offsets = np.array(extents, np.intp).reshape(-1, 2)
        units = np.append(0, self._units[np.frombuffer(document.source, np.uint8)].cumsum())
        lines = document.line_starts[:-1].searchsorted(offsets - [0, 1], "right") - 1
        columns = units[offsets] - units[document.line_starts[lines]]
        columns[lines == 0] += self.start_of(0).character
        places: list[list[int]] = np.dstack([lines, columns]).reshape(-1, 4).tolist()
        return places

    def _width(self, text: str) -> int:
        return int(self._units[np.frombuffer(text.encode(errors="replace"), np.uint8)].sum())
