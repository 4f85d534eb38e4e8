"""The choice of a new local name: wide, cheap, and worth many colours.

Bindings earn nothing in a beam's score, or the search would invent variables to collect them. A name
competes only with other names for the same variable.
"""

import re
from typing import NamedTuple

from gtcw.generation.draft import Draft
from gtcw.generation.engine import Logits
from gtcw.generation.judge import Judge
from gtcw.generation.kinship import kin_of
from gtcw.generation.sampling import candidates
from gtcw.grammar.lexemes import Role
from gtcw.mark.rules import rebound
from gtcw.mark.stream import OpenName

_MAX_NAMES = 128
_NAME_START = re.compile(rb"(\W*)([a-z][A-Za-z0-9]*)")
_UNUSED_ENDING = b"_zq9"  # makes any first word a new name


class Name(NamedTuple):
    token: int
    text: bytes
    hash: int
    cost: float  # its regret against the token that it would replace, less for a synonym
    excess: float  # of its binding site, above that token's


class Names(NamedTuple):
    declared: bool
    own: Name
    others: list[Name]


def offered_names(judge: Judge, draft: Draft, token: int, logits: Logits) -> Names | None:
    """If `token` may start a new name after `draft`, the other first words that the model offers."""
    own = _NAME_START.fullmatch(judge.pieces[token])
    reader = draft.stream.reader
    if not own or not reader.recogniser or not judge.tuning.name_regret:
        return None
    reserved = reader.recogniser.moves.reserved
    if own[2].decode() in reserved or judge.must_follow(draft, token):
        return None
    tuning = judge.tuning
    words, costs = {token: own[2]}, {token: 0.0}
    for other in candidates(logits, tuning.name_reach, _MAX_NAMES)[0].tolist():
        match = _NAME_START.fullmatch(judge.pieces[other])
        if match and other != token and match[1] == own[1] and match[2].decode() not in reserved:
            cost = float(logits[token] - logits[other]) * (
                tuning.kin_price if match[2] in kin_of(own[2]) else 1
            )
            if cost <= tuning.name_regret:
                words[other], costs[other] = match[2], cost
    if len(words) == 1:
        return None
    lexemes = reader.lexer.describe([word + _UNUSED_ENDING for word in words.values()])
    probe = draft.stream.feed(own[0] + _UNUSED_ENDING)[1].open_name
    if probe is None or probe.whole != lexemes["whole"][0]:  # or the token continues a longer word
        return None
    first_words = lexemes["first_word"]
    excesses = judge.drafts.excesses(draft, rebound(probe.digests[:1], probe.first_word, first_words))
    columns = (first_words.tolist(), costs.values(), (excesses - excesses[0]).tolist())
    first, *others = map(Name, words, words.values(), *columns)
    return Names(probe.declared, first, [name for name in others if not judge.drafts.uses(draft, name.hash)])


def is_free(judge: Judge, draft: Draft, text: bytes, name: OpenName) -> bool:
    """Whether a name that the model binds after `draft` could as well be another."""
    if text[-1:].isdigit() and judge.drafts.uses(draft, name.first_word):  # `text2` goes with `text1`
        return False
    return text not in judge.drafts.asked_words and (
        name.declared or not judge.drafts.uses(draft, name.whole)
    )


def is_plain_name(draft: Draft, text: bytes) -> bool:
    """Whether `text` as it stands would not hide a built-in."""
    return bool(draft.stream.reader.lexer.describe([text])["role"][0] == Role.NAME)
