"""The sites of a finished text: one pure function of text and language."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtcw.grammar.lexemes import LEXEME, Lexemes
from gtcw.grammar.profile import MARKDOWN, TEXT, Profile
from gtcw.grammar.reader import OPENING, Reader, reader_for
from gtcw.mark.fences import Region, regions
from gtcw.mark.rules import Digests, Reading, separator


@dataclass(frozen=True, eq=False)
class Sites:
    """Sites in the order of the text, repeats included. Offsets count the bytes of its UTF-8."""

    digests: Digests
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @property
    def channels(self) -> NDArray[np.uint8]:
        return channels_of(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "Sites":
        return Sites(self.digests[chosen], self.starts[chosen], self.ends[chosen])

    def shifted(self, offset: int) -> "Sites":
        return replace(self, starts=self.starts + offset, ends=self.ends + offset)

    @staticmethod
    def join(parts: Iterable["Sites"]) -> "Sites":
        columns = zip(*((part.digests, part.starts, part.ends) for part in (_NO_SITES, *parts)), strict=True)
        return Sites(*map(np.concatenate, columns))


_NO_SITES = Sites(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int64))


def channels_of(digests: Digests) -> NDArray[np.uint8]:
    return digests.astype(np.uint8) & np.uint8(3)


def read_sites(source: bytes, language: str) -> Sites:
    reader = reader_for(language)
    if reader.profile.name != MARKDOWN:
        return sites_of(reader.read_text(source)[0], reader.profile)
    by_language = defaultdict(list)
    for region in regions(source):
        by_language[region.fence.language() if region.fence else TEXT].append(region)
    sites = Sites.join(_read_regions(source, own, reader_for(name)) for name, own in by_language.items())
    return sites[sites.starts.argsort(kind="stable")]


def _read_regions(source: bytes, own: list[Region], reader: Reader) -> Sites:
    """Each is a text of its own, but the rules run once: most are too short to pay for a run."""
    records, position = bytearray(), 0
    for start, end, _ in own:
        gap = separator(reader.profile).copy()
        gap["length"][0] = gap["blank"][0] = start - position
        records += gap.tobytes() + reader.read_text(source[start:end])[0].tobytes()
        position = end + len(OPENING)
    sites = sites_of(np.frombuffer(records, LEXEME), reader.profile)
    return sites[sites.starts < sites.ends]


def sites_of(lexemes: Lexemes, profile: Profile) -> Sites:
    """The sites of a whole text's lexemes, as `Reader.read_text` gives them."""
    digests, anchors, _ = Reading(lexemes, profile).sites()
    order = anchors.argsort(kind="stable")
    anchors = anchors[order]
    ends = lexemes["length"].cumsum(dtype=np.int64)[anchors] - len(OPENING)
    return Sites(digests[order], ends - lexemes["length"][anchors] + lexemes["blank"][anchors], ends)
