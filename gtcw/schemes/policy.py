"""A scheme made of a seeding, a gate, a rule and a score."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gtcw.mark.keys import Key
from gtcw.schemes.evidence import Evidence
from gtcw.schemes.gates import Gate
from gtcw.schemes.passage import Passage
from gtcw.schemes.rules import Rule
from gtcw.schemes.scheme import Marker, Scheme, Setting
from gtcw.schemes.scores import Reading, Score
from gtcw.schemes.seedings import Draws, Seeding, pair_ids
from gtcw.schemes.step import Step


def read_windows(passage: Passage, width: int, gate: Gate, score: Score, before: Any = None) -> Reading:
    """Pick the tokens to score: those whose window is known, from the text or `before`, and gated."""
    before = passage.prompt_tokens if before is None else before
    known = np.concatenate([np.array(before[max(0, len(before) - width) :], np.int64), passage.tokens])
    count = max(0, len(known) - width)
    windows = known.astype(np.uint64)[np.arange(count)[:, None] + np.arange(width)]
    kept = np.flatnonzero(gate.keeps(passage, windows))
    positions = kept + (len(passage.tokens) - count)
    return Reading(passage, positions, windows[kept], score.given(passage, positions))


def weigh_windows(reading: Reading, draws: Draws, score: Score) -> Evidence:
    tokens, offsets, ends = (column[reading.positions] for column in reading.passage.split)
    seeds = draws.seeds(reading.windows, tokens)
    table, null = score.tabulate(reading, draws.words(seeds, tokens), draws)
    return Evidence(offsets, ends, pair_ids(seeds, tokens if score.by_token else [0]), table, null)


@dataclass(eq=False)
class Policy(Scheme):
    seeding: Seeding
    rule: Rule
    score: Score
    gate: Gate = field(default_factory=Gate)
    lookahead: bool = False

    def __post_init__(self) -> None:
        self.needs = Scheme.needs | self.gate.needs | self.score.needs
        self.needs_sampling, self.lift = self.rule.needs_sampling, self.rule.lift

    def read(self, passage: Passage) -> Reading:
        return read_windows(passage, self.seeding.width, self.gate, self.score)

    def weigh(self, reading: Reading, key: Key) -> Evidence:
        return weigh_windows(reading, self.seeding.under(key), self.score)

    def marker(self, setting: Setting) -> Marker:
        draws, opens = self.seeding.under(setting.key), self.gate.opener(setting, self.seeding.width)

        def mark(step: Step) -> int:
            if not opens(step):
                return step.odds.draw(setting.random)
            return self.rule.choose(step, draws.after(step.history), setting.random)

        return mark
