"""The sites of a text that is still being written.

A stream is immutable, so trying a candidate token or forking a beam copies nothing. It runs the same
lexer, recogniser and rules as `read_sites`, on a short context and the last few pieces.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gtcw.grammar.lexemes import LEXEME, Lexemes, Role
from gtcw.grammar.profile import MARKDOWN, TEXT, profile_for
from gtcw.grammar.reader import LOOK_BEHIND, OPENING, UNSETTLED_PIECES, Reader, reader_for
from gtcw.grammar.recogniser import REJECTED, State
from gtcw.mark.fences import Fence, may_become_fence, regions
from gtcw.mark.rules import Digests, Reading

_NO_DIGESTS: Digests = np.zeros(0, np.uint64)
_NO_LEXEMES: Lexemes = np.zeros(0, LEXEME)

# Stands for whatever comes next, so that a name at the very end shows the sites it would have if bound.
_ANY_LEXEME = np.zeros(1, LEXEME)
_ANY_LEXEME["role"], _ANY_LEXEME["rules_before"] = Role.SEPARATOR, 0xFF


class OpenName(NamedTuple):
    """The text ends in a new name, which the next lexeme may show to be bound."""

    digests: Digests  # the binding site, then any name site
    whole: int
    first_word: int
    declared: bool


class Step(NamedTuple):
    """What a stream knows after a chunk."""

    settled: Digests = _NO_DIGESTS  # sites that the chunk made final
    pending: Digests = _NO_DIGESTS  # the further sites that the text has if it ends here
    settled_names: tuple[int, ...] = ()  # local names and their first words, likewise
    pending_names: tuple[int, ...] = ()
    open_name: OpenName | None = None
    role: Role = Role.SILENT  # of the last lexeme
    rejected: int = 0  # lexemes that the grammar refuses, among the pending ones


@dataclass(frozen=True, slots=True, eq=False)
class CodeStream:
    reader: Reader
    state: State | None = None
    context: Lexemes | None = None
    tail: bytes = OPENING
    tail_start: int = 0  # the bytes before it are settled, and kept only to be looked behind at

    def feed(self, chunk: bytes) -> tuple["CodeStream", Step]:
        reader, text = self.reader, self.tail + chunk
        pieces = reader.lexer.cut(text, self.tail_start)
        settling, unsettled = pieces[:-UNSETTLED_PIECES], pieces[-UNSETTLED_PIECES:]
        context = _NO_LEXEMES if self.context is None else self.context
        settled, state = reader.read(settling, self.state)
        last, _ = reader.read(unsettled, state)
        lexemes = np.frombuffer(b"".join((context, settled, last, _ANY_LEXEME)), LEXEME)  # type: ignore[arg-type]
        first_new, first_unsettled, end = len(context), len(context) + len(settled), len(lexemes) - 1

        reading = Reading(lexemes, reader.profile)
        digests, anchors, triggers = reading.sites()
        open_name = None
        if (hoped := triggers == end).any():
            anchor = int(anchors[hoped][0])
            whole, first_word = int(lexemes["whole"][anchor]), int(lexemes["first_word"][anchor])
            open_name = OpenName(digests[hoped], whole, first_word, reading.declares(anchor))
        step = Step(
            digests[(triggers >= first_new) & (triggers < first_unsettled)],
            digests[(triggers >= first_unsettled) & ~hoped],
            tuple(reading.local_names(first_new, first_unsettled)),
            tuple(reading.local_names(first_unsettled, end)),
            open_name,
            Role(next(filter(None, reversed(last["role"].tolist())), 0)),
            last["signature"].tolist().count(REJECTED),
        )
        if not settling:
            return CodeStream(reader, self.state, self.context, text, self.tail_start), step
        tail_start = len(text) - sum(map(len, unsettled))
        kept = max(0, tail_start - LOOK_BEHIND)
        return CodeStream(
            reader, state, reading.context(first_unsettled), text[kept:], tail_start - kept
        ), step


@dataclass(frozen=True, slots=True, eq=False)
class MarkdownStream:
    """Prose with fenced blocks. A fence that names no language holds `default`."""

    default: str
    inner: CodeStream
    fence: Fence | None = None
    held: bytes = b""  # the unfinished line, while it may yet turn out to be a fence
    at_line_start: bool = True

    @property
    def reader(self) -> Reader:
        return self.inner.reader

    def feed(self, chunk: bytes) -> tuple["MarkdownStream", Step]:
        # The leading byte tells the fence pattern whether a line starts here.
        text = (b"\n" if self.at_line_start else b"-") + self.held + chunk
        # A last CR may be half of a CRLF, so its line counts as unfinished.
        line_start = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        holds = line_start > 0 and may_become_fence(text[line_start:])
        end = line_start if holds else len(text)
        inner, step, fence = self.inner, Step(), self.fence
        settled: list[Digests] = []
        names: tuple[int, ...] = ()
        for index, (start, stop, fence) in enumerate(regions(text[:end], self.fence, 1)):
            if index:
                settled.append(step.pending)
                names += step.pending_names
                inner = CodeStream(reader_for(fence.language(self.default) if fence else TEXT))
            inner, step = inner.feed(text[start:stop])
            settled.append(step.settled)
            names += step.settled_names
        at_line_start = holds or text.endswith(b"\r")
        return (
            replace(self, inner=inner, fence=fence, held=text[end:], at_line_start=at_line_start),
            step._replace(settled=np.concatenate(settled), settled_names=names),
        )


Stream = CodeStream | MarkdownStream


def open_stream(language: str, fenced_default: str = TEXT) -> Stream:
    if profile_for(language).name == MARKDOWN:
        return MarkdownStream(fenced_default, CodeStream(reader_for(TEXT)))
    return CodeStream(reader_for(language))
