import random

import numpy as np
import pytest
from gtcw_lsp.rereading import BLOCK_PIECES, Rereader

from gtcw.grammar.lexer import Lexer
from gtcw.mark.sites import read_sites
from tests.scanning.marked import human_code

# What changes how far a lexeme or a bracket reaches.
SNIPPETS = [
    *"\"'`(){}[]/\\#<>=.\n 1xé",
    *(
        '"""',
        "/*",
        "*/",
        "//",
        "\\\n",
        "${",
        'r#"',
        'R"(',
        ')"',
        "```",
        "\n```python\n",
        "return /",
        "operator",
    ),
]


def edited(text, rng):
    start = rng.choice([0, len(text), *[rng.randrange(len(text) + 1)] * 12])
    end = start + rng.choice([0, 0, 0, 1, 1, 5, 60])
    copied = rng.randrange(len(text) + 1)
    inserted = rng.choice([b"", text[copied : copied + 80], *[rng.choice(SNIPPETS).encode()] * 4])
    return text[:start] + inserted + text[end:]


def assert_same(sites, text, language):
    whole = read_sites(text, language)
    assert all(np.array_equal(column, vars(whole)[name]) for name, column in vars(sites).items()), text


@pytest.mark.parametrize("block_pieces", [12, 40])
def test_any_edits_read_like_the_whole_text(sample, block_pieces):
    rng, read = random.Random(block_pieces), Rereader(block_pieces)
    for step in range(200):
        if step % 20 == 0:
            text = sample.source * 3
        text = edited(text, rng)
        assert_same(read(text, sample.language), text, sample.language)
    for text in (b"", b" ", sample.source, sample.source):
        assert_same(read(text, sample.language), text, sample.language)


@pytest.mark.parametrize("language", ["python", "java"])
def test_an_edit_reads_only_a_few_blocks(language, monkeypatch):
    text, read = human_code(3000, language).encode(), Rereader()
    read(text, language)
    described, describe = [], Lexer.describe
    monkeypatch.setattr(
        Lexer, "describe", lambda self, pieces: described.extend(pieces) or describe(self, pieces)
    )
    read(text.replace(b"task_100_150", b"renamed"), language)
    assert 0 < len(described) < 5 * BLOCK_PIECES
