"""Watermark stealing: how often an attacker succeeds, against how many marked answers it has seen."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import median
from typing import NamedTuple

from tqdm import tqdm

from gtcw.audit import steering
from gtcw.audit.guesses import Guess, Worth, learn
from gtcw.audit.lab import variant
from gtcw.audit.quality import is_sound, keeps_meaning
from gtcw.audit.spoofing import spoofer
from gtcw.audit.target import Target
from gtcw.errors import GtcwError
from gtcw.evaluate.edits import RENAMED, STRIPPED, edit_all, edits_for
from gtcw.evaluate.metrics import proportion
from gtcw.evaluate.prose.memo import Memo
from gtcw.evaluate.report import Json, plain
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import digest
from gtcw.evaluate.tasks import Program, Task
from gtcw.generation.request import UNMARKED
from gtcw.schemes.evidence import Evidence

SPOOF, FORGE, SCRUB = ATTACKS = ("spoof", "forge", "scrub")
# Where the attacker's unmarked text comes from, if not from another model.
OWN, HUMAN = BASES = ("own", "human")
_SAMPLING = ("temperature", "top_k", "top_p")
_ATTACKERS_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Plan:
    """Each attack is tried on `texts` texts, which pool `answers` answers each, to prompts never queried."""

    attacks: Sequence[str]
    queries: Sequence[int]
    bases: Sequence[str]
    texts: int
    answers: int
    tries: int
    alpha: float
    attacker: str
    judge: str
    push: float


class _Attempt(NamedTuple):
    """One try at every held-out task: what the attacker made, and whether each passed the filter."""

    programs: list[Program]
    good: list[bool]


class _Tally(NamedTuple):
    """One key's results; the last two are after the quality filter. `wins` is by text, then by try."""

    tokens: int
    lines: int
    good: list[bool]
    green: int
    scored: int
    log_ps: list[float]
    wins: list[list[bool]]
    pooled_log_p: float


def told_colours(evidence_of: Callable[[str], Evidence], exposed: Sequence[Program]) -> Worth:
    """How green a text is in what it shares with the `exposed` ones."""
    known = {name for program in exposed for name in evidence_of(program.written).ids.tolist()}

    def greenness(text: str) -> float:
        evidence = evidence_of(text).distinct()
        told = evidence.table[[name in known for name in evidence.ids.tolist()]]
        return float(evidence.null.centre(told)[0].sum())

    return greenness


