"""The pooled p-value of chat answers at temperature 0, pasted into files, through each way of serving.

python -m benchmarks.serve_mark MBPP.jsonl.gz --model M [--answers N] [-- ARGUMENTS OF gtcw serve]
python -m benchmarks.serve_mark MBPP.jsonl.gz --model M --vllm --answers 60
python -m benchmarks.serve_mark MBPP.jsonl.gz --model M.gguf --llama-server PROGRAM
"""

import argparse
import gzip
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import openai
import psutil

from gtcw.generation.loading import load_engine
from gtcw.mark.fences import regions
from gtcw.mark.keys import Key
from gtcw.mark.statistics import format_p
from gtcw.scanning.scanner import LocalScanner
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from tests.serve.servers import running_llama_server, running_server

KEY = Key(bytes(range(32)), "benchmark")
CLOSING_FENCE = "\n```\n"  # the explanation after the code would not be pasted


def through_server(chats: list[Any], arguments: argparse.Namespace, settings: list[str]) -> list[str]:
    with ExitStack() as stack:
        if arguments.llama_server:
            upstream = stack.enter_context(running_llama_server(arguments.llama_server, arguments.model))
            settings = [*settings, "--upstream", upstream]
        server = stack.enter_context(
            running_server("--model", arguments.model, *settings, GTCW_KEY=KEY.reveal())
        )
        client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", timeout=3600)

        def ask(chat: Any) -> str:
            reply = client.chat.completions.create(
                model="any", messages=chat, temperature=0, max_tokens=arguments.max_tokens, stop=CLOSING_FENCE
            )
            return reply.choices[0].message.content or ""

        with ThreadPoolExecutor(1 if arguments.llama_server else 8) as pool:
            answers = list(pool.map(ask, chats))
        print(f"{server.metric('gtcw_tokens_total', kind='completion'):.0f} tokens kept")
        if arguments.llama_server:
            for kind in ("requests", "prompt_tokens", "completion_tokens"):
                print(f"{server.metric('gtcw_upstream_total', kind=kind):.0f} upstream {kind}")
        seconds = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
        print(f"{seconds:.0f} CPU seconds in the servers")
    return answers


def through_vllm(chats: list[Any], arguments: argparse.Namespace) -> list[str]:
    from tests.serve.fake_vllm import CachedModel, Runner

    os.environ["GTCW_KEY"] = KEY.reveal()
    engine = load_engine(arguments.model)
    runner: Any = Runner(CachedModel(engine), arguments.model, len(engine.vocabulary), slots=30)  # type: ignore[no-untyped-call]

    def is_over(answer: list[int]) -> bool:
        return answer[-1] in engine.end_tokens or CLOSING_FENCE.encode() in engine.vocabulary.join(answer)

    prompts = [engine.encode(engine.chat_prompt(chat) or "") for chat in chats]
    answers = runner.generate(prompts, arguments.max_tokens, is_over)
    print(f"{sum(map(len, answers))} tokens kept, {time.process_time():.0f} CPU seconds")
    return [engine.vocabulary.join(answer).decode(errors="replace") for answer in answers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", help="MBPP+ as evalplus publishes it")
    parser.add_argument("--model", required=True)
    parser.add_argument("--answers", type=int, default=30)
    parser.add_argument("--skip", type=int, default=0, help="tasks to pass over")
    parser.add_argument("--max-tokens", type=int, default=160)
    parser.add_argument("--vllm", action="store_true", help="the processor, in a fake of vLLM's runner")
    parser.add_argument("--llama-server", metavar="PROGRAM", help="rerank the answers of this program")
    parser.add_argument("--save", metavar="FILE", help="keep the answers here, as JSON")
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, settings = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    with gzip.open(arguments.tasks, "rt") as file:
        tasks = [json.loads(line)["prompt"].strip('"\n').partition("\n")[0] for line in file]
    chats = [
        [{"role": "user", "content": f"{task} Use Python."}]
        for task in tasks[arguments.skip :][: arguments.answers]
    ]
    answers = through_vllm(chats, arguments) if arguments.vllm else through_server(chats, arguments, settings)
    if arguments.save:
        with open(arguments.save, "w") as saved:
            json.dump(answers, saved)
    texts = [answer.encode() for answer in answers]
    blocks = [b"".join(text[start:end] for start, end, fence in regions(text) if fence) for text in texts]
    files = [Source(f"answer_{number}.py", block.decode()) for number, block in enumerate(blocks)]
    lines = sum(bool(line.strip()) for block in blocks for line in block.splitlines())
    for key in (KEY, Key(bytes(32), "another")):
        pool = LocalScanner(key).scan(files, Settings(), base=[]).pool
        assert pool
        print(
            f"{len(answers)} answers, {lines} lines of code, key '{key.label}': "
            f"{pool.green} of {pool.scored} green, p = {format_p(pool.log_p)}"
        )


if __name__ == "__main__":
    main()
