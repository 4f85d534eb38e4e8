"""What a scan looks for: one key's mark under one scheme."""

import math
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gtcw.errors import GtcwError
from gtcw.grammar.profile import MARKDOWN, TEXT
from gtcw.mark.colours import DRAWS
from gtcw.mark.evidence import typical_log_p
from gtcw.mark.keys import Key
from gtcw.mark.rules import Channel
from gtcw.mark.verdict import Detection, Verdict
from gtcw.scanning.documents import Document, Part
from gtcw.scanning.spans import Ratios
from gtcw.schemes import fallback_scheme, load_scheme
from gtcw.schemes.detector import Detector
from gtcw.schemes.evidence import Evidence, pool
from gtcw.schemes.passage import without_local_lookup
from gtcw.schemes.sites import SiteScheme

# What the search expects of a marked site, in standard deviations of its green count. A wrong guess
# costs power only.
_HYPOTHESES = (
    {Channel.SHAPE: 0, Channel.NAME: 0.25, Channel.BINDING: 0.9, Channel.PROSE: 0},  # names alone
    {Channel.SHAPE: 0.05, Channel.NAME: 0.2, Channel.BINDING: 0.7, Channel.PROSE: 0.17},  # faint throughout
    {Channel.SHAPE: 0.3, Channel.NAME: 0.5, Channel.BINDING: 0.9, Channel.PROSE: 0.4},  # strong
    {Channel.SHAPE: 0.22, Channel.NAME: 0, Channel.BINDING: 0, Channel.PROSE: 0},  # strong, then renamed
)
_TILTS = (0.2, 0.5)  # the same for a token of another scheme
_MOST_GREENS = 64


class SchemeChoice(NamedTuple):
    """A scheme by name, which unlike the scheme itself can be sent to a worker."""

    name: str = "gtcw"
    options: tuple[tuple[str, Any], ...] = ()
    tokenizer: str | None = None


@dataclass(frozen=True, eq=False)
class Probe:
    key: Key
    detector: Detector
    prose_only: bool = False

    @property
    def _is_ours(self) -> bool:
        return isinstance(self.detector.scheme, SiteScheme)

    def evidence(self, document: Document) -> Evidence:
        if self._is_ours:
            return self.detector.weigh(document.sites, self.key)
        parts = [part for part in document.parts if not self.prose_only or part.language in (TEXT, MARKDOWN)]
        pieces = []
        for start, end, language in parts or [Part(0, 0, TEXT)]:
            piece = self.detector.evidence(document.source[start:end].decode(), language, self.key)
            pieces.append(replace(piece, offsets=piece.offsets + start, ends=piece.ends + start))
        return pool(pieces)

    def ratios(self, evidence: Evidence) -> Ratios:
        if not self._is_ours:
            return _token_ratios(evidence)
        outcomes = evidence.scores.astype(np.intp) * len(Channel) + (evidence.ids.view(np.int64) & 3)
        return _site_ratios().take(outcomes, axis=1)

    def judge(self, evidence: Evidence, alpha: float, language: str = "code") -> Detection:
        return self.detector.judge(evidence, self.key, alpha, TEXT if self.prose_only else language)

    def is_too_short(self, evidence: Evidence, is_new: Any, threshold: float, language: str) -> bool:
        """Whether marked text with these distinct rows would usually stay below `threshold`."""
        # A tail probability lies this far below the inverse of the likelihood ratio.
        log_p = -threshold - math.log(4 * math.pi * threshold) / 2
        if self._is_ours:
            return typical_log_p(evidence.ids[is_new]) > log_p
        return self.judge(evidence, math.exp(log_p), language).verdict is Verdict.TOO_SHORT


@lru_cache(maxsize=4)
def probes_for(keys: tuple[Key, ...], choice: SchemeChoice) -> list[Probe]:
    chosen = load_scheme(choice.name, dict(choice.options))
    if chosen.unscannable:
        raise GtcwError(chosen.unscannable)
    detector = Detector(chosen, choice.tokenizer and without_local_lookup(choice.tokenizer))
    probes = []
    for key in keys:
        probes.append(Probe(key, detector))
        # Prose may hold either mark, since a writer uses ours wherever the fallback cannot apply.
        if isinstance(chosen, SiteScheme) and (fallback := fallback_scheme(key)):
            probes.append(Probe(key, Detector(fallback), prose_only=True))
    return probes


def _token_ratios(evidence: Evidence) -> Ratios:
    parts = replace(evidence, offsets=np.arange(len(evidence))).parts()  # so that each knows its rows
    ratios = np.zeros((len(parts) * len(_TILTS), len(evidence)))
    for row, (part, tilt) in zip(ratios, product(parts, _TILTS), strict=True):
        row[part.offsets] = part.log_ratios(tilt)
    return ratios


@cache
def _site_ratios() -> Ratios:
    """[hypothesis, greens * channels + channel]"""
    greens = np.arange(_MOST_GREENS + 1)[:, None]
    draws = np.array([DRAWS[channel] for channel in Channel])
    tables = []
    for lifts in _HYPOTHESES:
        lift = np.array([lifts[channel] for channel in Channel]) / np.sqrt(draws)
        tables.append((greens * np.log1p(lift) + (draws - greens) * np.log1p(-lift)).ravel())
    return np.array(tables)
