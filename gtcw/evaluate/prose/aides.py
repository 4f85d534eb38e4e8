"""The small models that attack and compare prose. They run where the evaluated model does."""

from functools import lru_cache
from typing import Any

from gtcw.errors import needs_extra
from gtcw.evaluate.generating import Hardware


@lru_cache(maxsize=2)  # back-translation takes turns between two
def load_aide(kind: str, name: str, hardware: Hardware) -> tuple[Any, Any]:
    """The model, by transformers' auto class `kind`, and its tokenizer."""
    with needs_extra("generate"):
        from gtcw.generation.packed_linear import has_bfloat16, pack_linear_layers
        from gtcw.generation.pretrained import load_pretrained
    # On this many rows, bfloat16 is both faster and more exact than int8.
    dtype = "bfloat16" if hardware.dtype == "int8" and has_bfloat16() else hardware.dtype
    # On a CPU, fused attention in bfloat16 is two to three times slower on sentences.
    model, tokenizer = load_pretrained(kind, name, hardware.device, dtype, attn_implementation="eager")
    pack_linear_layers(model, dtype == "int8")
    return model, tokenizer
