"""Small edits that keep a text's meaning, each chosen by the guessed colours.

Towards them, this forges the mark on a person's text; away from them, it scrubs a marked one. With
nothing learned, the same edits are made blindly.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gtcw.audit.lab import Lab
from gtcw.evaluate.edits.dead_code import DEAD_SHARE, dead_statements
from gtcw.evaluate.edits.renaming import fresh_names, local_names
from gtcw.evaluate.edits.splicing import splice
from gtcw.evaluate.prose.memo import Memo
from gtcw.evaluate.prose_edits import SUBSTITUTED_SHARE, substitutes
from gtcw.evaluate.tasks import Program

Worth = Callable[[str], float]

_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)")
_SUBSTITUTES = 4
_NAMES = 48
_BLIND_NAMES = 4


class Slot(NamedTuple):
    """Byte ranges that all take the same one of `fillings`. Of equally good ones, the first wins."""

    places: list[tuple[int, int]]
    fillings: list[bytes]


def steer(
    program: Program, slots: Sequence[Slot], count: int, worth: Worth, chance: random.Random
) -> Program:
    """Fill the `count` most promising slots, from the first to the last, each with its best filling."""

    def filled(chosen: Sequence[tuple[Slot, bytes]]) -> Program:
        return splice(program, [(*place, filling) for slot, filling in chosen for place in slot.places])

    def promise(slot: Slot) -> tuple[float, float]:
        best = max(worth(filled([(slot, filling)]).written) for filling in slot.fillings)
        return round(best, 6), chance.random()

    chosen: list[tuple[Slot, bytes]] = []
    for slot in sorted(sorted(slots, key=promise, reverse=True)[:count] if count < len(slots) else slots):
        # Two variables must not get one name.
        free = [filling for filling in slot.fillings if all(filling != taken for _, taken in chosen)]
        if free:
            worths = [round(worth(filled([*chosen, (slot, filling)]).written), 6) for filling in free]
            chosen.append((slot, free[worths.index(max(worths))]))
    return filled(chosen)


def reword(lab: Lab, programs: Sequence[Program], worth: Worth, chance: random.Random) -> list[Program]:
    """Replace half of the words, one sentence at a time."""
    memo = Memo(lab.store, "substitutes")
    texts = [_SENTENCE_END.split(program.written) for program in programs]
    memo.fill((one for text in texts for one in text), lambda some: map(substitutes, some))

    def reworded(sentence: str) -> str:
        slots = [
            Slot(
                [(len(sentence[:start].encode()), len(sentence[:end].encode()))],
                [word.encode() for word in words[:_SUBSTITUTES]],
            )
            for start, end, words in memo.get(sentence)
        ]
        count = round(SUBSTITUTED_SHARE * len(sentence.split()))
        return steer(Program("", sentence), slots, count, worth, chance).written

    return [
        Program(program.given, "".join(map(reworded, text)))
        for program, text in zip(programs, texts, strict=True)
    ]


def common_names(programs: Sequence[Program], language: str) -> list[bytes]:
    """The local names that the most programs have."""
    counts = Counter(
        name
        for program in programs
        for name in sorted({n.text or b"" for n in local_names(program, language)})
    )
    return [name for name, _ in counts.most_common(_NAMES)]


def rename(
    program: Program, language: str, names: Sequence[bytes], worth: Worth, chance: random.Random
) -> Program:
    """Give each local that the answer introduces one of `names`, or an ordinary word."""
    places: dict[bytes | None, list[tuple[int, int]]] = {}
    for node in local_names(program, language):
        places.setdefault(node.text, []).append(node.byte_range)
    used, fresh = set(re.findall(rb"\w+", program.text.encode())), fresh_names(program.text, chance)
    unused = [name for name in chance.sample(names, len(names)) if name not in used]
    slots = [
        Slot(sorted(ranges), [*(next(fresh) for _ in range(_BLIND_NAMES)), *unused])
        for ranges in sorted(places.values(), key=min)
        if min(ranges)[0] >= len(program.given.encode())
    ]
    return steer(program, slots, len(slots), worth, chance)


def pad(program: Program, language: str, worth: Worth, chance: random.Random) -> Program:
    """Put dead code before some of the statements."""
    slots = [Slot([(place, place)], [line]) for place, line in dead_statements(program, language, chance)]
    return steer(program, slots, int(DEAD_SHARE * len(slots) + chance.random()), worth, chance)
