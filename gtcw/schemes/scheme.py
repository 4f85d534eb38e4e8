"""What every scheme offers to generators and detectors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gtcw.errors import GtcwError
from gtcw.grammar.profile import TEXT
from gtcw.mark.keys import Key, load_keys
from gtcw.mark.verdict import Detection, Verdict
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes.evidence import Evidence, Integers
from gtcw.schemes.passage import Passage
from gtcw.schemes.step import Logits, Sampling, Step


@dataclass(frozen=True, eq=False, repr=False)
class Setting:
    """The circumstances of one answer. `embed` looks up tokens in the model's input embeddings."""

    key: Key
    language: str
    vocabulary: Vocabulary
    prompt: Sequence[int]
    sampling: Sampling
    random: "np.random.Generator"  # quoted, so that a scan does not import it
    embed: Callable[[Integers], Logits] | None = None


Marker = Callable[[Step], int]

# About how many standard deviations a marked token of prose gains. It decides when a text is too short.
TYPICAL_LIFT = 0.6


class Scheme(ABC):
    name: str
    options: Mapping[str, Any]
    # What the detector needs besides the key: "tokenizer", "language", "model", "prompt".
    needs = frozenset({"tokenizer"})
    # The tokenizer that a key's fallback names.
    tokenizer: str | None = None
    needs_sampling = False
    lift = TYPICAL_LIFT
    # Whether a local model can write it.
    is_written = True

    @property
    def unscannable(self) -> str | None:
        """Why a scan cannot look for this scheme, if it cannot."""
        if "model" in self.needs:
            return (
                f"{self.name} is detected by rerunning the model, which a scan does not do; use 'gtcw detect'"
            )
        return None

    def load_keys(self, path: str | Path | None = None) -> list[Key]:
        return load_keys(path)

    def read(self, passage: Passage) -> Any:
        """The part of detection that needs no key."""
        return passage

    @abstractmethod
    def weigh(self, reading: Any, key: Key) -> Evidence: ...

    def judge(self, evidence: Evidence, key: Key, alpha: float, language: str) -> Detection:
        scored = max(len(part.distinct()) for part in evidence.parts())
        return self._detection(evidence, key, alpha, language, scored)

    def _detection(self, evidence: Evidence, key: Key, alpha: float, language: str, scored: int) -> Detection:
        lift = self.lift if language == TEXT else self.lift / 2  # code has far less entropy to spend
        log_p = evidence.log_p()
        verdict = Verdict.of(log_p, -(lift**2) * scored / 2, alpha)
        return Detection(verdict, log_p, scored, evidence.green, key.label, key.fingerprint, self.name)

    def objection(self, sampling: Sampling) -> str | None:
        """Why the scheme would leave no mark under these settings, if so."""
        if self.needs_sampling and (sampling.temperature == 0 or sampling.top_k == 1):
            return f"{self.name} marks by sampling, so it needs a temperature above 0 and a top-k above 1"
        return None

    def marker(self, setting: Setting) -> Marker:
        """The function that picks each token of one answer."""
        raise GtcwError(f"{self.name} is a mark that GTCW reads but does not write")

    def chooser(self, setting: Setting) -> Callable[[Logits], int]:
        """The same as a function of each step's logits, which keeps the history itself."""
        mark, history = self.marker(setting), list(setting.prompt)
        if objection := self.objection(setting.sampling):
            raise GtcwError(objection)

        def choose(logits: Logits) -> int:
            history.append(mark(Step(logits, setting.sampling, history, len(history) - len(setting.prompt))))
            return history[-1]

        return choose


def within(name: str, value: float, low: float, high: float = np.inf, *, ends: bool = False) -> Any:
    """Return an option's value, or refuse one at which the scheme would not work."""
    if not (low <= value <= high if ends else low < value < high):
        if high == np.inf:
            wanted = f"{'at least' if ends else 'above'} {low:g}"
        else:
            wanted = f"from {low:g} to {high:g}" if ends else f"strictly between {low:g} and {high:g}"
        raise GtcwError(f"{name} must be {wanted}, not {value:g}")
    return value


def one_of(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise GtcwError(f"{name} is one of {', '.join(choices)}, not {value!r}")
    return value
