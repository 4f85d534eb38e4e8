"""The published schemes that are one seeding, gate, rule and score. Defaults are the usual settings."""

import math
from dataclasses import replace

from gtcw.errors import GtcwError
from gtcw.schemes.gates import HighEntropy, NewContext, NotSyntax
from gtcw.schemes.policy import Policy
from gtcw.schemes.rules import Bias, Fold, Gumbel, Quantile, Retry, Tournament
from gtcw.schemes.scheme import one_of, within
from gtcw.schemes.scores import GreenCount, GumbelScore, LayerBits, LikelihoodRatio, SpikeWeighted
from gtcw.schemes.seedings import MAX_WIDTH, Seeding

LEFT = Seeding.named("left")


def _window(width: int, family: str) -> Seeding:
    return Seeding("window", within("width", width, 1, MAX_WIDTH, ends=True), family)


def green_list(seeding: Seeding, gamma: float, delta: float, *, hard: bool = False) -> Policy:
    rule = Bias(within("gamma", gamma, 0, 1), math.inf if hard else within("delta", delta, 0, 1000))
    return Policy(seeding, rule, GreenCount(gamma))


def kgw(
    *,
    gamma: float = 0.5,
    delta: float = 2.0,
    rule: str = "soft",
    seeding: str = "left",
    width: int = 0,
    writer: str = "step",
) -> Policy:
    """A bias towards a green list drawn from the last tokens."""
    hard = one_of("rule", rule, "soft", "hard") == "hard"
    lookahead = one_of("writer", writer, "step", "lookahead") == "lookahead"
    if hard and lookahead:
        raise GtcwError("the lookahead weighs a bias against regret, so it needs rule=soft")
    return replace(green_list(Seeding.named(seeding, width), gamma, delta, hard=hard), lookahead=lookahead)


def unigram(*, gamma: float = 0.5, delta: float = 2.0) -> Policy:
    """A bias towards one green list for every step."""
    return green_list(Seeding("fixed", 0), gamma, delta)


def sweet(*, gamma: float = 0.5, delta: float = 2.0, threshold: float = 0.9) -> Policy:
    """KGW where the entropy is high."""
    gate = HighEntropy(within("threshold", threshold, 0, 10, ends=True))
    return replace(green_list(LEFT, gamma, delta), gate=gate)


def ewd(*, gamma: float = 0.5, delta: float = 2.0) -> Policy:
    """KGW, with each colour weighted by entropy when read."""
    return replace(green_list(LEFT, gamma, delta), score=SpikeWeighted(gamma, delta))


def stone(*, gamma: float = 0.5, delta: float = 0.5) -> Policy:
    """KGW where the likeliest token is not syntax."""
    from gtcw.schemes.syntax import fixed_spellings

    return replace(green_list(LEFT, gamma, delta), gate=NotSyntax(fixed_spellings))


def sta_1(*, gamma: float = 0.5) -> Policy:
    """Draw again after one red token; unbiased."""
    return sta_m(gamma=gamma, tries=1)


def sta_m(*, gamma: float = 0.5, tries: int = 16, threshold: float = 0.9) -> Policy:
    """STA-1, with many tries where the entropy is high."""
    rule = Retry(
        within("gamma", gamma, 0, 1),
        within("tries", tries, 1, 1024, ends=True),
        within("threshold", threshold, 0, 10, ends=True),
    )
    return Policy(LEFT, rule, GreenCount(gamma))


def dipmark(*, alpha: float = 0.45, gamma: float = 0.5, width: int = 5) -> Policy:
    """Move mass from the end of a keyed order to its start; unbiased."""
    if not 0 < alpha <= 0.5:
        raise GtcwError(f"alpha must be above 0 and at most 0.5, not {alpha:g}")
    return Policy(
        _window(width, "order"), Fold(alpha), GreenCount(within("gamma", gamma, 0, 1)), NewContext()
    )


def unbiased(*, reweight: str = "gamma", width: int = 5) -> Policy:
    """Gamma or delta reweighting, read by a likelihood ratio; unbiased."""
    rule = Fold(0.5) if one_of("reweight", reweight, "gamma", "delta") == "gamma" else Quantile()
    return Policy(_window(width, "order"), rule, LikelihoodRatio(rule), NewContext())


def aar(*, width: int = 4) -> Policy:
    """Gumbel-max with keyed noise, the method that vLLM ships; unbiased."""
    return Policy(_window(width, "gumbel"), Gumbel(), GumbelScore(), NewContext())


def gumbelsoft(*, softness: float = 0.3, width: int = 3) -> Policy:
    """AAR with a softmax for the maximum, so that answers vary."""
    return replace(aar(width=width), rule=Gumbel(within("softness", softness, 0, 10)))


def synthid(*, depth: int = 30, players: int = 2, width: int = 4, score: str = "mean") -> Policy:
    """Tournament sampling; unbiased with two players."""
    rule = Tournament(within("depth", depth, 1, 32, ends=True), within("players", players, 2, 16, ends=True))
    weighted = one_of("score", score, "mean", "weighted") == "weighted"
    return Policy(_window(width, "tournament"), rule, LayerBits(depth, weighted), NewContext())
