"""Small edits that keep a text's meaning, each chosen by the guessed colours.

Towards them, this forges the mark on a person's text; away from them, it scrubs a marked one. With
nothing learned, the same edits are made blindly.
"""

import heapq
import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gtcw.audit.guesses import Worth
from gtcw.evaluate.edits.dead_code import DEAD_SHARE, dead_statements
from gtcw.evaluate.edits.renaming import fresh_names, local_names
from gtcw.evaluate.edits.splicing import splice
from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.prose.attacks import SUBSTITUTED_SHARE, substitutes
from gtcw.evaluate.prose.memo import Memo
from gtcw.evaluate.tasks import Program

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
    """Fill `count` slots, each time the one that gains most; or all of them, from the first to the last."""
    chosen: list[tuple[Slot, bytes]] = []

    def filled(*further: tuple[Slot, bytes]) -> Program:
        return splice(
            program, [(*at, filling) for slot, filling in (*chosen, *further) for at in slot.places]
        )

    # A slot's last known loss is its place in the queue, and is measured again when its turn comes.
    fills_all, standing = count >= len(slots), worth(program.written)
    waiting = sorted((-math.inf, 0.0 if fills_all else chance.random(), slot) for slot in slots)
    while waiting and len(chosen) < count:
        _, luck, slot = heapq.heappop(waiting)
        taken = {filling for _, filling in chosen}  # two variables must not get one name
        losses = {
            filling: round(standing - worth(filled((slot, filling)).written), 4)
            for filling in slot.fillings
            if filling not in taken
        }
        if not losses:
            continue
        best = min(losses, key=losses.__getitem__)
        if fills_all or not waiting or losses[best] <= waiting[0][0]:
            chosen.append((slot, best))
            standing = worth(filled().written)
        else:
            heapq.heappush(waiting, (losses[best], luck, slot))
    return filled()


def reword(
    program: Program, offers: Memo, hardware: Hardware, worth: Worth, chance: random.Random
) -> Program:
    """Replace half of the words, one sentence at a time."""
    sentences = _SENTENCE_END.split(program.written)
    offers.fill(sentences, lambda some: substitutes(some, hardware), hardware.batch_size)

    def reworded(sentence: str) -> str:
        slots = [
            Slot(
                [(len(sentence[:start].encode()), len(sentence[:end].encode()))],
                [word.encode() for word in words[:_SUBSTITUTES]],
            )
            for start, end, words in offers.get(sentence)
        ]
        count = round(SUBSTITUTED_SHARE * len(sentence.split()))
        return steer(Program("", sentence), slots, count, worth, chance).written

    return Program(program.given, "".join(map(reworded, sentences)))


def common_names(programs: Sequence[Program], language: str, count: int = _NAMES) -> list[bytes]:
    """The local names that the most programs have."""
    counts = Counter(
        name
        for program in programs
        for name in sorted({n.text or b"" for n in local_names(program, language)})
    )
    return [name for name, _ in counts.most_common(count)]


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
