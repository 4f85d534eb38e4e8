"""A model that wants to say a given text, but at every step finds other words or digits nearly as good.

So the mark changes all that it may, and what comes out unchanged was protected.
"""

import asyncio
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import numpy as np
import uvicorn

from gtcw.generation.request import Request
from gtcw.scanning.probes import SchemeChoice
from gtcw.schemes.passage import Tokenizer
from gtcw.serve.app import bind, build_app
from gtcw.serve.scan import ScanEndpoint
from gtcw.serve.scheduler import Scheduler
from gtcw.serve.writing import Writing
from tests.conftest import SMALL_MODEL
from tests.scanning.marked import WORDS
from tests.serve.servers import Server

RIVALS = ["alder", "basin", "cedar", "delta"]
INFILL_MARKERS = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|file_sep|>"]


def numerals(lines):
    """Statements of most languages, with a choice in each number."""
    return "".join(
        f"item.{chr(97 + n % 26)}{'x' * (n // 26)} = 1 + 1 * 1 - 1 / 1 + 1;\n" for n in range(lines)
    )


def declarations(language):
    """Enough new variables for their names to show the mark."""
    form = {"python": "{} = 1", "go": "{} := 1", "rust": "let {} = 1;", "java": "int {} = 1;"}[language]
    return "".join(form.format(f"max_{word}") + "\n" for word in WORDS)


@dataclass(eq=False)
class Progress:
    engine: "ScriptedEngine"
    script: list
    written: int = 0

    def close(self):
        self.engine.open_answers -= 1


class ScriptedEngine:
    name = "scripted"
    context_length = 8192
    end_tokens = frozenset({2})

    def __init__(self, infill=False):
        backend = Tokenizer(SMALL_MODEL).backend
        self.backend = type(backend).from_str(backend.to_str())
        self.backend.add_special_tokens(INFILL_MARKERS if infill else [])
        self.vocabulary = Tokenizer(self.backend).vocabulary
        self._rivals = {blank: [self.encode(blank + word)[0] for word in RIVALS] for blank in ("", " ")}
        self._digits = self.encode("2345")
        self.open_answers = 0
        self.say("")

    def say(self, text, *, doubt=True, pause=0.0, fail_at=None):
        self.script, self.doubt, self.pause, self.fail_at = [*self.encode(text), 2], doubt, pause, fail_at
        self.prompts, self.batches = [], []

    def encode(self, text, *, begin=False):
        return self.backend.encode(text).ids

    def chat_prompt(self, messages, tools=None):
        turns = "".join(f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in messages)
        return turns + "<|im_start|>assistant\n"

    def cached_length(self, prompt):
        return 0

    def open(self, prompt):
        time.sleep(self.pause)
        self.prompts.append(self.backend.decode(prompt, skip_special_tokens=False))
        self.open_answers += 1
        return (progress := Progress(self, self.script)), self._logits(progress, 1)

    def step(self, work):
        time.sleep(self.pause)
        self.batches.append(len(work))
        for progress, _ in work:
            progress.written += 1
        return [self._logits(progress, len(rows)) for progress, rows in work]

    def _logits(self, progress, rows):
        token = progress.script[min(progress.written, len(progress.script) - 1)]
        piece = self.vocabulary.pieces[token]
        logits = np.full((rows, len(self.vocabulary)), -20, np.float32)
        if self.doubt and piece.strip().isalpha():
            logits[:, self._rivals[" " * piece.startswith(b" ")]] = -0.01
        if self.doubt and piece.isdigit():
            logits[:, self._digits] = -0.01
        logits[:, token] = np.nan if progress.written == self.fail_at else 0
        return logits


@contextmanager
def serving(engine, key, *, token=None, batch_size=8, queue=64):
    """The server's own application, in this process."""
    defaults = Request("text", max_tokens=4096)
    with (
        closing(Scheduler(engine, key, defaults, batch_size)) as scheduler,
        bind("127.0.0.1", 0, token) as listener,
    ):
        writing = Writing(scheduler, defaults, None, "gtcw-test")
        app = build_app(ScanEndpoint([key], SchemeChoice()), writing, token, batch_size + queue)
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_level="error"))
        listener.listen()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=asyncio.run, args=(server.serve([listener]),))
        thread.start()
        try:
            yield Server(url, None, None, token)
        finally:
            server.should_exit = True
            thread.join()


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
