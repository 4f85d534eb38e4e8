"""The scheme that a key names for text with no grammar, written `name,tokenizer=model,option=value`."""

from functools import lru_cache
from typing import Any

import numpy as np

from gtcw.errors import GtcwError
from gtcw.grammar.profile import MARKDOWN
from gtcw.mark.fences import regions
from gtcw.mark.keys import Key
from gtcw.schemes import load_scheme, parse_options
from gtcw.schemes.evidence import Evidence
from gtcw.schemes.passage import Passage, without_local_lookup
from gtcw.schemes.scheme import Marker, Scheme, Setting


class Fallback(Scheme):
    """Another scheme with its tokenizer, which leaves Markdown's fenced blocks to our own mark."""

    tokenizer: str

    def __init__(self, scheme: Scheme, tokenizer: str) -> None:
        self._scheme, self.tokenizer = scheme, tokenizer
        self.name, self.options = scheme.name, scheme.options
        self.needs_sampling, self.lift = scheme.needs_sampling, scheme.lift

    def marker(self, setting: Setting) -> Marker:
        return self._scheme.marker(setting)

    def read(self, passage: Passage) -> tuple[Any, list[int]]:
        blocks = regions(passage.text.encode()) if passage.language == MARKDOWN else ()
        edges = [edge for start, end, fence in blocks if fence for edge in (start, end)]
        return self._scheme.read(passage), edges

    def weigh(self, reading: tuple[Any, list[int]], key: Key) -> Evidence:
        evidence = self._scheme.weigh(reading[0], key)
        return evidence[np.searchsorted(reading[1], evidence.offsets, side="right") % 2 == 0]


@lru_cache(maxsize=16)
def load_fallback(description: str) -> Fallback:
    name, *pairs = description.split(",")
    options = parse_options(pairs)
    tokenizer = options.pop("tokenizer", "")
    scheme = load_scheme(name, options)
    if scheme.unscannable:
        raise GtcwError(f"a fallback must be found by a scan, and {scheme.unscannable}")
    if type(scheme).marker is Scheme.marker or options.get("writer", "step") != "step":
        raise GtcwError(f"a fallback picks one token at a time, which this form of {name} does not")
    if not tokenizer:
        raise GtcwError(f"the fallback {name} marks a model's tokens, so the key must name its tokenizer")
    return Fallback(scheme, without_local_lookup(tokenizer))
