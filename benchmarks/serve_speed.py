"""What the mark costs a client of `gtcw serve`, and what batching gives. For Linux.

python -m benchmarks.serve_speed --model M

Times are the server's CPU time on one thread, read when the client sees an event, so that a shared
machine does not count. The marked and the unmarked server take turns.
"""

import argparse
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple

import openai

from gtcw.mark.keys import Key
from tests.serve.servers import running_server

TASKS = [
    "parses a duration such as 1h30m into seconds",
    "merges overlapping intervals",
    "finds the most common word in a text",
    "flattens a nested dictionary",
    "converts Roman numerals to an integer",
    "checks whether brackets are balanced",
    "computes a moving average",
    "groups anagrams together",
]


class Timing(NamedTuple):
    first_text: float
    whole: float
    tokens: int


def cpu_time(server: Any) -> float:
    return time.clock_gettime(~server.process.pid << 3 | 2)  # as clock_getcpuclockid numbers it


def ask(server: Any, task: str, tokens: int) -> Timing:
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", timeout=3600) as client:
        start, first, written = cpu_time(server), 0.0, 0
        for chunk in client.chat.completions.create(
            model="any",
            messages=[{"role": "user", "content": f"Write a Python function that {task}."}],
            max_tokens=tokens,
            stream=True,
            stream_options={"include_usage": True},
        ):
            if not first and chunk.choices and chunk.choices[0].delta.content:
                first = cpu_time(server) - start
            written = chunk.usage.completion_tokens if chunk.usage else written
    return Timing(first, cpu_time(server) - start, written)


def rate(timings: list[Timing]) -> float:
    return sum(timing.tokens for timing in timings) / sum(timing.whole for timing in timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--tokens", type=int, default=64)
    arguments = parser.parse_args()
    environment = {"GTCW_KEY": Key(bytes(range(32))).reveal(), "OMP_NUM_THREADS": "1"}
    with ExitStack() as stack:
        servers = {
            scheme: stack.enter_context(
                running_server("--model", arguments.model, "--scheme", scheme, **environment)
            )
            for scheme in ("none", "gtcw")
        }
        timings: dict[str, list[Timing]] = {scheme: [] for scheme in servers}
        for server in servers.values():
            ask(server, "adds two numbers", 4)
        for task in TASKS:
            for scheme, server in servers.items():
                timings[scheme].append(ask(server, task, arguments.tokens))
        for scheme, own in timings.items():
            first = statistics.median(timing.first_text for timing in own)
            print(
                f"{scheme}: first text after {first * 1000:.0f} ms, {rate(own):.1f} tokens a second",
                flush=True,
            )
        server = servers["gtcw"]
        start = cpu_time(server)
        with ThreadPoolExecutor(len(TASKS)) as pool:  # reworded, so that no prompt is cached whole
            together = list(pool.map(lambda task: ask(server, f"quickly {task}", arguments.tokens), TASKS))
        total = sum(timing.tokens for timing in together) / (cpu_time(server) - start)
        print(f"{len(TASKS)} clients: {total:.1f} tokens a second, {total / rate(timings['gtcw']):.2f}x one")


if __name__ == "__main__":
    main()
