"""The statements inside a program's functions, where dead code can go and order can change."""

from collections.abc import Iterator

from tree_sitter import Node

from gtcw.evaluate.tasks import Program
from gtcw.evaluate.trees import parse, walk

_BLOCKS = ("block", "compound_statement", "statement_block", "statement_list")
_NO_STATEMENTS = ("comment", "case_statement", "case_clause", "statement_list")


def written_blocks(program: Program, language: str) -> Iterator[list[Node]]:
    """For each block, its written statements that start a line."""
    source, given = program.text.encode(), len(program.given.encode())
    for block in walk(parse(source, language)):
        if block.type in _BLOCKS and not block.has_error:
            yield [
                statement
                for statement in block.named_children
                if statement.start_byte >= given
                and not statement.type.endswith(_NO_STATEMENTS)
                and indent_of(statement, source).isspace()
            ]


def indent_of(statement: Node, source: bytes) -> bytes:
    """What precedes it on its line."""
    return source[source.rfind(b"\n", 0, statement.start_byte) + 1 : statement.start_byte]
