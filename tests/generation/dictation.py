"""A model that writes a given text and finds every other token nearly as good."""

from functools import cache

import numpy as np

from gtcw.generation.job import start_job, stream_job
from gtcw.generation.request import Request
from gtcw.schemes.passage import Tokenizer
from tests.conftest import SMALL_MODEL

END, REREAD = 2, "<reread>"


class Progress:
    def __init__(self, tokens):
        self.tokens = iter(tokens)

    def close(self):
        pass


class Dictation:
    """Asked to read its answer afresh, it writes `REREAD` and stops."""

    name, context_length, end_tokens = "dictation", 1 << 20, frozenset({END})

    def __init__(self, text):
        self.vocabulary, self.text, self.prompts = _tokenizer().vocabulary, text, []

    def encode(self, text, begin=False):
        return _tokenizer().backend.encode(text).ids

    def chat_prompt(self, messages):
        return None

    def open(self, prompt):
        self.prompts.append(self.vocabulary.join(prompt).decode())
        # The answer begins with the prompt's last token again.
        texts = [REREAD] if self.prompts[1:] else ["\n", self.text]
        progress = Progress([*(token for text in texts for token in self.encode(text)), END])
        return progress, self._logits(progress)

    def step(self, work):
        return [self._logits(progress) for progress, _ in work]

    def _logits(self, progress):
        logits = np.full((1, len(self.vocabulary)), -1.5, np.float32)
        logits[0, next(progress.tokens)] = 0
        return logits


@cache
def _tokenizer():
    return Tokenizer(SMALL_MODEL)


def dictate(text, key, language="python", prefix="", **settings):
    engine = Dictation(text)
    request = Request(language, prefix=f"{prefix or '0'}\n", max_tokens=1 << 18, **settings)
    return "".join(stream_job(engine, start_job(engine, key, request)))
