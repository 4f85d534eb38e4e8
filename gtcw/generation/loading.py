"""Finds the engine for a model's name."""

import os
from functools import lru_cache

from gtcw.errors import GtcwError, needs_extra
from gtcw.generation.engine import Engine

DEFAULT_MODEL = "Qwen/Qwen2.5-Coder-1.5B-Instruct"
MODEL_VARIABLE = "GTCW_MODEL"
DTYPES = ("float32", "bfloat16", "int8")


def default_model() -> str:
    return os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL


def is_gguf(model: str | None) -> bool:
    return (model or default_model()).lower().endswith(".gguf")


def load_engine(model: str | None = None, device: str | None = None, dtype: str | None = None) -> Engine:
    """Load `model`, else GTCW_MODEL, else the default. The last one loaded is kept for the next call."""
    return _load(model or default_model(), device, dtype)


@lru_cache(maxsize=1)
def _load(model: str, device: str | None, dtype: str | None) -> Engine:
    if is_gguf(model):
        if dtype:
            raise GtcwError("a GGUF file has its own number format, so it takes no --dtype")
        with needs_extra("llama"):
            from gtcw.generation.llama_engine import LlamaEngine

        return LlamaEngine(model, device)
    with needs_extra("generate"):
        from gtcw.generation.transformers_engine import TransformersEngine

    return TransformersEngine.load(model, device, dtype)
