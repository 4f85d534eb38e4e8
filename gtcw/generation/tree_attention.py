"""Attention for transformers models in which every job is a tree of tokens.

The rows of all jobs run as one unpadded sequence. Each attends to its own job's cache, and there to
its ancestors alone, so a job's beams share one cache and forking copies nothing.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface

from gtcw.errors import GtcwError

TREE_ATTENTION = "gtcw_tree"
_SPARE_SLOTS = 128

Store = dict[int, torch.Tensor]  # for each layer: [keys and values, 1, heads, slots, head size]


class Tree:
    """One job's cache. The slots of dropped beams stay, unseen, until there are many."""

    def __init__(self, store: Store | None = None, length: int = 0) -> None:
        """Start from the first `length` slots of another tree's `store`, which is left as it is."""
        self.store: Store = {layer: held[..., :length, :] for layer, held in (store or {}).items()}
        self.positions = np.arange(length)
        self.visible = np.ones((1, length), bool)  # for each row of the last step, the slots that it sees
        self._masks: dict[int | None, torch.Tensor | None] = {}

    def close(self) -> None:
        self.store = {}

    def grow_chain(self, count: int) -> NDArray[np.intp]:
        """Add `count` tokens in a row after the last, and return their positions."""
        return self._grow(np.full(count, -1), np.tri(count, dtype=bool))

    def grow_rows(self, parents: Sequence[int]) -> NDArray[np.intp]:
        """Add one token after each of these rows of the last step, and return their positions."""
        return self._grow(np.array(parents), np.eye(len(parents), dtype=bool))

    def keep_last_row(self) -> None:
        self.visible = self.visible[-1:]

    def _grow(self, parents: NDArray[np.intp], among_new: NDArray[np.bool_]) -> NDArray[np.intp]:
        visible = self.visible[parents]
        seen = visible.any(axis=0)
        if (~seen).sum() > _SPARE_SLOTS + seen.sum() // 4:
            slots = torch.from_numpy(np.flatnonzero(seen))
            self.store = {
                layer: held.index_select(3, slots.to(held.device)) for layer, held in self.store.items()
            }
            visible, self.positions = visible[:, seen], self.positions[seen]
        self.visible = np.concatenate([visible, among_new], axis=1)
        positions: NDArray[np.intp] = self.visible.sum(axis=1) - 1
        self.positions = np.concatenate([self.positions, positions])
        self._masks = {}
        return positions

    def attend(
        self,
        layer: int,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        settings: dict[str, Any],
    ) -> torch.Tensor:
        keys, values = self._remember(layer, key, value)
        # Query heads that share a key head become more rows, so that no key is repeated in memory.
        _, heads, rows, size = query.shape
        groups = heads // key.shape[1]
        query = query.reshape(1, key.shape[1], groups * rows, size)
        mask = self._mask(settings.get("sliding_window"), groups, query)
        scale = settings.get("scaling") or size**-0.5
        if cap := settings.get("softcap"):
            scores = torch.tanh(query @ keys.mT * (scale / cap)) * cap
            output: torch.Tensor = (scores if mask is None else scores + mask).softmax(-1) @ values
        else:
            output = torch.nn.functional.scaled_dot_product_attention(query, keys, values, mask, scale=scale)
        return output.reshape(1, heads, rows, size)

    def _remember(self, layer: int, key: torch.Tensor, value: torch.Tensor) -> tuple[torch.Tensor, ...]:
        end = len(self.positions)
        start = end - key.shape[2]
        held = self.store.get(layer)
        if held is None or held.shape[3] < end:
            larger = key.new_empty(2, 1, key.shape[1], end + _SPARE_SLOTS + end // 4, key.shape[3])
            if held is not None:
                larger[..., :start, :] = held[..., :start, :]
            held = self.store[layer] = larger
        torch.stack((key, value), out=held.narrow(3, start, end - start))
        return held.narrow(3, 0, end).unbind()

    def _mask(self, window: int | None, groups: int, like: torch.Tensor) -> torch.Tensor | None:
        if window not in self._masks:
            visible = self.visible
            if window:
                visible = visible & (self.positions > self.positions[-len(visible) :, None] - window)
            self._masks[window] = None
            if not visible.all():
                hidden = torch.from_numpy(~visible).to(like.device).repeat(groups, 1)
                self._masks[window] = like.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)[
                    None, None
                ]
        return self._masks[window]


def _attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    trees: Sequence[Tree],
    **settings: Any,
) -> tuple[torch.Tensor, None]:
    if settings.get("s_aux") is not None or key.shape != value.shape:
        raise GtcwError("this model's kind of attention is not supported; use gtcw.logits_processor with it")
    if len(trees) == 1:
        return trees[0].attend(module.layer_idx, query, key, value, settings).transpose(1, 2), None
    sizes = [len(tree.visible) for tree in trees]
    parts = zip(trees, query.split(sizes, 2), key.split(sizes, 2), value.split(sizes, 2), strict=True)
    outputs = [tree.attend(module.layer_idx, q, k, v, settings) for tree, q, k, v in parts]
    return torch.cat(outputs, 2).transpose(1, 2), None


AttentionInterface.register(TREE_ATTENTION, _attention)
