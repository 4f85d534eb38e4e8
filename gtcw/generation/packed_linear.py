"""Linear layers for a few rows at a time on a CPU.

The default kernel rearranges its weights on every call with more than one row, so four rows cost two
or three times one. With the weights rearranged once, for oneDNN, they cost about the same.
"""

import torch
from transformers.pytorch_utils import Conv1D

_USUAL_ROWS = 4


class PackedLinear(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _USUAL_ROWS)
        self._bias = None if bias is None else bias.detach()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise.default(
            rows, self._packed, self._bias, "none", [], ""
        )
        return output


def pack_linear_layers(model: torch.nn.Module) -> None:
    """Replace the float32 layers of `model` that are on an x86 CPU. It can no longer be trained or saved."""
    if not torch.backends.mkldnn.is_available() or "AVX" not in torch.backends.cpu.get_cpu_capability():
        return
    for name, layer in model.named_children():
        if type(layer) is not torch.nn.Linear and type(layer) is not Conv1D:
            pack_linear_layers(layer)
        elif layer.weight.is_cpu and layer.weight.dtype == torch.float32:
            weight = layer.weight.T if type(layer) is Conv1D else layer.weight
            setattr(model, name, PackedLinear(weight, layer.bias))
