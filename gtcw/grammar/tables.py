"""The LR tables of a tree-sitter grammar, read from its `TSLanguage` structure (tree_sitter/parser.h)."""

import ctypes
import struct
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from gtcw.errors import GtcwError

_SHIFT, _REDUCE = 0, 1
_ACTION = struct.Struct("BBHBBxx")


class _Metadata(ctypes.Structure):
    _fields_ = [(name, ctypes.c_bool) for name in ("visible", "named", "supertype")]


class _Language(ctypes.Structure):
    """The leading fields, which ABI 14 and 15 share."""

    _fields_ = [
        ("abi", ctypes.c_uint32),
        ("symbol_count", ctypes.c_uint32),
        ("alias_count", ctypes.c_uint32),
        ("token_count", ctypes.c_uint32),
        ("external_token_count", ctypes.c_uint32),
        ("state_count", ctypes.c_uint32),
        ("large_state_count", ctypes.c_uint32),
        ("production_id_count", ctypes.c_uint32),
        ("field_count", ctypes.c_uint32),
        ("max_alias_sequence_length", ctypes.c_uint16),
        ("parse_table", ctypes.POINTER(ctypes.c_uint16)),
        ("small_parse_table", ctypes.POINTER(ctypes.c_uint16)),
        ("small_parse_table_map", ctypes.POINTER(ctypes.c_uint32)),
        ("parse_actions", ctypes.c_void_p),
        ("symbol_names", ctypes.POINTER(ctypes.c_char_p)),
        ("field_names", ctypes.c_void_p),
        ("field_map_slices", ctypes.c_void_p),
        ("field_map_entries", ctypes.c_void_p),
        ("symbol_metadata", ctypes.POINTER(_Metadata)),
    ]


class Reduction(NamedTuple):
    symbol: int
    length: int


class Actions(NamedTuple):
    shifts: tuple[int, ...]
    reductions: tuple[Reduction, ...]


class Row(NamedTuple):
    """One LR state. Sets of terminals are bit masks."""

    cells: dict[int, int]  # a terminal's index into the actions, or a non-terminal's next state
    shiftable: int
    lookaheads: dict[Reduction, int]


class Tables:
    def __init__(self, capsule: object) -> None:
        unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"tree_sitter.Language")
        self._language = language = _Language.from_address(address)
        if language.abi not in (14, 15):
            raise GtcwError(f"a grammar wheel has ABI {language.abi}; reinstall GTCW to get the pinned one")
        self.names: list[str] = [name.decode() for name in language.symbol_names[: language.token_count]]
        self.ids: dict[str, tuple[int, ...]] = {}  # names repeat
        for terminal, name in enumerate(self.names):
            self.ids[name] = (*self.ids.get(name, ()), terminal)
        self.spelled_out = {
            name
            for name, metadata in zip(self.names, language.symbol_metadata[: len(self.names)], strict=True)
            if metadata.visible and not metadata.named
        }
        self.row = cache(self._row)
        self.actions = cache(self._actions)

    def mask(self, *names: str) -> int:
        return sum({1 << terminal for name in names for terminal in self.ids.get(name, ())})

    def _cells(self, state: int) -> dict[int, int]:
        language = self._language
        if state < language.large_state_count:
            values = language.parse_table[state * language.symbol_count : (state + 1) * language.symbol_count]
            return {symbol: value for symbol, value in enumerate(values) if value}
        table = language.small_parse_table
        group = language.small_parse_table_map[state - language.large_state_count] + 1
        cells: dict[int, int] = {}
        for _ in range(table[group - 1]):
            value, count = table[group : group + 2]
            cells.update(dict.fromkeys(table[group + 2 : group + 2 + count], value))
            group += 2 + count
        return cells

    def _actions(self, index: int) -> Actions:
        entry = self._language.parse_actions + _ACTION.size * index
        packed = ctypes.string_at(entry + _ACTION.size, _ACTION.size * ctypes.string_at(entry, 1)[0])
        shifts, reductions = [], []
        for kind, length, target, extra, repetition in _ACTION.iter_unpack(packed):
            if kind == _SHIFT and not extra and not repetition:
                shifts.append(target)
            elif kind == _REDUCE:
                reductions.append(Reduction(target, length))
        return Actions(tuple(shifts), tuple(reductions))

    def _row(self, state: int) -> Row:
        cells = self._cells(state)
        terminal_count = len(self.names)
        terminals_by_index: dict[int, int] = defaultdict(int)
        for symbol, index in cells.items():
            if symbol < terminal_count:
                terminals_by_index[index] |= 1 << symbol
        shiftable = 0
        lookaheads: dict[Reduction, int] = defaultdict(int)
        for index, terminals in terminals_by_index.items():
            shifts, reductions = self.actions(index)
            if shifts:
                shiftable |= terminals
            for reduction in reductions:
                lookaheads[reduction] |= terminals
        return Row(cells, shiftable, lookaheads)
