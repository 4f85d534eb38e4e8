"""Cuts source into pieces, each a lexeme with the blanks before it, and describes them as records.

An unfinished string or comment is one growing lexeme, so a prefix lexes like the finished text in all
but its last few pieces.
"""

import re
from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np

from gtcw.grammar.lexemes import LEXEME, Lexemes, Role, Trait, pack_description, pack_extent, pack_move
from gtcw.grammar.memo import Memo
from gtcw.grammar.moves import Moves
from gtcw.grammar.profile import Profile

_WORD = rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+"
_NUMBER = rb"(?:(?<![\w)\]])\.)?\d(?:[eEpP][+-]|\w++|\.(?!\.)|'(?=\w))*+"
_OPERATOR = re.compile(r"[-+*/%&|^~!<>=.:?@]+")
_FIRST_WORD = re.compile(rb"[_$]*(?:[A-Z]+(?![a-z])|[A-Z]?[a-z\x80-\xff]*)")
# Latin-1 letters and U+FFFD are no letters here, so a file reads alike in either encoding.
_LATIN_1 = re.compile(rb"[\xc2\xc3].|\xef\xbf\xbd")
_NO_LETTERS = rb"[^A-Za-z\xc4-\xe1\xe3-\xed]*+"
_LETTERS = rb"(?:[A-Za-z]++|[\xc4-\xe1][\x80-\xbf]*+)++|[\xe3-\xed][\x80-\xbf]*+"  # or one CJK character
_PROSE_PIECE = re.compile(_NO_LETTERS + rb"(?:" + _LETTERS + rb")|[\s\S]++")
_PROSE_GAP = re.compile(_NO_LETTERS)
_PUNCTUATION_ROLES = {
    **dict.fromkeys(",;)", Role.SEPARATOR),
    **dict.fromkeys("]}", Role.CLOSER),
    **dict.fromkeys(["[", "{", ":", ".", "::", "->", "=", ":="], Role.PUNCTUATION),
    "(": Role.PARENTHESIS,
}
# The groups of the pattern that tells a piece's kind.
_SPELLED, _COMMENT, _IGNORED, _DOCSTRING, _NUMERAL, _FIRST_LITERAL = range(1, 7)
_JOINED_AT_ONCE = 4096  # a join holds 80 bytes of its own for each part
_SILENT = pack_description(Role.SILENT, 0, 0, 0, 0, 0, 0)


class _Memo(Memo[bytes, bytes]):
    def keeps(self, key: bytes, value: bytes) -> bool:
        return len(key) < 100 and len(value) < 200  # long strings and comments seldom recur


def _prose_memo(role: Role) -> _Memo:
    def describe(piece: bytes) -> bytes:
        blank = _PROSE_GAP.match(piece).end()  # type: ignore[union-attr]
        head = piece[blank:].decode(errors="ignore").lower()[:4].encode()
        description = pack_description(role, 0, 0, 0, crc32(head), 0, 0) if head else _SILENT
        return pack_move(Moves.PASS) + description + pack_extent(len(piece), blank)

    return _Memo(describe)


_COMMENT_WORDS = _prose_memo(Role.PROSE).__getitem__
_DOCSTRING_WORDS = _prose_memo(Role.DOCSTRING).__getitem__


def _any_of(patterns: Iterable[bytes]) -> bytes:
    return b"(?:" + b"|".join(pattern for pattern in patterns if pattern != b"(?!)") + b")"


