"""Adding statements that do nothing."""

import random
from collections.abc import Iterator

from gtcw.evaluate.edits.renaming import fresh_names
from gtcw.evaluate.edits.splicing import splice
from gtcw.evaluate.edits.statements import indent_of, written_blocks
from gtcw.evaluate.tasks import Program

DEAD_SHARE = 0.3
_C = ("int {name} = {number};", "if ({number} < 0) {{ int {name} = {number}; }}")
_JAVASCRIPT = ("const {name} = {number};", "if ({number} < 0) console.log({number});")
DEAD_STATEMENTS = {
    "python": ("{name} = {number}", "if {number} < 0: print({number})", "assert {number} > 0"),
    "go": ("_ = {number}", "if {name} := {number}; {name} < 0 {{ println({name}) }}"),
    "c": _C,
    "cpp": _C,
    "java": _C,
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
}


def dead_statements(program: Program, language: str, chance: random.Random) -> Iterator[tuple[int, bytes]]:
    """Before each written statement: its offset, and a dead line that could go there."""
    source, names = program.text.encode(), fresh_names(program.text, chance)
    for block in written_blocks(program, language):
        for statement in block:
            form = chance.choice(DEAD_STATEMENTS[language])
            line = form.format(name=next(names).decode(), number=chance.randint(1, 999))
            yield statement.start_byte, line.encode() + b"\n" + indent_of(statement, source)


def add_dead_code(program: Program, language: str, share: float = DEAD_SHARE, seed: int = 0) -> Program:
    """Each written statement gets a dead one before it with probability `share`."""
    chance = random.Random(f"{seed} {program.text}")
    offered = dead_statements(program, language, chance)
    return splice(program, [(place, place, line) for place, line in offered if chance.random() < share])
