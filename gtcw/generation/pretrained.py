"""Loads a model of the transformers library onto the device, and in the number format, that was asked for."""

import os
from typing import Any

import torch
import transformers

from gtcw.errors import GtcwError
from gtcw.generation.packed_linear import can_pack


def load_pretrained(
    kind: str, name: str, device: str | None, dtype: str | None, advice: str = "", **options: str
) -> tuple[Any, Any]:
    """The model, by the auto class `kind`, and its tokenizer. For int8, its layers are still to be packed."""
    transformers.logging.set_verbosity_error()
    if not os.isatty(2):
        transformers.logging.disable_progress_bar()
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise GtcwError("CUDA was asked for, but PyTorch finds no GPU")
    dtype = dtype or ("bfloat16" if device.startswith("cuda") else "float32")
    if dtype == "int8":
        if device != "cpu" or not can_pack():
            raise GtcwError("--dtype int8 needs an x86 CPU with AVX2, and --device cpu beside a GPU")
        dtype = "float32"
    try:
        model = getattr(transformers, kind).from_pretrained(name, dtype=getattr(torch, dtype), **options)
        return model.to(device).requires_grad_(False), transformers.AutoTokenizer.from_pretrained(name)
    except Exception as error:  # the hub, its HTTP client and each file format raise their own
        reason = str(error).strip().partition("\n")[0]
        raise GtcwError(f"cannot load the model {name}{advice}: {reason}") from error
