"""The recall of k-best reranking, over many keys and without running a model.

    python benchmarks/rerank_recall.py STORE

The candidates are answers that `gtcw eval` stored for the prose benchmarks: the unmarked one and those of
the unbiased schemes, which to any other key are plain samples of the model.
"""

import math
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from gtcw.evaluate.store import Store
from gtcw.generation.rerank_scheme import rerank
from gtcw.mark.keys import Key
from gtcw.schemes.evidence import Evidence, pool
from gtcw.schemes.passage import Passage

PLAIN = ("none", "sta-1", "dipmark", "unbiased", "aar", "exp", "its", "synthid")
KEYS, WORDS, ALPHA = 20, 25, 0.05  # the paper marks single sentences
SIZES = (1, 2, 3, 5, 20)


def flagged_share(evidence: list[Evidence], size: int) -> float:
    """Of the disjoint collections of `size` outputs."""
    starts = range(0, len(evidence) - size + 1, size)
    return sum(pool(evidence[at : at + size]).log_p() < math.log(ALPHA) for at in starts) / len(starts)


def main(folder: Path) -> None:
    candidates = defaultdict(list)
    for place in sorted(folder.glob("samples/*/*")):
        for row in Store(folder).rows(str(place.relative_to(folder))):
            if row["setting"].partition(":")[0] in PLAIN and "tag=" not in row["setting"]:  # no spoofs
                candidates[row["task"]].append(" ".join(row["text"].split()[:WORDS]))
    scheme, sizes = rerank(k=len(PLAIN), loss="none"), [size for size in SIZES if size <= len(candidates)]
    flagged = np.zeros((2, len(sizes)))
    for number in range(KEYS):
        key, offered = Key(number.to_bytes(32)), list(candidates.values())
        np.random.default_rng(number).shuffle(offered)
        chosen = [texts[scheme.choose(key, texts, None)] for texts in offered]
        for counts, outputs in zip(flagged, (chosen, [texts[0] for texts in offered]), strict=True):
            evidence = [scheme.weigh(scheme.read(Passage(text, "text")), key) for text in outputs]
            counts += [flagged_share(evidence, size) for size in sizes]
    for size, recall, false in zip(sizes, *(flagged / KEYS), strict=True):
        print(f"{size} outputs: {recall:.0%} of reranked collections flagged, {false:.0%} of unmarked ones")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
