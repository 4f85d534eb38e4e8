"""Time per output token of marked generation, beside transformers' plain `generate`.

One prompt at a time, in turns. Each prompt is a stretch of Python that ends in a function's header, and
reading it is not timed.
"""

import argparse
import re
import time
from collections.abc import Iterator
from typing import Any

import torch
import transformers

import gtcw
from benchmarks.speed.inputs import by_language, sample, texts_of
from benchmarks.speed.reading import command_time
from benchmarks.speed.timing import KEY, Row
from gtcw.generation.job import start_job, stream_job
from gtcw.generation.request import Request
from gtcw.generation.transformers_engine import TransformersEngine

AIM = 1.25
PROMPTS = 3
INSTRUCTION = "Write a function that parses a duration such as 1h30m."
PLAIN_SCRIPT = """
import sys, transformers
model, instruction, tokens = sys.argv[1:]
write = transformers.pipeline("text-generation", model, dtype="float32", device="cpu")
write([{"role": "user", "content": instruction}], do_sample=False, max_new_tokens=int(tokens))
"""


class Stopwatch:
    """Splits a run at its first token. Also serves as a streamer for transformers."""

    def __init__(self) -> None:
        self._times: list[float] = []

    def put(self, tokens: Any = None) -> None:
        self._times.append(time.process_time())

    def end(self) -> None:
        del self._times[0]  # a streamer is handed the prompt too

    def a_token(self, tokens: int) -> float:
        return (self._times[-1] - self._times[0]) / (tokens - 1)


def prefixes(source: list[str], lines: int) -> list[str]:
    """Stretches of `lines` lines that each end in the header of a function."""
    ends = [n + 1 for n, line in enumerate(source) if n >= lines and re.match(r"\s*def [a-z].*:$", line)]
    return ["".join(source[end - lines : end]) for end in ends[:: max(1, len(ends) // PROMPTS)][:PROMPTS]]


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    engine = TransformersEngine.load(arguments.model, "cpu")
    engine.context_length, engine.end_tokens = arguments.context, frozenset()
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    processor = gtcw.logits_processor(KEY, engine.tokenizer, "python")

    def by_transformers(prompt: list[int], *processors: Any) -> float:
        watch, length = Stopwatch(), dict.fromkeys(["min_new_tokens", "max_new_tokens"], arguments.tokens)
        ids = torch.tensor([prompt])
        model.generate(ids, do_sample=False, logits_processor=list(processors), streamer=watch, **length)
        return watch.a_token(arguments.tokens)

    def by_us(prefix: str, strength: str) -> tuple[float, list[int]]:
        watch = Stopwatch()
        request = Request("python", prefix=prefix, strength=strength, max_tokens=arguments.tokens)
        for _ in stream_job(engine, job := start_job(engine, KEY, request)):
            watch.put()
        return watch.a_token(len(job.answer.tokens)), list(job.prompt.tokens)

    def in_turn(prefix: str) -> tuple[float, ...]:
        (balanced, prompt), (strong, _) = by_us(prefix, "balanced"), by_us(prefix, "strong")
        return balanced, strong, by_transformers(prompt, processor), by_transformers(prompt)

    source = "".join(texts_of(sample(by_language(arguments)["python"], 1))).splitlines(True)
    for lines in (50, 5000):
        turns = list(map(in_turn, prefixes(source, lines)))
        *marked, plain = (sum(column) / len(turns) for column in zip(*turns, strict=True))
        for what, ours in zip(("`gtcw.generate`", "`strong`", "`logits_processor`"), marked, strict=True):
            yield Row(f"{what}, a token", f"after {lines:,} lines", ours, "plain `generate`", plain, AIM)

    command = ["-m", "gtcw", "generate", "--lang=python", "--device=cpu", f"--model={arguments.model}"]
    ours = command_time(*command, f"--max-tokens={arguments.tokens}", INSTRUCTION, runs=1)
    theirs = command_time("-c", PLAIN_SCRIPT, arguments.model, INSTRUCTION, str(arguments.tokens), runs=1)
    yield Row("`gtcw generate`", f"{arguments.tokens} tokens", ours, "a transformers script", theirs, AIM)
