"""The Gumbel and SynthID marks of vLLM, on its PRF `philox4x32-10-v1`."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key
from gtcw.schemes.evidence import Evidence, Integers, Words, table_of
from gtcw.schemes.foreign.settings import ForeignScheme
from gtcw.schemes.gates import NewContext
from gtcw.schemes.nulls import Exponentials, Floats, Null
from gtcw.schemes.passage import Passage
from gtcw.schemes.policy import read_windows, weigh_windows
from gtcw.schemes.scores import LayerBits, Reading, Score
from gtcw.schemes.seedings import MAX_WIDTH, PADDING, Draws, digest

_LOW = 0xFFFFFFFF


def philox(counter: list[Any], first: Any, second: Any) -> list[Words]:
    """Philox4x32-10 on arrays of 32-bit words, held in 64 bits."""
    c0, c1, c2, c3 = counter
    for _ in range(10):
        x, y = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1, c2, c3 = y >> 32 ^ c1 ^ first, y & _LOW, x >> 32 ^ c3 ^ second, x & _LOW
        first, second = (first + 0x9E3779B9) & _LOW, (second + 0xBB67AE85) & _LOW
    return [c0, c1, c2, c3]


def token_words(key: int, windows: Words, tokens: Integers) -> Words:
    """The 32-bit word of each token after its window."""
    low, high = key & _LOW, key >> 32
    rows, width = windows.shape
    state = [np.full(rows, word, np.uint64) for word in (0x574D4358, width, 0, 0)]
    for offset in range(0, width, 4):
        block = [windows[:, offset + slot] if offset + slot < width else _LOW - slot for slot in range(4)]
        state = philox([word ^ part for word, part in zip(state, block, strict=True)], low ^ offset, high)
    outputs = philox([tokens.astype(np.uint64) // 4, *state[:3]], state[3] ^ low, high ^ 0x574D544B)
    return np.asarray(np.choose(tokens % 4, outputs))


def _gumbel_scores(words: Words) -> Floats:
    uniforms = (((words >> 8) + 1) / (2**24 + 1)).astype(np.float32)
    return -np.log1p(-uniforms.astype(np.float64))


class Vllm(ForeignScheme):
    def weigh(self, reading: Passage, key: Key) -> Evidence:
        key = self._foreign(key)
        key.choice("prf", "philox")
        algorithm = key.choice("algorithm", "gumbel", "dual_key_gumbel", "synthid_text")
        if "key" not in key.settings and "key_file" in key.settings:
            raise GtcwError("the vllm settings name a key_file: in a copy of them, put its number as 'key'")
        secret, width = key.whole("key", None, 0, 2**64 - 1), key.whole("context_width", 4, 1, MAX_WIDTH)
        score: Score = _Gumbel()
        if algorithm == "synthid_text":
            score = LayerBits(key.whole("depth", 32, 1, 32))
        # The library's contexts hold generated tokens only.
        read = read_windows(reading, width, NewContext(), score, before=[PADDING] * width)
        if algorithm != "dual_key_gumbel":
            return weigh_windows(read, _PhiloxDraws(secret, read.windows), score)
        first, second = (
            weigh_windows(read, _PhiloxDraws(_derive(name, secret), read.windows), score)
            for name in (b"key_a", b"key_b")
        )
        share = key.share("alpha", 0.1)
        return replace(
            first, table=(1 - share) * first.table + share * second.table, null=Exponentials(share)
        )


def _derive(name: bytes, key: int) -> int:
    return int.from_bytes(hashlib.sha256(name + key.to_bytes(8)).digest()[:8])


class _PhiloxDraws(Draws):
    """The draws of one text. The library's 128-bit state does not fit a seed, which only names the window."""

    def __init__(self, key: int, windows: Words) -> None:
        self._key, self._windows = key, windows

    def seeds(self, windows: Words, tokens: Integers) -> Words:
        return digest(windows)

    def words(self, seeds: Words, tokens: Integers) -> Words:
        return token_words(self._key, self._windows, tokens)


class _Gumbel(Score):
    def tabulate(self, reading: Reading, words: Words, draws: Draws) -> tuple[Floats, Null]:
        return table_of(_gumbel_scores(words)), Exponentials()


def vllm() -> Vllm:
    """Reads vLLM's Gumbel, dual-key and SynthID marks; --key is the JSON of its --watermark-config."""
    return Vllm()
