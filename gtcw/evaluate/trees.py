"""Syntax trees from real parsers, not from the mark's recogniser."""

import ast
import warnings
from collections.abc import Iterator
from functools import cache

from tree_sitter import Language, Node, Parser

from gtcw.grammar.profile import profile_for


@cache
def grammar(language: str) -> Language:
    return profile_for(language).tree_sitter_language()


def parse(source: bytes, language: str) -> Node:
    return Parser(grammar(language)).parse(source).root_node


def walk(root: Node) -> Iterator[Node]:
    """Every node, in the order of the text."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting.extend(reversed(node.children))


def parse_python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def is_valid(text: str, language: str) -> bool | None:
    """Whether a whole program parses; None where the language has no grammar."""
    if language == "python":  # tree-sitter forgives wrong indentation and empty blocks
        return parse_python(text) is not None
    return not parse(text.encode(), language).has_error if profile_for(language).wheel else None
