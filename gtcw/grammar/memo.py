"""A bounded cache whose hits stay in C, at half the cost of `lru_cache`."""

from collections.abc import Callable
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_MAX_ENTRIES = 150_000


class Memo(dict[_Key, _Value]):
    def __init__(self, compute: Callable[[_Key], _Value]) -> None:
        self._compute = compute

    def __missing__(self, key: _Key) -> _Value:
        value = self._compute(key)
        if self.keeps(key, value):
            if len(self) > _MAX_ENTRIES:
                self.clear()
            self[key] = value
        return value

    def keeps(self, key: _Key, value: _Value) -> bool:
        return True
