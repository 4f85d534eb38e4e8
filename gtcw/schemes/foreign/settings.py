"""Another library's watermark settings, which stand where our key file would."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gtcw.errors import GtcwError
from gtcw.files import read_text
from gtcw.mark.keys import Key
from gtcw.schemes.scheme import Scheme


@dataclass(frozen=True)
class ForeignKey(Key):
    """The settings hold the library's secret, so errors name them and never quote them."""

    settings: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    @classmethod
    def of(cls, library: str, settings: Mapping[str, Any]) -> "ForeignKey":
        secrets = [str(settings.get(name)) for name in ("key", "hashing_key", "keys")]
        return cls(hashlib.sha256(" ".join(secrets).encode()).digest(), library, settings=settings)

    def whole(self, name: str, default: int | None, low: int, high: int) -> int:
        value = self.settings.get(name, default)
        if isinstance(value, str) and value.isdecimal() and len(value) <= 20:
            value = int(value)  # JSON often quotes numbers past 2^53
        if type(value) is not int or not low <= value <= high:
            raise GtcwError(f"the {self.label} settings need {name!r}, a whole number from {low} to {high}")
        return value

    def share(self, name: str, default: float) -> float:
        value = self.settings.get(name, default)
        if not isinstance(value, int | float) or not 0 <= value <= 1:
            raise GtcwError(f"in the {self.label} settings, {name!r} is a number from 0 to 1")
        return value

    def choice(self, name: str, *choices: str) -> str:
        """The first choice is the default."""
        value = self.settings.get(name, choices[0])
        if value not in choices:
            raise GtcwError(f"of the {self.label} setting {name!r}, GTCW reads only {', '.join(choices)}")
        return str(value)


class ForeignScheme(Scheme):
    is_written = False

    def load_keys(self, path: str | Path | None = None) -> list[Key]:
        if path is None or str(path).lstrip().startswith("{"):
            raise GtcwError(f"save the JSON of the {self.name} watermark settings, and pass it as --key FILE")
        try:
            settings = json.loads(read_text(path))
        except json.JSONDecodeError as error:
            raise GtcwError(f"{path}, line {error.lineno}: not the JSON of {self.name}'s settings") from None
        if isinstance(settings, dict):
            settings = settings.get("watermarking_config", settings)
        if not isinstance(settings, dict):
            raise GtcwError(f"{path} holds no watermark settings")
        return [ForeignKey.of(self.name, settings)]

    def _foreign(self, key: Key) -> ForeignKey:
        if not isinstance(key, ForeignKey):
            raise GtcwError(f"{self.name} marks are read with that library's settings, not with a GTCW key")
        return key
