"""The action's inputs, which action.yml passes as environment variables."""

import os
import re
from dataclasses import dataclass
from enum import StrEnum

from gtcw.errors import GtcwError


class Policy(StrEnum):
    REPORT = "report"
    FAIL_ON_MARKED = "fail-on-marked"
    FAIL_ON_UNDISCLOSED = "fail-on-undisclosed"


@dataclass(frozen=True)
class Inputs:
    policy: Policy
    comment: bool
    trailers: tuple[str, ...]
    labels: tuple[str, ...]
    remote: str

    @staticmethod
    def from_environment() -> "Inputs":
        return Inputs(
            Policy(_choice("policy", *Policy)),
            _choice("comment", "true", "false") == "true",
            _listed("trailers"),
            _listed("labels"),
            _input("remote"),
        )


def variable(name: str) -> str:
    if name not in os.environ:
        raise GtcwError(f"{name} is not set: this command is run by the GitHub Action in ci_action/")
    return os.environ[name]


def _input(name: str) -> str:
    return variable(f"GTCW_INPUT_{name.upper()}").strip()


def _choice(name: str, *choices: str) -> str:
    if (value := _input(name).lower()) not in choices:
        raise GtcwError(f"the input '{name}' is one of: {', '.join(choices)}")
    return value


def _listed(name: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, re.split(r"[,\n]", _input(name)))))
