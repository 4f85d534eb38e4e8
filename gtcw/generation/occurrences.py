"""What a word is where it stands: a new variable, a use of one, other text, or too hard to tell.

In doubt the answer is `UNCLEAR`, which costs a rereading. A wrong `USE` would break the program.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from gtcw.generation.draft import Draft
from gtcw.grammar.lexemes import Role

_WITH_SHORTHAND = ("javascript", "typescript", "tsx", "rust")  # `{count}` names a field and a variable
_OF_SELF = re.compile(rb"\b(?:self|this|cls)(?:\??\.|->)\Z")
_NOT_BEFORE_VARIABLES = (b"struct", b"enum", b"union", b"@", b"#")
_IMPORT = re.compile(rb"\s*+(?:import|from|use|using)\b")
_MARKUP = re.compile(rb"[\s(>]</?[A-Za-z>]")
_CALLED = re.compile(rb"\(|::|!(?!=)")
_ASSIGNED = re.compile(rb"\s*+=(?![=>])")
_KEY = re.compile(rb"\s*+\??:(?![=:])")
_ALONE = re.compile(rb"\s*+[,}]")
_INTERPOLATED = re.compile(rb"""\s*+(?:[rR]?[fF][rR]?["'].*(?<!\{)|`.*\$)\{\Z""", re.DOTALL)
_MAY_INTERPOLATE = re.compile(rb"(?:\{[^}]*|%\(|@)\Z")
_RAISING = re.compile(rb"\s*+(?:raise|throw)\b")
_ABOUT_CODE = re.compile(
    rb"""[=;\[{<`_"]|\w[(.]\w|\W'|\b(?:call|name|var|param|arg|field|key|rename)""", re.I
)
_CONTRACTED = re.compile(rb"\w['.\\-]\Z")
_PARAMETER_ENTRY = re.compile(
    rb"(?:^[\s*#/-]*|[@:]param |`)\0(?: \(| ?:|`)|[@:]param \0|\0\[|[(\['\"]\0[)\]'\"]"
)
_SHORT_ENGLISH = frozenset(
    b"a age bit day end far gap key low map new odd old out row run sum top two way".split()
)
_NOT_ENGLISH = frozenset(b"curr elem elems freq nums prev substr vals".split())
# The format's binding rules also fit some names that are only read. These forms leave no doubt.
_SURELY_BOUND = re.compile(
    rb"(?<![*&])\0\s*+(?::?=(?!=)|->|in\b)"
    rb"|^\s*+\0\s*+,"
    rb"|[(,]\s*+\0(?:\s*+:| [\w\[*.])"
    rb"|[\w\]][>*&]+ \0"
    rb"|\bfunction\b[\w\s]*\([\w\s,]*\0"
)


def names_in(prompt: bytes) -> set[bytes]:
    """The words that may name something in code: all but the longer ones of plain sentences."""
    names: set[bytes] = set()
    for line in prompt.splitlines():
        is_sentence = line[:1].isupper() and not _ABOUT_CODE.search(line)
        names.update(word for word in re.findall(rb"\w+", line) if len(word) < 3 or not is_sentence)
    return names


class Kind(Enum):
    USE = auto()  # of the variable, or a mention of it by name
    OTHER = auto()  # the same letters in a string or a sentence
    UNCLEAR = auto()


class Occurrence:
    def __init__(self, before: bytes, word: bytes, after: bytes, read: Draft) -> None:
        """`before` starts with a line, and `read` has read up to the word's end."""
        self._before, self._word, self._after = before, word, after
        self._role, self._reader = read.step.role, read.stream.reader
        self._line = before.rpartition(b"\n")[2]
        self._around = self._line + b"\0" + after

    @property
    def _is_code(self) -> bool:
        return self._role not in (Role.PROSE, Role.DOCSTRING, Role.STRING)

    @property
    def is_prose(self) -> bool:
        return self._role == Role.PROSE or (self._role == Role.DOCSTRING and self._previous in (b":", b""))

    def is_surely_bound(self, declared: bool) -> bool:
        is_bound = declared or (_SURELY_BOUND.search(self._around) and not self._is_in_macro())
        return bool(is_bound) and not self._may_be_key()

    def kind(self, is_local: bool) -> Kind:
        if self._is_code and self._pieces[-1].strip() != self._word:  # `before` starts inside a string
            return Kind.UNCLEAR
        if self._is_code and self._previous.decode(errors="replace") in self._reader.profile.members.split():
            return Kind.OTHER if is_local and not _OF_SELF.search(self._line) else Kind.UNCLEAR
        if self._is_code:
            return Kind.USE if self._is_variable() else Kind.UNCLEAR
        if not self.is_prose:
            string = self._pieces[-1].removesuffix(self._word)
            if _INTERPOLATED.match(string) and not _ASSIGNED.match(self._after):
                return Kind.USE
            if _MAY_INTERPOLATE.search(string):
                return Kind.UNCLEAR
        is_for_people = self.is_prose or _RAISING.match(self._line)
        return Kind.USE if is_for_people and self._is_mention() else Kind.OTHER

    def _is_in_macro(self) -> bool:
        return any(before == b"!" for _, before in self._brackets)

    def _is_variable(self) -> bool:
        if self._role != Role.NAME or self._previous in _NOT_BEFORE_VARIABLES or _IMPORT.match(self._line):
            return False
        if _CALLED.match(self._after) or _MARKUP.search(self._before + self._word):
            return False
        is_keyword = self._previous in (b"(", b",") and _ASSIGNED.match(self._after) and self._bracket()
        return not (is_keyword and self._bracket() != b"{") and not self._may_be_key()

    def _may_be_key(self) -> bool:
        profile, after = self._reader.profile, self._after
        if profile.indented_blocks or self._previous not in (b"{", b",", b";"):
            return False
        is_listed = _ALONE.match(after) or (_ASSIGNED.match(after) and self._line.strip())
        is_short = profile.name in _WITH_SHORTHAND and self._previous != b";" and is_listed
        return bool(_KEY.match(after) or is_short) and self._bracket() == b"{"

    def _is_mention(self) -> bool:
        word = self._word
        if _PARAMETER_ENTRY.search(self._around):
            return True
        if _CONTRACTED.search(self._line) or re.match(rb"\.[a-z]\.", self._after):  # it's, i.e.
            return False
        if len(word) <= 3:
            return word not in _SHORT_ENGLISH
        return word in _NOT_ENGLISH or not (word.isalpha() and word.islower())

    @cached_property
    def _pieces(self) -> list[bytes]:
        """The last one holds the word."""
        return self._reader.lexer.cut(b"\n" + self._before + self._word)[:-1]

    def _code_backwards(self) -> Iterator[bytes]:
        describe = self._reader.lexer.describe
        for piece in reversed(self._pieces[:-1]):
            if describe([piece])["role"][0] >= Role.SEPARATOR:
                yield piece.strip()

    @cached_property
    def _previous(self) -> bytes:
        return next(self._code_backwards(), b"")

    @cached_property
    def _brackets(self) -> list[tuple[bytes, bytes]]:
        """Those that are open, from the innermost, each with the lexeme before it."""
        opened, depth = [], 0
        for lexeme, before in pairwise([*self._code_backwards(), b""]):
            depth += (lexeme in (b")", b"]", b"}")) - (lexeme in (b"(", b"[", b"{"))
            if depth < 0:
                opened.append((lexeme, before))
                depth = 0
        return opened

    def _bracket(self) -> bytes:
        return self._brackets[0][0] if self._brackets else b""
