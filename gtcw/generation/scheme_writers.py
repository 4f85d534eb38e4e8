"""Writers for the schemes on model tokens, chosen by name or as a key's fallback."""

from functools import lru_cache

import numpy as np

from gtcw.generation.answer import Limits
from gtcw.generation.engine import Engine, Logits, Writer
from gtcw.generation.lookahead import Lookahead
from gtcw.generation.prompts import Prompt
from gtcw.generation.request import UNMARKED, Request
from gtcw.generation.sampling import Sampler
from gtcw.generation.step_writer import StepWriter
from gtcw.generation.token_lookahead import TokenSearch
from gtcw.generation.tuning import tuning_for
from gtcw.grammar.profile import MARKDOWN, profile_for
from gtcw.mark.keys import Key
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes import fallback_scheme, load_scheme
from gtcw.schemes.passage import Tokenizer
from gtcw.schemes.policy import Policy
from gtcw.schemes.rules import Bias
from gtcw.schemes.scheme import Scheme, Setting


def setting_of(engine: Engine, key: Key, request: Request, prompt: Prompt) -> Setting:
    table = getattr(engine, "input_embeddings", None)

    def embed(tokens: np.ndarray) -> Logits:
        assert table is not None
        rows: Logits = table[tokens].float().cpu().numpy()
        return rows

    return Setting(
        key,
        prompt.surroundings.language,
        engine.vocabulary,
        prompt.tokens,
        request.sampling,
        np.random.default_rng(request.seed),
        None if table is None else embed,
    )


def scheme_writer(
    scheme: Scheme, setting: Setting, limits: Limits, sampler: Sampler, strength: str
) -> Writer:
    if not isinstance(scheme, Policy) or not scheme.lookahead:
        return StepWriter(scheme.chooser(setting), limits)
    assert isinstance(scheme.rule, Bias)
    tuning, draws = tuning_for("lookahead", strength), scheme.seeding.under(setting.key)
    search = TokenSearch(draws, scheme.rule, setting.prompt, limits, sampler, tuning.max_regret)
    return Lookahead(search.root(), tuning)


def token_scheme(engine: Engine, key: Key, request: Request, language: str) -> Scheme | None:
    """The scheme that the request names, or the key's fallback where that applies; None for our mark."""
    if request.scheme != "gtcw":
        return load_scheme(request.scheme, request.options)
    fallback = None if profile_for(language).wheel else fallback_scheme(key)
    return fallback if fallback and not _obstacle(fallback, engine, request) else None


def describe_marking(engine: Engine, key: Key, request: Request) -> str | None:
    """Which mark a request gets, unless it is ours on code."""
    if request.scheme != "gtcw":
        return "Not marked." if request.scheme == UNMARKED else f"Marked with {request.scheme}."
    if profile_for(request.language).wheel:
        return None
    subject = "Prose around code fences" if request.language == MARKDOWN else "Text with no grammar"
    fallback = fallback_scheme(key)
    obstacle = fallback and _obstacle(fallback, engine, request)
    if fallback and not obstacle:
        return f"{subject} is marked with the key's fallback, {fallback.name}."
    return f"{subject} is marked word by word with gtcw{f', since {obstacle}' if obstacle else ''}."


def _obstacle(fallback: Scheme, engine: Engine, request: Request) -> str | None:
    if not _is_spelt_alike(fallback.tokenizer, engine.vocabulary):
        return f"the key's fallback is for another tokenizer than that of {engine.name}"
    return fallback.objection(request.sampling)


@lru_cache(maxsize=8)
def _is_spelt_alike(tokenizer: str, vocabulary: Vocabulary) -> bool:
    pieces = Tokenizer(tokenizer).vocabulary.pieces
    return vocabulary.pieces[: len(pieces)] == pieces
