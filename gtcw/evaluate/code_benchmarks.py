"""HumanEval+, MBPP+ and HumanEvalPack as tasks."""

from pathlib import Path
from typing import Any

from gtcw.evaluate.data import Source, read_rows
from gtcw.evaluate.tasks import INSTRUCTION, Program, Task

_GITHUB = "https://raw.githubusercontent.com"
_HUMANEVAL = Source(
    "HumanEvalPlus-v0.1.10.jsonl",
    f"{_GITHUB}/evalplus/humanevalplus_release/200defce9e3429d28ca215b6dd061c0f7f31c18b/HumanEvalPlus.jsonl.gz",
    "42526ec0e7d5f3ee0b06d6ced98f8c8bae3d76519151bfb3d36f79010645bd7f",
)
_MBPP = Source(
    "MbppPlus-v0.2.0.jsonl",
    f"{_GITHUB}/evalplus/mbppplus_release/64fc4195b858a17cdfdb3324f0baf37939144e14/MbppPlus.jsonl.gz",
    "b54e762755248ca411b523c917fa9f93c07b5ff2966bf60b3917b853926a3dad",
)
_PACK = f"{_GITHUB}/bigcode-project/octopack/e17a8f6470264286bc6a52eb8263582083bf3bf6/evaluation/create"
_PACK_CHECKSUMS = {
    "cpp": "891a390c1b9d2cb85dd8fbebcf1d88dbdd565734a6b2b3259f9ddb3fe95e33d7",
    "java": "a8d077d300bbdc2eda91e1a733deb2944678bce8fcc7eb272214626516768cc1",
    "go": "0ee2cdca46d70afb33d913a0d4b205624fe4ded2f28c2efdb241727221837993",
}
_FIELDS = ("task_id", "prompt", "entry_point", "canonical_solution")
_EVALPLUS_FIELDS = (*_FIELDS, "base_input", "plus_input", "atol")

_AFTER_PROGRAM = ("\nassert", "\nprint(", "\nif __name__", "\n# Test", "\n# Example", '\n"""', "```")
_AFTER_FUNCTION = (*_AFTER_PROGRAM, "\ndef ", "\nclass ", "\nif ", "\n#", "\n@", "\nimport ", "\nfrom ")
_LAST_BRACE = "\n}"


def humaneval_plus(data: Path | None, prompting: str) -> list[Task]:
    rows = read_rows(_HUMANEVAL, data, _EVALPLUS_FIELDS)
    return [_task(row, "python", prompting, _completing(row, "python"), _AFTER_FUNCTION) for row in rows]


def mbpp_plus(data: Path | None, prompting: str) -> list[Task]:
    rows = read_rows(_MBPP, data, _EVALPLUS_FIELDS)
    return [_task(row, "python", prompting, row["prompt"].strip('"\n'), _AFTER_PROGRAM) for row in rows]


def humanevalpack(language: str, data: Path | None, prompting: str) -> list[Task]:
    source = Source(
        f"humanevalpack-{language}.jsonl",
        f"{_PACK}/humaneval-x/data/{language}/data/humanevalpack.jsonl",
        _PACK_CHECKSUMS[language],
    )
    rows = read_rows(source, data, (*_FIELDS, "test"))
    if language == "go":
        rows = [{**row, "prompt": "package main\n\n" + row["prompt"].lstrip("\n")} for row in rows]
    stop = (_LAST_BRACE, "\n```")
    return [_task(row, language, prompting, _completing(row, language), stop, _LAST_BRACE) for row in rows]


def _completing(row: dict[str, Any], language: str) -> str:
    return (
        f"Complete the function `{row['entry_point']}` and give the whole code.\n\n"
        f"```{language}\n{row['prompt'].strip()}\n```"
    )


def _task(
    row: dict[str, Any],
    language: str,
    prompting: str,
    instruction: str,
    stop: tuple[str, ...],
    closer: str = "",
) -> Task:
    human = Program(row["prompt"], row["canonical_solution"])
    if prompting == INSTRUCTION:
        return Task(row["task_id"], language, instruction=instruction, human=human, tests=row)
    return Task(row["task_id"], language, None, row["prompt"], stop, closer, human, row)
