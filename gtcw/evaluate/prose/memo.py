"""Costly results by their inputs, kept in the store so that a run can be resumed."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tqdm import tqdm

from gtcw.evaluate.store import Store, digest


class Memo:
    def __init__(self, store: Store, kind: str) -> None:
        self._store, self._kind = store, f"prose/{kind}"
        self._known = {row["name"]: row["value"] for row in store.rows(self._kind)}

    def get(self, inputs: Any) -> Any:
        """None if it has not been computed."""
        return self._known.get(digest(inputs))

    def fill(
        self, wanted: Iterable[Any], compute: Callable[[Sequence[Any]], Iterable[Any]], batch: int = 1
    ) -> None:
        """Compute what is missing, in order. Inputs are tuples of what JSON can hold."""
        missing = [inputs for inputs in dict.fromkeys(wanted) if self.get(inputs) is None]
        for start in tqdm(range(0, len(missing), batch), self._kind, delay=5, mininterval=2):
            some = missing[start : start + batch]
            values = dict(zip(map(digest, some), compute(some), strict=True))
            self._store.add_rows(
                self._kind, [{"name": name, "value": value} for name, value in values.items()]
            )
            self._known |= values
