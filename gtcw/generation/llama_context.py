"""llama.cpp's cache as numbered sequences of tokens, which share their common cells."""

import ctypes
import os
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import llama_cpp as llama
import numpy as np

from gtcw.errors import GtcwError
from gtcw.generation.engine import Logits

_MAX_SEQUENCES = 256  # llama.cpp's own limit
_FIRST_CELLS = 2048
_BATCH_TOKENS = 512
_NO_ROOM = 1


class Entry(NamedTuple):
    sequence: int
    position: int
    token: int


class Context:
    """It starts small and doubles when full, so that a model's long context costs memory only if used."""

    def __init__(self, model: Any, width: int) -> None:
        self._model, self._width = model, width
        self._free = list(reversed(range(_MAX_SEQUENCES)))
        self._batch = llama.llama_batch_init(_BATCH_TOKENS, 0, 1)
        weakref.finalize(self, llama.llama_batch_free, self._batch)
        self._use(self._create(_FIRST_CELLS))

    def fork(self, source: int | None = None, length: int = -1) -> int:
        """A new sequence: empty, or the first `length` tokens of `source`, or all of them."""
        if not self._free:
            raise GtcwError("llama.cpp cannot follow so many answers at once; lower --batch-size")
        sequence = self._free.pop()
        if source is not None:
            llama.llama_memory_seq_cp(self._memory, source, sequence, 0, length)
        return sequence

    def drop(self, sequence: int) -> None:
        llama.llama_memory_seq_rm(self._memory, sequence, -1, -1)
        self._free.append(sequence)

    def run(self, entries: Sequence[Entry], wanted: int) -> Logits:
        """Add tokens to their sequences, and return the logits after the last `wanted` of them."""
        batch, parts = self._batch, []
        for start in range(0, len(entries), _BATCH_TOKENS):
            chunk = entries[start : start + _BATCH_TOKENS]
            batch.n_tokens = len(chunk)
            for place, (sequence, position, token) in enumerate(chunk):
                batch.token[place], batch.pos[place] = token, position
                batch.n_seq_id[place], batch.seq_id[place][0] = 1, sequence
                batch.logits[place] = start + place >= len(entries) - wanted
            while (status := llama.llama_decode(self._context, batch)) == _NO_ROOM:
                self._grow()
            if status:
                raise RuntimeError(f"llama_decode failed with status {status}")
            if rows := sum(batch.logits[: len(chunk)]):
                logits = llama.llama_get_logits(self._context)
                parts.append(np.ctypeslib.as_array(logits, (rows * self._width,)).copy())
        return np.concatenate(parts).reshape(wanted, self._width)

    def _create(self, cells: int) -> Any:
        settings = llama.llama_context_default_params()
        settings.n_ctx, settings.n_batch, settings.n_ubatch = cells, _BATCH_TOKENS, _BATCH_TOKENS
        settings.n_seq_max, settings.kv_unified, settings.swa_full = _MAX_SEQUENCES, True, True
        settings.n_threads = settings.n_threads_batch = _threads()
        if not (context := llama.llama_init_from_model(self._model, settings)):
            raise GtcwError(f"llama.cpp finds no memory for a cache of {cells} tokens")
        return context

    def _use(self, context: Any) -> None:
        self._context, self._memory = context, llama.llama_get_memory(context)
        self.close = weakref.finalize(self, llama.llama_free, context)

    def _grow(self) -> None:
        state = (ctypes.c_uint8 * llama.llama_state_get_size(self._context))()
        size = llama.llama_state_get_data(self._context, state, len(state))
        larger = self._create(2 * llama.llama_n_ctx(self._context))
        if not llama.llama_state_set_data(larger, state, size):
            llama.llama_free(larger)
            raise RuntimeError("llama.cpp could not move its cache to a larger one")
        self.close()
        self._use(larger)


def _threads() -> int:
    """As for PyTorch: OMP_NUM_THREADS, else about one for each physical core."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(asked) if asked.isdecimal() and int(asked) else max(cores // 2, min(cores, 4))
