"""Token schemes through the same span search, on text sampled from a uniform stand-in for a model."""

import re
from dataclasses import replace

import numpy as np
import pytest

from gtcw.errors import GtcwError
from gtcw.scanning.probes import SchemeChoice
from gtcw.scanning.scanner import LocalScanner, scan_text
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from gtcw.schemes import load_scheme
from gtcw.schemes.passage import Tokenizer
from gtcw.schemes.scheme import Setting
from gtcw.schemes.step import Sampling
from tests.scanning.marked import human_code, overlap, write_code

GPT2 = "openai-community/gpt2"


def sampled(name, key, lines=40):
    vocabulary = Tokenizer(GPT2).vocabulary
    is_word = [bool(re.fullmatch(rb" [a-z]{4,}", piece)) for piece in vocabulary.pieces[:2000]]
    logits = np.where(is_word, 0, -np.inf).astype(np.float32)
    prompt, written = [vocabulary.pieces.index(b"\n")], []
    for line in range(lines):
        setting = Setting(key, "text", vocabulary, prompt + written, Sampling(), np.random.default_rng(line))
        choose = load_scheme(name).chooser(setting)
        written += [choose(logits) for _ in range(14)] + prompt
    return vocabulary.join(written).decode()


def around(text):
    return human_code(200, "text") + text + human_code(200, "text", 101)


@pytest.mark.parametrize("name", ["kgw", "aar", "synthid", "symmark-series"])
def test_a_token_scheme_is_located_by_line(key, name):
    scanner = LocalScanner(key, scheme=SchemeChoice(name, tokenizer=GPT2))
    sources = [Source("a.txt", around(sampled(name, key))), Source("b.txt", around("")), Source("c.txt", "")]
    report = scanner.scan(sources, Settings())
    (finding,) = report.findings
    assert finding.scheme == name
    assert overlap(finding, 201, 240) > 0.8
    assert [file.verdict for file in report.checked] == ["marked", "none", "too-short"]
    assert scanner.scan(sources, Settings(), base=[]).pool.verdict == "marked"
    assert scanner.scan(sources, Settings(), base=sources[:1]).verdict == "too-short"


def test_a_fallback_is_found_with_no_flags_beside_our_own_mark(key):
    text = around(sampled("kgw", key)) + write_code(key, 60, "text")
    report = scan_text(text, replace(key, fallback=f"kgw,tokenizer={GPT2}"), path="notes.md")
    assert [finding.scheme for finding in report.findings] == ["kgw", "gtcw"]


@pytest.mark.parametrize("name", ["sweet", "ewd", "unbiased", "exp", "its", "gtcw-paper"])
def test_schemes_that_cannot_be_searched_are_refused(key, name):
    with pytest.raises(GtcwError, match="detect"):
        LocalScanner(key, scheme=SchemeChoice(name, tokenizer=GPT2)).scan([], Settings())
