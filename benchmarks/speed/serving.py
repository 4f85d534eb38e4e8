"""What the mark costs a client of `gtcw serve`, and what batching gives.

Times are the server's CPU time, read when the client sees an event. The marked and the unmarked server
take turns.
"""

import argparse
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple

import openai

from benchmarks.speed.timing import Row, clock_of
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


def ask(server: Any, task: str, tokens: int) -> Timing:
    clock = clock_of(server.process.pid)
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", timeout=3600) as client:
        start, first, written = clock(), 0.0, 0
        for chunk in client.chat.completions.create(
            model="any",
            messages=[{"role": "user", "content": f"Write a Python function that {task}."}],
            max_tokens=tokens,
            stream=True,
            stream_options={"include_usage": True},
        ):
            if not first and chunk.choices and chunk.choices[0].delta.content:
                first = clock() - start
            written = chunk.usage.completion_tokens if chunk.usage else written
    return Timing(first, clock() - start, written)


def a_token(timings: list[Timing]) -> float:
    return sum(timing.whole for timing in timings) / sum(timing.tokens for timing in timings)


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    with ExitStack() as stack:
        servers = [
            stack.enter_context(running_server("--model", arguments.model, "--scheme", scheme))
            for scheme in ("gtcw", "none")
        ]
        for server in servers:
            ask(server, "adds two numbers", 4)
        turns = [[ask(server, task, arguments.tokens) for server in servers] for task in TASKS]
        marked, unmarked = map(list, zip(*turns, strict=True))
        ours, theirs = (statistics.median(one.first_text for one in own) for own in (marked, unmarked))
        yield Row("`gtcw serve`, first text", "one chat", ours, "unmarked", theirs, 1.5)
        yield Row("`gtcw serve`, a token", "one chat", a_token(marked), "unmarked", a_token(unmarked), 1.25)

        clock = clock_of(servers[0].process.pid)
        start = clock()
        with ThreadPoolExecutor(len(TASKS)) as pool:  # reworded, so that no prompt is cached whole
            together = list(
                pool.map(lambda task: ask(servers[0], f"quickly {task}", arguments.tokens), TASKS)
            )
        ours = (clock() - start) / sum(timing.tokens for timing in together)
        yield Row("`gtcw serve`, a token", f"{len(TASKS)} chats at once", ours, "one", a_token(marked), 0.5)
