"""Our own mark, behind the interface that the other schemes share."""

from dataclasses import dataclass, replace

import numpy as np

from gtcw.mark.colours import Colours, draws
from gtcw.mark.evidence import log_p_value, weigh
from gtcw.mark.keys import Key
from gtcw.mark.rules import Channel
from gtcw.mark.sites import Sites, read_sites
from gtcw.mark.verdict import Count, Detection
from gtcw.schemes.evidence import Evidence, table_of
from gtcw.schemes.nulls import Floats, Null, coin_cumulant
from gtcw.schemes.passage import Passage
from gtcw.schemes.scheme import Scheme


@dataclass(frozen=True)
class SiteDraws(Null):
    """Columns: green draws, draws, channel."""

    coloured = True

    def log_p(self, table: Floats) -> float:
        channels = table[:, 2].astype(int)
        green, scored = (np.bincount(channels, table[:, column], len(Channel)) for column in (0, 1))
        return log_p_value({channel: Count(int(scored[channel]), int(green[channel])) for channel in Channel})

    def centre(self, table: Floats) -> tuple[Floats, Floats]:
        return table[:, 0] - table[:, 1] / 2, table[:, 1] / 4

    def cumulant(self, table: Floats, tilt: float) -> Floats:
        return table[:, 1] * coin_cumulant(0.5, tilt)


class SiteScheme(Scheme):
    needs = frozenset()

    def read(self, passage: Passage) -> Sites:
        return read_sites(passage.text.encode(), passage.language)

    def weigh(self, reading: Sites, key: Key) -> Evidence:
        table = table_of(Colours(key).greens(reading.digests), draws(reading.digests), reading.channels)
        return Evidence(reading.starts, reading.ends, reading.digests, table, SiteDraws())

    def judge(self, evidence: Evidence, key: Key, alpha: float, language: str) -> Detection:
        sites = Sites(evidence.ids, evidence.offsets, evidence.ends)
        return replace(weigh(sites, key, alpha), scheme=self.name)


def gtcw() -> SiteScheme:
    """Colours on the language's own lexemes, chosen by looking ahead; the default."""
    return SiteScheme()
