"""Finding, in few attempts, which of many writes a database refuses."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_ONE_BY_ONE = 16
"""Halving a batch this small costs more attempts than it saves."""


def refused(items: Sequence[T], attempt: Callable[[Sequence[T]], str | None]) -> Iterator[tuple[T, str]]:
    """Write all the items that can be written, in order, and yield each other one with the objection to it.

    `attempt` writes a batch and returns None, or writes none of it and returns the objection.
    """
    objection = attempt(items)
    if objection is None:
        return
    if len(items) == 1:
        yield items[0], objection
        return
    size = 1 if len(items) <= _ONE_BY_ONE else (len(items) + 1) // 2
    for start in range(0, len(items), size):
        yield from refused(items[start : start + size], attempt)


def shortest_prefix(length: int, holds: Callable[[int], bool]) -> int:
    """The least count from 1 up for which `holds` is true, given that it is true for `length`."""
    return bisect_left(range(1, length), True, key=holds) + 1
