"""The other names that a variable could as well have, and what each costs in nats."""

import re
from collections.abc import Callable
from typing import NamedTuple

from gtcw.generation.engine import Logits
from gtcw.generation.kinship import kin_of, usual_sense
from gtcw.generation.tuning import Tuning
from gtcw.mark.vocabulary import Vocabulary

_WORDS = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+|\d+")
_WITH_UNDERSCORES = ("python", "rust", "c")
_PLURAL = re.compile(rb"[a-z]{3,}(?<![aeisu])s|[a-z]{3,}[^ehisx]es")
_UNITS = frozenset(b"days hours minutes months seconds steps times years".split())  # numbers, not collections
# `even_count` may be `num_even`.
_LEADING = {
    b"count": (b"num", b"count", b"n"),
    b"sum": (b"sum", b"total"),
    b"length": (b"len",),
    b"len": (b"len",),
}
_MODIFIERS = frozenset(
    b"""avg char cur curr current filtered freq max merged min new prev reversed seen sorted temp tmp
    unique""".split()
)
_REPHRASING_COST = 2.5


class Binding(NamedTuple):
    name: bytes
    head: bytes  # what its first token holds before it
    after: bytes  # the next few bytes
    logits: Logits  # which chose that token
    language: str
    is_parameter: bool


def other_names(binding: Binding, vocabulary: Vocabulary, tuning: Tuning) -> dict[bytes, float]:
    name, head, logits = binding.name, binding.head, binding.logits
    first, *rest = words = _WORDS.findall(name)
    own = float(logits[vocabulary.spell(head + name)[0]])

    def regret(word: bytes) -> float:
        token = vocabulary.spell(head + word)[0]
        if len(vocabulary.pieces[token]) < len(head) + min(3, len(word)):  # too little of the word to tell
            return tuning.name_reach / 2
        return max(0.0, own - float(logits[token]))

    costs = dict.fromkeys(_rephrasings(words, binding), _REPHRASING_COST)
    if rest:  # `nested_list` may be `items`, if the model thought of that
        costs |= {word: _REPHRASING_COST + regret(word) for word in kin_of(rest[-1].lower())}
    sure = _sure_kin(words, binding)
    for word in kin_of(first):
        # Elsewhere only the model knows whether the word fits, so its opinion counts for more.
        costs[word + name[len(first) :]] = tuning.kin_price * (0.5 if word in sure else 2) * regret(word)
    return {other: cost for other, cost in costs.items() if other != name}


def _sure_kin(words: list[bytes], binding: Binding) -> list[bytes]:
    """Words that mean the same as the first of `words` wherever it is bound like this."""
    first = words[0]
    if len(words) > 1 and not words[1].isdigit():
        return usual_sense(first) if first in _MODIFIERS else []
    if first == b"n":
        if binding.is_parameter:
            return [b"num", b"number", b"value"]
        return usual_sense(first) if b"len" in binding.after else []
    if len(first) == 1 and first not in (b"s" if binding.is_parameter else b"ijcx"):
        return []
    return usual_sense(first)


def _rephrasings(words: list[bytes], binding: Binding) -> list[bytes]:
    join, first, last = _joiner(binding), words[0], words[-1].lower()
    phrases = []
    if len(words) == 2 and not kin_of(first):
        phrases += [join(word, first) for word in _LEADING.get(last, ())]
    if len(words) == 1 and _PLURAL.fullmatch(first) and first not in _UNITS:
        phrases += [join(first[:-1], b"list")] if binding.is_parameter else [join(b"all", first)]
    if len(words) == 2 and _PLURAL.fullmatch(last) and last not in _UNITS and not kin_of(first):
        phrases.append(join(b"all", binding.name))
    if len(words) == 1 and len(first) > 2 and binding.is_parameter:
        phrases.append(join(b"input", first))
    if words == [b"s"] and binding.is_parameter:
        phrases.append(join(b"input", b"string"))
    return phrases


def _joiner(binding: Binding) -> Callable[[bytes, bytes], bytes]:
    has_humps = binding.language not in _WITH_UNDERSCORES and b"_" not in binding.name
    if has_humps or not binding.name.islower():
        return lambda first, second: first + second[:1].upper() + second[1:]
    return lambda first, second: first + b"_" + second
