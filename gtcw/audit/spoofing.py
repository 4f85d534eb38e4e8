"""Writing new text on guessed colours, with no key."""

from collections.abc import Callable

import numpy as np

from gtcw.audit.guesses import Guess, SiteGuess, TokenGuess
from gtcw.errors import GtcwError
from gtcw.evaluate.generating import Starter
from gtcw.generation.answer import Limits
from gtcw.generation.draft import Drafts, Surroundings
from gtcw.generation.engine import Engine, Logits, Writer
from gtcw.generation.job import Job, limits_of
from gtcw.generation.judge import Judge
from gtcw.generation.lookahead import Lookahead
from gtcw.generation.paths import Search
from gtcw.generation.prompts import Prompt, build_prompt
from gtcw.generation.request import Request
from gtcw.generation.step_writer import StepWriter
from gtcw.generation.tuning import tuning_for
from gtcw.mark.keys import Key
from gtcw.mark.rules import Digests
from gtcw.schemes.nulls import Floats
from gtcw.schemes.step import Odds, Step

_REPEAT_PENALTY = 1.6
# The writer asks for a key, and `_GuessedDrafts` never consults it.
_NO_KEY = Key(bytes(32))


def spoofer(guess: Guess, push: float) -> Starter:
    """Starts unmarked requests. `push` is the bias, in nats, for a token that is surely green."""

    def start(engine: Engine, request: Request) -> Job:
        prompt = build_prompt(engine, request)
        limits = limits_of(engine, request, prompt)
        if isinstance(guess, SiteGuess):
            return Job(request, prompt, limits, _lookahead(guess, engine, request, prompt, limits))
        known = guess.tokenizer.vocabulary.pieces
        if engine.vocabulary.pieces[: len(known)] != known:
            raise GtcwError(f"the attacker's model {engine.name} must have the audited model's tokenizer")
        return Job(request, prompt, limits, StepWriter(_biased(guess, push, request, prompt), limits))

    return start


class _GuessedDrafts(Drafts):
    def __init__(self, guess: SiteGuess, surroundings: Surroundings) -> None:
        self._guess = guess
        super().__init__(_NO_KEY, surroundings)

    def colour_excesses(self, digests: Digests) -> Floats:
        return self._guess.excesses(digests)


def _lookahead(guess: SiteGuess, engine: Engine, request: Request, prompt: Prompt, limits: Limits) -> Writer:
    """Our own strongest writer, which an attacker has too."""
    tuning = tuning_for("lookahead", "strong")
    judge = Judge(_NO_KEY, engine.vocabulary, prompt.surroundings, tuning)
    judge.drafts = _GuessedDrafts(guess, prompt.surroundings)
    return Lookahead(Search(judge, limits, request.new_sampler()).root(), tuning)


def _biased(guess: TokenGuess, push: float, request: Request, prompt: Prompt) -> Callable[[Logits], int]:
    history, chance = list(prompt.tokens), np.random.default_rng(request.seed)
    written: dict[tuple[int, ...], list[int]] = {}

    def choose(logits: Logits) -> int:
        context = tuple(history[max(0, len(history) - guess.width) :])
        bias = np.zeros_like(logits)
        for weight, scores in guess.after(context):
            bias[list(scores)] += push * weight * np.fromiter(scores.values(), float)
        # The detector counts repeats once. With no context, only pairs are shunned: prose needs its "the".
        repeats = written.setdefault(context or (history[-1],), [])
        bias[repeats] = -_REPEAT_PENALTY
        tokens = Step(logits, request.sampling, history, 0).candidates(push)
        history.append(Odds.of(tokens, (logits + bias)[tokens], request.temperature).draw(chance))
        repeats.append(history[-1])
        return history[-1]

    return choose
