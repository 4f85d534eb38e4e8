"""Models with random weights and a SentencePiece-style tokenizer, which need no download."""

import json
from pathlib import Path

import pytest
import tokenizers
import torch
import transformers

FAMILIES = ["llama", "qwen2", "gemma", "gemma2", "gemma3_text", "gpt2"]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def byte_fallback_tokenizer():
    trained = tokenizers.Tokenizer(tokenizers.models.BPE())
    trained.normalizer = tokenizers.normalizers.Replace(" ", "▁")
    trained.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(r"▁?\w+|\W"), "isolated")
    samples = (Path(__file__).parents[1] / "samples").glob("inventory.[cgjp]*")
    lines = [line for path in sorted(samples) for line in path.read_text().splitlines() if line.isascii()]
    trained.train_from_iterator(lines, tokenizers.trainers.BpeTrainer(vocab_size=500, show_progress=False))
    learned = json.loads(trained.to_str())["model"]
    pieces = ["<pad>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *learned["vocab"]]
    merges = [tuple(merge) for merge in learned["merges"]]
    trained.model = tokenizers.models.BPE({p: n for n, p in enumerate(pieces)}, merges, byte_fallback=True)
    decoders = tokenizers.decoders
    trained.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    trained.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=trained, pad_token="<pad>", bos_token="<s>", eos_token="</s>", padding_side="left"
    )


def tiny_model(family, width):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=width,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=8,
        max_position_embeddings=700,
        initializer_range=0.3,
        tie_word_embeddings=False,
        pad_token_id=0,
        bos_token_id=1,
        eos_token_id=2,
        **({"sliding_window": 8} if family in ("gemma2", "gemma3_text") else {}),
    )
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
