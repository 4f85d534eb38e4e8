"""The cells of a Jupyter notebook, with the line of the file on which each of their lines is stored."""

import json
import re
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from gtcw.grammar.profile import MARKDOWN, TEXT, find_profile

NOTEBOOK = "notebook"
MAX_NESTING = 100

_MAGIC = re.compile(r"^[ \t]*+(?:%%?[A-Za-z]|![A-Za-z./]).*", re.MULTILINE)
_LINE_END = re.compile(r"\r\n?")


class NotebookError(ValueError):
    """Its message is the reason for skipping the file."""


class Cell(NamedTuple):
    language: str
    text: str  # ends with a line break
    file_lines: list[int]


class _Placed(str):
    line: int


def read_cells(text: str) -> list[Cell]:
    """`text` has LF line ends."""
    try:
        notebook = _load(text)
        metadata = notebook.get("metadata", {})
        kernel = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get(
            "language"
        )
        profile = find_profile(re.sub(r"(?<=\+)\d+$", "", kernel or "python"))
        languages = {"code": profile.name if profile else TEXT, "markdown": MARKDOWN}
        return [_cell(cell["source"], languages.get(cell["cell_type"], TEXT)) for cell in notebook["cells"]]
    except json.JSONDecodeError as error:
        raise NotebookError(f"a notebook that is not valid JSON (line {error.lineno})") from None
    except (AttributeError, KeyError, TypeError):
        raise NotebookError("not a notebook of format 4") from None


def _cell(source: _Placed | list[_Placed], language: str) -> Cell:
    pieces, file_lines, line_is_open = [], [], False
    for stored in filter(None, [source] if isinstance(source, str) else source):
        piece = _LINE_END.sub("\n", stored)
        was_open, line_is_open = line_is_open, not piece.endswith("\n")
        file_lines += [stored.line] * (piece.count("\n") + line_is_open - was_open)
        pieces.append(piece)
    text = "".join(pieces) + "\n" * line_is_open
    return Cell(language, _MAGIC.sub("", text) if language == "python" else text, file_lines)


def _load(text: str) -> Any:
    """Parse JSON with the standard decoder, noting each string's line and the depth."""
    decoder: Any = json.JSONDecoder(parse_int=float)
    parse_string = decoder.parse_string
    line, counted, depth = 1, 0, 0

    def placed_string(text: str, start: int, strict: bool) -> tuple[str, int]:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, start), start
        value, end = parse_string(text, start, strict)
        placed = _Placed(value)
        placed.line = line
        return placed, end

    def limited(parse: Any) -> Any:
        def parse_nested(*arguments: Any) -> Any:
            nonlocal depth
            depth += 1
            if depth > MAX_NESTING:
                raise NotebookError(f"a notebook nested more than {MAX_NESTING} deep")
            parsed = parse(*arguments)
            depth -= 1
            return parsed

        return parse_nested

    decoder.parse_string = placed_string
    decoder.parse_array, decoder.parse_object = limited(decoder.parse_array), limited(decoder.parse_object)
    decoder.scan_once = py_make_scanner(decoder)
    return decoder.decode(text)
