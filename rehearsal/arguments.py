"""Arguments of the façades that a slip would otherwise turn into another request."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast, get_args

from rehearsal.errors import RehearsalError, listed

T = TypeVar("T")


def one_of(name: str, value: T, literal: Any) -> T:
    if value not in get_args(literal):
        raise RehearsalError(
            f"invalid_{name}",
            f"{str(value)[:80]!r} is not a {name}. Give one of: {listed(get_args(literal))}.",
        )
    return value


def several(values: Iterable[T]) -> list[T]:
    """A lone "12" is one value, and not a 1 and a 2."""
    lone = isinstance(values, str | bytes) or not isinstance(values, Iterable)
    return [cast(T, values)] if lone else list(values)
