"""The KGW and SynthID marks of transformers, as written on a CPU."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gtcw.errors import GtcwError
from gtcw.files import read_text
from gtcw.mark.keys import Key
from gtcw.schemes.evidence import Evidence, Integers, Words
from gtcw.schemes.foreign.settings import ForeignKey, ForeignScheme
from gtcw.schemes.gates import Gate, NewContext
from gtcw.schemes.nulls import Floats
from gtcw.schemes.passage import Passage, model_file
from gtcw.schemes.policy import read_windows, weigh_windows
from gtcw.schemes.scheme import within
from gtcw.schemes.scores import GreenCount, LayerBits, Score
from gtcw.schemes.seedings import MAX_WIDTH, Draws

_TABLE_SIZE = 1_000_003
_MULTIPLIER = np.uint64(6364136223846793005)
_LOW_WORD = 0xFFFFFFFF
_INTEGERS = (-(2**63), 2**64 - 1)


def twister(seed: int, count: int, generator: np.random.RandomState | None = None) -> NDArray[np.uint32]:
    """The first outputs of PyTorch's CPU generator, which is MT19937 on the seed's low 32 bits."""
    generator = generator or np.random.RandomState(0)
    generator.seed(seed & _LOW_WORD)
    return generator.randint(0, 2**32, count, np.uint32)


@lru_cache(maxsize=2)
def shuffled(seed: int, size: int, count: int) -> Integers:
    """The first `count` entries of `torch.randperm(size)`."""
    places = np.arange(count)
    partners = places + twister(seed, count) % (size - places)
    moved: dict[int, int] = {}
    entries = []
    for place, partner in enumerate(partners.tolist()):
        entries.append(moved.get(partner, partner))
        moved[partner] = moved.get(place, place)
    return np.array(entries)


def _partners(outputs: NDArray[np.uint32], places: Floats, remaining: Floats) -> Floats:
    """`places + outputs % remaining`. Floats are exact at this size, and divide three times as fast."""
    partners = outputs.astype(np.float64)
    multiples = partners / remaining
    np.floor(multiples, out=multiples)
    multiples *= remaining
    partners -= multiples
    partners += places
    return partners


def _is_early(token: int, partners: Floats) -> bool:
    """Whether a shuffle's first swaps, of each place with its partner, bring `token` to one of them."""
    place, done = token, 0
    while not (partners[done : place + 1] == place).any():
        if place >= len(partners):
            return False
        place, done = int(partners[place]), place + 1
    return True


class _ShuffleDraws(Draws):
    """A token's word is the least if it lies in the green list, and the greatest if not."""

    def __init__(self, key: ForeignKey, size: int) -> None:
        self._key = key.whole("hashing_key", None, *_INTEGERS) % 2**64
        self._self_hash = key.choice("seeding_scheme", "lefthash", "selfhash") == "selfhash"
        self.width = key.whole("context_width", 1, 1, MAX_WIDTH) - 1 if self._self_hash else 1
        self._size, self._green = size, int(size * key.share("greenlist_ratio", 0.25))
        self.rate = within("greenlist_ratio", self._green / size, 0, 1)

    def seeds(self, windows: Words, tokens: Integers) -> Words:
        # The library reduces modulo 2^64 - 1, which takes one off a negative product.
        if not self._self_hash:
            return windows[:, 0] * np.uint64(self._key) & np.uint64(_LOW_WORD)
        table = (shuffled(self._key, _TABLE_SIZE, min(self._size, _TABLE_SIZE)) + 1).astype(np.uint64)
        factors = table[np.column_stack([windows.astype(np.int64), tokens]) % _TABLE_SIZE]
        least = (factors * factors[:, -1:] * np.uint64(self._key)).view(np.int64).min(axis=1)
        return np.asarray((least - (least < 0)) & _LOW_WORD, np.uint64)

    def words(self, seeds: Words, tokens: Integers) -> Words:
        places = np.arange(self._green, dtype=np.float64)
        remaining, generator = self._size - places, np.random.RandomState(0)
        pairs = list(zip(seeds.tolist(), tokens.tolist(), strict=True))
        red, last_seed = {}, None
        for seed, token in sorted(set(pairs)):
            if seed != last_seed:
                partners = _partners(twister(seed, self._green, generator), places, remaining)
                last_seed = seed
            red[seed, token] = not _is_early(token, partners)
        return np.array([red[pair] for pair in pairs], np.uint64) * np.uint64(2**64 - 1)


