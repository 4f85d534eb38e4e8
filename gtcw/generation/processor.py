"""`gtcw.logits_processor`: the per-step mark inside a user's own `model.generate`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gtcw.generation.guessing import around_tokens
from gtcw.generation.judge import Judge
from gtcw.generation.per_step import Cursor
from gtcw.generation.tuning import tuning_for
from gtcw.grammar.profile import profile_for
from gtcw.mark.keys import Key
from gtcw.mark.vocabulary import Vocabulary

if TYPE_CHECKING:
    import torch

_REMEMBERED_STEPS = 32  # assisted decoding goes back on its drafts


class MarkProcessor:
    """Its state follows from `input_ids` alone, so rows may be reordered and the processor reused."""

    def __init__(self, key: Key, tokenizer: Any, language: str, strength: str) -> None:
        self._vocabulary = Vocabulary.from_tokenizer(tokenizer, len(tokenizer))
        self._key = key
        self._tokenizer = tokenizer
        self._language = profile_for(language).name
        self._tuning = tuning_for("per-step", strength)
        self._steps: dict[int, dict[bytes, Cursor]] = {}  # by length, then by the ids

    def __call__(self, input_ids: "torch.Tensor", scores: "torch.Tensor") -> "torch.Tensor":
        width = len(self._vocabulary)  # the logits may be wider, with ids that spell nothing
        ids, logits = input_ids.cpu().numpy(), scores[:, :width].float().cpu().numpy()
        length = ids.shape[1]
        self._steps = {n: step for n, step in self._steps.items() if 0 < length - n <= _REMEMBERED_STEPS}
        self._steps[length] = {}
        changes = [
            (row, token, shift)
            for row, sequence in enumerate(ids)
            for token, shift in self._cursor(sequence, width).shifts(logits[row]).items()
        ]
        if changes:
            rows, tokens, shifts = zip(*changes, strict=True)
            scores = scores.clone()
            scores[list(rows), list(tokens)] += scores.new_tensor(shifts)
        return scores

    def _cursor(self, sequence: NDArray[np.int64], width: int) -> Cursor:
        parent = self._steps.get(len(sequence) - 1, {}).get(sequence[:-1].tobytes())
        if parent is None:
            cursor = self._start(sequence[sequence < width].tolist())
        else:
            cursor = parent.after(int(sequence[-1])) if sequence[-1] < width else parent
        self._steps[len(sequence)][sequence.tobytes()] = cursor
        return cursor

    def _start(self, prompt: list[int]) -> Cursor:
        text = self._tokenizer.decode(prompt)
        surroundings = around_tokens(self._vocabulary, prompt, text, self._language)
        return Cursor(Judge(self._key, self._vocabulary, surroundings, self._tuning))


def logits_processor(key: Key, tokenizer: Any, lang: str, strength: str = "balanced") -> MarkProcessor:
    """Use as `model.generate(..., logits_processor=[gtcw.logits_processor(key, tokenizer, "python")])`."""
    return MarkProcessor(key, tokenizer, lang, strength)
