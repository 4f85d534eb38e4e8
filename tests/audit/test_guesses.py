import random
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import tokenizers

from gtcw.audit.guesses import SiteGuess, TokenGuess
from gtcw.audit.spoofing import _biased, _GuessedDrafts
from gtcw.audit.steering import Slot, common_names, rename, steer
from gtcw.evaluate.tasks import Program
from gtcw.generation.draft import Surroundings
from gtcw.generation.request import Request
from gtcw.mark.sites import read_sites
from gtcw.schemes import load_scheme
from gtcw.schemes.passage import Tokenizer
from gtcw.schemes.seedings import is_green

WORDS = 24


@pytest.fixture(scope="module")
def tokenizer():
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(n): n for n in range(WORDS)}))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    return Tokenizer(backend)


def test_scores_are_the_clipped_ratios_of_the_paper(tokenizer):
    marked = ["0 1"] * 3 + ["0 2"] * 2 + ["0 3"] * 2 + ["0 4"] + ["0 5"] * 2
    base = ["0 1"] * 2 + ["0 2"] * 7 + ["0 5"]
    guess = TokenGuess(marked, base, load_scheme("kgw").seeding, tokenizer)
    assert guess.after((0,)) == [(1, {1: 0.75, 3: 1, 5: 1})]
    assert guess.worth()("0 1 0 1 0 2") == 0.75
    assert guess.worth("0 2")("0 1 0 1 0 2") == 1.25


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("unigram", {}),
        ("kgw", {}),
        *(("kgw", {"seeding": kind, "width": 2}) for kind in ("sum", "window")),
        *(("kgw", {"seeding": kind, "width": 3}) for kind in ("min", "self")),
    ],
)
def test_guessed_greens_are_green(name, options, key, tokenizer):
    seeding = load_scheme(name, options).seeding
    draws, chance, tokens = seeding.under(key), np.random.default_rng(0), np.arange(WORDS)

    def text(bias, length=9000):
        history = [0] * seeding.width
        for noise in chance.gumbel(size=(length, WORDS)):
            history.append(int((noise + bias * is_green(draws.after(history)(tokens), 0.5)).argmax()))
        return " ".join(map(str, history))

    guess = TokenGuess([text(3)], [" ".join(map(str, chance.integers(WORDS, size=9000)))], seeding, tokenizer)
    hits = []
    for context in map(tuple, chance.integers(WORDS, size=(200, seeding.width)).tolist()):
        scores = [
            sum(weight * part.get(token, 0) for weight, part in guess.after(context)) for token in tokens
        ]
        hits.append(is_green(draws.after(context)(tokens), 0.5)[np.argmax(scores)])
    assert np.mean(hits) > 0.85


def test_a_site_counts_once_an_answer_and_only_against_the_base():
    favoured, shunned, common = "total = 0\n", "count = 0\n", "print(1)\n"
    guess = SiteGuess([favoured] * 4 + [common * 9] * 2, [shunned] * 4 + [common] * 2, "python")
    assert guess.worth(favoured)(favoured) > guess.worth()(favoured) > 1 > -1 > guess.worth()(shunned)
    assert abs(guess.worth()(common)) < 0.5
    assert not SiteGuess([], [], "python").excesses(read_sites(favoured.encode(), "python").digests).any()


def test_the_spoofing_writer_sees_the_guess_and_no_key():
    guess = SiteGuess(["total = 0\n"] * 4, ["count = 0\n"] * 4, "python")
    drafts = _GuessedDrafts(guess, Surroundings("python"))
    total, count, other = (
        drafts.extend(drafts.first, name + b" = 0\n").total for name in (b"total", b"count", b"n")
    )
    assert total.binding_excess > other.binding_excess == 0 > count.binding_excess


def test_steering_spends_its_edits_where_they_pay():
    slots = [
        Slot([(place, place + 1)], [b"1", digit]) for place, digit in enumerate([b"2", b"9", b"3", b"8"])
    ]
    steered = steer(Program("", "0000"), slots, 2, lambda text: sum(map(int, text)), random.Random(0))
    assert steered.written == "0908"


def test_steering_does_not_break_one_pair_twice():
    slots = [Slot([(place, place + 1)], [letter]) for place, letter in enumerate([b"a", b"b", b"c", b"d"])]

    def pairs_broken(text):
        return sum(pair != ("0", "0") for pair in pairwise(text))

    for seed in range(8):
        assert (
            pairs_broken(steer(Program("", "0000"), slots, 2, pairs_broken, random.Random(seed)).written) == 3
        )


def test_renaming_gives_no_name_twice_and_none_that_is_in_use():
    names = common_names([Program("", "def f(best, len):\n    pass")], "python")
    program = Program("def g(xs):\n", "    a = len(xs)\n    b = a\n    return a, b, xs\n")
    renamed = rename(
        program, "python", names, lambda t: t.count("best") + 9 * t.count("len"), random.Random(0)
    )
    exec(renamed.text, scope := {})
    assert scope["g"]("abc") == (3, 3, "abc")
    assert (renamed.given, renamed.written.count("best"), renamed.written.count("len(")) == (
        program.given,
        3,
        1,
    )


def test_a_spoofer_of_one_green_list_repeats_words_but_not_pairs(tokenizer):
    guess = TokenGuess(["1 2 3"] * 2, ["4 5 6"], load_scheme("unigram").seeding, tokenizer)
    choose = _biased(guess, 4, Request("text", prefix="0", scheme="none"), SimpleNamespace(tokens=[0]))
    written = [choose(np.zeros(WORDS, np.float32)) for _ in range(6)]
    assert set(written) == {1, 2, 3}
    assert len(set(pairwise(written))) == 5
