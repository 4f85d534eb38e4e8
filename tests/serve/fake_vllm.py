"""vLLM's model runner, as far as a logits processor sees it.

It follows vllm/v1/worker/gpu/sample/logits_processor/interface.py and sampler.py: slots are reused
without notice and keep stale tokens, rows move every step, long prompts are read in chunks whose rows
sample nothing, drafts appear only in `ctx.input_ids`, and a preempted request returns with its output.
"""

import random
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType, SimpleNamespace
from unittest import mock

import numpy as np
import torch

from gtcw.generation.engine import Row

INTERFACE = "vllm.v1.worker.gpu.sample.logits_processor.interface"


class LogitsProcessor(ABC):
    @classmethod  # noqa: B027
    def validate_params(cls, sampling_params): ...

    def add_request(self, req_idx, sampling_params):
        return True

    def apply_staged_writes(self): ...  # noqa: B027

    @abstractmethod
    def apply(self, logits, ctx): ...


def load_processor(name):
    """As `--logits-processors` does."""
    interface = ModuleType(INTERFACE)
    interface.LogitsProcessor = LogitsProcessor
    module, _, attribute = name.partition(":")
    sys.modules[INTERFACE] = interface
    try:
        processor = getattr(import_module(module), attribute)
    finally:
        del sys.modules[INTERFACE]
    assert issubclass(processor, LogitsProcessor)
    return processor


@dataclass(eq=False)
class Sequence:
    tokens: list
    prompt_length: int
    params: SimpleNamespace
    slot: int = -1
    computed: int = 0


class Runner:
    """Greedy. `model` gives the logits after each of several histories."""

    def __init__(self, model, tokenizer, width, *, slots=8, chunk=2048, drafts=0, preempt=0.0):
        self._model, self._chunk, self._drafts, self._preempt = model, chunk, drafts, preempt
        self._random, self._free = random.Random(0), list(range(slots))
        self._states = SimpleNamespace(
            device=torch.device("cpu"),
            max_num_reqs=slots,
            vocab_size=width,
            all_token_ids=SimpleNamespace(gpu=torch.full((slots, 2048), 99, dtype=torch.int32)),
            prompt_len=SimpleNamespace(np=np.zeros(slots, np.int32)),
            total_len=SimpleNamespace(gpu=torch.zeros(slots, dtype=torch.int32)),
        )
        config = SimpleNamespace(tokenizer=tokenizer, tokenizer_revision=None, trust_remote_code=False)
        self.processor = load_processor("gtcw.generation.vllm:Mark")(
            SimpleNamespace(model_config=config), self._states
        )

    def generate(self, prompts, max_tokens, is_over, extra_args=None):
        params = SimpleNamespace(extra_args=extra_args)
        self.processor.validate_params(params)
        sequences = [Sequence(list(prompt), len(prompt), params) for prompt in prompts]
        waiting, running = list(sequences), []
        while waiting or running:
            joining = [self._add(waiting.pop(0)) for _ in range(min(len(self._free), len(waiting)))]
            for sequence in joining:
                self._commit(sequence)
            self.processor.apply_staged_writes()
            running += joining
            self._random.shuffle(running)
            self._step(running, max_tokens)
            for sequence in list(running):
                answer = sequence.tokens[sequence.prompt_length :]
                finished = len(answer) >= max_tokens or is_over(answer)
                if finished or self._random.random() < self._preempt:
                    running.remove(sequence)
                    self._free.append(sequence.slot)
                    waiting += [] if finished else [sequence]
        return [sequence.tokens[sequence.prompt_length :] for sequence in sequences]

    def _add(self, sequence):
        sequence.slot, sequence.computed = self._free.pop(), 0
        self._states.prompt_len.np[sequence.slot] = sequence.prompt_length
        assert self.processor.add_request(sequence.slot, sequence.params)
        return sequence

    def _commit(self, sequence):
        self._states.all_token_ids.gpu[sequence.slot, : len(sequence.tokens)] = torch.tensor(sequence.tokens)
        self._states.total_len.gpu[sequence.slot] = len(sequence.tokens)

    def _step(self, running, max_tokens):
        rows = []
        for sequence in running:
            is_decoding = sequence.computed >= len(sequence.tokens) - 1 >= sequence.prompt_length
            sequence.computed = min(sequence.computed + self._chunk, len(sequence.tokens))
            history = sequence.tokens[: sequence.computed]
            rows.append((sequence, 0, history))
            for draft in range(1, 1 + self._drafts * is_decoding):
                history = [*history, int(self._model([history])[0].argmax())]
                rows.append((sequence, draft, history))
        columns = torch.tensor(
            [(s.slot, draft, len(history) - 1, history[-1]) for s, draft, history in rows]
        ).T
        ctx = mock.NonCallableMock(
            spec_set=["expanded_idx_mapping", "expanded_local_pos", "pos", "input_ids"],
            expanded_idx_mapping=columns[0].int(),
            expanded_local_pos=columns[1].int(),
            pos=columns[2],
            input_ids=columns[3].int(),
        )
        logits = torch.from_numpy(np.stack(self._model([history for *_, history in rows])))
        for (sequence, _, history), token in zip(
            rows, self.processor.apply(logits, ctx).argmax(1).tolist(), strict=True
        ):
            if history == sequence.tokens and len(history) - sequence.prompt_length < max_tokens:
                sequence.tokens = [*history, token]  # else a chunk of the prompt, or a rejected draft
                sequence.computed = len(history)
                self._commit(sequence)


class CachedModel:
    """A real model for a runner without drafts."""

    def __init__(self, engine):
        self._engine, self._trees = engine, {}

    def __call__(self, histories):
        histories, found = list(map(tuple, histories)), {}
        known = [history for history in histories if history[:-1] in self._trees]
        work = [(self._trees[history[:-1]], [Row(0, history[-1])]) for history in known]
        for history, (tree, _), logits in zip(
            known, work, self._engine.step(work) if work else [], strict=True
        ):
            found[history] = tree, logits
        found |= {history: self._engine.open(history) for history in histories if history not in found}
        self._trees = {history: tree for history, (tree, _) in found.items()}
        return [found[history][1][0] for history in histories]
