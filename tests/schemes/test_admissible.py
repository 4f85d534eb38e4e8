import numpy as np
import pytest

from gtcw.schemes import load_scheme
from gtcw.schemes.admissible import Cursor, masks_for
from gtcw.schemes.passage import Tokenizer
from gtcw.schemes.syntax import fixed_spellings


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.mark.parametrize(
    ("language", "prefix", "admitted", "rejected"),
    [
        ("python", "x = ", ["1", "foo", "(", "not", "-"], [")", "=", ","]),
        ("python", "x = foo", ["bar", "(", " +", " if", " i", "\n", "()"], [" bar", " while", "]"]),
        ("python", "if a ", ["!", "!=", "in", "an", ":"], ["bar", "1"]),
        ("python", "f(g(x", ["))", "),", ")"], ["]", ")]"]),
        ("python", "x = 'it is", [" while", ")", "]", "'"], []),
        ("python", "x = 1  # so", [" while", ")"], []),
        ("python", "Don't (chat\n```python\nx = foo", ["bar", "\n"], [" bar", ")"]),
        ("java", "int x = y", [";", " +", "z"], [" while", "]"]),
        ("go", "x :", ["="], []),
        ("go", "if x {", [" /", " //"], [" ="]),
    ],
)
def test_admissible_tokens(tokenizer, language, prefix, admitted, rejected):
    masks, pieces = masks_for(tokenizer.vocabulary, language), tokenizer.vocabulary.pieces
    allowed = Cursor(masks, [prefix.encode()]).admissible().shapes[masks.shape_of]
    assert [text for text in admitted + rejected if allowed[pieces.index(text.encode())]] == admitted


def test_the_tokens_of_real_code_are_admitted(tokenizer, sample):
    if sample.language not in ("python", "cpp", "go", "java"):
        pytest.skip("the published method covers four languages")
    masks, pieces = masks_for(tokenizer.vocabulary, sample.language), tokenizer.vocabulary.pieces
    cursor, verdicts = Cursor(masks), []
    for token in tokenizer.split(sample.source.decode())[0][:100]:
        verdicts.append(cursor.admissible().shapes[masks.shape_of[token]])
        cursor.feed(pieces[token])
    assert all(verdicts)


def test_the_split_is_exact(tokenizer, key):
    scheme, masks = load_scheme("gtcw-paper", {"gamma": 0.25}), masks_for(tokenizer.vocabulary, "python")
    draws, seed = scheme._draws(key), np.array([7], np.uint64)
    for prefix in [b"if a ", b"x = "]:
        admitted = Cursor(masks, [prefix]).admissible()
        words = draws.words(seed, np.flatnonzero(admitted.shapes[masks.shape_of]))
        together = scheme._is_green(words, seed, admitted, masks, draws)
        assert together.sum() == admitted.size // 4
        alone = [scheme._is_green(word[None], seed, admitted, masks, draws)[0] for word in words[:300]]
        assert alone == together[:300].tolist()


def test_stones_classes():
    assert {b"def", b"None", b"True", b"//=", b"->", b"@", b"list", b"\n"} <= fixed_spellings("python")
    assert not {b"print", b"match", b"self", b"):", b"    "} & fixed_spellings("python")
    assert {b"::", b"size_t", b"nullptr", b"unsigned"} <= fixed_spellings("cpp")
    assert {b"String", b"boolean", b"null", b">>>"} <= fixed_spellings("java")
