"""Each scheme's marking and model-free detection, beside transformers and MarkLLM where they have it.

Marking is the time from a step's real gpt2 logits to its token, over the whole vocabulary. The overhead
is that, less the same library's plain sampling. Detection is from a text to its score, tokenising included.
"""

import argparse
import contextlib
import io
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from benchmarks.speed.timing import KEY, Row
from gtcw.generation.api import generate
from gtcw.generation.loading import load_engine
from gtcw.mark.keys import Key
from gtcw.schemes import SCHEMES, load_scheme
from gtcw.schemes.detector import Detector
from gtcw.schemes.foreign.settings import ForeignKey
from gtcw.schemes.scheme import Setting
from gtcw.schemes.step import Sampling, Step

MODEL = "openai-community/gpt2"
TOKENS, STEPS, RESAMPLES = 200, 40, 2
OWN_WRITERS = ("gtcw", "rerank")  # which choose among whole continuations
Pick = Callable[[torch.Tensor, torch.Tensor], Any]


class Peer(NamedTuple):
    scheme: str
    options: dict[str, Any]
    name: str
    pick: Pick | None  # from the ids and the logits to a token
    detect: Callable[[str], Any] | None
    key: Key = KEY


def best_time(run: Callable[[], Any]) -> float:
    """The least of several runs, after one to warm up; fewer where a run is slow."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 30 and sum(times) < 0.4):
        start = time.thread_time()
        with contextlib.redirect_stdout(io.StringIO()):
            run()
        times.append(time.thread_time() - start)
    return min(times[1:])


def sample(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
    return torch.multinomial(logits.softmax(-1), 1)


def processed(processor: Any, reset: Callable[[], Any] = lambda: None) -> Pick:
    def pick(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        reset()
        return sample(ids, processor(ids, logits))

    return pick


def transformers_peers(tokenizer: Any) -> Iterator[Peer]:
    model = transformers.AutoConfig.from_pretrained(MODEL)

    def ids(text: str) -> Any:
        return tokenizer(text, return_tensors="pt")["input_ids"]

    for seeding, kind, width in [("left", "lefthash", 1), ("self", "selfhash", 4)]:
        config = transformers.WatermarkingConfig(0.25, 2.0, 7, kind, width)
        # Its cache would answer every timed run from the first.
        detector: Any = transformers.WatermarkDetector(model, "cpu", config, max_cache_size=0)
        pick = processed(config.construct_processor(model.vocab_size, "cpu"))

        def detect(text: str, detector: Any = detector) -> Any:
            return detector(ids(text))

        yield Peer("kgw", {"gamma": 0.25, "seeding": seeding}, f"transformers {kind}", pick, detect)
        key = ForeignKey.of("transformers", config.to_dict())
        yield Peer("transformers", {}, f"transformers {kind}", None, detect, key)

    layers = transformers.SynthIDTextWatermarkingConfig(5, list(range(30)))
    synthid: Any = layers.construct_processor(model.vocab_size, "cpu")

    def mean_score(text: str) -> Any:
        tokens = ids(text)
        return (
            synthid.compute_g_values(tokens)[synthid.compute_context_repetition_mask(tokens)].float().mean()
        )

    yield Peer("synthid", {}, "transformers SynthID", processed(synthid), mean_score)
    yield Peer(
        "transformers",
        {},
        "transformers SynthID",
        None,
        mean_score,
        ForeignKey.of("transformers", layers.to_dict()),
    )


def markllm_peers(checkout: Path, tokenizer: Any) -> Iterator[Peer]:
    sys.path.insert(0, str(checkout))
    size = len(tokenizer)
    shared = import_module("utils.transformers_config").TransformersConfig(None, tokenizer, size, "cpu")

    def load(module: str, name: str, config: str = "") -> Any:
        path = checkout / "config" / f"{config or name}.json"
        return getattr(import_module(f"watermark.{module}"), name)(str(path), shared)

    for scheme, module, name in [
        ("kgw", "kgw", "KGW"),
        ("unigram", "unigram", "Unigram"),
        ("sweet", "sweet", "SWEET"),
    ]:
        peer = load(module, name)
        detect = None if scheme == "sweet" else peer.detect_watermark
        yield Peer(scheme, {}, f"MarkLLM {name}", processed(peer.logits_processor), detect)

    dip = load("dip", "DIP")
    dip.config.hash_key = bytes(128)  # its own configuration leaves this out
    pick = processed(dip.logits_processor, lambda: dip.utils.cc_history.clear())
    yield Peer("dipmark", {}, "MarkLLM DIP", pick, dip.detect_watermark)
    unbiased = load("unbiased", "UnbiasedWatermark", "Unbiased")
    yield Peer("unbiased", {}, "MarkLLM Unbiased", processed(unbiased.logits_processor), None)

    aar = load("exp", "EXP")

    def gumbel(ids: torch.Tensor, logits: torch.Tensor) -> Any:
        aar.utils.seed_rng(ids[0])
        return aar.utils.exp_sampling(logits.softmax(-1), torch.rand(size, generator=aar.utils.rng))

    yield Peer("aar", {}, "MarkLLM EXP", gumbel, aar.detect_watermark)

    try:
        exp, its = (load(f"{name.lower()}_edit", f"{name}Edit") for name in ("EXP", "ITS"))
    except ImportError:
        print("EXPEdit and ITSEdit are left out: build MarkLLM's Cython modules.", file=sys.stderr)
        return
    exp.config.n_runs = its.config.n_runs = RESAMPLES

    def from_sequence(ids: torch.Tensor, logits: torch.Tensor) -> Any:
        return exp.utils.exp_sampling(logits.softmax(-1), exp.utils.xi[ids.shape[1] % 256])

    levels, order = its.utils.transform_key_func(torch.Generator(), 256, size)

    def inverse_transform(ids: torch.Tensor, logits: torch.Tensor) -> Any:
        return its.utils.transform_sampling(logits.softmax(-1), order[None], levels[None, ids.shape[1] % 256])

    for scheme, peer, pick in [("exp", exp, from_sequence), ("its", its, inverse_transform)]:
        name = f"MarkLLM {type(peer).__name__}, {RESAMPLES} keys"
        yield Peer(scheme, {}, name, pick, peer.detect_watermark)
        yield Peer(scheme, {"resamples": RESAMPLES}, name, None, peer.detect_watermark)


class Workload:
    def __init__(self) -> None:
        engine: Any = load_engine(MODEL)
        self.engine = engine
        prefix = (Path(__file__).parents[2] / "LICENSE").read_text()
        self.text = generate(
            key=KEY,
            lang="text",
            prefix="Today,",
            model=self.engine,
            scheme="none",
            temperature=1,
            seed=0,
            max_tokens=STEPS,
        )
        self.tokens = self.engine.encode(self.text + prefix)[:TOKENS]
        self.text = self.engine.tokenizer.decode(self.tokens)
        self.logits = self.engine.read(self.tokens[: STEPS + 5])
        self.sampling = Sampling()

    def _embed(self, tokens: Any) -> Any:
        return self.engine.input_embeddings[tokens].numpy()

    def ours(self, scheme: Any) -> float:
        random = np.random.default_rng(0)
        setting = Setting(KEY, "text", self.engine.vocabulary, [], self.sampling, random, self._embed)
        mark = scheme.marker(setting) if scheme else lambda step: step.odds.draw(random)
        ends = range(6, STEPS + 6)
        return (
            best_time(
                lambda: [
                    mark(Step(self.logits[end - 1], self.sampling, self.tokens[:end], end)) for end in ends
                ]
            )
            / STEPS
        )

    def theirs(self, pick: Pick) -> float:
        ids, logits = torch.tensor([self.tokens]), torch.from_numpy(self.logits)
        ends = range(6, STEPS + 6)
        return best_time(lambda: [pick(ids[:, :end], logits[end - 1 : end].clone()) for end in ends]) / STEPS


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    work = Workload()
    tokenizer = work.engine.tokenizer
    our_plain, their_plain = work.ours(None), work.theirs(sample)
    peers = [*transformers_peers(tokenizer)]
    if arguments.markllm:
        peers += markllm_peers(arguments.markllm, tokenizer)
    their_detection = cache(lambda detect: best_time(lambda: detect(work.text)))

    def our_detection(scheme: Any, key: Key) -> float:
        detector = Detector(scheme, tokenizer)
        return best_time(lambda: detector.evidence(work.text, "text", key).log_p())

    for peer in peers:
        scheme = load_scheme(peer.scheme, peer.options)
        name = " ".join(
            [f"`{peer.scheme}`", *(f"{option}={value}" for option, value in peer.options.items())]
        )
        if peer.pick:
            ours, theirs = work.ours(scheme), work.theirs(peer.pick)
            if theirs > their_plain:
                yield Row(name, "overhead a token", ours - our_plain, peer.name, theirs - their_plain, 0.5)
            else:  # its rule replaces PyTorch's slow sampler, so it has no overhead to compare with
                yield Row(name, "logits to token", ours, peer.name, theirs, 0.5)
        if peer.detect:
            ours, theirs = our_detection(scheme, peer.key), their_detection(peer.detect)
            yield Row(name, f"detect {TOKENS} tokens", ours, peer.name, theirs, 0.1)

    tokenising = best_time(lambda: tokenizer(work.text))
    for name in sorted(set(SCHEMES) - {peer.scheme for peer in peers}):
        scheme = load_scheme(name)
        if scheme.is_written and name not in OWN_WRITERS:
            yield Row(f"`{name}`", "logits to token", work.ours(scheme), "plain PyTorch", their_plain)
        if scheme.is_written and "model" not in scheme.needs:
            ours = our_detection(scheme, KEY)
            yield Row(f"`{name}`", f"detect {TOKENS} tokens", ours, "tokenising", tokenising)
