"""Whom to keep of a group: the customer whose account stands best, and then the one with the most orders."""

from enum import IntEnum
from functools import lru_cache

ORDER = 1
STANDING = 2**32
"""The merit of an order, and of each step of standing, which no number of orders outweighs."""


class Standing(IntEnum):
    CLOSED = -1
    PLAIN = 0
    HAS_LOGIN = 1
    HAS_LOGGED_IN = 2


_STANDS_OUT: dict[int, str] = {
    Standing.PLAIN: "has the only account that is not closed",
    Standing.HAS_LOGIN: "has an active login",
    Standing.HAS_LOGGED_IN: "has an active login that has been used",
}
_STANDING_ALIKE: dict[int, str] = {
    Standing.PLAIN: "whose account is not closed",
    Standing.HAS_LOGIN: "with an active login",
    Standing.HAS_LOGGED_IN: "whose login has been used",
}


@lru_cache(maxsize=4096)
def choose(merits: tuple[int, ...]) -> tuple[int, str]:
    """Return the position of the customer to keep among those with these merits, and why."""
    top = max(merits)
    standing, orders = divmod(top, STANDING)
    equals = [merit for merit in merits if merit // STANDING == standing]
    among = "" if len(equals) == len(merits) else f" of those {_STANDING_ALIKE[standing]}"
    if len(equals) == 1:
        why = _STANDS_OUT[standing]
    elif equals.count(top) == 1:
        why = f"has the most orders ({orders:,}){among}"
    elif equals.count(top) == len(merits):
        why = "has the lowest key"
    else:
        why = f"ties for the most orders ({orders:,}){among}, and has the lowest key in that tie"
    return merits.index(top), why
