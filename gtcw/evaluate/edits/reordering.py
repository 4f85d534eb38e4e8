"""Swapping neighbouring assignments that do not depend on each other."""

import re
from typing import NamedTuple

from tree_sitter import Node

from gtcw.evaluate.edits.splicing import splice
from gtcw.evaluate.edits.statements import written_blocks
from gtcw.evaluate.tasks import Program

_KINDS = ("expression_statement", "assignment_statement", "declaration")
# Only plain names may stand on the left, since an element or a member can have another name too.
_ASSIGNMENT = re.compile(rb"([\w \t,<>:]+?) *[-+*/%|&^:]?=(?!=)(.*)", re.DOTALL)
_NAME = re.compile(rb"[A-Za-z_]\w*")
_MAY_ACT = re.compile(rb"[\w\])>]\s*\(|\+\+|--|<-|(?<![=!<>])=(?!=)|\b(?:yield|await)\b")
_TYPES = frozenset(b"auto bool boolean char const double float int let long string String var".split())


class _Assignment(NamedTuple):
    sets: set[bytes]
    reads: set[bytes]
    may_act: bool


def reorder_statements(program: Program, language: str) -> Program:
    """Swap every such pair. Order is judged by names, so two names for one object can deceive it."""
    changes = []
    for block in written_blocks(program, language):
        while len(block) > 1:
            first, second = block.pop(0), block[0]
            if first.next_named_sibling == second and _commute(_assignment(first), _assignment(second)):
                for old, new in ((first, second), (block.pop(0), first)):
                    changes.append((old.start_byte, old.end_byte, new.text or b""))
    return splice(program, changes)


def _assignment(statement: Node) -> _Assignment | None:
    text = statement.text or b""
    found = _ASSIGNMENT.fullmatch(text)
    if not found or not statement.type.endswith(_KINDS) or b"\n" in text:
        return None
    sets, reads = (set(_NAME.findall(side)) - _TYPES for side in found.groups())
    return _Assignment(sets, reads, bool(_MAY_ACT.search(found[2])))


def _commute(first: _Assignment | None, second: _Assignment | None) -> bool:
    if not first or not second or first.sets & (second.sets | second.reads) or second.sets & first.reads:
        return False
    if first.may_act and second.may_act:
        return False
    return not (first.may_act or second.may_act) or not first.reads & second.reads
