"""Real formatters, each run once for many programs."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gtcw.errors import GtcwError
from gtcw.evaluate.running.sandbox import find_tool
from gtcw.evaluate.tasks import Program

_CLANG_FORMAT = ("clang-format", "-i", "--style={BasedOnStyle: Google, FixNamespaceComments: false}")
FORMATTERS = {
    "python": (".py", ("ruff", "format", "--isolated", "--no-cache")),
    "go": (".go", ("gofmt", "-w")),
    "c": (".c", _CLANG_FORMAT),
    "cpp": (".cpp", _CLANG_FORMAT),
    "java": (".java", _CLANG_FORMAT),
    "javascript": (".js", _CLANG_FORMAT),
    "typescript": (".ts", _CLANG_FORMAT),
}
_FILES_A_CALL = 2000
_LETTER = re.compile(r"[^\W\d]")
_BLANK_TO_LINE_END = re.compile(r"(?:[ \t]*\n)?")


def format_all(programs: Sequence[Program], language: str) -> list[Program]:
    """A program that the formatter cannot parse stays as it is."""
    suffix, (tool, *flags) = FORMATTERS[language]
    texts = list(dict.fromkeys(program.text for program in programs))
    names = [f"{number}{suffix}" for number in range(len(texts))]
    with TemporaryDirectory() as folder:
        for name, text in zip(names, texts, strict=True):
            Path(folder, name).write_bytes(text.encode())
        for start in range(0, len(names), _FILES_A_CALL):
            command = [find_tool(tool), *flags, *names[start : start + _FILES_A_CALL]]
            ran = subprocess.run(
                command, cwd=folder, env={}, capture_output=True, text=True, errors="replace"
            )
            # A complaint about a file names it. Anything else would pass off unformatted code as formatted.
            if ran.returncode < 0 or (ran.returncode and not re.search(rf"\d{suffix}\b", ran.stderr)):
                raise GtcwError(f"{tool} failed with status {ran.returncode}: {ran.stderr[:300]}")
        results = {
            text: Path(folder, name).read_text("utf-8") for name, text in zip(names, texts, strict=True)
        }
    return [_divided(results[program.text], program.given) for program in programs]


def _divided(formatted: str, given: str) -> Program:
    """Find the end of `given`. Formatters change blanks, punctuation and digits, but keep the letters."""
    if not given:
        return Program("", formatted)
    given_ends, ends = ([0, *(found.end() for found in _LETTER.finditer(t))] for t in (given, formatted))
    letters = min(len(given_ends), len(ends)) - 1
    position = ends[letters]
    next_letter = ends[letters + 1] - 1 if letters + 1 < len(ends) else len(formatted)
    one_kind_of_quote = formatted.replace("'", '"')
    for mark in "".join(given[given_ends[-1] :].replace("'", '"').split()):
        position = max(position, one_kind_of_quote.find(mark, position, next_letter) + 1)
    if blank := _BLANK_TO_LINE_END.match(formatted, position):
        position = blank.end()
    return Program(formatted[:position], formatted[position:])
