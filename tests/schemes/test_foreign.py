"""Other libraries' marks, against their own generator and their published vectors."""

import json
import math

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from gtcw.errors import GtcwError
from gtcw.schemes import load_scheme
from gtcw.schemes.detector import Detector
from gtcw.schemes.foreign.settings import ForeignKey
from gtcw.schemes.foreign.transformers import shuffled, twister
from gtcw.schemes.foreign.vllm import token_words

GPT2 = "openai-community/gpt2"
LAYER_KEYS = [654, 400, 836, 123, 340, 443, 597, 160]


def weigh_ids(library, settings, ids, size=128, **options):
    numbers = Tokenizer(models.WordLevel({str(number): number for number in range(size)}, "0"))
    numbers.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    detector = Detector(load_scheme(library, options), numbers)
    return detector.evidence(" ".join(map(str, ids)), "text", ForeignKey.of(library, settings))


def test_pytorch_vectors():
    assert shuffled(77429315, 10, 9).tolist() == [8, 7, 4, 3, 0, 6, 9, 5, 2]
    assert shuffled(15485863, 1_000_003, 3).tolist() == [138280, 994103, 467886]
    assert (twister(0, 2**16) & 1).sum() == 32743


@pytest.mark.parametrize(
    ("scheme", "width", "secret"),
    [("lefthash", 1, 15485863), ("selfhash", 3, 2**62 + 7), ("selfhash", 1, 11)],
)
def test_green_lists_are_those_of_transformers(scheme, width, secret):
    import torch
    from transformers import WatermarkLogitsProcessor

    theirs = WatermarkLogitsProcessor(500, "cpu", 0.4, 2.0, secret, scheme, width)
    ids = np.random.default_rng(0).integers(0, 500, 300).tolist()
    own = scheme == "selfhash"
    expected = [
        ids[at] in theirs._get_greenlist_ids(torch.tensor(ids[: at + own])) for at in range(width - own, 300)
    ]
    settings = {
        "hashing_key": secret,
        "seeding_scheme": scheme,
        "context_width": width,
        "greenlist_ratio": 0.4,
    }
    assert weigh_ids("transformers", settings, ids, 500, vocab_size=500).scores.tolist() == expected


@pytest.mark.parametrize("size", [2**16, 1001])
def test_g_values_are_those_of_transformers(size):
    import torch
    from transformers import SynthIDTextWatermarkLogitsProcessor

    theirs = SynthIDTextWatermarkLogitsProcessor(5, LAYER_KEYS, size, 3, 1024, torch.device("cpu"))
    ids = np.random.default_rng(0).integers(0, 128, 200).tolist()
    expected = theirs.compute_g_values(torch.tensor([ids]))[0].sum(-1).tolist()
    settings = {"keys": LAYER_KEYS, "ngram_len": 5, "sampling_table_size": size}
    for table in [{"sampling_table_seed": 3}, {"sampling_table": theirs.sampling_table.tolist()}]:
        assert weigh_ids("transformers", settings | table, ids).scores.tolist() == expected


@pytest.fixture(scope="module")
def write_with_transformers():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(GPT2), AutoModelForCausalLM.from_pretrained(GPT2)

    def write(config):
        torch.manual_seed(0)
        prompt = tokenizer("The council met on Tuesday to", return_tensors="pt")
        lengths = {"min_new_tokens": 50, "max_new_tokens": 50}
        output = model.generate(**prompt, do_sample=True, watermarking_config=config, **lengths)
        return tokenizer.decode(output[0, prompt["input_ids"].shape[1] :])

    return write


@pytest.mark.parametrize("kind", ["lefthash", "selfhash", "synthid"])
def test_text_from_the_transformers_generator(kind, write_with_transformers, run_gtcw, tmp_path):
    from transformers import SynthIDTextWatermarkingConfig, WatermarkingConfig

    config = WatermarkingConfig(bias=4.0, hashing_key=987654321, seeding_scheme=kind, context_width=2)
    if kind == "synthid":
        config = SynthIDTextWatermarkingConfig(5, list(range(987654321, 987654351)))
    text = write_with_transformers(config)
    right, wrong = tmp_path / "right.json", tmp_path / "wrong.json"
    right.write_text(json.dumps({"watermarking_config": config.to_dict()}))
    wrong.write_text(right.read_text().replace("9876543", "1234567"))
    command = ["detect", "-", "--lang", "text", "--scheme", "transformers", "--tokenizer", GPT2, "--key"]
    found = run_gtcw(*command, right, stdin=text, PYTHONPROFILEIMPORTTIME="1")
    assert found.returncode == 1
    assert "torch" not in found.stderr
    assert "987654321" not in found.stdout
    assert run_gtcw(*command, wrong, stdin=text).returncode == 0


