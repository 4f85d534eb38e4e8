"""`gtcw.detect`: one test of one whole text."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gtcw.errors import GtcwError
from gtcw.grammar.profile import profile_for
from gtcw.mark.keys import Key
from gtcw.mark.verdict import DEFAULT_ALPHA, Detection, Verdict
from gtcw.schemes import fallback_scheme, load_scheme
from gtcw.schemes.detector import Detector
from gtcw.schemes.evidence import Evidence
from gtcw.schemes.passage import Prompt
from gtcw.schemes.step import Sampling

if TYPE_CHECKING:
    from gtcw.generation.engine import Engine


def detect(text: str, *, key: Key, lang: str, alpha: float = DEFAULT_ALPHA, **settings: Any) -> Detection:
    """Test `text` for the mark of `key`. The verdict is `marked` if the p-value is below `alpha`.

    `settings` choose another scheme and give its detector what it needs: see `examine`.
    """
    return examine(text, key=key, lang=lang, alpha=alpha, **settings)[0]


def examine(
    text: str,
    *,
    key: Key,
    lang: str,
    alpha: float = DEFAULT_ALPHA,
    scheme: str = "gtcw",
    options: Mapping[str, Any] | None = None,
    tokenizer: Any = None,
    model: "str | Engine | None" = None,
    instruction: str | None = None,
    prefix: str | None = None,
    temperature: float = 1.0,
    top_p: float = 1.0,
    top_k: int = 0,
) -> tuple[Detection, Evidence]:
    """The result and its evidence. The arguments from `model` on say how the text was written."""
    text = text.removeprefix("\ufeff").encode(errors="replace").decode()
    chosen, profile = load_scheme(scheme, options), profile_for(lang)
    engine = None
    prompt: Prompt = prefix
    if chosen.needs:
        from gtcw.generation.loading import MODEL_VARIABLE, load_engine
        from gtcw.generation.request import Request

        request = Request(lang, instruction, prefix, temperature=temperature, top_p=top_p, top_k=top_k)
        model = model or os.environ.get(MODEL_VARIABLE)
        if "prompt" in chosen.needs and not (instruction or prefix):
            raise GtcwError(f"{scheme} is detected by rerunning the prompt: give --prompt or --instruction")
        if isinstance(model, str) and "model" not in chosen.needs:
            tokenizer = tokenizer or model
        else:
            engine = load_engine(model) if isinstance(model, str) else model
    detectors = [Detector(chosen, tokenizer, engine, sampling=Sampling(temperature, top_p, top_k))]
    if engine and (instruction or prefix):
        from gtcw.generation.prompts import build_prompt

        prompt = build_prompt(engine, request)
    # Our own mark stays among the tests, since it is written wherever the fallback cannot be.
    if scheme == "gtcw" and not profile.wheel and (fallback := fallback_scheme(key)):
        detectors.append(Detector(fallback))

    Verdict.of(0, 0, alpha)  # refuses a bad threshold before it is divided
    results = []
    for detector in detectors:
        evidence = detector.evidence(text, profile.name, key, prompt)
        results.append((detector.judge(evidence, key, alpha / len(detectors), profile.name), evidence))
    found, evidence = min(results, key=lambda result: result[0].log_p)
    if found.verdict is Verdict.NONE and any(other.verdict is Verdict.TOO_SHORT for other, _ in results):
        found = replace(found, verdict=Verdict.TOO_SHORT)
    return replace(found, log_p=min(0.0, found.log_p + math.log(len(detectors)))), evidence
