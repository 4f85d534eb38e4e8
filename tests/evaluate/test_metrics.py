import math

import numpy as np
import pytest
from scipy import stats

from gtcw.evaluate import metrics
from gtcw.evaluate.pooling import WORDS, Scored, size_needed
from gtcw.schemes.evidence import Evidence
from gtcw.schemes.nulls import Coins


def test_auroc_and_tpr_agree_with_their_definitions():
    chance = np.random.default_rng(0)
    marked, negatives = chance.integers(3, 30, 200), chance.integers(0, 25, 200)
    found = metrics.separation(list(enumerate(marked)), list(enumerate(negatives)))
    assert found.auroc.value == pytest.approx(stats.mannwhitneyu(marked, negatives).statistic / 200**2)
    assert found.tpr_at_5_fpr.value == pytest.approx(np.mean(marked > np.sort(negatives)[-11]))
    assert found.auroc.low < found.auroc.value < found.auroc.high
    assert (found.roc[0], found.roc[-1]) == ([0, 0], [1, 1])


def test_texts_with_no_evidence_are_misses():
    nothing = [(task, 0.0) for task in range(10)]
    found = metrics.separation(nothing, nothing)
    assert (found.auroc.value, found.tpr_at_5_fpr.value) == (0.5, 0)


def test_differences_are_paired_and_keys_do_not_narrow_the_interval():
    baseline = [(task, task % 2) for task in range(100)]
    once = [(task, task % 2 if task else 1) for task in range(100)]
    change = metrics.paired_difference(once * 3 + [("unpaired", 1)], baseline)
    assert change == metrics.paired_difference(once, baseline) == pytest.approx((0.01, 0, 0.03))
    assert metrics.mean(baseline * 3) == pytest.approx((0.5, 0.4, 0.6), abs=0.011)


def answer(task, ids, green, per_line=4, unit=None):
    offsets = np.arange(len(ids)) // per_line * 3
    evidence = Evidence(
        offsets, offsets + 1, np.array(ids, np.uint64), np.c_[green].astype(float), Coins(0.5)
    )
    return Scored.of(task, "x\n\n" * (len(ids) // per_line), evidence, *([unit] if unit else []))


def test_all_green_needs_twenty_sites():
    answers = [answer(task, range(12 * task, 12 * task + 12), np.ones(12)) for task in range(9)]
    assert size_needed([answers])[:4] == (5, 5, 5, 27)
    assert answer(0, range(12), np.ones(12), unit=WORDS).size == 3


def test_repeats_count_once_across_answers_but_not_across_keys():
    same = [answer(task, range(16), np.ones(16)) for task in range(50)]
    needed = size_needed([same, same])
    assert (needed.value, needed.available) == (None, 200)
    assert needed.whole_pool_log10_p == pytest.approx([16 * math.log10(0.5)] * 2)


def test_lines_match_the_binomial_power():
    chance = np.random.default_rng(0)
    keys = [
        [answer(t, range(24 * t, 24 * t + 24), chance.random(24) < 0.7) for t in range(200)] for _ in range(3)
    ]
    sites = 4 * np.arange(1, 200)
    exact = 1 + np.argmax(stats.binom.sf(stats.binom.isf(1e-6, sites, 0.5), sites, 0.7) >= 0.9)
    needed = size_needed(keys)
    assert needed.low <= exact <= needed.high < 1.35 * needed.low


def test_one_weak_key_is_not_averaged_away():
    strong = [answer(task, range(8 * task, 8 * task + 8), np.ones(8)) for task in range(30)]
    weak = [answer(task, range(8 * task, 8 * task + 8), np.arange(8) % 2) for task in range(30)]
    assert size_needed([strong, strong, weak]).value is None
