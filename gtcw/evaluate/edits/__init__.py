"""Edits that code meets after it is written. Each takes whole programs and tracks their written part."""

from collections.abc import Sequence

from gtcw.errors import GtcwError
from gtcw.evaluate.edits.comments import remove_comments
from gtcw.evaluate.edits.formatting import FORMATTERS, format_all
from gtcw.evaluate.edits.renaming import QUERIES, rename_locals
from gtcw.evaluate.tasks import Program

# Each includes those before it.
UNTOUCHED, FORMATTED, STRIPPED, RENAMED = EDITS = ("untouched", "formatted", "stripped", "renamed")


def edits_for(language: str) -> tuple[str, ...]:
    return EDITS if language in QUERIES else EDITS[:3] if language in FORMATTERS else EDITS[:1]


def edit_all(edit: str, programs: Sequence[Program], language: str) -> list[Program]:
    if edit not in edits_for(language):
        raise GtcwError(f"{language} has no edit '{edit}'; it has {', '.join(edits_for(language))}")
    if edit == UNTOUCHED:
        return list(programs)
    if edit != FORMATTED:
        programs = [remove_comments(program, language) for program in programs]
    if edit == RENAMED:
        programs = [rename_locals(program, language) for program in programs]
    return format_all(programs, language)
