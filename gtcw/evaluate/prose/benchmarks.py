"""C4 news and OpenGen as tasks: a prefix to continue, and the way that people continued it."""

import re
from pathlib import Path

from gtcw.errors import GtcwError
from gtcw.evaluate.data import Source, read_rows
from gtcw.evaluate.tasks import CONTINUATION, Program, Task
from gtcw.grammar.profile import TEXT

_COPY = "https://raw.githubusercontent.com/dntjr41/GraphMark_anonymous/3f5c8dbafff2f6ff6b7df1e6ad060b286f95918a/data"
_C4 = Source(
    "c4-realnewslike-500.jsonl",
    f"{_COPY}/c4.json",
    "7bfd2cd51e3e288460ab890334ad5efce3a79d3a680e64d7e7600730fe5989dc",
)
_OPENGEN = Source(
    "opengen-500.jsonl",
    f"{_COPY}/opengen_500.jsonl",
    "f9f18f0ccc95d4348656682122462abd72d007d13aa702d1745081aceff0ccb9",
)
# The other rows of C4 trained the table of the ts scheme.
_ROWS = 100
# About as long as an answer of 200 tokens.
_HUMAN_PART = re.compile(r"(?:\s*\S+){0,160}")
_TWO_SENTENCES = re.compile(r"(?:.+?[a-z0-9)\"][.!?]\"?(?= [A-Z\"])){1,2}|.*", re.DOTALL)


def c4(data: Path | None, prompting: str) -> list[Task]:
    rows = read_rows(_C4, data, ("prompt", "natural_text"))
    return _tasks("c4", [(row["prompt"], row["natural_text"]) for row in rows], prompting)


def opengen(data: Path | None, prompting: str) -> list[Task]:
    """As in its paper, the prompt is a passage's first two sentences."""
    try:
        passages = [
            f"{row['prefix']} {row['targets'][0]}"
            if "prefix" in row
            else f"{row['prompt']} {row['natural_text']}"
            for row in read_rows(_OPENGEN, data, ())
        ]
    except (KeyError, IndexError):
        raise GtcwError(
            f"{_OPENGEN.name} needs 'prefix' and 'targets', or 'prompt' and 'natural_text'"
        ) from None
    starts = [_TWO_SENTENCES.findall(passage)[0] for passage in passages]
    pairs = [(start, passage[len(start) :]) for start, passage in zip(starts, passages, strict=True)]
    return _tasks("opengen", pairs, prompting)


def _tasks(name: str, pairs: list[tuple[str, str]], prompting: str) -> list[Task]:
    if prompting != CONTINUATION:
        raise GtcwError(f"{name} has texts to continue, not instructions")
    return [
        Task(f"{name}/{number}", TEXT, prefix=prefix, human=Program(prefix, _HUMAN_PART.findall(rest)[0]))
        for number, (prefix, rest) in enumerate(pairs[:_ROWS])
    ]


PROSE_BENCHMARKS = {"c4": c4, "opengen": opengen}
