"""The lexer and the recogniser of one language, joined."""

from collections.abc import Sequence
from functools import cache

from gtcw.grammar.lexemes import Lexemes
from gtcw.grammar.lexer import Lexer
from gtcw.grammar.profile import Profile, profile_for
from gtcw.grammar.recogniser import Recogniser, State

# Every text is read as if after a line break, so that its first line is like any other.
OPENING = b"\n"
UNSETTLED_PIECES = 6  # later text can still merge or split this many
LOOK_BEHIND = 8  # bytes that a profile's `after` may inspect


class Reader:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.recogniser = Recogniser(profile) if profile.wheel else None
        self.lexer = Lexer(profile, self.recogniser.moves if self.recogniser else None)

    def read(self, pieces: Sequence[bytes], state: State | None = None) -> tuple[Lexemes, State | None]:
        """The records of `pieces` with their signatures, and the state to go on from."""
        lexemes = self.lexer.describe(pieces)
        if self.recogniser:
            moves = lexemes["move"].tolist()
            lexemes["signature"], state = self.recogniser.run(moves, state or self.recogniser.initial)
        return lexemes, state

    def read_text(self, source: bytes) -> tuple[Lexemes, State | None]:
        """Read a whole text. The lengths count `OPENING` too."""
        return self.read(self.lexer.cut(OPENING + source))


_reader_of = cache(Reader)


def reader_for(language: str) -> Reader:
    return _reader_of(profile_for(language))
