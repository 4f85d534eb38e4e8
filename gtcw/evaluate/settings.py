"""A setting: a scheme and how it writes, as in `kgw:delta=2,temperature=0.8`."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gtcw.errors import GtcwError
from gtcw.evaluate.tasks import Task
from gtcw.generation.request import UNMARKED, Request
from gtcw.generation.tuning import tuning_for
from gtcw.mark.keys import Key
from gtcw.schemes import load_scheme, parse_options
from gtcw.schemes.scheme import Scheme
from gtcw.schemes.step import Sampling

_OURS = "gtcw"
_ANY_TASK = Task("", "text")
_REQUEST_FIELDS: dict[str, type] = {
    "strength": str,
    "writer": str,
    "temperature": float,
    "top_k": int,
    "top_p": float,
}
# Changes only the name, to keep apart the answers of two versions of a writer.
_TAG = "tag"
# These differ from another scheme only in the detector, so they read its answers.
_WRITTEN_AS = {"ewd": "kgw"}


def evaluation_key(seed: int, number: int) -> Key:
    """Public by design: anyone can repeat an evaluation, and it never touches a user's key."""
    return Key(hashlib.sha256(f"gtcw eval {seed} {number}".encode()).digest(), f"eval-{number}")


@dataclass(frozen=True)
class Setting:
    scheme: str
    options: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Setting":
        scheme, _, pairs = "".join(text.split()).partition(":")
        options = parse_options(filter(None, pairs.split(",")))
        setting = cls(scheme, tuple(sorted((name, _spelled(value)) for name, value in options.items())))
        request = setting.request()
        if scheme == _OURS:
            tuning_for(request.writer or "lookahead", request.strength, request.options)
        elif setting.is_marked:
            load_scheme(scheme, request.options)
        elif request.options:
            raise GtcwError(f"{UNMARKED} has no option {min(request.options)!r}")
        return setting

    @property
    def name(self) -> str:
        return f"{self.scheme}:{','.join(map('='.join, self.options))}".removesuffix(":")

    @property
    def is_marked(self) -> bool:
        return self.scheme != UNMARKED

    @property
    def writing(self) -> "Setting":
        """The setting that writes this one's answers."""
        return replace(self, scheme=_WRITTEN_AS.get(self.scheme, self.scheme))

    @cached_property
    def detector_scheme(self) -> Scheme:
        return load_scheme(self.scheme, {} if self.scheme == _OURS else self.request().options)

    @cached_property
    def sampling(self) -> Sampling | None:
        """For the detectors that rebuild the distribution which each token was drawn from."""
        return self.request().sampling if "prompt" in self.detector_scheme.needs else None

    @property
    def detector_name(self) -> str:
        """Equal for settings that differ only in how they write."""
        return f"{self.scheme} {self.detector_scheme.options} {self.sampling}"

    def request(self, task: Task = _ANY_TASK, max_tokens: int = 1, seed: int = 0) -> Request:
        fields: dict[str, Any] = {"scheme": self.scheme, "max_tokens": max_tokens, "seed": seed}
        options = {name: value for name, value in self.options if name != _TAG}
        for name in options.keys() & _REQUEST_FIELDS:
            if name == "writer" and self.scheme != _OURS:
                continue  # an option of the scheme, if it has a choice of writers
            try:
                fields[name] = _REQUEST_FIELDS[name](options.pop(name))
            except ValueError:
                raise GtcwError(f"{self.name}: {name} takes a number") from None
        return Request(
            task.language, task.instruction, task.prefix, options=options, stop=task.stop, **fields
        )


def _spelled(value: str) -> str:
    """One spelling for each number, so that `2` and `2.0` share their stored answers."""
    with suppress(ValueError):
        return value if value.isdecimal() else repr(float(value)).removesuffix(".0")
    return value
