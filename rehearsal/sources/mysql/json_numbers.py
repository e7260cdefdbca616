"""The numbers in a MySQL JSON document that parsing its text would change.

A document made by `JSON_OBJECT('total', a_decimal)` prints 12.50, which is parsed as the double 12.5.
"""

import json
from collections.abc import Iterator
from decimal import Decimal

_DIGITS_THAT_A_DOUBLE_KEEPS = 15


class _Number(str):
    """A number as the document's text spells it."""


def fragile_numbers(text: str) -> list[tuple[str, str]]:
    """Return the path of each such number, with a SQL literal that prints as it does."""
    try:
        return list(_find(json.loads(text, parse_float=_Number, parse_int=_Number), "$"))
    except (ValueError, RecursionError):
        # The server will refuse it too.
        return []


def _find(node: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _find(child, f"{path}.{json.dumps(key, ensure_ascii=False)}")
    elif isinstance(node, list):
        for n, child in enumerate(node):
            yield from _find(child, f"{path}[{n}]")
    elif isinstance(node, _Number) and (literal := _literal(node)):
        yield path, literal


def _literal(number: str) -> str | None:
    """Return the number as a literal of its own type, or None if parsing it is exact."""
    if "e" in number.lower():
        return number
    if "." not in number:
        return None if -(2**63) <= int(number) < 2**64 else number
    if number.endswith("0") and not number.endswith(".0"):
        return number
    if len(number) <= _DIGITS_THAT_A_DOUBLE_KEEPS:
        return None
    # The server's JSON parser can miss a long double's last digit, which its SQL parser does not.
    is_double = Decimal(repr(float(number))) == Decimal(number) and 1e-15 <= abs(float(number)) < 1e15
    return f"{number}e0" if is_double else number
