"""Secret keys and their files."""

import hmac
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from gtcw.errors import GtcwError
from gtcw.files import read_text, write_whole
from gtcw.mark.prf import Prf

FORMAT = 1
KEY_VARIABLE = "GTCW_KEY"
_SECRET_BYTES = 32
_LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_FALLBACK = re.compile(r"[!-~]{1,500}")


class NoKeyError(GtcwError):
    """No key was given and the user has none."""


@dataclass(frozen=True)
class Key:
    """A secret, a label for findings, and optionally the scheme that marks prose."""

    secret: bytes = field(repr=False)
    label: str = "default"
    fallback: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.secret, bytes) or len(self.secret) != _SECRET_BYTES:
            raise GtcwError(f"a key's secret is {_SECRET_BYTES} bytes")
        if not _LABEL.fullmatch(self.label):
            raise GtcwError("a key's label has 1 to 64 letters, digits, '_', '.' or '-'")
        if self.fallback is not None and not _FALLBACK.fullmatch(self.fallback):
            raise GtcwError("a key's fallback has 1 to 500 printable ASCII characters and no blanks")

    @classmethod
    def generate(cls, label: str = "default", fallback: str | None = None) -> "Key":
        return cls(os.urandom(_SECRET_BYTES), label, fallback)

    @classmethod
    def load(cls, path: str | Path | None = None) -> "Key":
        """The key in `path`, else in GTCW_KEY, else in the config folder; the first, if there are several."""
        return load_keys(path)[0]

    @property
    def fingerprint(self) -> str:
        """A public name for the secret, which tells nothing about it."""
        return hmac.digest(self.secret, b"fingerprint", "sha256")[:4].hex()

    def prf(self, purpose: str) -> Prf:
        return Prf(self.secret, purpose)

    def reveal(self) -> str:
        """The key's line in a key file, secret included."""
        fallback = f" fallback={self.fallback}" if self.fallback else ""
        return (
            f"gtcw-key format={FORMAT} label={self.label}{fallback} "
            f"fingerprint={self.fingerprint} secret={self.secret.hex()}\n"
        )

    def save(self, path: str | Path | None = None) -> Path:
        """Write a new key file, by default in the config folder, and return its path."""
        target = default_key_path() if path is None else Path(path)
        if os.path.lexists(target):
            raise GtcwError(f"{target} exists, and a key file is never overwritten")
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(target, self.reveal(), secret=True)
        return target


def default_key_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("gtcw", appauthor=False) / "default.key"


def load_keys(path: str | Path | None = None) -> list[Key]:
    """Every key in `path`, else in GTCW_KEY, else in the config folder."""
    if path is None:
        if text := os.environ.get(KEY_VARIABLE, "").strip():
            return parse_keys(text, KEY_VARIABLE)
        path = default_key_path()
        if not os.path.lexists(path):
            raise NoKeyError(f"no key: pass --key FILE, set {KEY_VARIABLE}, or run 'gtcw keygen'")
    elif "secret=" in str(path):
        raise GtcwError(f"expected the path of a key file, not the key itself, which goes in {KEY_VARIABLE}")
    return parse_keys(read_text(path), f"key file {path}")


def parse_keys(text: str, source: str) -> list[Key]:
    """Read one key a line. Errors name `source` and never quote the text."""
    lines = enumerate(text.removeprefix("\ufeff").splitlines(), 1)
    keys = [
        _parse_line(line, f"{source}, line {number}")
        for number, line in lines
        if line.strip() and not line.lstrip().startswith("#")
    ]
    if not keys:
        raise GtcwError(f"{source} holds no key")
    return keys


def _parse_line(line: str, place: str) -> Key:
    magic, *pairs = line.split()
    if magic != "gtcw-key":
        raise GtcwError(f"{place}: not a GTCW key, which starts with 'gtcw-key'")
    fields = {name: value for name, _, value in (pair.partition("=") for pair in pairs)}
    if fields.get("format", str(FORMAT)) != str(FORMAT):
        raise GtcwError(f"{place}: this release reads key format {FORMAT} only; upgrade GTCW")
    try:
        key = Key(bytes.fromhex(fields["secret"]), fields["label"], fields.get("fallback"))
        intact = "format" in fields and key.fingerprint == fields["fingerprint"]
    except (KeyError, ValueError, GtcwError):
        intact = False
    if not intact:
        raise GtcwError(f"{place}: the key is damaged or incomplete")
    return key
