"""Greedy answers of an encoder-decoder model.

`generate` keeps finished rows in the batch, so one row that loops makes all of them run to the limit.
"""

from typing import Any

import torch
from transformers import DynamicCache, EncoderDecoderCache, EncoderNoRepeatNGramLogitsProcessor

_LONGEST = 1.5  # times the prompt
_LEAST_BUSY = 0.75  # dropping rows copies the cache, so it waits until this share is left


@torch.inference_mode()
def greedy_answers(model: Any, prompts: torch.Tensor, mask: torch.Tensor, uncopied: int) -> list[list[int]]:
    """No answer copies `uncopied` tokens in a row from its prompt, unless that is 0."""
    answers: list[list[int]] = [[] for _ in prompts]
    rows, limits = list(range(len(prompts))), (mask.sum(1) * _LONGEST).floor().tolist()
    bans = [EncoderNoRepeatNGramLogitsProcessor(uncopied, prompt[None]) for prompt in prompts if uncopied]
    encoded = model.get_encoder()(prompts, mask).last_hidden_state
    cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
    written = prompts.new_full((len(rows), 1), model.config.decoder_start_token_id)
    while rows:
        # By position: the cache's keyword differs between the releases of transformers that we support.
        logits = model(None, mask, written[:, -1:], None, (encoded,), cache).logits[:, -1].float()
        for place, row in enumerate(rows if bans else ()):
            logits[place] = bans[row](written[place, None], logits[place, None])
        written = torch.cat([written, logits.max(1, keepdim=True).indices], 1)
        for row, (_, *tokens) in zip(rows, written.tolist(), strict=True):
            if not answers[row] and (tokens[-1] == model.config.eos_token_id or len(tokens) >= limits[row]):
                answers[row] = tokens
        busy = [place for place, row in enumerate(rows) if not answers[row]]
        if len(busy) <= _LEAST_BUSY * len(rows):
            rows = [rows[place] for place in busy]
            encoded, mask, written = encoded[busy], mask[busy], written[busy]
            cache.batch_select_indices(prompts.new_tensor(busy))
    return answers
