"""Remembering a function's results, for the columns that repeat a few values a million times."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_LARGEST = 1 << 17


class Memo(dict[K, V]):
    """A hit is one dictionary lookup, which takes half the time of `functools.lru_cache`."""

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        if len(self) >= _LARGEST:
            self.clear()
        value = self[key] = self._compute(key)
        return value
