"""The edit that acknowledges a span without changing what the code does."""

import re
from collections.abc import Callable

from lsprotocol import types
from tree_sitter import Parser

from gtcw.grammar.profile import MARKDOWN, TEXT, profile_for
from gtcw.scanning.acknowledgements import REACH, comment_for
from gtcw.scanning.documents import Document, Part
from gtcw.scanning.notebooks import NOTEBOOK
from gtcw.scanning.results import Finding
from gtcw.scanning.symbols import MAX_PARSED_BYTES
from gtcw_lsp.checking import Result
from gtcw_lsp.positions import Lines

# Nodes in which a new line would be content, or would end them early.
_VERBATIM = re.compile(r"string|comment|jsx|heredoc|preproc_(?:arg|def|function_def)")
# Lines that work only at the top of a file.
_PINNED = re.compile(r"\ufeff?(?:#!|[ \t]*#.*coding[:=]|<\?|---$)")
# A language with no grammar is known by the editor's name for it.
_FORMS = {
    "# {}": "bash elixir julia perl plaintext powershell r ruby sh shellscript text toml yaml",
    "// {}": "c-sharp cs csharp dart groovy kotlin objc objective-c php scala scss swift zig",
    "-- {}": "haskell lua sql",
    "/* {} */": "css",
    "<!-- {} -->": "html xml",
}


def acknowledgement(result: Result, finding: Finding, lines: Lines) -> types.TextEdit | None:
    """None where we know no comment that is safe."""
    document = result.document
    if document.language == NOTEBOOK:  # its lines are JSON
        return None
    first = finding.start_line - 1
    block = next(block for block in document.blocks if document.line_starts[first] < block.end)
    comment = _comment(document, block, result.snapshot.language_id)
    if comment is None:
        return None
    floor = max([first - REACH, 0, *(f.end_line for f in result.findings if f.end_line <= first)])
    is_verbatim = _verbatim_test(document, block)
    for line in [*range(first, floor - 1, -1), *range(first + 1, finding.end_line)]:
        offset = int(document.line_starts[line])
        continues = line > 0 and lines[line - 1].endswith("\\")
        is_pinned = any(_PINNED.match(lines[top]) for top in range(line, min(2, len(document.file_lines))))
        if block.start <= offset < block.end and not (continues or is_pinned or is_verbatim(offset)):
            code = lines[line].removeprefix("\ufeff")
            indentation = code[: len(code) - len(code.lstrip(" \t"))]
            start = lines.start_of(line)
            return types.TextEdit(types.Range(start, start), indentation + comment + lines.line_end)
    return None


def _comment(document: Document, block: Part, language_id: str) -> str | None:
    if block.language != TEXT or document.language == MARKDOWN:
        return comment_for(MARKDOWN if block.language == TEXT else block.language)
    words = comment_for(TEXT).removeprefix("# ")
    return next((form.format(words) for form, names in _FORMS.items() if language_id in names.split()), None)


def _verbatim_test(document: Document, block: Part) -> Callable[[int], bool]:
    profile = profile_for(block.language)
    if not profile.wheel or block.end - block.start > MAX_PARSED_BYTES:
        return lambda _: bool(profile.wheel)
    root = Parser(profile.tree_sitter_language()).parse(document.source[block.start : block.end]).root_node

    def is_verbatim(offset: int) -> bool:
        offset -= block.start
        node = root.descendant_for_byte_range(offset, offset)
        while node:
            if node.start_byte < offset < node.end_byte and _VERBATIM.search(node.type):
                return True
            node = node.parent
        return False

    return is_verbatim
