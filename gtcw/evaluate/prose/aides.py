"""The small models that attack and compare prose. They run where the evaluated model does."""

from functools import lru_cache
from typing import Any

from gtcw.errors import needs_extra
from gtcw.evaluate.generating import Hardware


@lru_cache(maxsize=2)  # back-translation takes turns between two
def load_aide(kind: str, name: str, hardware: Hardware) -> tuple[Any, Any]:
    """The model, by transformers' auto class `kind`, and its tokenizer."""
    with needs_extra("generate"):
        from gtcw.generation.packed_linear import pack_linear_layers
        from gtcw.generation.pretrained import load_pretrained
    model, tokenizer = load_pretrained(kind, name, hardware.device, hardware.dtype)
    pack_linear_layers(model, hardware.dtype == "int8")
    return model, tokenizer
