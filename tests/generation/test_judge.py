"""Which tokens compete, and what a beam pays."""

import math

import numpy as np
import pytest

from gtcw.generation.draft import Surroundings
from gtcw.generation.judge import Judge
from gtcw.generation.tuning import tuning_for
from gtcw.mark.vocabulary import Vocabulary

PIECES = (b"", b" if", b" for", b" len", b" sum")


def judge_after(key, prefix, strength="balanced", **options):
    tuning = tuning_for("lookahead", strength, options)
    return Judge(key, Vocabulary(PIECES, frozenset({0})), Surroundings("python", prefix.encode()), tuning)


def logits_of(**by_word):
    return np.array([by_word.get(piece.decode().strip(), -50) for piece in PIECES], np.float32)


@pytest.mark.parametrize(
    ("prefix", "strength", "competing"),
    [
        ("def f(x):\n   ", "balanced", 1),
        ("def f(x):\n   ", "strong", 2),
        ("def f(x):\n    y =", "balanced", 2),
    ],
)
def test_balanced_leaves_the_first_word_of_a_line_to_the_model(key, prefix, strength, competing):
    judge = judge_after(key, prefix, strength)
    assert len(judge.options(judge.drafts.first, logits_of(len=0, sum=-0.5))) == competing


def test_a_beam_pays_for_the_models_doubt(key):
    judge = judge_after(key, "y =", doubt_price="2")
    assert judge.doubt(judge.drafts.first, logits_of(len=0)) == 0
    assert judge.doubt(judge.drafts.first, logits_of(len=0, sum=0)) == pytest.approx(2 * math.log(2))
