"""Benchmark files: from a folder, or downloaded once from their public source."""

import gzip
import hashlib
import io
import json
import urllib.request
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from gtcw.errors import GtcwError
from gtcw.files import decode, write_whole


class Source(NamedTuple):
    """A JSON Lines file. The checksum is of the uncompressed content."""

    name: str
    url: str
    sha256: str


def cache_folder(name: str) -> Path:
    folder = user_cache_path("gtcw", appauthor=False) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def read_rows(source: Source, folder: Path | None, fields: Collection[str]) -> list[dict[str, Any]]:
    """The rows of `source`, from NAME or NAME.gz in `folder`, else from the network."""
    if folder is None:
        path = _downloaded(source)
    elif not (path := folder / source.name).exists() and not (path := folder / f"{source.name}.gz").exists():
        raise GtcwError(f"{folder} has no {path.name}; it comes from {source.url}")
    return parse_rows(decode(_unpacked(path.read_bytes(), str(path)), str(path)), str(path), fields)


def parse_rows(text: str, name: str, fields: Collection[str] = ()) -> list[dict[str, Any]]:
    rows = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except ValueError:
            row = None
        if not isinstance(row, dict):
            raise GtcwError(f"{name}, line {number}: expected one JSON object a line")
        if missing := [field for field in fields if field not in row]:
            raise GtcwError(f"{name}, line {number}: '{missing[0]}' is missing")
        rows.append(row)
    if not rows:
        raise GtcwError(f"{name} is empty")
    return rows


def _downloaded(source: Source) -> Path:
    path = cache_folder("benchmarks") / source.name
    if not path.exists():
        try:
            with urllib.request.urlopen(source.url, timeout=60) as response:
                content = _unpacked(response.read(), source.url)
        except OSError as error:
            raise GtcwError(
                f"cannot download {source.url} ({error}): save it as {source.name}, "
                "gzipped or not, and pass its folder as --data"
            ) from None
        if hashlib.sha256(content).hexdigest() != source.sha256:
            raise GtcwError(f"{source.url} is not the file that this release was made for")
        write_whole(path, content)
    return path


def _unpacked(data: bytes, name: str) -> bytes:
    try:
        return gzip.decompress(data) if name.endswith(".gz") else data
    except (OSError, EOFError, zlib.error) as error:
        raise GtcwError(f"{name} is not a whole gzip file: {error}") from None
