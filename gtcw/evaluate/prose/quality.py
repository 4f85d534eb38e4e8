"""How prose reads: its perplexity under another model, and its likeness to the unmarked answer."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gtcw.errors import needs_extra
from gtcw.generation.engine import Engine
from gtcw.schemes.passage import Passage, Tokenizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def log_perplexity(judge: Engine, prefix: str, text: str) -> float:
    """The mean surprise, in nats, at the tokens of `text` after `prefix`."""
    passage = Passage(text, "text", prefix, Tokenizer(getattr(judge, "tokenizer", judge.name)), judge)
    surprises = [
        float(step.logits[step.best] - step.logits[token])
        + math.log(np.exp(step.logits - step.logits[step.best]).sum())
        for step, token in zip(passage.steps(), passage.tokens, strict=True)
    ]
    return sum(surprises) / max(1, len(surprises))


def similarities(pairs: Sequence[tuple[str, str]]) -> list[float]:
    """The cosine of each pair's sentence embeddings."""
    return [float(_embed(first) @ _embed(second)) for first, second in pairs]


@lru_cache(maxsize=1024)
def _embed(text: str) -> Any:
    tokenizer, encoder = _encoder()
    tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
    pooled = encoder(**tokens).last_hidden_state[0].mean(dim=0).numpy()
    return pooled / np.linalg.norm(pooled)


@lru_cache(maxsize=1)
def _encoder() -> tuple[Any, Any]:
    with needs_extra("generate"):
        from transformers import AutoModel, AutoTokenizer
    return AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER).requires_grad_(False)
