"""Which tokens of a vocabulary the grammar admits after a prefix.

A token is admissible if its bytes continue the current lexeme or begin admitted ones. The grammar
cannot tell most tokens apart, so each is reduced to a shape, such as ` name(`, and shapes are tried.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from gtcw.grammar.lexemes import Role
from gtcw.grammar.reader import OPENING, reader_for
from gtcw.grammar.recogniser import REJECTED, Bracket, Brackets, State
from gtcw.mark.fences import regions
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes.evidence import Integers, Mask

_RUNS = re.compile(rb"([A-Za-z_\x80-\xff][\w\x80-\xff]*)|(\d+)|\s+")
_ANY_NAME = b"zq"
_BRACKETS_SEEN = 3  # few tokens close more
_MAX_MASKS = 20_000


class Admissible(NamedTuple):
    """A set of tokens, as a verdict on each shape."""

    shapes: Mask
    size: int
    signature: int


class _Attempt(NamedTuple):
    """The finished lexemes of a shape, and what its unfinished last one could become."""

    moves: tuple[int, ...]
    endings: frozenset[int]


class Masks:
    """The admissible sets of one vocabulary and language, cached by recogniser state and lexer mode."""

    def __init__(self, vocabulary: Vocabulary, language: str) -> None:
        self.reader = reader_for(language)
        spellings = self.reader.recogniser.moves.spellings if self.reader.recogniser else set()
        self._completions: dict[bytes, list[str]] = {}
        self._fragments: set[bytes] = set()
        for spelling in spellings:
            text = spelling.encode()
            for end in range(1, len(text) + 1):
                self._completions.setdefault(text[:end], []).append(spelling)
                self._fragments.update(text[start:end] for start in range(end))
        numbers = {b"": 0}
        shapes = (_RUNS.sub(self._shorten, piece) for piece in vocabulary.pieces)
        self.shape_of: Integers = np.array([numbers.setdefault(shape, len(numbers)) for shape in shapes])
        self._shapes = list(numbers)
        self._sizes = np.bincount(self.shape_of, minlength=len(numbers))
        self._attempts = lru_cache(maxsize=None)(self._group_attempts)
        self._known: dict[object, Admissible] = {}
        self.everything = self._admissible(np.ones(len(numbers), bool))

    def after(self, state: State, piece: bytes) -> Admissible:
        """What may follow `piece`, the last lexeme or blank so far, which was reached in `state`."""
        mode = self._mode(piece)
        if mode is None:
            return self.everything
        node, opened = state
        nearest: Brackets = None
        brackets: list[Bracket] = []
        while opened and len(brackets) < _BRACKETS_SEEN:
            brackets.append(opened[0])
            opened = opened[1]
        name = (mode, node.stacks, *(bracket.stacks for bracket in brackets))
        if name not in self._known:
            for bracket in reversed(brackets):
                nearest = (bracket, nearest)
            attempts, attempt_of = self._attempts(mode)
            verdicts = np.array([self._admits((node, nearest), attempt) for attempt in attempts])
            if len(self._known) >= _MAX_MASKS:
                self._known.clear()
            self._known[name] = self._admissible(verdicts[attempt_of])
        return self._known[name]

    def _admissible(self, shapes: Mask) -> Admissible:
        shapes[0] = False  # control tokens have no bytes
        return Admissible(shapes, int(self._sizes @ shapes), crc32(shapes.tobytes()))

    def _shorten(self, run: re.Match[bytes]) -> bytes:
        if run[1]:
            return run[1] if run[1] in self._fragments else _ANY_NAME
        return b"1" if run[2] else b"\n" if b"\n" in run[0] else b" "

    def _mode(self, piece: bytes) -> bytes | None:
        """A short text that lexes like `piece`; None inside a string or a comment."""
        lexer = self.reader.lexer
        text = piece.lstrip()
        blank = b"\n" if b"\n" in piece[: len(piece) - len(text)] else b" "
        if not text:
            return blank
        if len(lexer.cut(piece + b" x")[0]) > len(piece):
            return None
        role = lexer.describe([piece])["role"][-1]
        if role == Role.NUMBER:
            return blank + b"1"
        if role == Role.STRING:
            is_closed = len(text) > 1 and not text[-1:].isalnum()  # unlike a lifetime in Rust
            return blank + (b'"zq"' if is_closed else text[:1] + _ANY_NAME)
        if role < Role.SEPARATOR:
            return blank
        return blank + (text if text in self._completions or role < Role.WORD else _ANY_NAME)

    def _group_attempts(self, mode: bytes) -> tuple[list[_Attempt], Integers]:
        numbers: dict[_Attempt, int] = {}
        attempt_of = [numbers.setdefault(self._attempt(mode + shape), len(numbers)) for shape in self._shapes]
        return list(numbers), np.array(attempt_of)

    def _attempt(self, text: bytes) -> _Attempt:
        assert self.reader.recogniser
        lexer, moves = self.reader.lexer, self.reader.recogniser.moves
        pieces = [piece for piece in lexer.cut(text) if piece]
        *finished, last = lexer.describe(pieces)["move"].tolist()
        endings = {last & ~1, *map(moves.of_spelling, self._completions.get(pieces[-1].lstrip(), ()))}
        if moves[last].is_word:
            endings.add(moves.name)
        elif text.endswith(b"/"):
            endings.add(int(lexer.describe(lexer.cut(b"//"))["move"][0]))  # a comment, in most languages
        return _Attempt(tuple(finished), frozenset(ending | last & 1 for ending in endings))

    def _admits(self, state: State, attempt: _Attempt) -> bool:
        assert self.reader.recogniser
        for move in attempt.moves:
            if state[0][move][1] == REJECTED:
                return False
            state = self.reader.recogniser.run((move,), state)[1]
        return any(state[0][move][1] != REJECTED for move in attempt.endings)


masks_for = lru_cache(maxsize=8)(Masks)


class Cursor:
    """Follows a text token by token. It starts afresh after a control token or a code fence."""

    def __init__(self, masks: Masks, pieces: Iterable[bytes] = ()) -> None:
        self._masks = masks
        self._restart(b"")
        for piece in pieces:
            self.feed(piece)

    def _restart(self, text: bytes) -> None:
        self._source = bytearray(OPENING + text)
        self._line_start = self._settled = 0
        self._state: State | None = None

    def feed(self, piece: bytes) -> None:
        self._source += piece
        if not piece:
            self._restart(b"")
        elif b"\n" in piece:
            end = self._source.rfind(b"\n") + 1
            *earlier, last = regions(bytes(self._source[self._line_start : end]))
            if earlier:
                self._restart(bytes(self._source[self._line_start + last.start :]))
            else:
                self._line_start = end

    def admissible(self) -> Admissible:
        reader = self._masks.reader
        if reader.recogniser is None:
            return self._masks.everything
        start = max(0, self._settled - 16)  # some literals look behind
        source = bytes(self._source[start:])
        pieces = [piece for piece in reader.lexer.cut(source, self._settled - start) if piece]
        # The last lexemes may still merge, as `..` does into `...`.
        self._state = reader.read(pieces[:-3], self._state)[1]
        self._settled += sum(map(len, pieces[:-3]))
        state = reader.read(pieces[-3:-1], self._state)[1]
        assert state
        return self._masks.after(state, pieces[-1])
