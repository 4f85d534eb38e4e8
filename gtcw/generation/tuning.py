"""How hard each writer pushes. None of this is part of the format: the detector needs none of it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from gtcw.errors import GtcwError
from gtcw.grammar.profile import MARKDOWN, profile_for


@dataclass(frozen=True)
class Tuning:
    # A candidate competes if its regret, times the price of what is at stake, is within `max_regret`.
    max_regret: float = 1.0
    prose_price: float = 0.5
    logic_price: float = 4.0  # operators, numbers, strings, line breaks and indentation
    statement_price: float = 4.0  # a line's first word, which often chooses the algorithm
    # Each new green site earns (1 / green_temperature - 1) * (floor - regret).
    green_temperature: float = 0.9
    floor: float = 8.0
    # A new name may be swapped for one within `name_regret`; each green draw earns `name_bonus`.
    name_regret: float = 4.0
    kin_price: float = 0.3  # of the regret of a synonym or an abbreviation
    name_bonus: float = 2.5
    # Lookahead only.
    beams: int = 4
    margin: float = 3.0  # a beam this far behind the leader is dropped
    delay: int = 24  # tokens after which the leader's choice is final
    doubt_price: float = 1.0  # of each nat by which the model's own choice falls short of certainty
    rivals: int = 3  # other names that are tried out at once
    agreement: int = 2  # tokens after the name on which a rival must agree
    agreement_price: float = 2.0

    def __post_init__(self) -> None:
        if not all(0 <= value < math.inf for value in asdict(self).values()):
            raise GtcwError("the options of the gtcw scheme are finite and not negative")
        if not 0 < self.green_temperature <= 1:
            raise GtcwError("green_temperature must be above 0 and at most 1")
        for name in ("beams", "delay", "agreement", "prose_price", "logic_price", "kin_price"):
            if not getattr(self, name):
                raise GtcwError(f"{name} must be above 0")

    @property
    def name_reach(self) -> float:
        return self.name_regret / min(1.0, self.kin_price)

    def bonus(self, regret: float) -> float:
        """What one more green site is worth to a token with this regret."""
        return (1 / self.green_temperature - 1) * max(0.0, self.floor - regret)


STRENGTHS = ("balanced", "strong")
WRITERS = ("renaming", "lookahead", "per-step")

_STRONG = Tuning(
    max_regret=3,
    statement_price=1,
    logic_price=1.5,
    green_temperature=0.8,
    name_regret=5,
    margin=6,
)
_BY_STEP = {"balanced": Tuning(green_temperature=0.85), "strong": replace(_STRONG, green_temperature=0.7)}
_PRESETS = {
    "renaming": _BY_STEP,  # which is how it marks prose
    "lookahead": {"balanced": Tuning(), "strong": _STRONG},
    "per-step": _BY_STEP,
}


def usual_writer(strength: str, language: str) -> str:
    has_names = language == MARKDOWN or profile_for(language).wheel
    return "renaming" if strength == "balanced" and has_names else "lookahead"


def tuning_for(writer: str, strength: str, options: Mapping[str, str] | None = None) -> Tuning:
    if strength not in _PRESETS.get(writer, ()):
        raise GtcwError(f"the strength is one of {STRENGTHS} and the writer one of {WRITERS}")
    types = {name: type(value) for name, value in asdict(Tuning()).items()}
    try:
        changes = {name: types[name](value) for name, value in (options or {}).items()}
    except (KeyError, ValueError) as error:
        raise GtcwError(f"bad option for gtcw ({error}); it takes numbers for: {', '.join(types)}") from None
    return replace(_PRESETS[writer][strength], **changes)
