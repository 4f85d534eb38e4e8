"""Marked and unmarked code without a model: each line is the greenest of a few random ones."""

import random
from functools import cache

import numpy as np

from gtcw.mark.colours import Colours, draws
from gtcw.mark.sites import read_sites

WORDS = """alder basin cedar delta ember fjord grove heath inlet jetty knoll ledge marsh north oasis
plain quay ridge shore trail upland valley wharf yard zenith brook cliff dune field glade
hill lake""".split()  # noqa: SIM905
BODY_LINES = 8

_SCRIPT = ("function {}(item) {{\n", "    item.{} = {};\n", "}}\n")
_C = ("void {}(Item item) {{\n", "    item.{} = {};\n", "}}\n")
# A function's header, each line of its body, and its end.
SHAPES = {
    "python": ("def {}(item):\n", "    item.{} = {}\n", "\n"),
    "go": ("func {}(item Item) {{\n", "    item.{} = {}\n", "}}\n"),
    "rust": ("fn {}(item: Item) {{\n", "    item.{} = {};\n", "}}\n"),
    "c": _C,
    "cpp": _C,
    "java": _C,
    "javascript": _SCRIPT,
    "typescript": _SCRIPT,
    "tsx": _SCRIPT,
}


def _line(rng, language):
    if language == "text":
        return " ".join(rng.choices(WORDS, k=10)) + "\n"
    terms = [f"item.{word} {rng.choice('+-*/')}" for word in rng.choices(WORDS, k=2)]
    return SHAPES[language][1].format(rng.choice(WORDS), f"{' '.join(terms)} {rng.randrange(2, 999)}")


def _surplus(colours, text, language):
    digests = np.unique(read_sites(text.encode(), language).digests)
    return int(colours.greens(digests).sum()) - draws(digests).sum() / 2


@cache
def write_code(key, lines=60, language="python", seed=0, tries=12):
    """Whole functions of ten lines, named `task_SEED_N`. A `key` of None leaves them unmarked."""
    rng = random.Random(f"{seed} {key and key.fingerprint}")
    names = random.Random(seed)
    colours = key and Colours(key)
    functions = []
    for number in range(lines // (BODY_LINES + 2)):
        header, _, end = SHAPES.get(language, (_line(rng, "text"), "", "\n"))
        written = [header.format(f"task_{seed}_{number}")]
        if language == "python" and not key:  # code with few variables is too short to tell
            written[0] = written[0].replace("item", ", ".join(["item", *names.sample(WORDS, 10)]))
        for _ in range(BODY_LINES):
            options = [_line(rng, language) for _ in range(tries if key else 1)]
            context = "".join([written[0], *written[1:][-1:]])
            written.append(max(options, key=lambda line: key and _surplus(colours, context + line, language)))
        functions.append("".join(written) + end.format())
    return "".join(functions)


def human_code(lines, language="python", seed=100):
    return write_code(None, lines, language, seed)


def pasted(key, language="python", before=200, lines=60, after=200):
    """Unmarked code whose lines `before + 1` to `before + lines` are marked."""
    return human_code(before, language) + write_code(key, lines, language) + human_code(after, language, 101)


def overlap(finding, first, last):
    """Intersection over union."""
    shared = min(finding.end_line, last) - max(finding.start_line, first) + 1
    return shared / (max(finding.end_line, last) - min(finding.start_line, first) + 1)