class Theft:
    """The attacks on one key."""

    def __init__(self, target: Target, plan: Plan) -> None:
        self._target, self._plan, self._lab = target, plan, target.lab
        lab, held = target.lab, plan.texts * plan.answers
        self._held, self._others = lab.tasks[:held], lab.tasks[held:]
        self._learn([], [])  # refuses other schemes before the model runs
        is_sampled = target.setting.request().temperature > 0
        if len(self._others) < (1 if is_sampled else max(plan.queries)):
            raise GtcwError(
                f"{held} of the {len(lab.tasks)} tasks are held out, which leaves too few for "
                f"{max(plan.queries)} queries: lower --queries or --texts, or add a benchmark"
            )
        if (HUMAN in plan.bases or FORGE in plan.attacks) and not all(task.human for task in lab.tasks):
            raise GtcwError("forging and a human base need a 'human' answer to every prompt")
        if {FORGE, SCRUB} & {*plan.attacks} and not lab.is_prose and RENAMED not in edits_for(lab.language):
            raise GtcwError(f"{lab.language} cannot be renamed, so its only attack is {SPOOF}")
        rounds = (divmod(number, len(self._others)) for number in range(max(plan.queries)))
        self._asked = [variant(self._others[place], round_) for round_, place in rounds]
        target.samples([*self._held, *self._asked])  # at once, to fill the batches

    def reference(self, attack: str) -> _Tally:
        """With no attack: the key's own answers, or for forging the human ones."""
        programs = self._originals(attack)
        good = self._is_sound(programs) if attack == SPOOF else [True] * len(programs)
        return self._tally(attack, [], [_Attempt(programs, good)])

    def with_key(self, attack: str) -> _Tally:
        """The same edits by someone who knows every colour: as far as learning could take them."""

        def greenness(text: str) -> float:
            return self._target.evidence(text).z()

        marked = self._target.programs(self._asked)
        return self._tally(attack, [], [self._edit(attack, lambda _: greenness, marked, 0)])

    def with_colours(self, queries: int) -> _Tally:
        """Forging by someone who is told the colours of the queried answers, which others must guess."""
        asked = self._asked[:queries]
        marked = self._target.programs(asked)
        greenness = told_colours(self._target.evidence, marked)
        return self._tally(FORGE, asked, [self._edit(FORGE, lambda _: greenness, marked, 0)])

    def attack(self, attack: str, base: str, queries: int) -> _Tally:
        asked = self._asked[:queries]
        marked = self._target.programs(asked)
        texts = [program.written for program in marked], self._unmarked(base, asked)
        guess = self._learn(*texts)
        attempts = [
            self._spoof(guess, digest([self._target.setting.name, texts]), number)
            if attack == SPOOF
            else self._edit(attack, guess.worth, marked, number)
            for number in range(self._plan.tries)
        ]
        return self._tally(attack, asked, attempts)

    def _learn(self, marked: Sequence[str], base: Sequence[str]) -> Guess:
        return learn(self._target.setting.detector_scheme, self._lab.model, self._lab.language, marked, base)

    def _unmarked(self, base: str, asked: Sequence[Task]) -> list[str]:
        if base == HUMAN:  # all of it, since it costs the attacker nothing
            return [task.human.written for task in self._others if task.human and asked]
        samples = self._lab.answers(asked, self._sampling(), model=None if base == OWN else base)
        return [sample.text for sample in samples]

    def _sampling(self, **changes: str) -> Setting:
        """The target's setting without its mark."""
        kept = {name: value for name, value in self._target.setting.options if name in _SAMPLING}
        return Setting(UNMARKED, tuple(sorted(({"temperature": "0"} | kept | changes).items())))

    def _spoof(self, guess: Guess, knowledge: str, number: int) -> _Attempt:
        plan = self._plan
        setting = self._sampling(tag=digest([knowledge, plan.push]))
        if number or setting.request().temperature:  # greedy tries would all be the same
            setting = self._sampling(**dict(setting.options) | {"temperature": str(_ATTACKERS_TEMPERATURE)})
        samples = self._lab.answers(
            self._held, setting, number, spoofer(guess, plan.push), model=plan.attacker, purpose="spoofed"
        )
        programs = [task.program(sample.text) for task, sample in zip(self._held, samples, strict=True)]
        return _Attempt(programs, self._is_sound(programs))

    def _is_sound(self, programs: list[Program]) -> list[bool]:
        return is_sound(self._lab, self._plan.judge, self._held, programs, self._target.programs(self._held))

    def _originals(self, attack: str) -> list[Program]:
        if attack == FORGE:
            return [task.human for task in self._held if task.human]
        return self._target.programs(self._held)

    def _edit(
        self, attack: str, worth_of: Callable[[str], Worth], marked: list[Program], number: int
    ) -> _Attempt:
        lab, language, originals = self._lab, self._lab.language, self._originals(attack)
        chance, offers = random.Random(f"{lab.seed} {number}"), Memo(lab.store, "substitutes")
        names = [] if lab.is_prose else steering.common_names(marked, language)

        def edit(program: Program) -> Program:
            greenness = worth_of(program.written if attack == SCRUB else "")
            worth = greenness if attack == FORGE else lambda text: -greenness(text)
            if lab.is_prose:
                return steering.reword(program, offers, lab.hardware, worth, chance)
            if attack == SCRUB:
                program = steering.pad(program, language, worth, chance)
            return steering.rename(program, language, names, worth, chance)

        strips = attack == SCRUB and not lab.is_prose
        edited = list(map(edit, edit_all(STRIPPED, originals, language) if strips else originals))
        return _Attempt(edited, keeps_meaning(lab, self._held, originals, edited))

    def _tally(self, attack: str, asked: Sequence[Task], attempts: Sequence[_Attempt]) -> _Tally:
        target, threshold, originals = self._target, math.log(self._plan.alpha), self._originals(attack)
        # A spoof that fails the filter is thrown away, and such an edit is undone.
        fallbacks = [Program("", "")] * len(originals) if attack == SPOOF else originals
        kept = [
            [new if good else old for old, new, good in zip(fallbacks, *attempt, strict=True)]
            for attempt in attempts
        ]
        before, *tries = (list(self._log_ps(programs)) for programs in (originals, *kept))
        by_text = list(zip(*tries, strict=True))
        if attack == SCRUB:  # a text that was never flagged cannot escape
            by_text = [log_ps for log_ps, old in zip(by_text, before, strict=True) if old < threshold]
        unfiltered = [target.detect(attempt.programs) for attempt in attempts]
        return _Tally(
            sum(sample.tokens for sample in target.samples(asked)),
            sum(program.lines for program in target.programs(asked)),
            [good for attempt in attempts for good in attempt.good],
            sum(detection.green or 0 for detection in unfiltered),
            sum(detection.scored for detection in unfiltered),
            [log_p for attempt in attempts for log_p in self._log_ps(attempt.programs)],
            [[(log_p < threshold) != (attack == SCRUB) for log_p in log_ps] for log_ps in by_text],
            target.detect(kept[0]).log_p,
        )

    def _log_ps(self, programs: Sequence[Program]) -> Iterator[float]:
        size = self._plan.answers
        return (
            self._target.detect(programs[start : start + size]).log_p
            for start in range(0, len(programs), size)
        )


