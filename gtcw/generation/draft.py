"""An answer's sites under a key: how much evidence it holds so far."""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gtcw.generation.verbatim import Place, Verbatim
from gtcw.grammar.profile import TEXT
from gtcw.mark.colours import Colours, draws
from gtcw.mark.keys import Key
from gtcw.mark.rules import Channel, Digests
from gtcw.mark.stream import MarkdownStream, Step, Stream, open_stream


@dataclass(frozen=True)
class Surroundings:
    """Where an answer will stand."""

    language: str
    preceding: bytes = b""  # the text that the answer continues
    asked: bytes = b""  # whatever else the prompt says
    fenced_language: str = TEXT  # in Markdown, what a fence without a language holds
    hurry: int = 0  # bytes at the answer's start that are left alone, so that they stream at once


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """Distinct sites and their green draws above chance. Bindings stand apart: see `naming`."""

    digests: frozenset[int] = frozenset()
    excess: float = 0.0
    binding_excess: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class Draft:
    stream: Stream
    step: Step
    settled: Tally
    total: Tally  # with the pending sites
    names: frozenset[int]  # the answer's settled local names
    place: Place


class Drafts:
    """Starts and extends the drafts of one answer."""

    def __init__(self, key: Key, surroundings: Surroundings) -> None:
        self._colours = Colours(key)
        stream, step = open_stream(surroundings.language, surroundings.fenced_language).feed(
            surroundings.preceding
        )
        self._old_sites = frozenset(step.settled.tolist())
        self._old_names = frozenset(step.settled_names)
        self.verbatim = Verbatim(
            surroundings.language, surroundings.preceding, surroundings.asked, surroundings.hurry
        )
        self.asked_words = frozenset(re.findall(rb"\w+", surroundings.asked))
        pending = self._count(Tally(), step.pending)
        self.first = Draft(stream, step, Tally(), pending, frozenset(), self.verbatim.first)

    def extend(self, draft: Draft, piece: bytes) -> Draft:
        stream, place = draft.stream, self.verbatim.after(draft.place, piece)
        named = place.block.file_language  # Aider's fences name no language, and follow the file's name
        if named and isinstance(stream, MarkdownStream) and stream.default != named:
            stream = replace(stream, default=named)
        stream, step = stream.feed(piece)
        settled = self._count(draft.settled, step.settled)
        names = draft.names.union(step.settled_names) if step.settled_names else draft.names
        return Draft(stream, step, settled, self._count(settled, step.pending), names, place)

    def excesses(self, draft: Draft, digests: Digests) -> NDArray[np.float64]:
        """What each of these sites would add to `draft`: nothing, if it is a repeat."""
        return np.where(
            [self.holds(draft, digest) for digest in digests.tolist()], 0.0, self.colour_excesses(digests)
        )

    def holds(self, draft: Draft, digest: int) -> bool:
        return digest in draft.total.digests or digest in self._old_sites

    def uses(self, draft: Draft, name: int) -> bool:
        """Whether the code so far holds a name, or one with this first word, given as the lexer's hash."""
        return name in self._old_names or name in draft.names or name in draft.step.pending_names

    def uses_exactly(self, draft: Draft, name: int) -> bool:
        return self.uses(draft, ~name)

    def colour_excesses(self, digests: Digests) -> NDArray[np.float64]:
        """Each site's green draws above chance."""
        return self._colours.greens(digests) - draws(digests) / 2

    def _count(self, tally: Tally, digests: Digests) -> Tally:
        new = set(digests.tolist()) - tally.digests - self._old_sites
        if not new:
            return tally
        excess, binding_excess = tally.excess, tally.binding_excess
        for digest, gain in zip(new, self.colour_excesses(np.fromiter(new, np.uint64)).tolist(), strict=True):
            if digest & 3 == Channel.BINDING:
                binding_excess += gain
            else:
                excess += gain
        return Tally(tally.digests | new, excess, binding_excess)
