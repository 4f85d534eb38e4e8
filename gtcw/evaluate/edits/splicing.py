"""Replacing byte ranges of a program."""

from collections.abc import Iterable

from gtcw.evaluate.tasks import Program


def splice(program: Program, changes: Iterable[tuple[int, int, bytes]]) -> Program:
    """Apply (start, end, replacement). A change across the end of the given part counts as given."""
    source, given_bytes = program.text.encode(), len(program.given.encode())
    result, boundary, position = bytearray(), None, 0
    for start, end, replacement in [*sorted(changes), (len(source), len(source), b"")]:
        if boundary is None and start >= given_bytes:
            boundary = len(result) + max(0, given_bytes - position)
        result += source[position:start] + replacement
        position = max(position, end)
    return Program(result[:boundary].decode(), result[boundary:].decode())
