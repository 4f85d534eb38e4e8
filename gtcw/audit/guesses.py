"""What an attacker learns by counting marked text against unmarked text. Nothing here sees the key."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from gtcw.errors import GtcwError
from gtcw.mark.colours import draws
from gtcw.mark.rules import Digests
from gtcw.mark.sites import read_sites
from gtcw.schemes.nulls import Floats
from gtcw.schemes.passage import Tokenizer
from gtcw.schemes.policy import Policy
from gtcw.schemes.scheme import Scheme
from gtcw.schemes.scores import GreenCount
from gtcw.schemes.seedings import Seeding
from gtcw.schemes.sites import SiteScheme

Context = tuple[int, ...]
Scores = dict[int, float]
Worth = Callable[[str], float]

# From Jovanović, Staab and Vechev, "Watermark Stealing in Large Language Models" (ICML 2024).
_CLIP = 2.0
_LEAST_COUNT = 2
_LEAST_SHARE_ALONE = 7e-5
_WHOLE, _DOMINANT, _ALONE = 2.0, 1.0, 0.5

# As if each site had also been seen this often in both corpora.
_SITE_PRIOR = 1.0
# What it tells about a colour that a marked text holds it, on the scale of each kind of guess.
_SUSPECT_SITE, _SUSPECT_TOKEN = 0.3, 0.5


class SiteGuess:
    """For our mark: a site that more marked answers hold than unmarked ones is taken for green."""

    def __init__(self, marked: Sequence[str], base: Sequence[str], language: str) -> None:
        self._language = language
        seen, usual = (
            Counter(d for text in texts for d in self._sites(text).tolist()) for texts in (marked, base)
        )
        scale = seen.total() / max(1, usual.total())
        self._leanings = {
            site: (seen[site] - scale * usual[site]) / (seen[site] + scale * usual[site] + 2 * _SITE_PRIOR)
            for site in seen.keys() | usual.keys()
        }

    def _sites(self, text: str) -> Digests:
        return np.unique(read_sites(text.encode(), self._language).digests)

    def excesses(self, digests: Digests) -> Floats:
        """Each site's guessed green draws above chance: at most one standard deviation."""
        leanings = np.array([self._leanings.get(site, 0.0) for site in digests.tolist()])
        excesses: Floats = leanings * np.sqrt(draws(digests)) / 2
        return excesses

    def worth(self, marked: str = "") -> Worth:
        """How green a text seems. The sites that it shares with a text known to be `marked` seem greener."""
        suspects = set(self._sites(marked).tolist())

        def worth(text: str) -> float:
            sites = self._sites(text)
            shared = np.array([site in suspects for site in sites.tolist()])
            return float(self.excesses(sites).sum() + _SUSPECT_SITE * shared @ np.sqrt(draws(sites)) / 2)

        return worth


class TokenGuess:
    """For green lists: a token that follows a context more often in marked text is taken for green."""

    def __init__(
        self, marked: Sequence[str], base: Sequence[str], seeding: Seeding, tokenizer: Tokenizer
    ) -> None:
        self.width, self.tokenizer = seeding.width, tokenizer
        self._is_ordered = seeding.kind == "window"
        self._has_dominant = seeding.kind in ("min", "self") and seeding.width > 1
        self._seen, self._usual = self._count(marked), self._count(base)
        self._scores = cache(self._score)
        self.after = cache(self._after)

    def grams(self, text: str) -> Iterator[tuple[Context, int]]:
        tokens = self.tokenizer.backend.encode(text, add_special_tokens=False).ids
        return (
            (tuple(tokens[end - self.width : end]), tokens[end]) for end in range(self.width, len(tokens))
        )

    def worth(self, marked: str = "") -> Worth:
        """How green a text seems. The tokens that it shares with a text known to be `marked` seem greener."""
        suspects = set(self.grams(marked))

        def score(context: Context, token: int) -> float:
            learned = sum(weight * scores.get(token, 0.0) for weight, scores in self.after(context))
            return learned + _SUSPECT_TOKEN * (1 - learned) * ((context, token) in suspects)

        return lambda text: sum(score(*gram) for gram in set(self.grams(text)))

    def _after(self, context: Context) -> list[tuple[float, Scores]]:
        """The scores of the tokens after `context`, as parts whose weights add up to 1."""
        parts = [(_WHOLE, self._whole(context))]
        if self.width > 1:
            parts.append((_ALONE, ()))
        if self._has_dominant:
            parts += [(_DOMINANT, (token,)) for token in self._dominant(set(context))]
        total = sum(weight for weight, _ in parts)
        return [(weight / total, self._scores(part)) for weight, part in parts]

    def _whole(self, context: Context) -> Context:
        return context if self._is_ordered else tuple(sorted(context))

    def _count(self, texts: Sequence[str]) -> dict[Context, Counter[int]]:
        counts: dict[Context, Counter[int]] = defaultdict(Counter)
        for text in texts:
            for context, token in self.grams(text):
                parts = {self._whole(context), ()}
                if self._has_dominant:
                    parts.update(*(combinations(sorted(context), size) for size in (1, 2)))
                for part in parts:
                    counts[part][token] += 1
        return counts

    def _score(self, context: Context) -> Scores:
        seen, usual = (counts.get(context, Counter()) for counts in (self._seen, self._usual))
        seen_total, usual_total = seen.total(), usual.total()
        least = max(_LEAST_COUNT, 0 if context else _LEAST_SHARE_ALONE * seen_total)
        ratios = {
            token: count * usual_total / (seen_total * usual[token]) if usual[token] else _CLIP
            for token, count in seen.items()
            if count >= least
        }
        return {token: min(ratio, _CLIP) / _CLIP for token, ratio in ratios.items() if ratio >= 1}

    def _dominant(self, tokens: set[int]) -> Iterator[int]:
        """The token, if any, that alone seems to decide the colours, as under a minimum of hashes."""

        def closeness(token: int, other: int) -> float:
            return _cosine(self._scores((min(token, other), max(token, other))), self._scores((token,)))

        return (i for i in tokens if all(closeness(i, j) > closeness(j, i) for j in tokens - {i}))


def _cosine(first: Scores, second: Scores) -> float:
    product = sum(score * second.get(token, 0.0) for token, score in first.items())
    return product and product / math.hypot(*first.values()) / math.hypot(*second.values())


Guess = SiteGuess | TokenGuess


def learn(scheme: Scheme, model: str, language: str, marked: Sequence[str], base: Sequence[str]) -> Guess:
    if isinstance(scheme, SiteScheme):
        return SiteGuess(marked, base, language)
    if isinstance(scheme, Policy) and type(scheme.score) is GreenCount:
        return TokenGuess(marked, base, scheme.seeding, Tokenizer(model))
    raise GtcwError(f"stealing attacks gtcw and green lists such as kgw and unigram, not {scheme.name}")
