"""What a lexeme means to the grammar, numbered so that the recogniser's caches are cheap."""

import threading
from typing import NamedTuple

from gtcw.grammar.profile import Profile
from gtcw.grammar.stacks import Reading
from gtcw.grammar.tables import Tables

IDENTIFIER: Reading = ((1,),)  # tree-sitter numbers the word token first
_BRACKETS = frozenset("()[]{}")


class Move(NamedTuple):
    readings: tuple[Reading, ...] | None  # None passes the lexeme over, as for a comment
    bracket: str = ""
    is_word: bool = False


class Moves:
    """Even numbers are lexemes; the odd number after each is the same lexeme on a new line."""

    PASS = 0

    def __init__(self, profile: Profile, tables: Tables) -> None:
        self._profile = profile
        self._tables = tables
        self._moves = [Move(None)]
        self._numbers = {Move(None): self.PASS}
        self._lock = threading.Lock()
        self._soft = set(profile.soft_keywords.split())
        self.spellings = (tables.spelled_out | set(profile.terminals)) - set(profile.plain_names.split())
        self.reserved = self.spellings - self._soft
        self.name = self._number(Move((IDENTIFIER,), is_word=True))

    def __getitem__(self, number: int) -> Move:
        return self._moves[number >> 1]

    def readings(self, terminals: str) -> tuple[Reading, ...]:
        """The reading as these named terminals in order; none if this grammar lacks one."""
        reading = tuple(self._tables.ids.get(name, ()) for name in terminals.split())
        return (reading,) if reading and all(reading) else ()

    def of_terminals(self, terminals: str) -> int:
        return self._number(Move(self.readings(terminals)))

    def of_spelling(self, text: str) -> int:
        """The move of a keyword, a name or punctuation."""
        is_word = text[0].isalpha() or text[0] == "_"
        if text not in self.spellings:
            return self.name if is_word else self._number(Move(()))
        readings = self.readings(self._profile.terminals.get(text, "")) or self.readings(text)
        if is_word and (text in self._soft or not readings):
            readings += (IDENTIFIER,)
        if text in self._profile.splits.split():
            readings += self.readings(" ".join(text))
        return self._number(Move(readings, text if text in _BRACKETS else "", is_word))

    def _number(self, move: Move) -> int:
        with self._lock:
            if move not in self._numbers:
                self._numbers[move] = 2 * len(self._moves)
                self._moves.append(move)
            return self._numbers[move]
