"""Generalised LR steps on bare stacks of states: every fork lives, and no tree is built."""

from collections import defaultdict
from collections.abc import Iterable

from gtcw.grammar.memo import Memo
from gtcw.grammar.tables import Row, Tables

Stack = tuple[int, ...]
Stacks = frozenset[Stack]
# One way to read a lexeme: terminals in order, each with all the ids that share its name.
Reading = tuple[tuple[int, ...], ...]

BOTTOM = 0  # lies under every stack that was grown from a seed


class Top(dict[int, list[Stack]]):
    """What a stack's last two states can do by themselves, which many stacks share.

    Maps a terminal to the states that replace the last one. Sets of terminals are bit masks.
    """

    __slots__ = ("_reached", "_tables", "admitted", "deeper")

    def __init__(self, tables: Tables, under: int, last: int) -> None:
        self._tables = tables
        self._reached: list[tuple[Stack, Row, int]] = []
        self.admitted = 0
        deeper: dict[tuple[int, int], int] = defaultdict(int)
        pending: list[tuple[Stack, int]] = [((under, last), -1)]
        for states, terminals in pending:
            row = tables.row(states[-1])
            if shifted := row.shiftable & terminals:
                self.admitted |= shifted
                self._reached.append((states[1:], row, shifted))
            for (symbol, length), lookaheads in row.lookaheads.items():
                if lookaheads := lookaheads & terminals:
                    if length >= len(states):
                        deeper[symbol, length - len(states) + 2] |= lookaheads
                    elif (below := states[: -length or None])[-1] != BOTTOM and (
                        state := tables.row(below[-1]).cells.get(symbol)
                    ):
                        pending.append(((*below, state), lookaheads))
        self.deeper = list(deeper.items())  # the reductions that take both states, and their lookaheads

    def __missing__(self, terminal: int) -> list[Stack]:
        ends = self[terminal] = [
            (*states, state)
            for states, row, terminals in self._reached
            if terminals >> terminal & 1
            for state in self._tables.actions(row.cells[terminal]).shifts
        ]
        return ends


# What a stack can do next: the terminals that it admits, all its states but the last, its top, and the
# stacks that deeper reductions leave, each with the terminals that are shifted after it.
Options = tuple[int, Stack, Top, list[tuple[int, "Options"]]]


class StackMachine:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._tops: Memo[Stack, Top] = Memo(lambda states: Top(tables, *(BOTTOM, *states)[-2:]))
        self.options = Memo(self._options).__getitem__

    def feed(self, stacks: Iterable[Stack], readings: Iterable[Reading]) -> Stacks:
        survivors: list[Stack] = []
        for reading in readings:
            current = stacks
            for terminals in reading:
                shifted: list[Stack] = []
                for terminal in terminals:
                    bit = 1 << terminal
                    reached = [options for options in map(self.options, current) if options[0] & bit]
                    for _, base, top, reductions in reached:  # which grows as stacks are reduced
                        if top.admitted & bit:
                            for end in top[terminal]:
                                shifted.append(base + end)
                        for lookaheads, reduced in reductions:
                            if lookaheads & bit:
                                reached.append(reduced)
                current = shifted
            survivors += current
        return frozenset(survivors)

    def _options(self, stack: Stack) -> Options:
        top = self._tops[stack[-2:]]
        admitted, reductions = top.admitted, []
        for (symbol, length), lookaheads in top.deeper:
            below = stack[:-length]
            if below and below[-1] != BOTTOM and (state := self._tables.row(below[-1]).cells.get(symbol)):
                reduced = self.options((*below, state))
                if lookaheads := lookaheads & reduced[0]:
                    admitted |= lookaheads
                    reductions.append((lookaheads, reduced))
        return admitted, stack[:-1], top, reductions
