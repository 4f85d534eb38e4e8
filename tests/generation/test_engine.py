import copy
import random

import numpy as np
import pytest
import torch

from gtcw.errors import GtcwError
from gtcw.generation import transformers_engine, tree_attention
from gtcw.generation.engine import Row
from gtcw.generation.packed_linear import can_pack
from gtcw.generation.transformers_engine import TransformersEngine
from gtcw.mark.vocabulary import Vocabulary
from tests.conftest import SAMPLES, SMALL_MODEL
from tests.generation.tiny_models import DEVICES


@pytest.mark.parametrize("device", DEVICES)
def test_every_branch_gets_the_logits_of_a_plain_forward_pass(tiny, byte_fallback, device, monkeypatch):
    # So small that chunked prompts, growth and the dropping of dead slots all happen.
    monkeypatch.setattr(tree_attention, "_SPARE_SLOTS", 2)
    monkeypatch.setattr(transformers_engine, "_PROMPT_CHUNK", 5)
    engine = TransformersEngine(copy.deepcopy(tiny).to(device), byte_fallback)

    def check(logits, tokens):
        with torch.no_grad():
            np.testing.assert_allclose(logits, tiny(torch.tensor([tokens])).logits[0, -1], atol=2e-3)

    chance = random.Random(0)
    first = chance.choices(range(3, 700), k=12)
    jobs = {}
    for prompt in (first, [*first[:7], 5, 6], first, first[:4]):  # these reuse the first's cache
        tree, logits = engine.open(prompt)
        check(logits[0], prompt)
        jobs[tree] = [prompt]
    for _ in range(12):
        work = [
            (
                tree,
                [
                    Row(chance.randrange(len(paths)), chance.randrange(700))
                    for _ in range(chance.randint(1, 4))
                ],
            )
            for tree, paths in jobs.items()
        ]
        for (tree, rows), logits in zip(work, engine.step(work), strict=True):
            jobs[tree] = [[*jobs[tree][row.parent], row.token] for row in rows]
            check(logits[-1], jobs[tree][-1])
    check(engine.read(first)[8], first[:9])


@pytest.mark.skipif(not can_pack(), reason="needs an x86 CPU with AVX2")
@pytest.mark.parametrize("dtype", ["int8", "bfloat16"])
def test_fewer_bits_stay_close_to_float32_on_a_real_model(small_engine, dtype):
    tokens = small_engine.encode(SAMPLES[0].read_text())[:200]
    exact, rounded = (
        torch.from_numpy(engine.read(tokens)).log_softmax(-1)
        for engine in (small_engine, TransformersEngine.load(SMALL_MODEL, "cpu", dtype))
    )
    assert 0 < (exact.exp() * (exact - rounded)).sum(-1).mean() < 0.02
    assert (exact.argmax(-1) == rounded.argmax(-1)).float().mean() > 0.9


@pytest.mark.parametrize("kind", ["byte_level", "byte_fallback"])
def test_a_vocabulary_spells_any_text_exactly(kind, request):
    tokenizer = request.getfixturevalue(kind)
    text = "def größe(x):\n\t\t  return '中文 🙂' \r\n"
    vocabulary = Vocabulary.from_tokenizer(tokenizer, len(tokenizer) + 3)
    assert (
        vocabulary.join([*tokenizer.encode(text), tokenizer.eos_token_id, len(tokenizer) + 2])
        == text.encode()
    )


def test_a_tokenizer_that_cannot_spell_bytes_is_refused():
    import tokenizers

    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece({"a": 0}))
    tokenizer.decoder = tokenizers.decoders.WordPiece()
    with pytest.raises(GtcwError, match="neither byte-level nor byte-fallback"):
        Vocabulary.from_tokenizer(tokenizer)
