"""What a column would hold of a value, for the types where there is no need to ask the server.

Each function returns None for a value that the column could hold only by changing its meaning.
"""

import re
from decimal import Decimal
from uuid import UUID

from rehearsal import cells
from rehearsal.cells import Cell

_WHOLE = re.compile(r"-?\d{1,20}(\.0*)?", re.ASCII)
_DECIMAL = re.compile(r"-?\d{1,1000}(\.\d{1,1000})?", re.ASCII)


def integer(value: Cell, bits: int, *, signed: bool) -> int | None:
    """Return the value as an integer of this many bits."""
    if type(value) is int:
        found = value
    elif _WHOLE.fullmatch(str(value)):
        found = int(Decimal(str(value)))
    else:
        return None
    lowest = -(2 ** (bits - 1)) if signed else 0
    return found if lowest <= found < lowest + 2**bits else None


def decimal(value: Cell, precision: int, scale: int) -> str | None:
    """Return the value as the text of a `decimal(precision, scale)`."""
    if not _DECIMAL.fullmatch(str(value)):
        return None
    exact = Decimal(str(value))
    found = cells.EXACT.quantize(exact, Decimal(1).scaleb(-scale))
    return format(found, "f") if found == exact and found.copy_abs() < 10 ** (precision - scale) else None


def text(value: Cell) -> str | None:
    """Return the value as text that UTF-8 can encode."""
    return None if isinstance(value, bytes) or re.search("[\ud800-\udfff]", str(value)) else str(value)


def uuid(value: Cell) -> str | None:
    """Return the value as a UUID in lower case, with hyphens."""
    try:
        return str(UUID(value)) if isinstance(value, str) else None
    except ValueError:
        return None


def modifiers(type_name: str) -> list[int]:
    """Return the numbers in a type such as `varchar(20)` or `numeric(10,2)`."""
    found = re.match(r"[\w ]+\(([\d,]+)\)", type_name)
    return [int(number) for number in found[1].split(",")] if found else []
