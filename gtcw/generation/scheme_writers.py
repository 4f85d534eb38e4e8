"""Writers for the schemes on model tokens, chosen by name or as a key's fallback."""

from functools import lru_cache

import numpy as np

from gtcw.generation.answer import Limits
from gtcw.generation.engine import Engine, Logits, Writer
from gtcw.generation.lookahead import Lookahead
from gtcw.generation.prompts import Prompt
from gtcw.generation.request import Request
from gtcw.generation.sampling import Sampling
from gtcw.generation.step_writer import StepWriter
from gtcw.generation.token_lookahead import TokenSearch
from gtcw.generation.tuning import tuning_for
from gtcw.mark.keys import Key
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes import step
from gtcw.schemes.fallback import Fallback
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
        step.Sampling(request.temperature, request.top_p, request.top_k),
        np.random.default_rng(request.seed),
        None if table is None else embed,
    )


def scheme_writer(
    scheme: Scheme, setting: Setting, limits: Limits, sampling: Sampling, strength: str
) -> Writer:
    if not isinstance(scheme, Policy) or not scheme.lookahead:
        return StepWriter(scheme.chooser(setting), limits)
    assert isinstance(scheme.rule, Bias)
    tuning, draws = tuning_for("lookahead", strength), scheme.seeding.under(setting.key)
    search = TokenSearch(draws, scheme.rule, setting.prompt, limits, sampling, tuning.max_regret)
    return Lookahead(search.root(), tuning)


def obstacle(fallback: Fallback, engine: Engine, request: Request) -> str | None:
    """Why the key's fallback cannot mark this request, if it cannot."""
    if not _is_spelt_alike(fallback.tokenizer, engine.vocabulary):
        return f"the key's fallback is for the tokens of {fallback.tokenizer}"
    return fallback.objection(step.Sampling(request.temperature, request.top_p, request.top_k))


@lru_cache(maxsize=8)
def _is_spelt_alike(tokenizer: str, vocabulary: Vocabulary) -> bool:
    pieces = Tokenizer(tokenizer).vocabulary.pieces
    return vocabulary.pieces[: len(pieces)] == pieces
