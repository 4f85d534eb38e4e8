"""Every scheme, from a real model to a fresh process, with its null and its bias."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

from gtcw.errors import GtcwError
from gtcw.evaluate.prose.endless import endless
from gtcw.generation.job import run_jobs, start_job
from gtcw.generation.request import Request
from gtcw.mark.keys import Key
from gtcw.schemes import SCHEMES, load_scheme
from gtcw.schemes.detector import Detector
from gtcw.schemes.scheme import Setting
from gtcw.schemes.step import Sampling

GPT2 = "openai-community/gpt2"
PREFIX = "The council met on Tuesday, and after a long debate it decided"
HUMAN = """def read_rows(path, limit=None):
    rows = []
    with open(path) as file:
        for line in file:
            rows.append(line.strip().split(","))
            rows.append(line.strip().split(";"))
    return rows[:limit]
"""
WRITTEN = [name for name in SCHEMES if load_scheme(name).is_written]
CASES = [
    # The best of k answers is evidence only in a collection, which the tests of reranking cover.
    *(name for name in WRITTEN if name != "rerank"),
    *(
        f"kgw {option}"
        for option in ["rule=hard", "seeding=sum", "seeding=min", "seeding=self", "writer=lookahead"]
    ),
    "unbiased reweight=delta",
    "synthid score=weighted players=3",
    "symmark-hybrid bias=kgw",
    "exp resamples=19 length=32",
    "its resamples=19 length=32",
]
UNBIASED = {"sta-1", "dipmark", "unbiased", "aar", "exp", "its", "synthid"}
TOKENS = 64
# These have no strength to turn up, and leave little evidence in so few tokens.
MILD = {"sta-1", "dipmark", "ts", "its", "gtcw"}
# Runs each command line that it is sent, so that the cases share the cost of loading the model.
FRESH_PROCESS = """
import json, sys
from gtcw.cli import main
for line in sys.stdin:
    if main(json.loads(line)) == 2:
        print("null")
    sys.stdout.flush()
"""


def parsed(case):
    name, *pairs = case.split()
    return name, dict(pair.split("=") for pair in pairs)


def numbered_key(number):
    return Key(number.to_bytes(32))


@pytest.fixture(scope="module")
def written(gpt2, key):
    def job(case):
        name, options = parsed(case)
        if "delta" in load_scheme(name).options:
            options["delta"] = "4"
        settings = {"temperature": 1, "max_tokens": TOKENS, "seed": 1, "strength": "strong"}
        return start_job(gpt2, key, Request("text", prefix=PREFIX, scheme=name, options=options, **settings))

    jobs = {case: job(case) for case in CASES}
    list(run_jobs(endless(gpt2), jobs.values(), len(jobs)))
    return {case: job.text for case, job in jobs.items()}


@pytest.fixture(scope="module")
def detect_afresh():
    command = [sys.executable, "-c", FRESH_PROCESS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def detect(*arguments):
            print(
                json.dumps(["detect", "--format=json", *map(str, arguments)]), file=process.stdin, flush=True
            )
            return json.loads(process.stdout.readline())

        yield detect


@pytest.mark.parametrize("case", CASES)
def test_scheme(case, gpt2, written, detect_afresh, key_file, tmp_path):
    name, options = parsed(case)
    scheme = load_scheme(name, options)
    (text := tmp_path / "answer.txt").write_text(written[case])
    (prompt := tmp_path / "prompt.txt").write_text(PREFIX)
    arguments = [text, "--scheme", name, *(f"--option={pair}" for pair in case.split()[1:])]
    arguments += ["--model", GPT2, "--prompt", prompt] if "model" in scheme.needs else ["--tokenizer", GPT2]
    arguments += ["--alpha", 0.051 if "resamples" in options else 0.02 if name in MILD else 1e-4]
    found = detect_afresh(*arguments, "--key", key_file)
    assert (found["verdict"], found["scheme"]) == ("marked", name)
    assert (
        detect_afresh(*arguments, "--key", numbered_key(0).save(tmp_path / "other.key"))["verdict"]
        != "marked"
    )

    check_null(Detector(scheme, engine=gpt2), 25 if name in ("exp", "its", "unbiased") else 200)
    if name != "gtcw" and "writer" not in options:
        check_bias(scheme, gpt2, is_unbiased=name in UNBIASED and "players" not in options)


def check_null(detector, keys):
    """Over keys, the p-values of repetitive human code are no smaller than uniform ones."""
    reading = detector.read(HUMAN, "python", "# Reads a table.\n")
    evidence = [detector.weigh(reading, numbered_key(number)) for number in range(keys)]
    p_values = np.exp([one.log_p() for one in evidence])
    assert all(len(one) for one in evidence)
    assert stats.kstest(p_values, "uniform", alternative="greater").pvalue > 1e-3
    assert p_values.min() > 1e-3 / keys


def check_bias(scheme, engine, is_unbiased):
    """Averaged over keys, the law of the next token is the model's, for the unbiased schemes alone."""
    law = np.array([0.72, *[0.02] * 14])
    logits = np.append(np.full(1000, -np.inf), np.log(law)).astype(np.float32)
    random, keys = np.random.default_rng(0), 1500

    def draw(number):
        setting = Setting(
            numbered_key(number), "text", engine.vocabulary, [5, 6, 7, 8, 9], Sampling(), random
        )
        return scheme.chooser(setting)(logits)

    if is_unbiased:
        counts = np.bincount([draw(number) - 1000 for number in range(keys)], minlength=len(law))
        assert stats.chisquare(counts, keys * law).pvalue > 1e-3
    elif scheme.name in ("kgw", "sta-m", "sweet"):  # which shows that the check can fail
        assert (
            stats.binomtest(sum(draw(number) == 1000 for number in range(keys)), keys, law[0]).pvalue < 1e-3
        )


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("kgw gamma=0", "strictly between"),
        ("kgw gamma=1", "strictly between"),
        ("kgw delta=0", "delta"),
        ("kgw delta=nan", "takes a number"),
        ("kgw width=1.5", "whole number"),
        ("kgw width=2", "at most 1"),
        ("kgw seeding=right", "one of"),
        ("kgw rule=hard writer=lookahead", "rule=soft"),
        ("kgw detla=2", "no option 'detla'"),
        ("sweet threshold=99", "threshold"),
        ("sta-m tries=0", "tries"),
        ("dipmark alpha=0", "alpha"),
        ("aar width=0", "width"),
        ("gumbelsoft softness=0", "softness"),
        ("synthid width=0", "width"),
        ("synthid depth=0", "depth"),
        ("synthid players=1", "players"),
        ("exp length=1", "length"),
        ("gtcw-paper green_temperature=1", "green_temperature"),
        ("ts table=missing.npz", "cannot read"),
        (f"ts table={__file__}", "not a table"),
        ("kwg", "no scheme is named"),
    ],
)
def test_degenerate_options_are_refused(case, reason):
    with pytest.raises(GtcwError, match=reason):
        load_scheme(*parsed(case))


