"""The per-step mark inside vLLM: `--logits-processors gtcw.generation.vllm:Mark`.

Its settings come from the environment, since vLLM prints each request's own.
"""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import transformers
from vllm.v1.worker.gpu.sample.logits_processor.interface import LogitsProcessor

from gtcw.errors import GtcwError
from gtcw.generation.guessing import around_tokens
from gtcw.generation.judge import Judge
from gtcw.generation.per_step import Cursor
from gtcw.generation.tuning import tuning_for
from gtcw.grammar.profile import profile_for
from gtcw.mark.keys import Key
from gtcw.mark.vocabulary import Vocabulary

KEY_FILE_VARIABLE = "GTCW_KEY_FILE"
STRENGTH_VARIABLE = "GTCW_STRENGTH"
LANGUAGE_VARIABLE = "GTCW_LANGUAGE"
_LANGUAGE_ARGUMENT = "gtcw_language"
_LIKELIEST = 128  # logits a row that leave the GPU; no writer looks further


@dataclass(eq=False)
class _Slot:
    language: str | None
    cursor: Cursor | None = None
    length: int = 0  # of the history that the cursor has read
    drafts: list[Cursor] = field(default_factory=list)


class Mark(LogitsProcessor):  # type: ignore[misc]
    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        self._key = Key.load(os.environ.get(KEY_FILE_VARIABLE) or None)
        self._tuning = tuning_for("per-step", os.environ.get(STRENGTH_VARIABLE) or "balanced")
        self._language = _language(os.environ.get(LANGUAGE_VARIABLE))
        model = vllm_config.model_config
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
            model.tokenizer, revision=model.tokenizer_revision, trust_remote_code=model.trust_remote_code
        )
        self._vocabulary = Vocabulary.from_tokenizer(self._tokenizer, req_states.vocab_size)
        self._states = req_states
        self._slots: dict[int, _Slot] = {}

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        try:
            _language((sampling_params.extra_args or {}).get(_LANGUAGE_ARGUMENT))
        except GtcwError as error:
            raise ValueError(f"{_LANGUAGE_ARGUMENT}: {error}") from None

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        """Every request is marked: none can opt out."""
        asked = _language((sampling_params.extra_args or {}).get(_LANGUAGE_ARGUMENT))
        self._slots[req_idx] = _Slot(asked or self._language)
        return True

    def apply(self, logits: torch.Tensor, ctx: Any) -> torch.Tensor:
        slots = ctx.expanded_idx_mapping.long()
        history = self._states.all_token_ids.gpu
        columns = (slots, ctx.expanded_local_pos, ctx.pos, ctx.input_ids, self._states.total_len.gpu[slots])
        rows = torch.stack([column.long() for column in columns], 1).tolist()
        values, tokens = (part.cpu().numpy() for part in logits.topk(min(_LIKELIEST, logits.shape[1])))
        sparse = np.full(logits.shape[1], -np.inf, np.float32)
        changes = []
        for row, (number, draft, position, token, length) in enumerate(rows):
            slot = self._slots.get(number)
            # A row in the middle of a chunked prompt samples nothing.
            if slot is None or position + 1 < length or not np.isfinite(values[row, 0]):
                continue
            if draft:  # a token of speculative decoding, which is not in the history
                slot.drafts[draft:] = [slot.drafts[draft - 1].after(token)]
            else:
                fresh = (
                    [token]
                    if slot.cursor and slot.length == length - 1
                    else history[number, slot.length : length].tolist()
                )
                slot.drafts = [self._catch_up(slot, number, fresh)]
            sparse[tokens[row]] = values[row]
            changes += [(row, *change) for change in slot.drafts[draft].shifts(sparse).items()]
            sparse[tokens[row]] = -np.inf
        if changes:
            changed_rows, changed_tokens, shifts = zip(*changes, strict=True)
            logits[list(changed_rows), list(changed_tokens)] += logits.new_tensor(shifts)
        return logits

    def _catch_up(self, slot: _Slot, number: int, fresh: list[int]) -> Cursor:
        """After a preemption, the first history holds the prompt and a part of the answer."""
        slot.length += len(fresh)
        if slot.cursor is None:
            end = int(self._states.prompt_len.np[number])
            prompt, fresh = fresh[:end], fresh[end:]
            text = self._tokenizer.decode(prompt, clean_up_tokenization_spaces=False)
            surroundings = around_tokens(self._vocabulary, prompt, text, slot.language)
            slot.cursor = Cursor(Judge(self._key, self._vocabulary, surroundings, self._tuning))
        for token in fresh:
            slot.cursor = slot.cursor.after(token)
        return slot.cursor


def _language(name: object) -> str | None:
    return profile_for(str(name)).name if name else None
