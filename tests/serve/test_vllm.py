"""The vLLM processor, in a fake of vLLM's runner."""

import numpy as np
import pytest

import gtcw
from gtcw.mark.keys import NoKeyError
from tests.conftest import SMALL_MODEL
from tests.serve.fake_vllm import Runner
from tests.serve.scripted import ScriptedEngine, numerals

GAP = "<fim_prefix>package main\n\nfunc main() {\n\titem := load()\n<fim_suffix>\n}\n<fim_middle>"
PROMPTS = [
    GAP,
    "import os\n\nitem = None\n",
    "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n```java\n",
]


@pytest.fixture(scope="module")
def write(key):
    engine = ScriptedEngine()
    prompts, script = list(map(engine.encode, PROMPTS)), [*engine.encode(numerals(14)), 2]
    digits = engine.encode("12345")

    def logits_after(history):
        prompt = next(prompt for prompt in prompts if history[:3] == prompt[:3])
        token = script[min(max(len(history) - len(prompt), 0), len(script) - 1)]
        logits = np.full(len(engine.vocabulary) + 8, -np.inf, np.float32)  # as under a grammar's mask
        logits[digits if token in digits else []] = -0.01
        logits[token] = 0
        return logits

    def write(max_tokens=999, extra_args=None, **settings):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GTCW_KEY", key.reveal())
            runner = Runner(
                lambda rows: list(map(logits_after, rows)),
                SMALL_MODEL,
                len(engine.vocabulary) + 8,
                **settings,
            )
        answers = runner.generate(prompts, max_tokens, lambda answer: 2 in answer, extra_args)
        return [engine.vocabulary.join(answer).decode() for answer in answers]

    return write


def test_each_kind_of_prompt_is_marked_in_its_language(write, key):
    for answer, language in zip(write(), ["go", "python", "java"], strict=True):
        assert answer.translate(str.maketrans("2345", "1111")) == numerals(14)
        assert gtcw.detect(answer, key=key, lang=language).p_value < 1e-4


def test_scheduling_changes_no_answer(write):
    assert write(60, slots=2, chunk=5, drafts=3, preempt=0.05) == write(60)


def test_a_bad_language_fails_the_request_and_no_key_the_engine(write):
    with pytest.raises(ValueError, match="gtcw_language"):
        write(extra_args={"gtcw_language": "klingon"})
    with pytest.raises(NoKeyError):
        Runner(None, SMALL_MODEL, 8)