def test_philox_vectors():
    windows = np.array([[1, 2, 3, 4]] * 2 + [[4, 5, 6, 7]] * 2, np.uint64)
    words = token_words(42, windows, np.array([7, 8, 7, 8]))
    assert words.tolist() == [425429266, 2706218805, 2494036831, 3424185538]


# Test vectors of the vLLM project (tests/watermarking/watermarking_goldens.json): settings, tokens,
# how many it scores, their sum, and its p-value where that is exact.
VLLM_VECTORS = [
    (
        {"key": 42, "context_width": 1},
        "14 3 13 2 1 8 3 3 3 10 2 2 5 15 11 3 3 6 2 5 12 11 3 3 3 6 2 5 1 3 3 3 10 6 2 5 1 3 3 3 6 13 9 4 "
        "11 3 3 3",
        (15, "0x1.1346a11d85b14p+5", "0x1.248daf9faa91ep-14"),
    ),
    (
        {"key": 42},
        "3 3 6 2 4 1 3 3 3 10 2 2 3 8 4 3 3 6 12 5 8 4 11 10 3 6 9 5 8 11 3 3 10 6 1 12 3 3 3 3 6 9 5 5 8 "
        "0 0 3",
        (47, "0x1.71e77f8e1becep+6", "0x1.1f379f6ccee69p-24"),
    ),
    (
        {"key": 0, "algorithm": "dual_key_gumbel"},
        "70 56 91 90 72 68 17 78 21 116 104 62 15 100 82 13 88 70 112 62 79 57 11 113 88 80 23 90 79 42 "
        "18 60 10 73 94 64 96 71 35 56 38 93 37 54 82 127 0 45 37 75 19 92 68 127 28 56 45 69 8 1 110 39 "
        "127 56",
        (64, "0x1.e39f5dd1a427ap+7", None),
    ),
    (
        {"key": 2**32, "algorithm": "dual_key_gumbel", "context_width": 5, "alpha": 0.5},
        "53 116 48 94 47 118 64 123 106 65 59 48 4 86 64 32 84 116 23 23 65 15 50 67 49 69 34 76 1 95 103 "
        "120 102 69 125 121 57 39 127 113 98 87 9 51 100 53 46 42 123 55 108 100 50 103 67 80 94 41 97 "
        "117 18 66 74 38",
        (64, "0x1.442218bcaf89dp+7", "0x1.1e6aa402e9285p-117"),
    ),
]


@pytest.mark.parametrize(("settings", "tokens", "expected"), VLLM_VECTORS, ids=range(len(VLLM_VECTORS)))
def test_vllm_vectors(settings, tokens, expected):
    scored, total, p_value = expected
    evidence = weigh_ids("vllm", settings, tokens.split())
    assert len(evidence.distinct()) == scored
    assert evidence.scores.sum() == pytest.approx(float.fromhex(total), rel=1e-9)
    if p_value:
        assert evidence.log_p() == pytest.approx(math.log(float.fromhex(p_value)), rel=1e-9)


def test_a_fingerprint_names_the_secret_alone():
    first, second = (
        ForeignKey.of("vllm", settings) for settings in ({"key": 42}, {"key": "42", "alpha": 0.2})
    )
    assert first.fingerprint == second.fingerprint != ForeignKey.of("vllm", {"key": 43}).fingerprint
    assert first != second


def test_vllm_synthid_counts_the_low_bits_of_the_word():
    evidence = weigh_ids("vllm", {"key": 42, "algorithm": "synthid_text", "depth": 12}, [1, 2, 3, 4, 7])
    assert evidence.scores[-1] == (425429266 % 2**12).bit_count()


@pytest.mark.parametrize(
    ("library", "content", "reason"),
    [
        ("vllm", '{"key": 918273645,', "not the JSON"),
        ("vllm", "[918273645]", "no watermark settings"),
        ("vllm", '{"key": "918273645x"}', "need 'key'"),
        ("vllm", '{"key": 918273645, "algorithm": "red_green"}', "reads only"),
        ("vllm", '{"key": 918273645, "algorithm": "synthid_text", "depth": 40}', "'depth'"),
        ("transformers", '{"bias": 918273645}', "need 'hashing_key'"),
        ("transformers", '{"hashing_key": 918273645, "greenlist_ratio": 0}', "greenlist_ratio"),
        ("transformers", '{"keys": [918273645, 918273645], "ngram_len": 5}', "all different"),
        ("transformers", '{"keys": [918273645], "ngram_len": 1}', "'ngram_len'"),
    ],
)
def test_bad_settings_are_refused_without_quoting_them(library, content, reason, tmp_path):
    (path := tmp_path / "settings.json").write_text(content)
    scheme = load_scheme(library)
    with pytest.raises(GtcwError, match=reason) as refusal:
        Detector(scheme, GPT2).evidence("Some text.", "text", scheme.load_keys(path)[0])
    assert "918273645" not in str(refusal.value)
