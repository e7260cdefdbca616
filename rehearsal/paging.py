"""Cutting a page from a list."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

from rehearsal.errors import RehearsalError
from rehearsal.models import Page

A = TypeVar("A")
B = TypeVar("B")


@overload
def paged(items: Sequence[A], offset: int, limit: int) -> Page[A]: ...
@overload
def paged(items: Sequence[A], offset: int, limit: int, show: Callable[[A], B]) -> Page[B]: ...
def paged(items: Sequence[A], offset: int, limit: int, show: Callable[[A], Any] | None = None) -> Page[Any]:
    """Return up to `limit` items from `offset` on. `show` converts those items, and no others."""
    check_page(offset, limit)
    chosen = items[offset : offset + limit]
    if show is not None:
        chosen = [show(item) for item in chosen]
    return Page(items=tuple(chosen), total=len(items), offset=offset)


def check_page(offset: int, limit: int) -> None:
    """Refuse an offset or a limit that is not a whole number which SQL can take."""
    if not all(isinstance(number, int) and 0 <= number < 2**62 for number in (offset, limit)):
        raise RehearsalError(
            "invalid_page", "An offset and a limit are whole numbers, from 0 up. Correct them."
        )