@lru_cache(maxsize=2)
def _sampling_table(seed: int, size: int) -> Words:
    return (twister(seed, size) & 1).astype(np.uint64)


class _TableDraws(Draws):
    """Bit i of a token's word is its g-value in layer i."""

    def __init__(self, key: ForeignKey) -> None:
        self.width = key.whole("ngram_len", None, 2, MAX_WIDTH) - 1
        size = key.whole("sampling_table_size", 2**16, 2, 2**24)
        try:
            self.layers = np.array(key.settings["keys"], np.int64).view(np.uint64).reshape(-1)
            exported = np.array(key.settings.get("sampling_table", []), np.uint64).reshape(-1)
        except (OverflowError, TypeError, ValueError):
            raise GtcwError(
                "in the transformers settings, keys and sampling_table list whole numbers"
            ) from None
        if not 0 < len(np.unique(self.layers)) == len(self.layers) <= 64:
            raise GtcwError("the transformers settings need 1 to 64 keys, all different")
        seed = key.whole("sampling_table_seed", 0, *_INTEGERS)
        self._table = exported & np.uint64(1) if len(exported) else _sampling_table(seed, size)
        self.rate = within("the sampling table's share of ones", self._table.mean(), 0, 1)

    def seeds(self, windows: Words, tokens: Integers) -> Words:
        state = np.ones(len(tokens), np.uint64)
        for column in (*windows.T, tokens.astype(np.uint64)):
            state = (state + column) * _MULTIPLIER + np.uint64(1)
        # With such a table only the low bits matter, and n-grams that share them are one draw.
        size = len(self._table)
        return state % np.uint64(size) if size.bit_count() == 1 else state

    def words(self, seeds: Words, tokens: Integers) -> Words:
        places = ((seeds[:, None] + self.layers) * _MULTIPLIER + np.uint64(1)).view(np.int64)
        bits = self._table[places % len(self._table)]
        words: Words = bits @ (np.uint64(1) << np.arange(len(self.layers), dtype=np.uint64))
        return words


@dataclass(eq=False)
class Transformers(ForeignScheme):
    vocab_size: int

    def weigh(self, reading: Passage, key: Key) -> Evidence:
        key = self._foreign(key)
        score: Score
        if "keys" in key.settings:
            layered = _TableDraws(key)
            score = LayerBits(len(layered.layers), rate=layered.rate)
            read = read_windows(reading, layered.width, NewContext(), score, before=())
            evidence = weigh_windows(read, layered, score)
            return replace(evidence, ids=layered.seeds(read.windows, reading.tokens[read.positions]))
        shuffles = _ShuffleDraws(key, self._logit_width(reading))
        score = GreenCount(shuffles.rate)
        return weigh_windows(read_windows(reading, shuffles.width, Gate(), score), shuffles, score)

    def _logit_width(self, passage: Passage) -> int:
        size = self.vocab_size or _configured_width(passage.tokenizer.source)
        if max([passage.tokens.max(initial=0), *passage.prompt_tokens]) >= size:
            raise GtcwError(f"the tokenizer has more tokens than the vocab_size of {size}")
        return size


@lru_cache(maxsize=4)
def _configured_width(model: str | None) -> int:
    """A shuffle of the tokenizer's size, which is often smaller, would give unrelated colours."""
    try:
        config = json.loads(read_text(model_file(model, "config.json"))) if model else {}
        return int(config.get("text_config", config)["vocab_size"])
    except (GtcwError, AttributeError, KeyError, TypeError, ValueError):
        raise GtcwError("found no config.json beside the tokenizer: pass --option vocab_size=N") from None


def transformers(*, vocab_size: int = 0) -> Transformers:
    """Reads the KGW and SynthID marks of transformers; --key is the JSON of its watermarking config."""
    return Transformers(within("vocab_size", vocab_size, 0, 2**24, ends=True))
