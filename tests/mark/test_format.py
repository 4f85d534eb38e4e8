"""Marked code lives for years: nothing here may be regenerated to make a test pass."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtcw.grammar.profile import language_of_path, profiles
from gtcw.mark.colours import Colours
from gtcw.mark.sites import read_sites
from tests.conftest import SAMPLES
from tests.mark import second_detector
from tests.mark.test_stream import AWKWARD


def vector(source, language, key):
    sites = read_sites(source, language)
    rows = zip(sites.starts, sites.ends, sites.digests, Colours(key).greens(sites.digests), strict=True)
    return "".join(f"{start} {end} {digest:016x} {green}\n" for start, end, digest, green in rows)


def test_golden_vectors(sample, key):
    golden = Path(__file__).with_name("golden") / f"{sample.language}.txt"
    assert vector(sample.source, sample.language, key) == golden.read_text()


def test_every_language_has_a_sample():
    assert set(map(language_of_path, SAMPLES)) == set(profiles())


def test_a_detector_written_from_the_doc_agrees(sample, key):
    digests = read_sites(sample.source, sample.language).digests
    theirs = second_detector.digests(sample.source, sample.language)
    assert sorted(zip(digests.tolist(), Colours(key).greens(digests).tolist(), strict=True)) == sorted(
        (digest, second_detector.green(key.secret, digest)) for digest in theirs
    )


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.suffix[1:])
@given(
    edits=st.lists(st.tuples(st.integers(0, 500), st.integers(0, 9), st.sampled_from(AWKWARD)), max_size=12)
)
def test_it_also_agrees_on_broken_code(path, edits):
    text, language = path.read_text()[:500], language_of_path(path)
    for place, dropped, word in edits:
        text = text[:place] + word + text[place + dropped :]
    ours = read_sites(text.encode(), language).digests.tolist()
    assert sorted(ours) == sorted(second_detector.digests(text.encode(), language))
