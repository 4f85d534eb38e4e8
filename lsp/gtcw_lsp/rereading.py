"""`read_sites` for a text that keeps changing: only the blocks around an edit are read again."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gtcw.grammar.lexemes import LEXEME
from gtcw.grammar.profile import MARKDOWN
from gtcw.grammar.reader import LOOK_BEHIND, OPENING, UNSETTLED_PIECES, reader_for
from gtcw.grammar.recogniser import State
from gtcw.mark.fences import regions
from gtcw.mark.sites import Sites, sites_of

BLOCK_PIECES = 256


class _Block(NamedTuple):
    pieces: list[bytes]
    size: int
    lexemes: bytes
    before: State | None
    after: State | None


class Rereader:
    """Gives what `read_sites` gives, and is quick when each text is much like the one before."""

    def __init__(self, block_pieces: int = BLOCK_PIECES) -> None:
        self._block_pieces = block_pieces
        self._regions: dict[tuple[int, str], _Region] = {}

    def __call__(self, source: bytes, language: str) -> Sites:
        parts = [(0, len(source), language)]
        if language == MARKDOWN:
            parts = [
                (start, end, fence.language() if fence else "text") for start, end, fence in regions(source)
            ]
        known, self._regions = self._regions, {}
        sites = []
        for number, (start, end, name) in enumerate(parts):
            region = known.get((number, name)) or _Region(name, self._block_pieces)
            self._regions[number, name] = region
            sites.append(region.read(source[start:end]).shifted(start))
        return sites[0] if len(sites) == 1 else Sites.join(sites)


class _Region:
    def __init__(self, language: str, block_pieces: int) -> None:
        self._reader = reader_for(language)
        self._block_pieces = block_pieces
        self._text = b""
        self._blocks: list[_Block] = []
        self._sites = Sites.join(())

    def read(self, source: bytes) -> Sites:
        text = OPENING + source
        if text != self._text:
            blocks = self._blocks_of(text)
            lexemes = np.frombuffer(b"".join(block.lexemes for block in blocks), LEXEME)
            self._text, self._blocks, self._sites = text, blocks, sites_of(lexemes, self._reader.profile)
        return self._sites

    def _blocks_of(self, text: bytes) -> list[_Block]:
        kept, pieces, later = self._cut_around_edit(text)
        count = max(1, len(pieces) // self._block_pieces)
        for start, end in pairwise(len(pieces) * part // count for part in range(count + 1)):
            kept.append(self._block(pieces[start:end], kept[-1].after if kept else None))
        for block in later:
            state = kept[-1].after
            kept.append(block if _is_same(block.before, state) else self._block(block.pieces, state))
        return kept

    def _cut_around_edit(self, text: bytes) -> tuple[list[_Block], list[bytes], list[_Block]]:
        """The blocks before the edit, the pieces around it, and the blocks whose pieces stand after it."""
        old, blocks, cut = self._text, self._blocks, self._reader.lexer.cut
        starts = [0, *accumulate(block.size for block in blocks)]
        head, tail = _common_ends(old, text)
        first = max(0, min(bisect_right(starts, head), len(blocks)) - 2)
        rejoin = bisect_left(starts, len(old) - tail + LOOK_BEHIND)
        if rejoin + 1 < len(blocks):
            growth = len(text) - len(old)
            pieces = cut(text[: starts[rejoin + 1] + growth], starts[first])[:-UNSETTLED_PIECES]
            bounds = list(accumulate(map(len, pieces), initial=starts[first]))
            if starts[rejoin] + growth in bounds:
                return blocks[:first], pieces[: bounds.index(starts[rejoin] + growth)], blocks[rejoin:]
        return blocks[:first], cut(text, starts[first]), []

    def _block(self, pieces: list[bytes], before: State | None) -> _Block:
        lexemes, after = self._reader.read(pieces, before)
        return _Block(pieces, sum(map(len, pieces)), lexemes.tobytes(), before, after)


def _common_ends(old: bytes, new: bytes) -> tuple[int, int]:
    """How many bytes both start with, and how many of the rest both end with."""

    def shared(step: int, most: int) -> int:
        first, second = (np.frombuffer(text, np.uint8)[::step][:most] for text in (old, new))
        return int(np.append(first != second, True).argmax())

    shorter = min(len(old), len(new))
    head = shared(1, shorter)
    return head, shared(-1, shorter - head)


def _is_same(first: State | None, second: State | None) -> bool:
    """A state is a linked list of caches, whose own equality would compare what they have cached."""
    one: object = first
    other: object = second
    while one is not other:
        if not (isinstance(one, tuple) and isinstance(other, tuple) and one[0] is other[0]):
            return False
        one, other = one[1], other[1]
    return True
