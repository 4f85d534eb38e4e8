"""The engine for GGUF files, through llama-cpp-python's bindings of the C library."""

import ctypes
import logging
import os
import weakref
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import llama_cpp as llama
import numpy as np
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from gtcw.errors import GtcwError
from gtcw.generation.engine import Logits, Row
from gtcw.generation.llama_context import Context, Entry
from gtcw.generation.prompt_cache import PromptCache, ReadPrompt
from gtcw.mark.vocabulary import Vocabulary

_CACHED_TOKENS = 32_768


@dataclass(eq=False)
class Forks:
    """A sequence for each row of a job's last step. All have the same length."""

    context: Context
    sequences: list[int]
    length: int

    def close(self) -> None:
        while self.sequences:
            self.context.drop(self.sequences.pop())

    def grow(self, rows: Sequence[Row]) -> list[Entry]:
        """A row's first child takes over its sequence, and the others get copies."""
        parents, taken, grown = self.sequences, set(), []
        for parent, _ in rows:
            if parent in taken:
                parents.append(self.context.fork(parents[parent]))  # so that `close` finds it after a failure
            grown.append(parents[-1 if parent in taken else parent])
            taken.add(parent)
        for sequence in set(parents) - set(grown):
            self.context.drop(sequence)
        self.sequences, self.length = grown, self.length + 1
        return [
            Entry(sequence, self.length - 1, row.token) for sequence, row in zip(grown, rows, strict=True)
        ]


class LlamaEngine:
    def __init__(self, path: str, device: str | None = None) -> None:
        self.name = os.path.basename(path)
        model = _load(path, device)
        self._vocab = vocab = llama.llama_model_get_vocab(model)
        tokens = range(llama.llama_vocab_n_tokens(vocab))
        special = frozenset(token for token in tokens if llama.llama_vocab_is_control(vocab, token))
        self.vocabulary = Vocabulary(tuple(self._piece(token) for token in tokens), special)
        self.end_tokens = frozenset(token for token in tokens if llama.llama_vocab_is_eog(vocab, token))
        self.context_length: int = llama.llama_model_n_ctx_train(model)
        self._template: bytes | None = llama.llama_model_chat_template(model, None)
        self._formatter: Any = None
        self._context = Context(model, len(tokens))
        self._prompts: PromptCache[int] = PromptCache(_CACHED_TOKENS, self._context.drop)
        weakref.finalize(self, _free, self._context, model)

    def encode(self, text: str, *, begin: bool = False) -> list[int]:
        data = text.encode(errors="replace")
        tokens = (llama.llama_token * (len(data) + 8))()
        count = llama.llama_tokenize(self._vocab, data, len(data), tokens, len(tokens), begin, True)
        return list(tokens[:count])

    def chat_prompt(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Any] | None = None
    ) -> str | None:
        if not self._template:
            return None
        if not self._formatter:
            ends = (llama.llama_vocab_eos(self._vocab), llama.llama_vocab_bos(self._vocab))
            end, start = (self._piece(token, True).decode() if token >= 0 else "" for token in ends)
            self._formatter = Jinja2ChatFormatter(self._template.decode(), end, start)
        return str(self._formatter(messages=list(messages), tools=tools).prompt)

    def read(self, tokens: Sequence[int], first: int = 0) -> Logits:
        forks, logits = self.open(tokens[: first + 1])
        with closing(forks):
            rest = [Entry(forks.sequences[0], *placed) for placed in enumerate(tokens)][first + 1 :]
            return np.concatenate([logits, self._context.run(rest, len(rest))] if rest else [logits])

    def cached_length(self, prompt: Sequence[int]) -> int:
        return self._prompts.known_length(prompt)

    def open(self, prompt: Sequence[int]) -> tuple[Forks, Logits]:
        read = self._prompts.fetch(list(prompt), self._read_prompt)
        return Forks(self._context, [self._context.fork(read.memory)], len(prompt)), read.logits

    def step(self, work: Sequence[tuple[Forks, Sequence[Row]]]) -> list[Logits]:
        entries = [entry for forks, rows in work for entry in forks.grow(rows)]
        return np.split(
            self._context.run(entries, len(entries)), np.cumsum([len(rows) for _, rows in work])[:-1]
        )

    def _read_prompt(self, tokens: list[int], known: int | None, length: int) -> ReadPrompt[int]:
        sequence = self._context.fork(known, length)
        try:
            logits = self._context.run([Entry(sequence, *placed) for placed in enumerate(tokens)][length:], 1)
        except BaseException:
            self._context.drop(sequence)
            raise
        return ReadPrompt(tokens, sequence, logits, len(tokens))

    def _piece(self, token: int, special: bool = False, size: int = 64) -> bytes:
        # The package's own wrappers lose tokens of more than 32 bytes, such as deep indentation.
        buffer = ctypes.create_string_buffer(size)
        length = llama.llama_token_to_piece(self._vocab, token, buffer, size, 0, special)
        return buffer.raw[:length] if length >= 0 else self._piece(token, special, -length)


def _load(path: str, device: str | None) -> Any:
    if not os.path.isfile(path):
        raise GtcwError(f"cannot load the model {path}: there is no such file")
    logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL + 1)
    llama.llama_backend_init()
    if device not in (None, "cpu") and not llama.llama_supports_gpu_offload():
        raise GtcwError(f"{device} was asked for, but this build of llama.cpp finds no GPU")
    settings = llama.llama_model_default_params()
    settings.n_gpu_layers = 0 if device == "cpu" else 1 << 20
    if (number := (device or "").partition(":")[2]).isdecimal():
        settings.main_gpu, settings.split_mode = int(number), llama.LLAMA_SPLIT_MODE_NONE
    if not (model := llama.llama_model_load_from_file(os.fsencode(path), settings)):
        raise GtcwError(f"llama.cpp cannot load {path}: it is damaged, too large, or of a newer architecture")
    if llama.llama_model_is_recurrent(model) or llama.llama_model_is_hybrid(model):
        llama.llama_model_free(model)
        raise GtcwError(f"{path} has recurrent layers, which lookahead cannot run; use --upstream with it")
    return model


def _free(context: Context, model: Any) -> None:
    context.close()
    llama.llama_model_free(model)
