"""The writer that leaves the program to the model, and changes only what its variables are called.

A model that sees another name often goes on to another program, which is more often wrong. So it keeps
seeing its own names, and they are replaced on the way out. Where it is unclear whether a word is the
renamed variable, the model reads the real text afresh and writes that word itself.
"""

import math
import re
from dataclasses import replace
from typing import NamedTuple

from gtcw.generation.answer import Answer, Limits
from gtcw.generation.draft import Draft
from gtcw.generation.engine import Logits, Row
from gtcw.generation.judge import Judge
from gtcw.generation.occurrences import Kind, Occurrence, names_in
from gtcw.generation.per_step import Cursor, shifted
from gtcw.generation.prompts import Prompt
from gtcw.generation.sampling import Sampler
from gtcw.generation.scopes import Scope, scope_at
from gtcw.generation.synonyms import Binding, other_names
from gtcw.mark.stream import OpenName

_WORD = re.compile(rb"[\w$\x80-\xff]+")
_LOOKS_UP_NAMES = frozenset({b"eval", b"exec", b"globals", b"locals", b"vars"})
_MOST_HELD = 24  # tokens
_NEAR = 4000  # bytes
_DIGITS = b"0123456789"


class _Held(NamedTuple):
    token: int
    logits: Logits
    regret: float


class _Renaming(NamedTuple):
    name: bytes
    place: int  # in the text, of its binding
    scope: Scope


class _UnclearError(Exception):
    """The next word may or may not be a renamed variable."""


