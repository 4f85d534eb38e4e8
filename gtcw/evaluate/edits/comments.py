"""Removing comments and docstrings."""

import re

from tree_sitter import Node

from gtcw.evaluate.edits.splicing import splice
from gtcw.evaluate.tasks import Program
from gtcw.evaluate.trees import parse, walk

_REST_OF_LINE = re.compile(rb"[ \t]*(\r?\n|\Z)")


def remove_comments(program: Program, language: str) -> Program:
    source = program.text.encode()
    changes = []
    for node in walk(parse(source, language)):
        if _is_comment(node) and not (node.parent and _is_comment(node.parent)):
            changes.append(_removal(source, node))
        elif language == "python" and _is_docstring(node):
            needed = _holds_up_its_block(source, node)
            changes.append((node.start_byte, node.end_byte, b"pass") if needed else _removal(source, node))
    return splice(program, changes)


def _is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def _is_docstring(node: Node) -> bool:
    if node.type != "expression_statement" or [child.type for child in node.children] != ["string"]:
        return False
    return all(part.type != "interpolation" for part in node.children[0].children)


def _holds_up_its_block(source: bytes, docstring: Node) -> bool:
    if source[docstring.end_byte :].lstrip(b" \t").startswith(b";"):
        return True
    if docstring.parent is None or docstring.parent.type != "block":
        return False
    statements = [node for node in docstring.parent.named_children if not _is_comment(node)]
    return all(map(_is_docstring, statements)) and docstring == statements[0]


def _removal(source: bytes, node: Node) -> tuple[int, int, bytes]:
    """Take the whole line where nothing else is on it."""
    start = node.start_byte
    end = start + len(source[start : node.end_byte].rstrip())
    line_start = source.rfind(b"\n", 0, start) + 1
    code_before = source[line_start:start].rstrip()
    rest = _REST_OF_LINE.match(source, end)
    if rest is None:  # a line break inside a comment can end a statement in Go and JavaScript
        return start, end, b"\n" if b"\n" in source[start:end] else b" "
    return line_start + len(code_before), rest.start(1) if code_before else rest.end(), b""
