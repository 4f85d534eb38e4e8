"""Green temperature: which tokens compete for the next place, and what each is worth."""

from typing import NamedTuple

import numpy as np

from gtcw.generation.draft import Draft, Drafts, Surroundings
from gtcw.generation.engine import Logits
from gtcw.generation.sampling import candidates
from gtcw.generation.tuning import Tuning
from gtcw.grammar.lexemes import Role
from gtcw.grammar.profile import TEXT
from gtcw.mark.keys import Key
from gtcw.mark.stream import MarkdownStream
from gtcw.mark.vocabulary import Vocabulary

MAX_CANDIDATES = 5
_DOUBT_REACH = 6.0
_PROSE = (Role.PROSE, Role.DOCSTRING)
_LOGIC = (Role.OPERATOR, Role.NUMBER, Role.STRING)


class Option(NamedTuple):
    token: int
    draft: Draft
    gain: float  # the bonus for its sites, less the price of its regret


class Judge:
    def __init__(self, key: Key, vocabulary: Vocabulary, surroundings: Surroundings, tuning: Tuning) -> None:
        self.drafts = Drafts(key, surroundings)
        self.pieces = vocabulary.pieces
        self.tuning = tuning

    @property
    def reach(self) -> float:
        """The largest regret at which any token but a name can compete."""
        return self.tuning.max_regret / min(1.0, self.tuning.prose_price, self.tuning.logic_price)

    def options(self, draft: Draft, logits: Logits) -> list[Option]:
        """The model's own choice, then the tokens that may replace it."""
        tuning = self.tuning
        tokens, regrets = candidates(logits, self.reach, MAX_CANDIDATES)
        best = self.follow(draft, int(tokens[0]))
        options = [best]
        if len(tokens) == 1 or self.must_follow(draft, best.token):
            return options
        least_price = self._price(best)
        if best.draft.step.role >= Role.WORD and not draft.place.line.strip():
            least_price = tuning.statement_price
        for token, regret in zip(tokens[1:].tolist(), regrets[1:].tolist(), strict=True):
            if regret * least_price > tuning.max_regret:
                break
            if not self.drafts.verbatim.may_offer(draft.place, self.pieces[token]):
                continue
            option = self.follow(draft, token, regret)
            cost = regret * max(least_price, self._price(option))
            if cost <= tuning.max_regret and option.draft.step.rejected <= best.draft.step.rejected:
                options.append(option._replace(gain=option.gain - cost))
        return options

    def branches(self, draft: Draft, logits: Logits) -> list[Option]:
        """The options that lookahead keeps apart."""
        best, *others = options = self.options(draft, logits)
        if not draft.stream.reader.recogniser:
            return options
        if best.draft.step.role in _PROSE:
            # A comment is settled word by word and earns nothing, or it would crowd out the code.
            return [max(options, key=lambda option: option.gain)._replace(gain=0.0)]
        # So where a comment or a line begins is left to the model, or beams would drop every comment.
        others = list(filter(self._is_code, others)) if others and self._is_code(best) else []
        if best.draft.step.role == Role.NAME and not draft.step.open_name:
            # One variable for another changes no colour, only the meaning; new names have their contest.
            others = [other for other in others if other.draft.step.role != Role.NAME]
        return [best, *others]

    def doubt(self, draft: Draft, logits: Logits) -> float:
        """What a beam pays for being where the model is unsure, which is also where it finds most choices."""
        if not self.tuning.doubt_price or draft.step.role in _PROSE:
            return 0.0
        regrets = candidates(logits, _DOUBT_REACH, len(logits))[1]
        return self.tuning.doubt_price * float(np.log(np.exp(-regrets).sum()))

    def follow(self, draft: Draft, token: int, regret: float = 0.0) -> Option:
        after = self.drafts.extend(draft, self.pieces[token])
        return Option(token, after, self.tuning.bonus(regret) * (after.total.excess - draft.total.excess))

    def must_follow(self, draft: Draft, token: int) -> bool:
        """Whether the model's `token` stands whatever its colour: control tokens, data and quotations."""
        return self.drafts.verbatim.must_follow(draft.place, self.pieces[token])

    def _is_code(self, option: Option) -> bool:
        line = b"\n" + self.pieces[option.token].lstrip()
        return bool(option.draft.stream.reader.lexer.describe([line])["role"][0] >= Role.SEPARATOR)

    def _price(self, option: Option) -> float:
        stream, role = option.draft.stream, option.draft.step.role
        if role in _LOGIC or self.pieces[option.token].isspace():
            return self.tuning.logic_price
        # What is read as words, for want of a grammar, may still be code.
        is_fenced = isinstance(stream, MarkdownStream) and stream.fence
        is_code = not stream.reader.recogniser and (is_fenced or stream.reader.profile.name != TEXT)
        return self.tuning.prose_price if role in _PROSE and not is_code else 1.0
