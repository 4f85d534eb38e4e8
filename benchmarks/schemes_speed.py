"""Marking and model-free detection beside transformers and MarkLLM, in CPU time on one thread.

    python benchmarks/schemes_speed.py [--markllm CHECKOUT] [--top-k N]

Marking is the time from a step's real gpt2 logits to its token. The overhead is that, less the same
library's plain sampling. Detection is the time from a text to its score, tokenising included.
"""

import argparse
import contextlib
import io
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from gtcw.generation.api import generate
from gtcw.generation.loading import load_engine
from gtcw.mark.keys import Key
from gtcw.schemes import load_scheme
from gtcw.schemes.detector import Detector
from gtcw.schemes.foreign.settings import ForeignKey
from gtcw.schemes.scheme import Setting
from gtcw.schemes.step import Sampling, Step

MODEL = "openai-community/gpt2"
KEY = Key(bytes(32))
TOKENS, STEPS, RESAMPLES = 200, 40, 2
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
    def __init__(self, top_k: int) -> None:
        engine: Any = load_engine(MODEL)
        self.engine = engine
        prefix = (Path(__file__).parents[1] / "LICENSE").read_text()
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
        self.sampling = Sampling(top_k=top_k)

    def ours(self, scheme: Any) -> float:
        random = np.random.default_rng(0)
        setting = Setting(KEY, "text", self.engine.vocabulary, [], self.sampling, random)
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
        cut = (
            transformers.TopKLogitsWarper(self.sampling.top_k)
            if self.sampling.top_k
            else lambda _, row: row.clone()
        )
        ends = range(6, STEPS + 6)
        return (
            best_time(lambda: [pick(ids[:, :end], cut(ids, logits[end - 1 : end])) for end in ends]) / STEPS
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markllm", type=Path, help="a checkout of THU-BPM/MarkLLM")
    parser.add_argument("--top-k", type=int, default=0, help="default: the whole vocabulary, our worst case")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    work = Workload(arguments.top_k)
    tokenizer = work.engine.tokenizer
    our_plain, their_plain = work.ours(None), work.theirs(sample)
    print(f"Plain sampling: ours {our_plain * 1e3:.2f} ms a token, PyTorch's {their_plain * 1e3:.2f}.\n")
    print(
        "| scheme | peer | overhead, ms a token | the peer's | detection, ms | the peer's | times as fast |"
    )
    print("|---" * 7 + "|")
    peers = [
        *transformers_peers(tokenizer),
        *(markllm_peers(arguments.markllm, tokenizer) if arguments.markllm else ()),
    ]
    peer_times: dict[Any, float] = {}
    for peer in peers:
        scheme, cells = load_scheme(peer.scheme, peer.options), ["-"] * 5
        if peer.pick:
            cells[:2] = [
                f"{1e3 * took:.2f}"
                for took in (work.ours(scheme) - our_plain, work.theirs(peer.pick) - their_plain)
            ]
        if peer.detect:
            ours, theirs = time_detection(peer, Detector(scheme, tokenizer), work.text, peer_times)
            cells[2:] = [f"{1e3 * ours:.2f}", f"{1e3 * theirs:.1f}", f"{theirs / ours:.1f}"]
        name = " ".join([peer.scheme, *(f"{option}={value}" for option, value in peer.options.items())])
        print(f"| {' | '.join([name, peer.name, *cells])} |", flush=True)


def time_detection(peer: Peer, detector: Detector, text: str, known: dict[Any, float]) -> tuple[float, float]:
    detect = peer.detect
    assert detect
    if detect not in known:
        known[detect] = best_time(lambda: detect(text))
    return best_time(lambda: detector.evidence(text, "text", peer.key).log_p()), known[detect]


if __name__ == "__main__":
    main()
