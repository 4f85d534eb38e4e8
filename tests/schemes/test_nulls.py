import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from gtcw.errors import GtcwError
from gtcw.schemes.aligned import least_alignment_cost
from gtcw.schemes.evidence import Evidence, any_of, pool
from gtcw.schemes.nulls import Coins, Exponentials, Layers, UnequalCoins, log_weighted_tail


def evidence(ids, scores, null):
    offsets = np.arange(len(ids))
    return Evidence(offsets, offsets + 1, np.array(ids, np.uint64), np.array(scores, float)[:, None], null)


def convolved_tail(total, weights, rates):
    law = np.zeros(1)
    for weight, rate in zip(weights, rates, strict=True):
        gap = np.full(weight, -np.inf)
        law = np.logaddexp(np.append(law, gap) + math.log1p(-rate), np.append(gap, law) + math.log(rate))
    return np.logaddexp.reduce(law[total:])


@given(
    st.lists(st.tuples(st.booleans(), st.floats(0.004, 0.996), st.integers(0, 32)), min_size=1, max_size=60)
)
def test_unequal_coins_match_direct_convolution(rows):
    table = np.array(rows, float)
    expected = convolved_tail(int(table[:, 0] @ table[:, 2]), table[:, 2].astype(int), table[:, 1])
    assert UnequalCoins().log_p(table) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("total", [1, 1500, 3100, 4000, 9000, 11999, 12000])
def test_weighted_tail_stays_exact_where_floats_underflow(total):
    weights, rates, counts = np.array([1.0, 7]), np.array([0.5, 0.2]), np.array([1500, 1500])
    expected = convolved_tail(total, np.repeat([1, 7], 1500), np.repeat(rates, 1500))
    assert log_weighted_tail(total, weights, rates, counts) == pytest.approx(expected, abs=1e-6)


def test_equal_layers_are_one_binomial():
    table = np.full((40, 1), 17.0)
    assert Layers((1,) * 30).log_p(table) == pytest.approx(stats.binom.logsf(679, 1200, 0.5))


@pytest.mark.parametrize(("rows", "mean"), [(1, 0.2), (1, 9), (50, 1), (200, 2.5), (5000, 1.05)])
def test_gamma_tail(rows, mean):
    expected = stats.gamma.logsf(rows * mean, rows)
    assert Exponentials().log_p(np.full((rows, 1), mean)) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("rows", "mean", "share"), [(1, 3, 0.1), (30, 0.9, 0.1), (30, 2, 0.8), (9, 2, 0.5)])
def test_two_key_tail_matches_integration(rows, mean, share):
    law = stats.gamma(rows)
    integrand = lambda x: law.pdf(x) * law.sf((rows * mean - share * x) / (1 - share))  # noqa: E731
    expected = integrate.quad(integrand, 0, 200, epsabs=0, limit=200)[0]
    assert Exponentials(share).log_p(np.full((rows, 1), mean)) == pytest.approx(math.log(expected), abs=1e-5)


def test_repeats_count_once_within_and_across_texts():
    first, second = evidence([1, 2, 1], [1, 1, 1], Coins(0.5)), evidence([2, 3], [1, 1], Coins(0.5))
    assert first.log_p() == pytest.approx(math.log(1 / 4))
    assert pool([first, second]).log_p() == pytest.approx(math.log(1 / 8))
    assert pool([first, second]).green == 3
    assert first.between(5, 9).log_p() == 0


def test_schemes_cannot_be_pooled_together():
    with pytest.raises(GtcwError, match="same scheme"):
        pool([evidence([1], [1], Coins(0.5)), evidence([2], [1], Coins(0.25))])


def test_the_best_of_several_tests_pays_for_the_rest():
    both = any_of([evidence([1, 2, 3], [1, 1, 1], Coins(0.25)), evidence([1, 2], [0.1, 1], Exponentials())])
    assert both.log_p() == pytest.approx(math.log(2 / 64))
    assert [len(part) for part in both.parts()] == [3, 2]
    assert list(both.offsets) == sorted(both.offsets)


@pytest.mark.parametrize("gap", [0, 0.4])
def test_alignment_matches_the_plain_recurrence(gap):
    costs = np.random.default_rng(0).normal(0.3, 1, (9, 6))
    results = []
    for offset in range(6):
        table = np.add.outer(np.arange(10), np.arange(10)) * float(gap)
        for i, j in itertools.product(range(1, 10), repeat=2):
            matched = table[i - 1, j - 1] + costs[i - 1, (offset + j - 1) % 6]
            table[i, j] = min(table[i - 1, j] + gap, table[i, j - 1] + gap, matched)
        results.append(table[9, 9])
    assert least_alignment_cost(costs, gap) == pytest.approx(min(results), abs=1e-4)
