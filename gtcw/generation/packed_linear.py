"""Linear layers for a few rows at a time on a CPU.

The default kernel rearranges its weights on every call with more than one row, so four rows cost two
or three times one. With the weights rearranged once, for oneDNN, they cost about the same.
"""

import math
import warnings
from functools import cache
from typing import Any

import torch
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

_LINEAR = (torch.nn.Linear, Conv1D)
_USUAL_ROWS = 4
_BLOCK = 64
# Each way from zero. AVX2 adds two products in 16 bits and clips the sum, which the last steps would risk.
_STEPS = 110


class PackedLinear(torch.nn.Module):
    weight = None  # T5 looks for it, to cast its inputs

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _USUAL_ROWS)
        self._bias = None if bias is None else bias.detach()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise.default(
            rows, self._packed, self._bias, "none", [], ""
        )
        return output


class IntegerLinear(torch.nn.Module):
    """The product in 8-bit integers.

    A few channels of a language model are far larger than the rest, and would take all 8 bits. Inputs and
    weights are both rotated first, which spreads those channels and leaves the product as it was. Each
    row has its own scale, so that a large one does not coarsen the others.
    """

    weight = None

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        weight = _rotated(weight.detach())
        scales = _row_scales(weight)[:, 0].double() / _STEPS
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of PyTorch's plans for it
            zeros = torch.zeros(len(scales), dtype=torch.long)
            integers = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
            self._packed = torch.ops.quantized.linear_prepack(integers, None)
        self._bias = None if bias is None else bias.detach()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        rows = _rotated(rows)
        scales = _row_scales(rows)
        output: torch.Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default(
            rows.div_(scales), 1 / _STEPS, 128, self._packed
        ).mul_(scales)
        return output if self._bias is None else output.add_(self._bias)


def _row_scales(rows: torch.Tensor) -> torch.Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-20)


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    width = rows.shape[-1]
    block = math.gcd(width, _BLOCK)
    blocks = rows.reshape(-1, block) @ _rotation(block)
    return (_rotation(width // block) @ blocks.view(-1, width // block, block)).view(rows.shape)


@cache
def _rotation(size: int) -> torch.Tensor:
    """Hartley's transform: orthogonal at every size, and no entry is much larger than another."""
    with torch.inference_mode(False):
        angles = torch.outer(*[torch.arange(size, dtype=torch.float64)] * 2) * (math.tau / size)
        return ((angles.cos() + angles.sin()) / math.sqrt(size)).float()


def can_pack() -> bool:
    return torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()


def has_bfloat16() -> bool:
    """Whether the CPU multiplies it directly, at twice the speed of float32."""
    return can_pack() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def pack_linear_layers(model: Any, int8: bool) -> None:
    """Replace the layers of `model` that a CPU can run faster. It can no longer be trained or saved."""
    if not can_pack():
        return
    dtypes = (torch.float32, torch.bfloat16) if has_bfloat16() else (torch.float32,)
    last = model.get_output_embeddings()  # stays exact: GPT-2's logits share an offset that drowns 8 bits
    # By name, so that a replaced layer is freed at once.
    for name in [name for name, _ in model.named_modules()]:
        layer = model.get_submodule(name)
        if type(layer) is NewGELUActivation:  # the same function, in one pass for eight
            model.set_submodule(name, torch.nn.GELU("tanh"))
        elif type(layer) in _LINEAR and layer.weight.is_cpu and layer.weight.dtype in dtypes:
            weight = layer.weight.T if type(layer) is Conv1D else layer.weight
            packed = IntegerLinear if int8 and layer is not last else PackedLinear
            model.set_submodule(name, packed(weight, layer.bias))
