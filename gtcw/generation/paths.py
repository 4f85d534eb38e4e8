"""The hypotheses of the mark's lookahead: a path of tokens, and a contest between names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gtcw.generation.answer import Answer, Limits
from gtcw.generation.draft import Draft
from gtcw.generation.engine import Logits, Row
from gtcw.generation.judge import Judge, Option
from gtcw.generation.lookahead import Hypothesis
from gtcw.generation.naming import is_free, offered_names
from gtcw.generation.sampling import Sampler
from gtcw.mark.stream import OpenName

_NAME_PART = re.compile(rb"\w+")
_MAX_CONTEST_TOKENS = 5


@dataclass(frozen=True)
class Search:
    judge: Judge
    limits: Limits
    sampler: Sampler

    def root(self) -> "Path":
        return Path(self, Answer(), self.judge.drafts.first)


@dataclass(frozen=True, eq=False)
class Path:
    search: Search
    answer: Answer
    draft: Draft
    score: float = 0.0
    row: int = 0  # which of the parent hypothesis's rows it continues
    origin: tuple["Path", Logits] | None = None  # where its last token was chosen, until it is launched

    def launch(self) -> tuple[Hypothesis, list[Row]]:
        contest = Contest.open(self, *self.origin) if self.origin else None
        return contest.launch() if contest else (replace(self, origin=None), [self.last_row])

    @property
    def last_row(self) -> Row:
        return Row(self.row, self.answer.tokens[-1])

    def expand(self, logits: Logits) -> Iterator["Path"]:
        return self.children(logits[0], self.search.sampler.perturb(logits[0]), 0)

    def children(self, logits: Logits, preferences: Logits, row: int) -> Iterator["Path"]:
        doubt = self.search.judge.doubt(self.draft, logits)
        best, *others = (
            replace(
                self.then(option._replace(gain=option.gain - doubt), logits, row), origin=(self, preferences)
            )
            for option in self.search.judge.branches(self.draft, preferences)
        )
        yield best
        if best.answer.finish != "stop":  # when to stop is the model's decision alone
            yield from (other for other in others if other.answer.finish != "stop")

    def then(self, option: Option, logits: Logits, row: int) -> "Path":
        answer = self.search.limits.extend(
            self.answer, option.token, float(logits.max() - logits[option.token])
        )
        return Path(self.search, answer, option.draft, self.score + option.gain, row)

    def then_token(self, token: int, logits: Logits, row: int) -> "Path":
        return self.then(self.search.judge.follow(self.draft, token), logits, row)


@dataclass(frozen=True, eq=False)
class Entrant:
    path: Path
    cost: float = 0.0
    named: Path | None = None  # the path as it was when its name ended
    following: tuple[int, ...] = ()  # the tokens since then

    @property
    def name(self) -> OpenName | None:
        return self.named.draft.step.open_name if self.named else None

    @property
    def is_at_next_name(self) -> bool:
        """Whether it has gone on to another new name, as in a list of parameters."""
        last = self.path.draft.step.open_name
        return bool(last and self.name and last.whole != self.name.whole)


@dataclass(frozen=True, eq=False)
class Contest:
    """The model's name for a variable, first, run side by side with better-coloured ones.

    A rival can win only if both names turn out to be new bindings, and it pays for every doubt that the
    model has about going on from it as from its own. So the name changes and the statement does not.
    """

    before: Path
    entrants: tuple[Entrant, ...]

    @classmethod
    def open(cls, own: Path, before: Path, preferences: Logits) -> "Contest | None":
        judge = own.search.judge
        names = offered_names(judge, before.draft, own.answer.tokens[-1], preferences)
        if names is None:
            return None
        worths = {name: judge.tuning.name_bonus * name.excess - name.cost for name in names.others}
        hopeful = sorted((name for name in worths if worths[name] > 0), key=worths.__getitem__, reverse=True)
        rivals = [
            Entrant(before.then_token(name.token, preferences, own.row), name.cost)
            for name in hopeful[: judge.tuning.rivals]
        ]
        rivals = [rival for rival in rivals if not rival.path.answer.finish]
        return cls(before, (Entrant(replace(own, origin=None)), *rivals)) if rivals else None

    @property
    def score(self) -> float:
        return self.entrants[0].path.score

    @property
    def answer(self) -> Answer:
        return self.before.answer

    def launch(self) -> tuple[Hypothesis, list[Row]]:
        return self, [entrant.path.last_row for entrant in self.entrants]

    def expand(self, logits: Logits) -> Iterator[Hypothesis]:
        search = self.before.search
        preferences = search.sampler.perturb(logits[0])
        own = self._step(self.entrants[0], int(preferences.argmax()), logits[0], 0)
        rivals = {
            row: rival
            for row in range(1, len(self.entrants))
            if (rival := self._follow(self.entrants[row], own, logits[row], row))
        }
        if not rivals or not self._is_replaceable(own):
            return self.entrants[0].path.children(logits[0], preferences, 0)
        if not self._is_over(own, list(rivals.values())):
            return iter([Contest(self.before, (own, *rivals.values()))])

        confirmed = [row for row, rival in rivals.items() if self._is_bound(rival)]
        row = max(confirmed, key=lambda row: self._worth(rivals[row]), default=0)
        if not row or not self._is_bound(own) or self._worth(rivals[row]) <= self._worth(own):
            return self.entrants[0].path.children(logits[0], preferences, 0)
        # The winner keeps the beam's standing, and the token that it agreed to stays its first choice.
        winner = self.entrants[row].path
        gap = search.judge.tuning.bonus(0) * (
            winner.draft.total.excess - self.entrants[0].path.draft.total.excess
        )
        preferences = logits[row].copy()
        preferences[rivals[row].path.answer.tokens[-1]] = np.nextafter(preferences.max(), np.float32(np.inf))
        return replace(winner, score=self.score + gap).children(logits[row], preferences, row)

    def _continues_name(self, entrant: Entrant, token: int) -> bool:
        return not entrant.named and bool(_NAME_PART.fullmatch(self.before.search.judge.pieces[token]))

    def _step(self, entrant: Entrant, token: int, logits: Logits, row: int, cost: float = 0.0) -> Entrant:
        path = entrant.path.then_token(token, logits, row)
        if self._continues_name(entrant, token):
            return Entrant(path, entrant.cost)
        return Entrant(path, entrant.cost + cost, entrant.named or entrant.path, (*entrant.following, token))

    def _follow(self, rival: Entrant, own: Entrant, logits: Logits, row: int) -> Entrant | None:
        """Let a rival finish its name and then write what follows the model's own; None if it drops out."""
        judge = self.before.search.judge
        token, place, cost = int(logits.argmax()), len(rival.following), 0.0
        if rival.following[: len(own.following)] != own.following[:place]:
            return None
        # The next name of a list has a contest of its own.
        is_next_name = place == len(own.following) - 1 and own.is_at_next_name
        if not self._continues_name(rival, token) and place < len(own.following) and not is_next_name:
            cost = judge.tuning.agreement_price * float(logits[token] - logits[own.following[place]])
            token = own.following[place]
        rival = self._step(rival, token, logits, row, cost)
        if rival.named and (not rival.name or judge.drafts.uses(self.before.draft, rival.name.whole)):
            return None
        return None if rival.path.answer.finish or cost > judge.tuning.name_regret else rival

    def _is_replaceable(self, own: Entrant) -> bool:
        if own.named is None:
            return True  # so far
        text = _NAME_PART.findall(own.named.answer.text[len(self.before.answer.text) :])[0]
        return own.name is not None and is_free(own.path.search.judge, self.before.draft, text, own.name)

    def _is_over(self, own: Entrant, rivals: list[Entrant]) -> bool:
        length = len(own.path.answer.tokens) - len(self.before.answer.tokens)
        pieces = self.before.search.judge.pieces
        agreed = min(
            sum(not pieces[token].isspace() for token in entrant.following) for entrant in (own, *rivals)
        )
        return (
            agreed >= self.before.search.judge.tuning.agreement
            or own.is_at_next_name
            or length > _MAX_CONTEST_TOKENS
            or own.path.answer.finish is not None
        )

    def _is_bound(self, entrant: Entrant) -> bool:
        holds = self.before.search.judge.drafts.holds
        return entrant.name is not None and holds(entrant.path.draft, int(entrant.name.digests[0]))

    def _worth(self, entrant: Entrant) -> float:
        return (
            self.before.search.judge.tuning.name_bonus * entrant.path.draft.total.binding_excess
            - entrant.cost
        )
