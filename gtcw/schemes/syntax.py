"""The tokens that STONE leaves alone: keywords, operators, delimiters, single blanks and basic types."""

from functools import cache

from gtcw.grammar.reader import reader_for

_EVERYWHERE = [" ", "\t", "\n", *"()[]{},:.;", "->", "..."]
# The published classes name types that the grammars read as plain names.
_TYPES = {
    "python": "int float complex str bytes bool list tuple set dict NoneType",
    "cpp": "void bool char int float double wchar_t size_t ptrdiff_t",
    "java": "String Object",
}


@cache
def fixed_spellings(language: str) -> frozenset[bytes]:
    reader = reader_for(language)
    reserved = reader.recogniser.moves.reserved if reader.recogniser else ()
    types = _TYPES.get(reader.profile.name, "").split()
    return frozenset(spelling.encode() for spelling in (*_EVERYWHERE, *reserved, *types))
