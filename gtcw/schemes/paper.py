"""GTCW as published: on model tokens, with the entropy gate, read by replaying model and grammar."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gtcw.mark.keys import Key
from gtcw.schemes.admissible import Admissible, Cursor, Masks, masks_for
from gtcw.schemes.evidence import Evidence, Integers, Mask, Words, table_of
from gtcw.schemes.gates import HighEntropy
from gtcw.schemes.nulls import Coins
from gtcw.schemes.passage import Passage
from gtcw.schemes.policy import read_windows
from gtcw.schemes.scheme import Marker, Scheme, Setting, within
from gtcw.schemes.scores import GreenCount
from gtcw.schemes.seedings import MAX_WIDTH, Draws, Seeding, last_window, pair_ids, uniforms
from gtcw.schemes.step import Odds, Step


class Replayed(NamedTuple):
    """The gated tokens that the grammar admitted. Each window ends with its set's signature."""

    masks: Masks
    sets: list[Admissible]
    windows: Words
    tokens: Integers
    offsets: Integers
    ends: Integers


@dataclass(eq=False)
class Paper(Scheme):
    gamma: float
    green_temperature: float
    floor: float
    gate: HighEntropy
    width: int
    needs = frozenset({"tokenizer", "language", "model"})

    def _draws(self, key: Key) -> Draws:
        return Seeding("window", self.width + 1, "grammar").under(key)

    def _is_green(self, words: Words, seed: Words, admitted: Admissible, masks: Masks, draws: Draws) -> Mask:
        """Green are exactly the gamma * size admissible tokens with the least words."""
        levels = uniforms(words)
        # The boundary lies this close to gamma but for a chance of 1e-11, so it is seldom needed.
        if (np.abs(levels - self.gamma) > 3.6 / math.sqrt(admitted.size) + 1 / admitted.size).all():
            return levels < self.gamma
        rivals = draws.words(seed, np.flatnonzero(admitted.shapes[masks.shape_of]))
        count = int(self.gamma * admitted.size)
        green: Mask = words < np.partition(rivals, count)[count]
        return green

    def marker(self, setting: Setting) -> Marker:
        masks, pieces = masks_for(setting.vocabulary, setting.language), setting.vocabulary.pieces
        cursor = Cursor(masks, (pieces[token] for token in setting.prompt))
        draws, opens = self._draws(setting.key), self.gate.opener(setting, self.width)
        sharpening = 1 / self.green_temperature - 1

        def tilt(step: Step) -> Odds:
            admitted = cursor.admissible()
            tokens = step.candidates(min(self.floor, sharpening * self.floor))
            logits = step.logits[tokens]
            # Logits have an arbitrary offset, so green ones are scaled from a floor below the best.
            heights = logits - (step.logits[step.best] - self.floor)
            rising = np.flatnonzero((heights > 0) & admitted.shapes[masks.shape_of[tokens]])
            if len(rising):
                window = np.append(last_window(step.history, self.width), np.uint64(admitted.signature))
                seed = draws.seeds(window[None], tokens)
                green = self._is_green(draws.words(seed, tokens[rising]), seed, admitted, masks, draws)
                logits[rising] += sharpening * heights[rising] * green
            return Odds.of(tokens, logits, step.sampling.temperature)

        def mark(step: Step) -> int:
            token = (tilt(step) if opens(step) else step.odds).draw(setting.random)
            cursor.feed(pieces[token])
            return token

        return mark

    def read(self, passage: Passage) -> Replayed:
        vocabulary = (passage.model or passage.tokenizer).vocabulary
        masks = masks_for(vocabulary, passage.language)
        cursor = Cursor(masks, (vocabulary.pieces[token] for token in passage.prompt_tokens))
        gated = read_windows(passage, self.width, self.gate, GreenCount(self.gamma))
        rows = {position: row for row, position in enumerate(gated.positions.tolist())}
        sets = {}
        for position, token in enumerate(passage.tokens.tolist()):
            if position in rows and (admitted := cursor.admissible()).shapes[masks.shape_of[token]]:
                sets[rows[position]] = admitted
            cursor.feed(vocabulary.pieces[token])
        kept = np.array(list(sets), np.int64)
        signatures = np.array([admitted.signature for admitted in sets.values()], np.uint64)
        windows = np.column_stack([gated.windows[kept], signatures])
        located = (column[gated.positions[kept]] for column in passage.split)
        return Replayed(masks, list(sets.values()), windows, *located)

    def weigh(self, reading: Replayed, key: Key) -> Evidence:
        draws = self._draws(key)
        seeds = draws.seeds(reading.windows, reading.tokens)
        words = draws.words(seeds, reading.tokens)
        green = [
            self._is_green(words[row : row + 1], seeds[row : row + 1], admitted, reading.masks, draws)[0]
            for row, admitted in enumerate(reading.sets)
        ]
        # Rounding the green list down only lowers the rate, so gamma is a safe null.
        ids = pair_ids(seeds, reading.tokens)
        return Evidence(reading.offsets, reading.ends, ids, table_of(green), Coins(self.gamma))


def gtcw_paper(
    *,
    gamma: float = 0.5,
    green_temperature: float = 0.5,
    floor: float = 8.0,
    threshold: float = 0.9,
    width: int = 1,
) -> Paper:
    """A lower temperature for the green half of the admissible tokens, where the entropy is high."""
    return Paper(
        within("gamma", gamma, 0, 1),
        within("green_temperature", green_temperature, 0, 1),
        within("floor", floor, 0, 100),
        HighEntropy(within("threshold", threshold, 0, 10, ends=True)),
        within("width", width, 1, MAX_WIDTH, ends=True),
    )