class Renamer:
    def __init__(self, judge: Judge, prompt: Prompt, limits: Limits, sampler: Sampler) -> None:
        self._judge, self._limits, self._sampler = judge, limits, sampler
        self._preceding = prompt.surroundings.preceding
        self._fixed = max(len(prompt.taken_back), prompt.surroundings.hurry)
        self._kept_words = names_in(prompt.surroundings.asked).union(_WORD.findall(b" ".join(limits.stop)))
        self.answer = self._own = Answer()  # as it is given out, and as the model sees it
        self._draft = judge.drafts.first
        self._held: list[_Held] = []
        self._renamed: dict[bytes, _Renaming] = {}

    def advance(self, logits: Logits) -> list[Row]:
        token = self._choose(logits[0])
        self._own = self._limits.extend(self._own, token)
        self._held.append(_Held(token, logits[0], float(logits[0].max() - logits[0, token])))
        try:
            while self._held and not self.answer.finish and self._give_word():
                pass
        except _UnclearError:
            self._own, self._held, self._renamed = self.answer, [], {}
            return []
        if self._own.finish and not self.answer.finish:
            self.answer = replace(self.answer, finish=self._own.finish)
        return [] if self.answer.finish else [Row(0, token)]

    def _choose(self, logits: Logits) -> int:
        if not self._draft.stream.reader.recogniser:  # prose around the code is marked word by word
            unread = self._limits.vocabulary.join(one.token for one in self._held)
            logits = shifted(logits, Cursor(self._judge, self._draft, unread).shifts(logits))
        return self._sampler.choose(logits)

    def _give_word(self) -> bool:
        """Give out the first held tokens, up to the end of a word. False if more must come first."""
        pieces = [self._judge.pieces[one.token] for one in self._held]
        size = 1
        while size < len(pieces) and _WORD.match(pieces[size - 1][-1:]) and _WORD.match(pieces[size]):
            size += 1
        text, after = b"".join(pieces[:size]), b"".join(pieces[size:])
        may_wait = not self._own.finish and len(pieces) < _MOST_HELD
        is_left = not self._renamed and (
            len(self.answer.text) < self._fixed or not self._draft.stream.reader.recogniser
        )
        if may_wait and not is_left and size == len(pieces) and _WORD.match(text[-1:]):
            return False
        read = self._judge.drafts.extend(self._draft, text)
        words = _WORD.findall(text)
        if not is_left and (read.step.open_name or any(map(self._matters, words))):
            # The lexeme after the word is whole only once another token has followed it.
            if may_wait and not b"".join(pieces[size:-1]).strip():
                return False
            if len(words) == 1 and text.endswith(words[0]):
                head = text.removesuffix(words[0])
                if (other := self._in_place_of(words[0], head, after, read)) != words[0]:
                    self._give(self._limits.vocabulary.spell(head + other), size)
                    self._draft = self._judge.drafts.extend(self._draft, head + other)
                    return True
            elif any(map(self._matters, words)):
                raise _UnclearError
        self._give([one.token for one in self._held[:size]], size)
        self._draft = read
        return True

    def _give(self, tokens: list[int], size: int) -> None:
        regret = sum(one.regret for one in self._held[:size])
        del self._held[:size]
        for token in tokens:
            if not self.answer.finish:
                self.answer = self._limits.extend(self.answer, token, regret / len(tokens))

    def _matters(self, word: bytes) -> bool:
        return (
            word in self._renamed or self._is_taken(word) or bool(self._renamed and word in _LOOKS_UP_NAMES)
        )

    def _is_taken(self, word: bytes) -> bool:
        return any(word == renaming.name for renaming in self._renamed.values())

    def _in_place_of(self, word: bytes, head: bytes, after: bytes, read: Draft) -> bytes:
        before = self._preceding + self.answer.text + head
        if renaming := self._renamed.get(word):
            if renaming.scope.ending.search(before + word, renaming.place):
                raise _UnclearError
            occurrence = Occurrence(before[renaming.scope.start :], word, after, read)
            kind = occurrence.kind(renaming.scope.is_local)
            if kind is Kind.UNCLEAR:
                raise _UnclearError
            is_said = occurrence.is_prose and before.endswith(b" %b " % renaming.name)  # "the radius r"
            return renaming.name if kind is Kind.USE and not is_said else word
        scope = scope_at(before + word)
        occurrence = Occurrence(before[scope.start :], word, after, read)
        if self._is_free(word, before, after, read, scope, occurrence):
            name = self._greenest(word, head, after, read, scope)
            if name != word:
                self._renamed[word] = _Renaming(name, len(before) + len(word), scope)
                return name
        if self._matters(word) and not occurrence.is_prose and occurrence.kind(True) is not Kind.OTHER:
            raise _UnclearError
        return word

    def _is_free(
        self, word: bytes, before: bytes, after: bytes, read: Draft, scope: Scope, occurrence: Occurrence
    ) -> bool:
        """Whether `word` is a new variable that nothing else depends on."""
        drafts, name = self._judge.drafts, read.step.open_name
        if name is None or word in self._kept_words or scope.is_public:
            return False
        if drafts.verbatim.is_framing(read.place) or not occurrence.is_surely_bound(name.declared):
            return False
        step = read.stream.feed(after)[1]
        if name.digests[0] not in step.settled and name.digests[0] not in step.pending:
            return False
        if self._is_taken(word):  # by our own renaming, so to the model it is new
            return True
        if re.search(rb"\{[^}\n]*\b%b\b" % re.escape(word), before[-_NEAR:]):  # `[f"{x}" for x in xs]`
            return False
        if not drafts.uses_exactly(self._draft, name.whole):
            return True
        is_keyword = scope.is_parameter and re.search(rb"[(,]\s*%b=" % re.escape(word), before)
        is_new_here = word not in _WORD.findall(before[scope.start :])
        return name.declared and scope.is_local and is_new_here and not is_keyword

    def _greenest(self, word: bytes, head: bytes, after: bytes, read: Draft, scope: Scope) -> bytes:
        tuning, own = self._judge.tuning, read.step.open_name
        assert own
        if word[-1:].isdigit() and (sibling := self._numbered_alike(word, own)):
            return sibling if sibling != word and self._unused(head, sibling) else word
        must_change = self._is_taken(word)
        worths = {word: -math.inf if must_change else self._worth(own)}
        binding = Binding(
            word, head, after, self._held[0].logits, read.stream.reader.profile.name, scope.is_parameter
        )
        for other, cost in other_names(binding, self._limits.vocabulary, tuning).items():
            if (must_change or cost <= tuning.name_regret) and (name := self._unused(head, other)):
                worths[other] = self._worth(name) - cost
        return max(worths, key=worths.__getitem__)

    def _numbered_alike(self, word: bytes, own: OpenName) -> bytes | None:
        """`text2` goes with whatever `text1` became."""
        stem = word.rstrip(_DIGITS)
        for earlier, renaming in self._renamed.items():
            if earlier.rstrip(_DIGITS) == stem and earlier != stem:
                return renaming.name.rstrip(_DIGITS) + word[len(stem) :]
        return word if self._judge.drafts.uses(self._draft, own.first_word) else None

    def _unused(self, head: bytes, other: bytes) -> OpenName | None:
        if other in self._kept_words or other in self._renamed or self._is_taken(other):
            return None
        name = self._draft.stream.feed(head + other)[1].open_name
        return name if name and not self._judge.drafts.uses_exactly(self._draft, name.whole) else None

    def _worth(self, name: OpenName) -> float:
        return self._judge.tuning.name_bonus * float(
            self._judge.drafts.excesses(self._draft, name.digests).sum()
        )
