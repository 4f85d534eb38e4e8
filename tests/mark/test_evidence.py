import math
import random
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import gtcw
from gtcw.mark.colours import Colours, draws
from gtcw.mark.evidence import weigh
from gtcw.mark.keys import Key
from gtcw.mark.sites import read_sites
from gtcw.mark.statistics import format_p, log_binomial_tail


@pytest.mark.parametrize("rate", [0.5, 0.25])
@pytest.mark.parametrize("trials", [1, 7, 300, 4000])
def test_the_tail_is_the_exact_binomial_tail(trials, rate):
    for successes in np.linspace(0, min(trials, trials * rate + 600), 12).astype(int).tolist():
        expected = stats.binom.logsf(successes - 1, trials, rate)
        assert log_binomial_tail(successes, trials, rate) == pytest.approx(expected, abs=1e-8)


def test_the_tail_does_not_underflow():
    assert log_binomial_tail(100_000, 100_000) == pytest.approx(100_000 * math.log(0.5))
    assert format_p(-2000 * math.log(10) - 1) == "1e-2000"


def test_p_values_over_keys_are_uniform_or_larger(sample):
    sites = read_sites(sample.source * 3, sample.language)  # repeats must not count again
    chance = random.Random(0)
    p_values = [weigh(sites, Key(chance.randbytes(32))).p_value for _ in range(300)]
    assert stats.ks_1samp(p_values, stats.uniform.cdf, alternative="greater").pvalue > 0.001
    assert min(p_values) < 0.05


def test_draws_are_fair_and_independent(key):
    bindings = np.arange(20_000, dtype=np.uint64) << 2 | 2
    greens, count = Colours(key).greens(bindings), draws(bindings)[0]
    assert greens.mean() == pytest.approx(count / 2, rel=0.01)
    assert greens.var() == pytest.approx(count / 4, rel=0.05)


def test_green_shapes_are_found_although_the_names_are_noise(key):
    source = "".join(f"v{n} = {n} + w.m{n}\n" for n in range(120)).encode()
    sites = read_sites(source, "python")
    found = weigh(sites[(sites.channels != 0) | (Colours(key).greens(sites.digests) == 1)], key)
    assert found.verdict == "marked"
    assert found.log_p == pytest.approx(math.log(3) - found.channels["shape"].scored * math.log(2))


def test_green_names_are_found_although_the_shape_is_noise(key):
    sites = read_sites(Path(random.__file__).read_bytes(), "python")
    found = weigh(sites[(sites.channels == 0) | (Colours(key).greens(sites.digests) > 12)], key)
    scored, green = found.channels["binding"]
    assert found.log_p == pytest.approx(math.log(3) + stats.binom.logsf(green - 1, scored, 0.5))


def test_code_without_variables_is_too_short_however_long(key):
    source = "".join(f"report.add{n}({n}, 'x')  # entry number {n} of {n * 7}\n" for n in range(2000))
    assert gtcw.detect(source, key=key, lang="python").verdict == "too-short"


def test_short_text_is_too_short_and_long_text_has_none(key):
    assert gtcw.detect("", key=key, lang="python").verdict == "too-short"
    assert gtcw.detect("x = 1", key=key, lang="python").verdict == "too-short"
    with open(random.__file__) as human:
        assert gtcw.detect(human.read(), key=key, lang="python").verdict == "none"
