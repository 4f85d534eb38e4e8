"""The names of the functions and classes around a finding, from tree-sitter's own parser."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gtcw.grammar.profile import profile_for
from gtcw.scanning.documents import Document, Part
from gtcw.schemes.evidence import Integers

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_PARSED_BYTES = 2 * 2**20
_LONGEST_NAME = 80
# The grammars follow one naming convention, so a new language needs nothing here.
_KIND = "_(?:definition|declaration|item|specifier)"
_FUNCTION = re.compile(f"(?:generator_function|function|method|constructor){_KIND}")
_CLASS = re.compile(f"(?:abstract_class|class|struct|interface|trait|impl|enum|record){_KIND}")
_LAMBDAS = ("arrow_function", "function_expression")


class _Definition(NamedTuple):
    start: int
    end: int
    name: str


class Symbols:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._definitions: dict[Part, list[_Definition]] = {}

    def at(self, offsets: Integers) -> tuple[str, ...]:
        """The functions that hold any of these sorted offsets, and the classes in which none does."""

        def is_touched(place: Part | _Definition) -> bool:
            is_near = place.start <= last and first < place.end
            return is_near and offsets[offsets.searchsorted(place.start)] < place.end

        first, last = int(offsets[0]), int(offsets[-1])
        names: dict[str, None] = {}
        for block in filter(is_touched, self._document.blocks):
            if block not in self._definitions:
                self._definitions[block] = list(_definitions(self._document.source, block))
            names |= {definition.name: None for definition in filter(is_touched, self._definitions[block])}
        owners = {name.rpartition(".")[0] for name in names}
        return tuple(name for name in names if name not in owners)


def _definitions(source: bytes, block: Part) -> Iterator[_Definition]:
    profile = profile_for(block.language)
    if not profile.wheel or block.end - block.start > MAX_PARSED_BYTES:
        return
    from tree_sitter import Parser

    tree = Parser(profile.tree_sitter_language()).parse(source[block.start : block.end])
    pending = [(tree.root_node, "")]
    while pending:
        node, owner = pending.pop()
        value = node.child_by_field_name("value")
        is_function = _FUNCTION.fullmatch(node.type) or (value is not None and value.type in _LAMBDAS)
        is_class = _CLASS.fullmatch(node.type) and node.child_by_field_name("body")
        if (is_function or is_class) and (name := _name(node)):
            owner = f"{owner}.{name}"[-4 * _LONGEST_NAME :] if owner else name
            yield _Definition(block.start + node.start_byte, block.start + node.end_byte, owner)
            if is_function:
                continue
        pending += ((child, owner) for child in reversed(node.named_children) if child.named_child_count)


def _name(node: "Node") -> str:
    fields = ("name", "declarator", "key", "property", "type")
    name = next(filter(None, map(node.child_by_field_name, fields)), None)
    while name and name.type.endswith("declarator"):  # C wraps a name in its pointers and parameters
        name = name.child_by_field_name("declarator") or next(iter(name.named_children), None)
    return " ".join((name.text or b"")[:_LONGEST_NAME].decode(errors="ignore").split()) if name else ""
