import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtcw.scanning.spans import SpanSearch, previous_occurrences


def search(ids, green, rate=1e-6, width=5):
    """One hypothesis of 70% green; `width` rows a line."""
    ratios = np.where(green, math.log(1.4), math.log(0.6))[None]
    previous = previous_occurrences(np.asarray(ids, np.uint64))
    return SpanSearch(ratios, previous, np.arange(0, len(ids) + 1, width), rate), ratios[0]


def planted(lines, stretches, seed=0):
    rates = np.full(lines * 5, 0.5)
    for first, end in stretches:
        rates[first * 5 : end * 5] = 0.8
    return np.arange(lines * 5), np.random.default_rng(seed).random(lines * 5) < rates


@given(st.lists(st.sampled_from([0, 1, 2, 3, 2**63, 2**64 - 1])))
def test_previous_occurrences(ids):
    expected = [max((j for j in range(i) if ids[j] == ids[i]), default=-1) for i in range(len(ids))]
    assert previous_occurrences(np.array(ids, np.uint64)).tolist() == expected


@given(st.integers(0, 10**6), st.integers(20, 3000))
def test_spans_are_disjoint_and_pass_by_their_own_distinct_rows(seed, kinds):
    rng = np.random.default_rng(seed)
    ids = rng.integers(kinds, size=2000)
    finder, ratios = search(ids, (rng.random(kinds) < 0.62)[ids], rate=1e-3)
    end = 0
    for span in finder.spans():
        rows = slice(span.first * 5, span.end * 5)
        gain = ratios[rows][np.unique(ids[rows], return_index=True)[1]].sum()
        assert gain == pytest.approx(span.gain)
        assert gain >= finder.threshold
        assert span.first >= end
        end = span.end


def test_false_findings_stay_within_the_rate():
    found = len(search(*planted(400_000, []), rate=1e-3)[0].spans())
    assert 0 < found < 400


@pytest.mark.parametrize(
    "stretches",
    [
        [(0, 80)],
        [(9920, 10_000)],
        [(500, 600), (660, 760)],
        [(2000, 2100), (4050, 4150), (6100, 6200)],
        [(first, first + 80) for first in range(100, 9900, 300)],
    ],
)
def test_each_stretch_is_found_apart(stretches):
    spans = search(*planted(10_000, stretches))[0].spans()
    assert len(spans) == len(stretches)
    errors = np.abs(np.array(spans)[:, :2] - stretches)
    assert np.median(errors) <= 5
    assert errors.max() < 50


def test_a_very_long_stretch_is_covered():
    spans = search(*planted(12_000, [(1000, 11_000)]))[0].spans()
    assert 9900 < sum(span.end - span.first for span in spans) < 10_050


def test_adjacent_copies_are_each_found():
    ids, green = planted(80, [(0, 80)])
    assert len(search(np.tile(ids, 5), np.tile(green, 5))[0].spans()) == 5


def test_a_repeated_green_line_is_no_evidence():
    assert not search(np.tile(np.arange(5), 2000), np.ones(10_000, bool))[0].spans()
