"""Generalised LR steps on bare stacks of states: every fork lives, and no tree is built."""

from collections.abc import Iterable
from functools import lru_cache

from gtcw.grammar.tables import Reduction, Tables

Stack = tuple[int, ...]
Stacks = frozenset[Stack]
# One way to read a lexeme: terminals in order, each with all the ids that share its name.
Reading = tuple[tuple[int, ...], ...]

BOTTOM = 0  # lies under every stack that was grown from a seed
_CACHED_STEPS = 1 << 17


class StackMachine:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.admits = lru_cache(_CACHED_STEPS)(self._admits)
        self._shift = lru_cache(_CACHED_STEPS)(self._shift_once)

    def feed(self, stacks: Iterable[Stack], readings: Iterable[Reading]) -> Stacks:
        survivors: set[Stack] = set()
        for reading in readings:
            current = stacks
            for terminals in reading:
                current = {
                    shifted
                    for terminal in terminals
                    for stack in current
                    for shifted in self._shift(stack, terminal)
                }
            survivors.update(current)
        return frozenset(survivors)

    def _reduce(self, stack: Stack, reduction: Reduction) -> Stack | None:
        kept = len(stack) - reduction.length
        if kept < 1 or stack[kept - 1] == BOTTOM:
            return None
        state = self._tables.row(stack[kept - 1]).cells.get(reduction.symbol)
        return (*stack[:kept], state) if state else None

    def _admits(self, stack: Stack) -> int:
        """The terminals that `stack` can shift after any reductions, as a bit mask."""
        row = self._tables.row(stack[-1])
        admitted = row.shiftable
        for reduction, lookaheads in row.lookaheads.items():
            if reduced := self._reduce(stack, reduction):
                admitted |= lookaheads & self.admits(reduced)
        return admitted

    def _shift_once(self, stack: Stack, terminal: int) -> tuple[Stack, ...]:
        index = self._tables.row(stack[-1]).cells.get(terminal)
        if not index:
            return ()
        shifts, reductions = self._tables.actions(index)
        shifted = {(*stack, state) for state in shifts}
        for reduction in reductions:
            if reduced := self._reduce(stack, reduction):
                shifted.update(self._shift(reduced, terminal))
        return tuple(shifted)