class Lexer:
    def __init__(self, profile: Profile, moves: Moves | None) -> None:
        """Without `moves`, which is to say without a grammar, every piece is prose."""
        self._profile = profile
        self._moves = moves
        self._pieces = _Memo(self._describe_piece)
        self._spellings = _Memo(self._describe_spelling)
        self._pattern = re.compile(self._piece_pattern(moves) if moves else rb"\s*+(?:\S++|\Z)")
        kinds = [profile.comment, profile.ignored, profile.docstring, _NUMBER.decode()]
        kinds += [literal.pattern for literal in profile.literals]
        self._kind = re.compile(f"({profile.blank})(?:{'|'.join(f'({k})' for k in kinds)}|)".encode()).match
        self._builtins = set(profile.builtins.split())
        self._traits = dict.fromkeys(profile.members.split(), Trait.SELECTS_MEMBER.value)
        self._traits |= dict.fromkeys(profile.imports.split(), Trait.STARTS_IMPORT.value)
        self._rules_after = _rule_bits(rule.after for rule in profile.bindings)
        self._rules_before = _rule_bits(rule.before for rule in profile.bindings)
        if moves:
            self._number = moves.of_terminals(profile.number)
            self._literals = [moves.of_terminals(literal.terminals) for literal in profile.literals]
        self._string = self._description(Role.STRING, "STRING", b'"')

    def cut(self, source: bytes, start: int = 0) -> list[bytes]:
        """The pieces of `source[start:]`, which add up to it. The last holds no lexeme."""
        pieces: list[bytes] = self._pattern.findall(source, start)
        if len(pieces) > 1 and pieces[-2].isspace():
            pieces.pop()
        return pieces

    def describe(self, pieces: Sequence[bytes]) -> Lexemes:
        """One record a piece, and one more for each word of a comment. Signatures are left at 0."""
        records = bytearray()
        for start in range(0, len(pieces), _JOINED_AT_ONCE):
            records += b"".join(map(self._pieces.__getitem__, pieces[start : start + _JOINED_AT_ONCE]))
        return np.frombuffer(records, LEXEME)

    def _piece_pattern(self, moves: Moves) -> bytes:
        profile = self._profile
        operators = {s for s in moves.spellings if len(s) > 1 and _OPERATOR.fullmatch(s)}
        operators -= set(profile.not_operators.split())
        lexeme = _any_of(
            [
                profile.compounds.encode(),
                _WORD + rb"""(?!["'#])""",  # the common cases first; a quote may follow a string prefix
                rb"[(),;{}\]]",
                profile.comment.encode(),
                profile.ignored.encode(),
                *(literal.pattern.encode() for literal in profile.literals if not literal.after),
                _WORD,
                _NUMBER,
                *(re.escape(operator.encode()) for operator in sorted(operators, key=len, reverse=True)),
                rb"[\s\S]|\Z",
            ]
        )
        guarded = [f"{lit.after}{profile.blank}(?:{lit.pattern})" for lit in profile.literals if lit.after]
        return _any_of([*map(str.encode, guarded), profile.blank.encode() + lexeme])

    def _describe_piece(self, piece: bytes) -> bytes:
        if self._moves is None:
            return b"".join(map(_COMMENT_WORDS, _PROSE_PIECE.findall(piece)))
        match = self._kind(piece)
        assert match  # every part of the pattern may be empty
        blank, kind = match.end(1), match.lastindex or _SPELLED
        on_new_line = _ends_line(piece[:blank])
        extent = pack_extent(len(piece), blank)
        if kind == _SPELLED and blank < len(piece):
            record = self._spellings[piece[blank:]]
            return bytes([record[0] | on_new_line]) + record[1:] + extent
        if kind == _NUMERAL:
            return pack_move(self._number | on_new_line) + self._describe_number(piece[blank:]) + extent
        if kind >= _FIRST_LITERAL or (kind == _DOCSTRING and not on_new_line):
            return (
                pack_move(self._literals[max(0, kind - _FIRST_LITERAL)] | on_new_line) + self._string + extent
            )
        opening = pack_move(on_new_line) + _SILENT
        if kind in (_SPELLED, _IGNORED):
            return opening + extent
        words = map(
            _COMMENT_WORDS if kind == _COMMENT else _DOCSTRING_WORDS, _PROSE_PIECE.findall(piece, blank)
        )
        # A docstring's words come before the string itself, so they carry the signature before it.
        closing = b"" if kind == _COMMENT else pack_move(self._literals[0]) + _SILENT + pack_extent(0, 0)
        return b"".join([opening, pack_extent(blank, blank), *words, closing])

    def _describe_number(self, text: bytes) -> bytes:
        # Formatters change the case of digits and add a zero beside the point.
        return self._description(Role.NUMBER, "NUMBER", text.lower().lstrip(b"0").partition(b".")[0][:4])

    def _describe_spelling(self, text: bytes) -> bytes:
        assert self._moves
        if not text.isascii():
            text = _LATIN_1.sub(b"", text) or b"_"
        spelling = text.decode("latin-1")
        is_word = spelling[0].isalpha() or spelling[0] in "_$" or text[0] > 127
        if not is_word:
            description = self._description(_PUNCTUATION_ROLES.get(spelling, Role.OPERATOR), spelling, text)
        elif spelling in self._moves.reserved or spelling in self._builtins:
            description = self._description(Role.WORD, spelling, text[:4])
        else:
            description = pack_description(
                Role.NAME,
                Trait.BINDABLE if text[:1].islower() else 0,
                self._rules_after.get("NAME", 0) | self._rules_after["ANY"],
                self._rules_before.get("NAME", 0) | self._rules_before["ANY"],
                crc32(text[:4]),
                crc32(_FIRST_WORD.match(text)[0]),  # type: ignore[index]
                crc32(text),
            )
        is_name = is_word and spelling not in self._moves.spellings
        return pack_move(self._moves.name if is_name else self._moves.of_spelling(spelling)) + description

    def _description(self, role: Role, spelling: str, head: bytes) -> bytes:
        after = self._rules_after.get(spelling, 0) | self._rules_after["ANY"]
        before = self._rules_before.get(spelling, 0) | self._rules_before["ANY"]
        if spelling in self._builtins:
            after |= self._rules_after.get("NAME", 0)
            before |= self._rules_before.get("NAME", 0)
        return pack_description(role, self._traits.get(spelling, 0), after, before, crc32(head), 0, 0)


def _ends_line(blank: bytes) -> bool:
    if b"\\" in blank:
        blank = re.sub(rb"\\(?:\r\n?|\n)", b"", blank)
    return b"\n" in blank or b"\r" in blank


def _rule_bits(word_lists: Iterable[str]) -> dict[str, int]:
    bits = {"ANY": 0}
    for rule, words in enumerate(word_lists):
        for word in words.split():
            bits[word] = bits.get(word, 0) | 1 << rule
    return bits