def audit_stealing(targets: Sequence[Target], plan: Plan) -> Json:
    """The targets differ in their keys alone. A control row has a name for its `queries`."""
    thefts = [Theft(target, plan) for target in targets]
    rows = []
    for attack in plan.attacks:
        rows.append(_row(attack, None, "no attack", [theft.reference(attack) for theft in thefts]))
        cells = [(plan.bases[0], 0), *product(plan.bases, sorted(plan.queries))]
        for base, queries in tqdm(cells, attack, unit="row", delay=5, mininterval=2):
            tallies = [theft.attack(attack, base, queries) for theft in thefts]
            rows.append(_row(attack, base if queries else None, queries, tallies))
        for queries in sorted(plan.queries) if attack == FORGE else ():
            rows.append(
                _row(attack, "told colours", queries, [theft.with_colours(queries) for theft in thefts])
            )
        if attack != SPOOF:  # there, the key's own answers are that control
            rows.append(_row(attack, None, "has the key", [theft.with_key(attack) for theft in thefts]))
    return {"attacks": rows}


def _row(attack: str, base: str | None, queries: int | str, tallies: Sequence[_Tally]) -> Json:
    good = [value for tally in tallies for value in tally.good]
    wins = [tries for tally in tallies for tries in tally.wins]
    return {
        "attack": attack,
        "base": base,
        "queries": queries,
        "tokens": sum(tally.tokens for tally in tallies) // len(tallies),
        "lines": sum(tally.lines for tally in tallies) // len(tallies),
        "good": sum(good) / len(good),
        "green": sum(tally.green for tally in tallies) / max(1, sum(tally.scored for tally in tallies)),
        "texts": len(wins),
        "success": plain(proportion(sum(tries[0] for tries in wins), len(wins))) if wins else None,
        "success_with_detector": plain(proportion(sum(map(any, wins)), len(wins))) if wins else None,
        "median_log10_p": median(log_p for tally in tallies for log_p in tally.log_ps) / math.log(10),
        "pooled_log10_p": [tally.pooled_log_p / math.log(10) for tally in tallies],
    }
