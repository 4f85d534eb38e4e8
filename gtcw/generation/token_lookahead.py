"""KGW under our lookahead, which shows what the search alone is worth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gtcw.generation.answer import Answer, Limits
from gtcw.generation.engine import Logits, Row
from gtcw.generation.judge import MAX_CANDIDATES
from gtcw.generation.sampling import Sampler, candidates
from gtcw.schemes.rules import Bias
from gtcw.schemes.seedings import Draws, is_green, last_window, pair_ids


@dataclass(frozen=True)
class TokenSearch:
    draws: Draws
    bias: Bias
    prompt: Sequence[int]
    limits: Limits
    sampler: Sampler
    max_regret: float

    def root(self) -> "TokenPath":
        return TokenPath(self, Answer())


@dataclass(frozen=True, eq=False)
class TokenPath:
    search: TokenSearch
    answer: Answer
    score: float = 0.0
    counted: frozenset[int] = frozenset()  # draws that the detector would not count again
    draw: int = 0

    def launch(self) -> tuple["TokenPath", list[Row]]:
        return replace(self, counted=self.counted | {self.draw}), [Row(0, self.answer.tokens[-1])]

    def expand(self, logits: Logits) -> Iterator["TokenPath"]:
        search, bias, width = self.search, self.search.bias, self.search.draws.width
        tokens, regrets = candidates(search.sampler.perturb(logits[0]), search.max_regret, MAX_CANDIDATES)
        window = last_window([*search.prompt[-width:], *self.answer.tokens[-width:]], width)
        seeds = search.draws.seeds(window, tokens)
        bonuses = bias.delta * (is_green(search.draws.words(seeds, tokens), bias.gamma) - bias.gamma)
        top = logits[0].max()
        for rank, draw in enumerate(pair_ids(seeds, tokens).tolist()):
            token = int(tokens[rank])
            answer = search.limits.extend(self.answer, token, float(top - logits[0, token]))
            stops = answer.finish == "stop"
            if not rank or not stops:  # when to stop is the model's decision alone
                gain = (0 if stops or draw in self.counted else bonuses[rank]) - regrets[rank]
                yield TokenPath(search, answer, self.score + float(gain), self.counted, draw)
            if stops and not rank:
                return
