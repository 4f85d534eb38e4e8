"""An incremental recogniser that tells which terminals may come next after any prefix.

It forgets its context at every statement, so a snippet reads the same wherever it is pasted, and it
restarts after an error. States are immutable, and every step once taken is one dictionary look-up.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from gtcw.grammar.moves import IDENTIFIER, Move, Moves
from gtcw.grammar.profile import Profile
from gtcw.grammar.stacks import BOTTOM, Stack, StackMachine, Stacks
from gtcw.grammar.tables import Tables

# A signature has one bit for each of these that is admitted, or is STATEMENT alone.
SIGNATURE_BITS = ("identifier", "number", "==", "statement", "(", ".", ",", "=", ")", "]", ":")
REJECTED = 1 << len(SIGNATURE_BITS)

_MAX_STACKS = 64
_MAX_DEPTH = 48
_MAX_NODES = 40_000
_RESTART = object()


def signature_mask(names: str) -> int:
    return sum(1 << SIGNATURE_BITS.index(name) for name in names.split())


STATEMENT = signature_mask("statement")


class Node(dict[int, tuple["Node", int, Any]]):
    """A set of stacks. Maps a move to the next node, the move's signature and its effect on brackets."""

    __slots__ = ("admitted", "owner", "signature", "stacks")
    admitted: int
    owner: "Recogniser"
    signature: int
    stacks: Stacks

    def __missing__(self, move: int) -> tuple["Node", int, Any]:
        edge = self[move] = self.owner.edge(self, move)
        return edge


class Bracket(dict[tuple[Stacks, int], Node]):
    """The stacks outside an open bracket. Maps the stacks inside and the closer to the node after it."""

    __slots__ = ("is_block", "owner", "stacks")
    is_block: bool
    owner: "Recogniser"
    stacks: Stacks

    def __missing__(self, closing: tuple[Stacks, int]) -> Node:
        node = self[closing] = self.owner.join(self.stacks, *closing)
        return node


Brackets = tuple[Bracket, "Brackets"] | None
State = tuple[Node, Brackets]


