"""Generalised LR steps on bare stacks of states: every fork lives, and no tree is built."""

from collections.abc import Iterable
from typing import NamedTuple

from gtcw.grammar.memo import Memo
from gtcw.grammar.tables import Row, Tables

Stack = tuple[int, ...]
Stacks = frozenset[Stack]
# One way to read a lexeme: terminals in order, each with all the ids that share its name.
Reading = tuple[tuple[int, ...], ...]

BOTTOM = 0  # lies under every stack that was grown from a seed


class Options(NamedTuple):
    """What a stack can do next. Sets of terminals are bit masks."""

    stack: Stack
    row: Row
    admitted: int
    reductions: list[tuple[int, "Options"]]  # each with the terminals that are shifted after it


class StackMachine:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.options = Memo(self._options).__getitem__

    def feed(self, stacks: Iterable[Stack], readings: Iterable[Reading]) -> Stacks:
        survivors: list[Stack] = []
        for reading in readings:
            current = stacks
            for terminals in reading:
                shifted: list[Stack] = []
                for terminal in terminals:
                    bit = 1 << terminal
                    reached = [options for options in map(self.options, current) if options.admitted & bit]
                    for stack, row, _, reductions in reached:  # which grows as stacks are reduced
                        if row.shiftable & bit:
                            for state in self._tables.actions(row.cells[terminal]).shifts:
                                shifted.append((*stack, state))
                        for lookaheads, reduced in reductions:
                            if lookaheads & bit:
                                reached.append(reduced)
                current = shifted
            survivors += current
        return frozenset(survivors)

    def _options(self, stack: Stack) -> Options:
        row_of = self._tables.row
        row = row_of(stack[-1])
        admitted, reductions = row.shiftable, []
        for (symbol, length), lookaheads in row.lookaheads.items():
            below = stack[: -length or None]
            if below and below[-1] != BOTTOM and (state := row_of(below[-1]).cells.get(symbol)):
                reduced = self.options((*below, state))
                if lookaheads := lookaheads & reduced.admitted:
                    admitted |= lookaheads
                    reductions.append((lookaheads, reduced))
        return Options(stack, row, admitted, reductions)
