"""The mark as a change to one step's logits, for engines whose loop is not ours."""

from gtcw.generation.draft import Draft
from gtcw.generation.engine import Logits
from gtcw.generation.judge import Judge
from gtcw.generation.kinship import USUAL_NAMES
from gtcw.generation.naming import is_plain_name, offered_names
from gtcw.generation.sampling import candidates


class Cursor:
    """A place in an answer. It reads its text only when a step offers a choice."""

    def __init__(self, judge: Judge, draft: Draft | None = None, unread: bytes = b"") -> None:
        self._judge = judge
        self._draft = draft or judge.drafts.first
        self._unread = unread

    def after(self, token: int) -> "Cursor":
        return Cursor(self._judge, self._draft, self._unread + self._judge.pieces[token])

    def shifts(self, logits: Logits) -> dict[int, float]:
        """What to add to some tokens' logits. The model's own choice keeps its logit."""
        judge = self._judge
        tokens, regrets = candidates(logits, max(judge.reach, judge.tuning.name_reach), 2)
        if len(tokens) == 1:
            return {}
        own = int(tokens[0])
        is_close = regrets[1] <= judge.reach
        if not is_close and not judge.pieces[own][-1:].isalnum():
            return {}
        if self._unread:
            self._draft, self._unread = judge.drafts.extend(self._draft, self._unread), b""
        shifts: dict[int, float] = {}
        if is_close:
            best, *others = judge.options(self._draft, logits)
            shifts = {o.token: o.gain - best.gain + float(logits[own] - logits[o.token]) for o in others}
        return shifts | self._name_shifts(own, logits)

    def _name_shifts(self, own: int, logits: Logits) -> dict[int, float]:
        judge, draft = self._judge, self._draft
        names = offered_names(judge, draft, own, logits)
        if (
            names is None
            or names.own.text in judge.drafts.asked_words
            or judge.drafts.uses(draft, names.own.hash)
        ):
            return {}
        # Unable to look ahead, it strays far only where a name is surely bound: what precedes shows a
        # declaration, or a line starts with a new name that is usual for a variable.
        is_bound = names.declared or (names.own.text in USUAL_NAMES and not draft.place.line.strip())
        reach = judge.tuning.name_regret if is_bound else judge.tuning.max_regret
        if not names.declared and not is_plain_name(draft, names.own.text):
            return {}
        return {
            name.token: judge.tuning.name_bonus * name.excess
            - name.cost
            + float(logits[own] - logits[name.token])
            for name in names.others
            if name.cost <= reach and is_plain_name(draft, name.text)
        }


def shifted(logits: Logits, shifts: dict[int, float]) -> Logits:
    if shifts:
        logits = logits.copy()
        logits[list(shifts)] += list(shifts.values())
    return logits