class Recogniser:
    def __init__(self, profile: Profile) -> None:
        self.tables = tables = Tables(profile.capsule())
        self.moves = moves = Moves(profile, tables)
        self._profile = profile
        self._machine = StackMachine(tables)
        self._line_end = moves.readings(profile.line_end)
        self._insertions = sum(map(moves.readings, profile.insertions), ())
        self._stand_ins = sum(map(moves.readings, profile.stand_ins.split()), ())
        self._start_tests = [list(map(tables.mask, test.split())) for test in profile.statement_starts]
        self._never_starts = tables.mask(*profile.never_starts.split())
        self._comma = tables.mask(",")
        self._bit_masks = [tables.mask(profile.number if bit == "number" else bit) for bit in SIGNATURE_BITS]
        self._at_statement = lru_cache(1 << 16)(self._is_at_statement)
        self._bits = lru_cache(1 << 16)(self._signature_bits)
        self._nodes: dict[Stacks, Node] = {}
        self._brackets: dict[Stacks, Bracket] = {}
        self._start = self._intern(frozenset().union(*map(self._grow_seed, profile.seeds)))
        self._start.signature = STATEMENT
        self.initial: State = (self._start, None)

    def run(self, moves: Iterable[int], state: State) -> tuple[list[int], State]:
        """The signature before each move, or REJECTED, and the state after the last."""
        node, opened = state
        signatures: list[int] = []
        for move in moves:
            node, signature, effect = node[move]
            signatures.append(signature)
            if effect is None:
                continue
            if effect is _RESTART:
                while opened and not opened[0].is_block:
                    opened = opened[1]
                node, _, effect = self._start[move]
            if type(effect) is Bracket:
                opened = (effect, opened)
            elif opened and type(effect) is tuple:
                bracket, opened = opened
                node = bracket[effect]
        return signatures, (node, opened)

    def admissible(self, state: State) -> set[str]:
        """The names of the terminals that may come next."""
        return {name for terminal, name in enumerate(self.tables.names) if state[0].admitted >> terminal & 1}

    def edge(self, node: Node, number: int) -> tuple[Node, int, Any]:
        feed = self._machine.feed
        if number & 1:
            if ended := feed(node.stacks, self._line_end):
                node = self._start if self._profile.indented_blocks else self._settle(ended)
            return node[number - 1]
        move = self.moves[number]
        if move.readings is None:
            return node, node.signature, None
        before = node
        stacks = feed(node.stacks, move.readings)
        if (not stacks or move.bracket == "}") and (inserted := feed(node.stacks, self._insertions)):
            node = self._settle(inserted)
            stacks |= feed(node.stacks, move.readings)
        stacks = stacks or self._stand_in(before, move)
        if not stacks:
            return self._start, REJECTED, _RESTART
        if not move.bracket:
            return self._settle(stacks), node.signature, None
        if move.bracket in "([{":
            inside = self._settle({stack[-1:] for stack in stacks})
            return inside, node.signature, self._bracket(stacks, move)
        return self._start, node.signature, (stacks, number)

    def join(self, outer: Stacks, inner: Stacks, closer: int) -> Node:
        stacks = {below + above[1:] for below in outer for above in inner if below[-1] == above[0]}
        if any(stack[0] == BOTTOM for stack in inner):  # a block of statements closes like an empty one
            stacks |= self._machine.feed(outer, self.moves[closer].readings or ())
        return self._settle(stacks)

    def _stand_in(self, node: Node, move: Move) -> Stacks:
        readings = [r for r in self._stand_ins if move.is_word or IDENTIFIER[0][0] not in r[0]]
        return frozenset() if move.bracket in ("{", "}") else self._machine.feed(node.stacks, readings)

    def _grow_seed(self, seed: str) -> Stacks:
        stacks: Stacks = frozenset({(BOTTOM, 1)})
        for word in seed.split():
            readings = self.moves.readings(word) or self.moves[self.moves.of_spelling(word)].readings
            stacks = self._machine.feed(stacks, readings or ())
        if not stacks:
            raise ValueError(f"the {self._profile.name} grammar rejects the seed {seed!r}")
        return stacks

    def _is_at_statement(self, admitted: int) -> bool:
        return not admitted & self._never_starts and any(
            all(admitted & terminals for terminals in test) for test in self._start_tests
        )

    def _signature_bits(self, admitted: int) -> int:
        return sum(1 << bit for bit, mask in enumerate(self._bit_masks) if admitted & mask)

    def _settle(self, stacks: Iterable[Stack]) -> Node:
        """The node for `stacks`, with the context forgotten wherever a statement may start."""
        kept, may_start = [], False
        options = self._machine.options
        for stack in stacks:
            if len(stack) <= _MAX_DEPTH:
                admitted = options(stack)[0]
                starts = self._at_statement(admitted)
                may_start |= starts
                if not starts or admitted & self._comma:
                    kept.append(stack)
        if kept and may_start:
            kept = list({*kept, *self._start.stacks})
        if not kept:
            return self._start
        if len(kept) > _MAX_STACKS:
            kept = sorted(kept, key=lambda stack: (len(stack), stack))[:_MAX_STACKS]
        return self._intern(frozenset(kept))

    def _intern(self, stacks: Stacks) -> Node:
        node = self._nodes.get(stacks)
        if node is None:
            if len(self._nodes) >= _MAX_NODES:
                self._forget()
            node = Node()
            node.owner, node.stacks, node.admitted = self, stacks, 0
            may_start = False
            for admitted, _, _, _ in map(self._machine.options, stacks):
                node.admitted |= admitted
                may_start |= self._at_statement(admitted)
            node.signature = STATEMENT if may_start else self._bits(node.admitted)
            self._nodes[stacks] = node
        return node

    def _bracket(self, stacks: Stacks, opener: Move) -> Bracket:
        bracket = self._brackets.get(stacks)
        if bracket is None:
            bracket = Bracket()
            bracket.owner, bracket.stacks = self, stacks
            bracket.is_block = opener.bracket == "{" and not self._profile.indented_blocks
            self._brackets[stacks] = bracket
        return bracket

    def _forget(self) -> None:
        """Drop every cached step. States in use stay valid and relearn theirs."""
        nodes, brackets = self._nodes, self._brackets
        self._nodes, self._brackets = {self._start.stacks: self._start}, {}
        for node in list(nodes.values()):
            node.clear()
        for bracket in list(brackets.values()):
            bracket.clear()
