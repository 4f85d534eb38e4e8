"""A source made ready for the search: plain bytes, their languages, and where their lines lie in the file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gtcw.grammar.profile import MARKDOWN, TEXT, language_of_path, profile_for, profiles
from gtcw.mark.fences import regions
from gtcw.mark.sites import Sites, read_sites
from gtcw.scanning.acknowledgements import lift_comments
from gtcw.scanning.notebooks import NOTEBOOK, read_cells
from gtcw.scanning.sources import Source
from gtcw.scanning.spans import Indices

SiteReader = Callable[[bytes, str], Sites]


class Part(NamedTuple):
    start: int
    end: int
    language: str


@dataclass(eq=False)
class Document:
    """Lines are those of `source`, from 0. They differ from the file's only in a notebook."""

    language: str
    source: bytes  # UTF-8 with LF line ends and acknowledgements blanked
    parts: list[Part]  # the whole, or a notebook's cells
    line_starts: Indices  # and lastly the end
    file_lines: Indices
    comments: dict[int, str]  # the reasons of acknowledgements, by line
    read: SiteReader

    @cached_property
    def sites(self) -> Sites:
        if self.language != NOTEBOOK:
            return self.read(self.source, self.language)
        return Sites.join(
            self.read(self.source[start:end], language).shifted(start) for start, end, language in self.parts
        )

    @cached_property
    def blocks(self) -> list[Part]:
        """The parts, with Markdown cut into its prose and its fenced code."""
        blocks = []
        for part in self.parts:
            if part.language != MARKDOWN:
                blocks.append(part)
                continue
            for start, end, fence in regions(self.source[part.start : part.end]):
                blocks.append(Part(part.start + start, part.start + end, fence.language() if fence else TEXT))
        return blocks

    def cell_at(self, offset: int) -> int | None:
        if self.language != NOTEBOOK:
            return None
        return next(number for number, part in enumerate(self.parts, 1) if offset < part.end)


def language_named(name: str) -> str:
    if name.lower() in (NOTEBOOK, "ipynb"):
        return NOTEBOOK
    named = profile_for(name).name
    return named if named in profiles() else TEXT


def language_of(path: str) -> str:
    return NOTEBOOK if path.lower().endswith(".ipynb") else language_of_path(path) or TEXT


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_document(source: Source, read: SiteReader = read_sites) -> Document:
    assert source.text is not None, "the source has been loaded"
    language = language_named(source.language) if source.language else language_of(source.path)
    text = plain_line_ends(source.text.removeprefix("\ufeff"))
    if language == NOTEBOOK:
        cells = read_cells(text)
        texts = [cell.text.encode(errors="replace") for cell in cells]
        ends = accumulate(map(len, texts))
        parts = [Part(end - len(t), end, c.language) for end, t, c in zip(ends, texts, cells, strict=True)]
    else:
        texts = [text.encode(errors="replace")]
        parts = [Part(0, len(texts[0]), language)]
    data, reasons = lift_comments(b"".join(texts))
    is_start = np.ones(len(data) + 1, bool)
    np.equal(np.frombuffer(data, np.uint8)[:-1], ord("\n"), out=is_start[1:-1])
    starts = is_start.nonzero()[0]
    if language == NOTEBOOK:
        file_lines = np.array([line for cell in cells for line in cell.file_lines], np.intp)
    else:
        file_lines = np.arange(1, len(starts))
    comments = {int(starts.searchsorted(offset)): reason for offset, reason in reasons.items()}
    return Document(language, data, parts, starts, file_lines, comments, read)
