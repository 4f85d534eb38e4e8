"""Lets jobs that start together from one prompt share a tree, so that a row they both need runs once."""

from collections import defaultdict
from collections.abc import Sequence

from gtcw.generation.engine import Branches, Engine, Logits, Row


class Share:
    """One job's place in a tree that several may hold."""

    def __init__(self, branches: Branches, holders: set["Share"]) -> None:
        self.branches = branches
        self.places = [0]  # where the job's last rows stood among the tree's
        self._holders = holders
        holders.add(self)

    def close(self) -> None:
        self._holders.remove(self)
        if not self._holders:
            self.branches.close()


def open_shared(engine: Engine, prompt: Sequence[int], count: int) -> tuple[list[Share], Logits]:
    branches, logits = engine.open(prompt)
    holders: set[Share] = set()
    return [Share(branches, holders) for _ in range(count)], logits


def step_shared(engine: Engine, work: Sequence[tuple[Share, Sequence[Row]]]) -> list[Logits]:
    """Like `Engine.step`. All holders of a tree must step together."""
    merged: dict[Branches, dict[Row, int]] = defaultdict(dict)
    for share, rows in work:
        places = merged[share.branches]
        share.places = [
            places.setdefault(Row(share.places[row.parent], row.token), len(places)) for row in rows
        ]
    outputs = engine.step([(branches, list(places)) for branches, places in merged.items()])
    logits = dict(zip(merged, outputs, strict=True))
    return [logits[share.branches][share.places] for share, _ in work]
