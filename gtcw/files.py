"""Reading users' text and writing results."""

import os
import sys
import tempfile
from pathlib import Path

import webencodings

from gtcw.errors import GtcwError

MAX_TEXT_BYTES = 32 * 2**20


def decode(data: bytes, name: str, *, exact: bool = False) -> str:
    """Decode UTF-8, or what a byte-order mark names.

    Other bytes become U+FFFD, which the mark reads as it reads Latin-1 letters. With `exact` they
    are refused instead, for text in which every character matters.
    """
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict" if exact else "replace")[0]
    except UnicodeDecodeError:
        raise GtcwError(f"{name} is not UTF-8 text: save it as UTF-8") from None
    if "\0" in text:
        raise GtcwError(f"{name} is binary (it holds NUL bytes); if it is text, save it as UTF-8")
    return text


def read_text(path: str | Path, *, exact: bool = False) -> str:
    """Read a file, or standard input for `-`."""
    name = "standard input" if path == "-" else str(path)
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise GtcwError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > MAX_TEXT_BYTES:
        raise GtcwError(f"{name} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return decode(data, name, exact=exact)


def write_whole(path: str | Path, content: str | bytes, *, secret: bool = False) -> None:
    """Write a file completely or not at all. A `secret` has mode 0600 and never replaces a file."""
    path = Path(path)
    data = content.encode() if isinstance(content, str) else content
    try:
        if not secret and path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or a device must not be replaced
            return
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".gtcw-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600 if secret else 0o666)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())  # some file systems report a full disk only now
            (os.link if secret else os.replace)(draft, path)
    except OSError as error:
        raise GtcwError(f"cannot write {path}: {error.strerror}") from None
