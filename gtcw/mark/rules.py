"""The site rules of format 1: from an array of lexemes to digests. docs/format.md spells them out."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gtcw.grammar.lexemes import LEXEME, Lexemes, Role, Trait
from gtcw.grammar.profile import Profile
from gtcw.grammar.recogniser import REJECTED, STATEMENT, signature_mask

Digests = NDArray[np.uint64]
Indices = NDArray[np.intp]


class Channel(IntEnum):
    """A digest's two lowest bits."""

    SHAPE = 0
    NAME = 1
    BINDING = 2
    PROSE = 3


SHAPE_CONTEXT = 6
PROSE_CONTEXT = 3
FRESH_WINDOW = 48  # a name is new if this many lexemes before it do not hold it

# Added parentheses and trailing commas change the other bits.
_STABLE_BITS = signature_mask("identifier number == statement ( . ]")
_ADMITS_MEMBER = signature_mask(".")
_LOCAL_NAME = 1
_GOLDEN_RATIO = 0x9E3779B97F4A7C15
_WEIGHTS = np.array([pow(_GOLDEN_RATIO, power, 1 << 64) for power in range(1, 16)], np.uint64)
_PADDING = np.zeros(FRESH_WINDOW, np.uint32)
_WINDOW = np.arange(FRESH_WINDOW - 1, -1, -1)  # nearest first
_NONE = np.zeros(0, np.intp)

# NumPy is slow to convert enum members.
_PROSE, _DOCSTRING, _SEPARATOR = Role.PROSE.value, Role.DOCSTRING.value, Role.SEPARATOR.value
_PARENTHESIS, _CLOSER, _NAME = Role.PARENTHESIS.value, Role.CLOSER.value, Role.NAME.value


class Found(NamedTuple):
    """Sites of one kind. Each lies on the lexeme `anchor`, and is final once `trigger` is."""

    digests: Digests
    anchors: Indices
    triggers: Indices


_NOTHING = Found(np.zeros(0, np.uint64), _NONE, _NONE)


