"""One version of a buffer, put through the scan."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import unquote, urlsplit

from pygls.uris import to_fs_path

from gtcw.errors import GtcwError
from gtcw.grammar.profile import TEXT, find_profile
from gtcw.mark.keys import Key
from gtcw.mark.verdict import Verdict
from gtcw.scanning.documents import Document, language_of, read_document
from gtcw.scanning.formats.summary import summary
from gtcw.scanning.results import Finding, Report, Skipped
from gtcw.scanning.scanner import LocalScanner, Scanner, scan_text
from gtcw.scanning.settings import Settings, find_settings
from gtcw.scanning.sources import EXCLUDED, Source, reason_by_name
from gtcw_lsp.rereading import Rereader

_EDITORS_NAMES = {"javascriptreact": "javascript", "typescriptreact": "tsx", "c_header": "c"}


@dataclass(frozen=True)
class Snapshot:
    uri: str
    version: int
    text: str
    language_id: str

    @property
    def file(self) -> str | None:
        """Unsaved buffers and a notebook's cells have none."""
        return to_fs_path(self.uri)

    @property
    def name(self) -> str:
        return unquote(urlsplit(self.uri).path).rpartition("/")[2]

    @property
    def language(self) -> str:
        """By name, as in `gtcw scan`; the editor decides only where the name does not."""
        if self.file and (by_name := language_of(self.name)) != TEXT:
            return by_name
        profile = find_profile(_EDITORS_NAMES.get(self.language_id, self.language_id))
        return profile.name if profile else TEXT


@dataclass(frozen=True)
class Result:
    """Without a `report`, the buffer was not checked: it was `skipped` or there was an `error`."""

    snapshot: Snapshot
    report: Report | None = None
    skipped: str = ""
    error: GtcwError | None = None
    keys: tuple[Key, ...] = ()  # a remote scan has none, and so no colours

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.report.findings if self.report else ()

    @property
    def verdict(self) -> Verdict:
        return self.report.verdict if self.report else Verdict.NOT_CHECKED

    @property
    def detail(self) -> str:
        if self.report:
            return " ".join(reversed(summary(self.report)))
        return f"Not checked: {str(self.error or self.skipped).removeprefix('not checked: ')}"

    @cached_property
    def document(self) -> Document:
        return read_document(Source(self.snapshot.name, self.snapshot.text, self.snapshot.language))

    def findings_on(self, first: int, last: int) -> list[Finding]:
        """Those that touch these lines, counted from 0."""
        return [f for f in self.findings if f.start_line - 1 <= last and first < f.end_line]


class Checker:
    """`connect` is tried at each check until it succeeds, so a key made later is found without a restart."""

    def __init__(self, connect: Callable[[], Scanner]) -> None:
        self._connect = connect
        self._scanner: Scanner | None = None

    def check(self, snapshot: Snapshot, read: Rereader) -> Result:
        try:
            return self._check(snapshot, read)
        except GtcwError as error:
            return Result(snapshot, error=error)

    def _check(self, snapshot: Snapshot, read: Rereader) -> Result:
        scanner = self._scanner = self._scanner or self._connect()
        file = snapshot.file
        settings = find_settings(os.path.dirname(file)) if file else Settings()
        if reason := EXCLUDED if file and settings.excludes(file) else reason_by_name(snapshot.name):
            return Result(snapshot, skipped=reason)
        source = Source.from_bytes(snapshot.name, snapshot.text.encode(errors="replace"))
        if isinstance(source, Skipped):
            return Result(snapshot, skipped=source.reason)
        language = snapshot.language
        # The editor shows which function a span is in, so that parse is saved.
        if isinstance(scanner, LocalScanner):
            keys = scanner.keys
            report = scan_text(
                snapshot.text,
                keys,
                path=source.path,
                language=language,
                settings=settings,
                read=read,
                symbols=False,
            )
        elif language == TEXT:  # which is what .env and the like are
            return Result(snapshot, skipped="only code and Markdown are sent to a remote server")
        else:
            keys = ()
            report = scanner.scan([replace(source, language=language)], settings)
            report = replace(report, findings=tuple(replace(f, symbols=()) for f in report.findings))
        if report.skipped:
            return Result(snapshot, skipped=report.skipped[0].reason)
        return Result(snapshot, report, keys=keys)
