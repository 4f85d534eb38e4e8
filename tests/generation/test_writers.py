import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

import gtcw
from gtcw.generation.answer import Answer, Limits
from gtcw.generation.job import advance, run_jobs, start_job
from gtcw.generation.prompts import build_prompt
from gtcw.generation.request import Request
from gtcw.generation.sampling import Sampler
from gtcw.generation.transformers_engine import TransformersEngine
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes.step import Sampling
from tests.generation.tiny_models import DEVICES, tiny_model

PREFIX = "# Count what was"


@pytest.fixture(scope="module")
def engine(byte_fallback):
    return TransformersEngine(tiny_model("llama", len(byte_fallback)), byte_fallback)


def found(texts, key, lang="text"):
    return gtcw.detect("\n".join(texts), key=key, lang=lang)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("writer", "dtype"),
    [("lookahead", torch.float32), ("lookahead", torch.bfloat16), ("per-step", torch.float32)],
)
def test_each_family_writes_a_mark_that_only_its_key_finds(tiny, byte_fallback, key, writer, dtype, device):
    engine = TransformersEngine(tiny.to(device, dtype), byte_fallback)
    requests = [
        Request("text", prefix=f"{PREFIX} {n}", writer=writer, strength="strong", max_tokens=90)
        for n in range(4)
    ]
    texts = [job.text for job in run_jobs(engine, [start_job(engine, key, r) for r in requests], 4)]
    assert found(texts, key).p_value < 1e-6
    assert found(texts, gtcw.Key(bytes(32))).p_value > 1e-3


def test_batching_and_sharing_change_no_answer(engine, key):
    requests = [
        Request("python", prefix=prefix, max_tokens=length, strength=strength)
        for prefix, length in [("x = 1\n", 25), ("def f(a):\n", 10), ("for ", 18)]
        for strength in ("balanced", "strong")
    ]
    jobs = [start_job(engine, key, request) for request in requests]
    assert len(list(run_jobs(engine, jobs, 3))) == len(jobs)
    alone = [next(run_jobs(engine, [start_job(engine, key, request)], 1)).text for request in requests]
    assert [job.text for job in jobs] == alone


@pytest.mark.parametrize(("temperature", "max_tokens", "trees"), [(0, 100, 1), (1, 100, 3), (1, 4, 1)])
def test_sampled_answers_share_a_tree_only_under_a_longer_prompt(engine, key, temperature, max_tokens, trees):
    request = Request(
        "text", prefix=PREFIX * 8, scheme="none", temperature=temperature, max_tokens=max_tokens
    )
    jobs = [start_job(engine, key, replace(request, seed=seed)) for seed in range(3)]
    advance(engine, jobs)
    assert len({job.share.branches for job in jobs}) == trees


def test_text_streams_within_the_delay_and_is_never_taken_back(engine, key):
    job = start_job(engine, key, Request("text", prefix=PREFIX, max_tokens=60, options={"delay": "5"}))
    streamed, steps = "", 0
    while not job.finished:
        advance(engine, [job])
        streamed += job.take_text()
        steps += 1
        assert len(job.answer.tokens) >= steps - 5
    assert streamed == job.text != ""


def test_the_offset_of_the_logits_does_not_matter(engine, key):
    class Shifted:
        def __getattr__(self, name):
            return getattr(engine, name)

        def step(self, work):
            return [logits - 64 for logits in engine.step(work)]

    texts = [
        gtcw.generate(key=key, lang="text", prefix=PREFIX, model=m, max_tokens=30)
        for m in (engine, Shifted())
    ]
    assert texts[0] == texts[1]


def test_samples_differ_above_temperature_zero_and_repeat_with_a_seed(engine, key):
    def sample(seed):
        return gtcw.generate(
            key=key, lang="text", prefix=PREFIX, model=engine, max_tokens=15, temperature=1, seed=seed
        )

    assert sample(1) == sample(1) != sample(2)