class Reading:
    """The sites of a run of lexemes. No site depends on a lexeme past its trigger."""

    def __init__(self, lexemes: Lexemes, profile: Profile) -> None:
        self._lexemes = lexemes
        self._profile = profile
        roles, signatures = lexemes["role"], lexemes["signature"]
        self._prose = ((roles == _PROSE) | ((roles == _DOCSTRING) & (signatures == STATEMENT))).nonzero()[0]
        self._code_at = (roles >= _SEPARATOR).nonzero()[0]
        self._code = code = lexemes.take(self._code_at)
        roles, signatures = code["role"], code["signature"]
        self._is_local = roles == _NAME
        self._is_local[1:] &= (code["traits"][:-1] & Trait.SELECTS_MEMBER.value) == 0
        # A parenthesis counts only where it makes a call: elsewhere formatters add and remove it.
        is_call = (roles == _PARENTHESIS) & ((signatures & _ADMITS_MEMBER) != 0)
        self._visible = ((roles > _PARENTHESIS) | is_call).nonzero()[0]
        self._signatures = np.where(roles == _CLOSER, 0, signatures & _STABLE_BITS).astype(np.uint64) << 32
        self._shapes = np.where(self._is_local, _LOCAL_NAME, code["head"]) | (
            self._signatures & STATEMENT << 32
        )

    def sites(self) -> Found:
        kinds = (self._shape_sites(), self._prose_sites(), *self._name_sites())
        return Found(*map(np.concatenate, zip(*kinds, strict=True)))

    def context(self, end: int) -> Lexemes:
        """The lexemes before `end` that the sites from `end` on can depend on."""
        count = int(self._code_at.searchsorted(end))
        seen = int(self._visible.searchsorted(count))
        first_visible = self._visible[seen - SHAPE_CONTEXT - 1] if seen > SHAPE_CONTEXT else 0
        first = max(0, min(count - FRESH_WINDOW - 2, first_visible - 1))
        words = self._prose[: self._prose.searchsorted(end)][-PROSE_CONTEXT:]
        return self._lexemes.take(np.concatenate([words, self._code_at[first:count]]))

    def local_names(self, start: int, end: int) -> list[int]:
        """The `whole`, `first_word` and `~whole` of each local name among these lexemes."""
        first, last = self._code_at.searchsorted((start, end))
        names = self._code[first:last].compress(self._is_local[first:last])
        wholes = names["whole"].tolist()
        return [*wholes, *names["first_word"].tolist(), *(~whole for whole in wholes)]

    def declares(self, anchor: int) -> bool:
        """Whether what precedes the name at `anchor` shows that it is being declared."""
        name = int(self._code_at.searchsorted(anchor))
        rules = _rules_by_signature(self._profile)[self._code["signature"][name]]
        rules &= self._code["rules_after"][name - 1] if name else 0
        return any(rule.declares and rules >> bit & 1 for bit, rule in enumerate(self._profile.bindings))

    def _shape_sites(self) -> Found:
        visible = self._visible
        if not len(visible):
            return _NOTHING
        sums = _in_context(self._shapes[visible], SHAPE_CONTEXT) + self._signatures[visible] * _WEIGHTS[-1]
        admitted = self._code["signature"][visible] != REJECTED
        anchors = self._code_at[visible[admitted]]
        return Found(_seal(sums[admitted], Channel.SHAPE), anchors, anchors)

    def _prose_sites(self) -> Found:
        if not len(self._prose):
            return _NOTHING
        heads = self._lexemes["head"][self._prose].astype(np.uint64)
        return Found(_seal(_in_context(heads, PROSE_CONTEXT), Channel.PROSE), self._prose, self._prose)

    def _name_sites(self) -> tuple[Found, ...]:
        code = self._code
        rules = _rules_by_signature(self._profile)[code["signature"][:-1]] & code["rules_before"][1:]
        rules[1:] &= code["rules_after"][:-2]
        rules[:1] &= _rules_after_anything(self._profile)
        bindable = self._is_local & ((code["traits"] & Trait.BINDABLE.value) != 0)
        bound = ((rules != 0) & bindable[:-1]).nonzero()[0]
        if not len(bound):
            return ()
        windows = bound[:, None] + _WINDOW
        names = np.concatenate([_PADDING, code["whole"] * self._is_local])[windows]
        starts = (code["signature"] == STATEMENT) * (1 + (code["traits"] & Trait.STARTS_IMPORT.value))
        statement = _nearest(np.concatenate([_PADDING[1:], starts])[windows])
        is_new = (names != code["whole"][bound, None]).all(axis=1) & (statement <= 1)
        bound, previous_name = bound[is_new], _nearest(names)[is_new]

        # So short a context lies inside a function's own header, wherever the function is pasted.
        shapes = np.concatenate([_PADDING[:2], self._shapes[self._visible]])
        place = self._visible.searchsorted(bound)
        context = shapes[place + 1] * _WEIGHTS[1] + shapes[place] * _WEIGHTS[2] + previous_name * _WEIGHTS[3]
        first_words, wholes = code["first_word"][bound], code["whole"][bound]
        anchors, triggers = self._code_at[bound], self._code_at[bound + 1]
        longer = first_words != wholes
        return (
            Found(_seal(context + first_words * _WEIGHTS[0], Channel.BINDING), anchors, triggers),
            Found(
                _seal(context + wholes * _WEIGHTS[0], Channel.NAME)[longer], anchors[longer], triggers[longer]
            ),
        )


@cache
def separator(profile: Profile) -> Lexemes:
    """Lexemes of no length that end one text and start the next, as far as any site can tell."""
    lexemes = np.zeros(PROSE_CONTEXT + (FRESH_WINDOW if profile.wheel else 0), LEXEME)
    lexemes["role"] = Role.PUNCTUATION
    lexemes["role"][:PROSE_CONTEXT] = Role.PROSE
    lexemes["rules_after"] = _rules_after_anything(profile)
    return lexemes


def rebound(binding: Digests, first_word: int, other_words: NDArray[np.uint32]) -> Digests:
    """The digests that one binding site would have under other first words."""
    changes: Digests = (other_words.astype(np.uint64) - np.uint64(first_word)) * _WEIGHTS[0] << 2
    return binding + changes


def _in_context(items: Digests, context: int) -> Digests:
    return np.convolve(items, _WEIGHTS[: context + 1])[: len(items)]


def _seal(sums: Digests, channel: Channel) -> Digests:
    return sums << np.uint64(2) | np.uint64(channel.value)


def _nearest(windows: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The first entry of each row that is not 0, or 0."""
    nearest: NDArray[np.uint32] = windows[np.arange(len(windows)), (windows != 0).argmax(axis=1)]
    return nearest


@cache
def _rules_by_signature(profile: Profile) -> NDArray[np.uint8]:
    signatures = np.arange(REJECTED + 1)
    rules = np.zeros(REJECTED + 1, np.uint8)
    for bit, rule in enumerate(profile.bindings):
        wanted, unwanted = signature_mask(rule.admits), signature_mask(rule.excludes) | REJECTED
        if rule.excludes:
            unwanted |= STATEMENT  # which stands for every other bit
        rules[(signatures & (wanted | unwanted)) == wanted] |= 1 << bit
    return rules


@cache
def _rules_after_anything(profile: Profile) -> int:
    return sum(1 << bit for bit, rule in enumerate(profile.bindings) if rule.after == "ANY")
