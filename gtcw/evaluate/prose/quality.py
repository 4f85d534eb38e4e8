"""How prose reads: its perplexity under another model, its repeats, and its likeness to another text."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.prose.aides import load_aide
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


def repeated_share(text: str) -> float:
    """Of its triples of words. A text that loops has a low perplexity, and this shows it up."""
    words = text.lower().split()
    triples = list(zip(words, words[1:], words[2:], strict=False))
    return 1 - len(set(triples)) / len(triples) if triples else 0.0


def similarities(pairs: Sequence[tuple[str, str]], hardware: Hardware) -> list[float]:
    """The cosine of each pair's sentence embeddings."""
    return [float(_embed(first, hardware) @ _embed(second, hardware)) for first, second in pairs]


@lru_cache(maxsize=1024)
def _embed(text: str, hardware: Hardware) -> Any:
    encoder, tokenizer = load_aide("AutoModel", ENCODER, hardware)
    tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt").to(encoder.device)
    pooled = encoder(**tokens).last_hidden_state[0].float().mean(dim=0).cpu().numpy()
    return pooled / np.linalg.norm(pooled)