def test_noise_samples_the_tempered_distribution():
    sampler = Sampler(Sampling(0.5, top_k=3), np.random.default_rng(0))
    logits = np.array([-70.0, -70.5, -71.0, -71.2], np.float32)
    counts = np.bincount([sampler.choose(logits) for _ in range(4000)], minlength=4)
    weights = np.exp([0, -1, -2])
    assert counts[3] == 0
    assert stats.chisquare(counts[:3], 4000 * weights / weights.sum()).pvalue > 0.001


def test_a_possible_stop_string_is_held_back_and_a_real_one_cut():
    limits = Limits(Vocabulary((b"x\n", b"`", b"`` y"), frozenset()), 9, stop=(b"\n```",))
    begun = limits.extend(limits.extend(Answer(), 0), 1)
    assert limits.certain_text(begun) == b"x"
    assert limits.certain_text(limits.extend(begun, 0)) == b"x\n`x"
    stopped = limits.extend(begun, 2)
    assert (stopped.text, stopped.finish) == (b"x", "stop")


def test_of_a_long_prefix_the_model_sees_the_tail_and_the_grammar_all(engine):
    prefix = '"""' + "Still inside the string.\r\n" * 400 + "End"
    prompt = build_prompt(engine, Request("python", prefix=prefix, max_tokens=100))
    assert len(prompt.tokens) <= engine.context_length - 100
    assert prompt.tokens[0] == engine.tokenizer.bos_token_id
    assert prompt.surroundings.preceding + prompt.taken_back == prefix.replace("\r", "").encode()
    assert prompt.surroundings.preceding.endswith(engine.vocabulary.join(prompt.tokens))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"instruction": "sort " * 2000}, "instruction is too long"),
        ({"instruction": " "}, "nothing to go on"),
        ({"instruction": "sort", "strength": "huge"}, "strength"),
        ({"instruction": "sort", "options": {"beams": "0"}}, "above 0"),
        ({"instruction": "sort", "options": {"colour": "1"}}, "bad option"),
        ({"instruction": "sort", "temperature": float("nan")}, "temperature"),
    ],
)
def test_bad_requests_are_refused(engine, key, settings, message):
    with pytest.raises(gtcw.GtcwError, match=message):
        gtcw.generate(key=key, lang="python", model=engine, **settings)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "decoding",
    [{}, {"num_beams": 3}, {"do_sample": True, "temperature": 0.5}],
    ids=["greedy", "beams", "sampled"],
)
def test_the_processor_marks_a_users_own_padded_batch(byte_fallback, key, decoding, device):
    model = tiny_model("qwen2", len(byte_fallback) + 7).to(device)
    prompts = ["Count", PREFIX, "the shelves and the orders, and then", "a b c"]
    inputs = byte_fallback(prompts, padding=True, return_tensors="pt").to(device)
    processor = gtcw.logits_processor(key, byte_fallback, "text", "strong")
    output = model.generate(**inputs, max_new_tokens=110, logits_processor=[processor], **decoding)
    assert found(byte_fallback.batch_decode(output, skip_special_tokens=True), key).p_value < 1e-6
    assert key.secret.hex() not in repr(processor) + repr(vars(processor))


def test_the_processor_is_a_function_of_the_ids_alone(byte_fallback, key):
    model = tiny_model("llama", len(byte_fallback))
    processor = gtcw.logits_processor(key, byte_fallback, "text")

    def greedy(prompts, **settings):
        inputs = byte_fallback(prompts, padding=True, return_tensors="pt")
        output = model.generate(**inputs, max_new_tokens=30, logits_processor=[processor], **settings)
        return output[0, inputs.input_ids.shape[1] :].tolist()

    alone = greedy([PREFIX])
    assert greedy([PREFIX, f"{PREFIX} asked for before that"])[: len(alone)] == alone
    assert greedy([PREFIX], assistant_model=copy.deepcopy(model)) == alone
