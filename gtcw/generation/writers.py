"""Chooses the writer that a request asks for."""

from collections.abc import Callable

from gtcw.generation.answer import Limits
from gtcw.generation.engine import Engine, Logits, Writer
from gtcw.generation.judge import Judge
from gtcw.generation.lookahead import Lookahead
from gtcw.generation.paths import Search
from gtcw.generation.per_step import Cursor, shifted
from gtcw.generation.prompts import Prompt
from gtcw.generation.prose_fallback import ProseFallback
from gtcw.generation.renamer import Renamer
from gtcw.generation.request import UNMARKED, Request
from gtcw.generation.rerank_scheme import Rerank, RerankWriter
from gtcw.generation.sampling import Sampler
from gtcw.generation.scheme_writers import scheme_writer, setting_of, token_scheme
from gtcw.generation.step_writer import StepWriter
from gtcw.generation.tuning import tuning_for, usual_writer
from gtcw.mark.keys import Key


def make_writer(engine: Engine, key: Key, request: Request, prompt: Prompt, limits: Limits) -> Writer:
    sampler = request.new_sampler()
    if request.scheme == UNMARKED:
        return StepWriter(sampler.choose, limits)
    scheme = token_scheme(engine, key, request, prompt.surroundings.language)
    if scheme is None:
        return _our_writer(engine, key, request, prompt, limits, sampler)
    if isinstance(scheme, Rerank):
        return RerankWriter(scheme, key, limits, sampler, prompt.taken_back)
    setting = setting_of(engine, key, request, prompt)
    if request.scheme == "gtcw":
        ours = _our_writer(engine, key, request, prompt, limits, sampler)
        return ProseFallback(ours, scheme.marker(setting), setting, prompt.surroundings)
    return scheme_writer(scheme, setting, limits, sampler, request.strength)


def _our_writer(
    engine: Engine, key: Key, request: Request, prompt: Prompt, limits: Limits, sampler: Sampler
) -> Writer:
    writer = request.writer or usual_writer(request.strength, prompt.surroundings.language)
    tuning = tuning_for(writer, request.strength, request.options)
    judge = Judge(key, engine.vocabulary, prompt.surroundings, tuning)
    if writer == "renaming":
        return Renamer(judge, prompt, limits, sampler)
    if writer == "lookahead":
        return Lookahead(Search(judge, limits, sampler).root(), tuning)
    return StepWriter(_per_step(Cursor(judge), sampler), limits)


def _per_step(cursor: Cursor, sampler: Sampler) -> Callable[[Logits], int]:
    def choose(logits: Logits) -> int:
        nonlocal cursor
        token = sampler.choose(shifted(logits, cursor.shifts(logits)))
        cursor = cursor.after(token)
        return token

    return choose
