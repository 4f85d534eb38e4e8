import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtcw.grammar.profile import profiles
from gtcw.mark.sites import read_sites
from gtcw.mark.stream import open_stream

# Pieces that make lexemes merge, split and change their kind as more text arrives.
WORDS = """def for in as let const int x total max_value f ( ) [ ] { } , ; : := = == => > >> . .. ... 1 1. .5
e+ " ' ` \"\"\" ''' \\ / // /* */ # [[ ]] R"( )" r#" "# ${ operator non - sealed data-x return import é 中
``` ```py ~~~ ````"""
AWKWARD = [*WORDS.split(), " ", " ", " ", "\n", "\n", "\r\n", "\r", "\t", "\n    "]


def streamed(source, language, sizes):
    stream, settled, offset = open_stream(language), [], 0
    while offset < len(source):
        size = sizes[len(settled) % len(sizes)]
        stream, step = stream.feed(source[offset : offset + size])
        settled.append(step.settled)
        offset += size
    return np.sort(np.concatenate([*settled, step.pending]))


def assert_same_sites(source, language, sizes):
    assert streamed(source, language, sizes).tolist() == sorted(read_sites(source, language).digests.tolist())


@pytest.mark.parametrize("language", profiles())
@given(
    words=st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=90),
    sizes=st.lists(st.integers(1, 9), min_size=1, max_size=8),
)
def test_any_text_streams_to_the_sites_of_the_finished_text(language, words, sizes):
    assert_same_sites("".join([*words, "\n"]).encode(), language, sizes)


@pytest.mark.parametrize("sizes", [[1], [3, 1, 7], [200]])
def test_real_code_streams_to_the_sites_of_the_finished_text(sample, sizes):
    assert_same_sites(sample.source, sample.language, sizes)


def test_a_name_at_the_end_shows_the_site_it_would_have_if_bound():
    stream, step = open_stream("python").feed(b"def f(a):\n    total")
    assert not step.open_name.declared
    assert set(step.open_name.digests) <= set(stream.feed(b" = 0")[1].pending)
    assert set(step.open_name.digests).isdisjoint(stream.feed(b".info")[1].pending)
    assert open_stream("python").feed(b"for item")[1].open_name.declared
