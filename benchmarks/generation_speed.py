"""Time per output token of marked generation, beside transformers' plain `generate`.

python benchmarks/generation_speed.py --model M --code LONG_FILE.py [--lines 50 5000]

One prompt at a time, in turns, so that a busy machine slows all alike. Each prompt is a stretch of
the file that ends in a function's header. Reading it is timed apart from writing.
"""

import argparse
import re
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

import gtcw
from gtcw.generation.job import start_job, stream_job
from gtcw.generation.request import Request
from gtcw.generation.transformers_engine import TransformersEngine


class Stopwatch:
    """Splits a run at its first token. Also serves as a streamer for transformers."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.times = [clock()]

    def put(self, tokens: Any = None) -> None:
        self.times.append(self._clock())

    def end(self) -> None:
        del self.times[1]  # a streamer is handed the prompt too


def prefixes(path: Path, lines: int, count: int) -> list[str]:
    """Stretches of `lines` lines that each end in the header of a function."""
    source = path.read_text().splitlines(keepends=True)
    ends = [n + 1 for n, line in enumerate(source) if n >= lines and re.match(r"\s*def [a-z].*:$", line)]
    return ["".join(source[end - lines : end]) for end in ends[:: max(1, len(ends) // count)][:count]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--code", type=Path, required=True)
    parser.add_argument("--lines", type=int, nargs="+", default=[50, 5000])
    parser.add_argument("--prompts", type=int, default=4)
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--context", type=int, help="let the model see at most this many tokens")
    parser.add_argument("--cpu-time", action="store_true", help="for a shared machine; use one thread")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    engine = TransformersEngine.load(arguments.model)
    engine.context_length = arguments.context or engine.context_length
    engine.end_tokens = frozenset()
    weights = engine.input_embeddings
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(arguments.model, dtype=weights.dtype)
    model = model.to(weights.device)
    key = gtcw.Key(bytes(32))
    processor = gtcw.logits_processor(key, engine.tokenizer, "python")

    spent: list[float] = []  # inside the processor, which a noisy machine blurs less than a whole step

    def timed_processor(ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        start = clock()
        scores = processor(ids, scores)
        spent.append(clock() - start)
        return scores

    def theirs(prompt: list[int], processors: list[Any]) -> tuple[Stopwatch, int]:
        ids, watch = torch.tensor([prompt], device=weights.device), Stopwatch(clock)
        length = {"min_new_tokens": arguments.tokens, "max_new_tokens": arguments.tokens}
        model.generate(ids, do_sample=False, logits_processor=processors, streamer=watch, **length)
        return watch, arguments.tokens

    def ours(request: Request) -> tuple[Stopwatch, int]:
        watch = Stopwatch(clock)
        job = start_job(engine, key, request)
        for _ in stream_job(engine, job):
            watch.put()
        return watch, len(job.answer.tokens)

    for lines in arguments.lines:
        totals: dict[str, list[tuple[float, float, int]]] = defaultdict(list)
        for prefix in prefixes(arguments.code, lines, arguments.prompts):
            request = Request("python", prefix=prefix, max_tokens=arguments.tokens)
            prompt = list(start_job(engine, key, request).prompt.tokens)
            runs = {"plain": theirs(prompt, []), "lookahead": ours(request)}
            for name, (watch, tokens) in (runs | {"processor": theirs(prompt, [timed_processor])}).items():
                start, first, *_, last = watch.times
                totals[name].append((first - start, last - first, tokens - 1))
        print(f"{lines} lines before, {len(prompt)} tokens of them read by the model")
        plain = [writing / tokens for _, writing, tokens in totals["plain"]]
        for name, timings in totals.items():
            reading, writing, tokens = map(sum, zip(*timings, strict=True))
            ratios = [
                writing / tokens / base for (_, writing, tokens), base in zip(timings, plain, strict=True)
            ]
            ratio = writing / tokens * len(plain) / sum(plain)
            print(
                f"  {name:10} prompt {reading / len(timings):6.2f} s  token {1e3 * writing / tokens:6.1f} ms"
                f"  {ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
            )
        print(f"  inside the processor: {1e3 * sum(spent) / len(spent):.2f} ms a token, prompt included")
        spent.clear()


if __name__ == "__main__":
    main()
