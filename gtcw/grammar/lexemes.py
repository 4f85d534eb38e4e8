"""The fixed-size record that stands for a lexeme, so that a whole file is one array."""

import struct
from enum import IntEnum, IntFlag
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Role(IntEnum):
    SILENT = 0  # blanks, directives, and what is left of a comment without its words
    PROSE = 1  # a word of a comment or of plain text
    DOCSTRING = 2  # a word of a string that is prose if it starts a statement
    SEPARATOR = 3  # from here on, code; formatters add and remove these three: , ; )
    PARENTHESIS = 4
    CLOSER = 5
    PUNCTUATION = 6
    OPERATOR = 7
    NUMBER = 8
    STRING = 9
    WORD = 10  # a keyword or a built-in
    NAME = 11


class Trait(IntFlag):
    SELECTS_MEMBER = 1
    STARTS_IMPORT = 2
    BINDABLE = 4  # starts in lower case, unlike constants, types and special names


LEXEME = np.dtype(
    [
        ("move", "<u2"),
        ("signature", "<u2"),
        ("role", "u1"),
        ("traits", "u1"),
        ("rules_after", "u1"),  # the binding rules, a bit each, whose name may follow this lexeme
        ("rules_before", "u1"),  # and those whose name may precede it
        ("head", "<u4"),  # CRC-32 of the first four characters
        ("first_word", "<u4"),  # for a name, CRC-32 of its first word
        ("whole", "<u4"),  # and of all of it
        ("length", "<u4"),  # in bytes, the blanks before it included
        ("blank", "<u4"),
        ("padding", "<u4"),
    ]
)
Lexemes = NDArray[Any]

# A record is the move, the description and the extent, so that the middle can be cached.
pack_move = struct.Struct("<Hxx").pack
pack_description = struct.Struct("<BBBBIII").pack
pack_extent = struct.Struct("<IIxxxx").pack
