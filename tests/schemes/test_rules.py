"""Each rule's draws against its closed form, under one key."""

import math

import numpy as np
import pytest
from scipy import special, stats

from gtcw.schemes.rules import Bias, Fold, Gumbel, Retry, Tournament
from gtcw.schemes.seedings import Seeding, uniforms
from gtcw.schemes.step import Sampling, Step

LOGITS = np.array([1.5, 0.2, 1.0, -0.5, 0.7, 0.0, 2.0, -1.0], np.float32) - 71
P = special.softmax(LOGITS.astype(float))
WORDS = np.random.default_rng(5).integers(0, 2**64, 8, np.uint64)
GREEN = uniforms(WORDS) < 0.5


def folded(alpha):
    order, q = np.argsort(WORDS)[::-1], np.empty(8)
    passed = np.append(0, P[order].cumsum())
    q[order] = np.diff(np.maximum(passed - alpha, 0) + np.maximum(passed - (1 - alpha), 0))
    return q


def knocked_out(depth, players):
    q = P
    for layer in range(depth):
        bits = WORDS >> np.uint64(layer) & np.uint64(1)
        mean = q @ bits
        q = q * np.where(bits, (1 - (1 - mean) ** players) / mean, (1 - mean) ** (players - 1))
    return q


def retried(tries):
    red = P @ ~GREEN
    return P * (red**tries + GREEN * (1 - red**tries) / (1 - red))


def step(logits=LOGITS, **sampling):
    return Step(logits, Sampling(**sampling), [0], 0)


@pytest.mark.parametrize(
    ("rule", "temperature", "law"),
    [
        (Bias(0.5, 2), 1, P * np.exp(2 * GREEN)),
        (Bias(0.5, 0.6), 0.5, P**2 * np.exp(1.2 * GREEN)),
        (Bias(0.5, math.inf), 1, P * GREEN),
        (Retry(0.5), 1, P * (1 + GREEN - P @ GREEN)),
        (Retry(0.5, 3, threshold=0.9), 1, retried(3)),
        (Retry(0.5, 3, threshold=5), 1, retried(1)),
        (Fold(0.45), 1, folded(0.45)),
        (Fold(0.2), 1, folded(0.2)),
        (Gumbel(0.7), 1, (P / -np.log(uniforms(WORDS))) ** (1 / 0.7)),
        (Tournament(3), 1, knocked_out(3, 2)),
        (Tournament(2, players=3), 1, knocked_out(2, 3)),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else str(value),
)
def test_draws_follow_the_published_law(rule, temperature, law):
    random, here, law = np.random.default_rng(0), step(temperature=temperature), law / law.sum()
    counts = np.bincount([rule.choose(here, WORDS.__getitem__, random) for _ in range(3000)], minlength=8)
    possible = law > 1e-9
    assert not counts[~possible].any()
    assert stats.chisquare(counts[possible], 3000 * law[possible]).pvalue > 1e-3


def test_gumbel_max_takes_the_published_argmax():
    random = np.random.default_rng(0)
    for _ in range(300):
        words = random.integers(0, 2**64, 8, np.uint64)
        assert Gumbel().choose(step(), words.__getitem__, random) == (uniforms(words) ** (1 / P)).argmax()


@pytest.mark.parametrize("temperature", [0.6, 1, 2])
def test_gumbel_max_overlooks_no_winner_in_a_long_tail(temperature):
    random = np.random.default_rng(0)
    logits = np.append(0, random.uniform(-9, -5, 3000) * temperature).astype(np.float32)
    for _ in range(200):
        words = random.integers(0, 2**64, len(logits), np.uint64)
        winner = (logits / temperature - np.log(-np.log(uniforms(words)))).argmax()
        assert Gumbel().choose(step(logits, temperature=temperature), words.__getitem__, random) == winner


@pytest.mark.parametrize("size", [1, 256, 257, 3000])
def test_a_level_finds_its_token_in_any_block(size):
    random = np.random.default_rng(size)
    logits = random.normal(size=size).astype(np.float32)
    levels, odds = np.append(random.random(100), [0, 1 - 2**-53]), step(logits).odds
    expected = special.softmax(logits.astype(float)).cumsum()[:-1].searchsorted(levels, side="right")
    assert [odds.at(level) for level in levels] == expected.tolist()


def test_the_detectors_ratio_is_that_of_the_rule():
    ratios = [Fold(0.45).ratio(step().odds, WORDS.__getitem__, index) for index in range(8)]
    assert ratios == pytest.approx(folded(0.45) / P, abs=1e-4)


def test_a_bias_lifts_tokens_that_had_no_mass_but_not_masked_or_truncated_ones():
    logits = np.array([0, -1, -5, -np.inf], np.float32)
    words = np.array([2**64 - 1, 2**64 - 1, 0, 0], np.uint64).__getitem__
    random = np.random.default_rng(0)
    assert Bias(0.5, 6).choose(step(logits, temperature=0), words, random) == 2
    assert Bias(0.5, 6).choose(step(logits, temperature=0.01), words, random) == 2
    assert Bias(0.5, 4).choose(step(logits, temperature=0), words, random) == 0
    assert Bias(0.5, math.inf).choose(step(logits), words, random) == 2
    assert Bias(0.5, math.inf).choose(step(logits, top_k=2), words, random) < 2


@pytest.mark.parametrize(
    ("sampling", "kept"),
    [({"top_k": 3}, [0, 2, 6]), ({"top_p": 0.5}, [0, 6]), ({"top_k": 2, "top_p": 0.6}, [6])],
)
def test_truncation(sampling, kept):
    assert step(**sampling).odds.tokens.tolist() == kept


def test_entropy():
    assert step(np.append(LOGITS, np.float32("-inf"))).entropy == pytest.approx(stats.entropy(P), abs=1e-4)


@pytest.mark.parametrize(("kind", "blind_to_order"), [("sum", True), ("min", True), ("window", False)])
def test_seedings_and_order(key, kind, blind_to_order):
    draws, tokens = Seeding.named(kind, 3).under(key), np.arange(50)
    assert (draws.after([9, 1, 2, 3])(tokens) == draws.after([3, 2, 1])(tokens)).all() == blind_to_order


def test_self_hash_forgets_the_context_of_a_quarter_of_the_tokens(key):
    draws, tokens = Seeding.named("self").under(key), np.arange(2000)
    own = draws.seeds(np.repeat(tokens[:, None], 3, axis=1).astype(np.uint64), tokens)
    windows = np.random.default_rng(0).integers(2000, 9000, (2000, 3), np.uint64)
    assert np.mean(draws.seeds(windows, tokens) == own) == pytest.approx(0.25, abs=0.04)
