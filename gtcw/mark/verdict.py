"""The result of one test, for every scheme and surface."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from gtcw.errors import GtcwError
from gtcw.mark.statistics import format_p

DEFAULT_ALPHA = 1e-4


class Verdict(StrEnum):
    MARKED = "marked"
    NONE = "none"
    TOO_SHORT = "too-short"
    NOT_CHECKED = "not-checked"

    @classmethod
    def of(cls, log_p: float, typical_log_p: float, alpha: float) -> "Verdict":
        """Judge `log_p`, given what marked text of this length would typically reach."""
        if not 0 < alpha < 1:
            raise GtcwError(f"the threshold must lie between 0 and 1, not {alpha}")
        if log_p < math.log(alpha):
            return cls.MARKED
        return cls.NONE if typical_log_p < math.log(alpha) else cls.TOO_SHORT

    @property
    def meaning(self) -> str:
        return {
            Verdict.MARKED: "the key's mark is present",
            Verdict.NONE: "no mark of this key was found, which does not show that a person wrote it",
            Verdict.TOO_SHORT: "too short to tell: marked text of this length is usually missed",
            Verdict.NOT_CHECKED: "nothing was checked",
        }[self]


class Count(NamedTuple):
    scored: int
    green: int


@dataclass(frozen=True)
class Detection:
    """One question asked of a whole text. `green` is None where a scheme's scores are not colours."""

    verdict: Verdict
    log_p: float
    scored: int
    green: int | None
    key: str
    fingerprint: str
    scheme: str = "gtcw"
    channels: Mapping[str, Count] = field(default_factory=dict)

    @property
    def p_value(self) -> float:
        return math.exp(self.log_p)

    def describe(self) -> str:
        """A few lines for people."""
        counted = f"{self.scored} scored" if self.green is None else f"{self.green} of {self.scored} green"
        key = f"key '{self.key}' ({self.fingerprint})"
        lines = [
            f"{self.verdict}: {self.verdict.meaning}",
            f"p = {format_p(self.log_p)}; {counted}; scheme {self.scheme}; {key}",
            *(f"  {name:8} {green} of {scored} green" for name, (scored, green) in self.channels.items()),
        ]
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": 1,
            "verdict": self.verdict.value,
            "p_value": self.p_value,
            "log10_p": self.log_p / math.log(10),
            "scored": self.scored,
            "green": self.green,
            "channels": {name: count._asdict() for name, count in self.channels.items()},
            "scheme": self.scheme,
            "key": self.key,
            "fingerprint": self.fingerprint,
        }