@pytest.mark.parametrize("name", sorted(UNBIASED | {"sta-m", "gumbelsoft", "symmark-series"}))
@pytest.mark.parametrize("settings", [{"temperature": 0}, {"temperature": 1, "top_k": 1}])
def test_sampling_schemes_refuse_greedy_decoding(gpt2, key, name, settings):
    with pytest.raises(GtcwError, match="marks by sampling"):
        start_job(gpt2, key, Request("text", prefix=PREFIX, scheme=name, **settings))


@pytest.mark.parametrize("name", ["exp", "its"])
def test_alignment_survives_insertions_and_deletions(name, gpt2, written, key):
    words = written[name].split(" ")
    edited = [word + " indeed" * (place % 11 == 5) for place, word in enumerate(words) if place % 13 != 9]
    evidence = Detector(load_scheme(name), engine=gpt2).evidence("So: " + " ".join(edited), "text", key)
    assert evidence.log_p() < math.log(0.05 if name == "its" else 1e-6)


def test_too_few_resampled_keys_for_the_threshold_are_refused(gpt2, key):
    detector = Detector(load_scheme("exp", {"resamples": 3}), engine=gpt2)
    with pytest.raises(GtcwError, match="cannot give a p-value below"):
        detector.judge(detector.evidence("A few words.", "text", key), key)


@pytest.mark.parametrize("name", WRITTEN)
@pytest.mark.parametrize("text", ["", "x", "\n\n"])
def test_next_to_no_text_is_too_short(name, text, gpt2, key):
    detector = Detector(load_scheme(name), engine=gpt2)
    assert detector.judge(detector.evidence(text, "python", key), key).verdict == "too-short"


@pytest.mark.parametrize("name", ["kgw", "aar", "synthid", "ts", "symmark-parallel", "gtcw"])
def test_span_ratios_average_one_on_unmarked_text(name, gpt2):
    detector = Detector(load_scheme(name), engine=gpt2)
    reading = detector.read(HUMAN, "python")
    parts = [part for number in range(150) for part in detector.weigh(reading, numbered_key(number)).parts()]
    ratios = np.concatenate([part.distinct().log_ratios(0.3) for part in parts])
    assert special.logsumexp(ratios) - math.log(len(ratios)) == pytest.approx(0, abs=0.02)
