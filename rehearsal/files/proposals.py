"""Reading a proposal from JSON or from a sheet. Only the syntax is checked here."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

from rehearsal.errors import RehearsalError
from rehearsal.files.csv_in import read_sheet
from rehearsal.files.text import read_text, syntax_advice

MAX_PROPOSAL_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 16


def read_proposal(data: bytes, name: str) -> dict[str, Any]:
    """Read a proposal from JSON, or from a sheet with the columns keep and remove. `name` is for messages."""
    name = "standard input" if name == "-" else name
    if len(data) > MAX_PROPOSAL_BYTES:
        raise RehearsalError("too_large", f"{name} is larger than 16 MiB. Split it into several proposals.")
    try:
        text = read_text(data)
        if not text.strip():
            raise ValueError("it is empty. Give JSON, or CSV with the columns keep and remove")
        return _json(text) if _is_json(text, name) else read_sheet(text)
    except ValueError as error:
        raise RehearsalError("invalid_proposal", f"Cannot read {name}: {error}.") from error


def _is_json(text: str, name: str) -> bool:
    suffix = Path(name).suffix.lower()
    if suffix == ".json":
        return True
    # A sheet's title row may start with a bracket too, but hardly with one of these.
    return re.match(r'\s*(\{|\[\s*[\[\]{"\d])', text) is not None


def _json(text: str) -> dict[str, Any]:
    too_deep = f"it is nested more than {MAX_DEPTH} levels deep, and a proposal needs four"
    try:
        value = json.loads(
            text,
            object_pairs_hook=_object,
            parse_constant=_refuse_number,
            parse_int=_integer,
            parse_float=_float,
        )
    except json.JSONDecodeError as error:
        raise ValueError(
            f"it is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno}). {syntax_advice(text)}"
        ) from error
    except RecursionError:
        raise ValueError(too_deep) from None
    if not isinstance(value, dict):
        raise ValueError('a proposal is one object, such as {"merges": [{"keep": 1, "remove": [2]}]}')
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
    if level:
        raise ValueError(too_deep)
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the field {twice[:60]!r} appears twice in one object. Keep the one you mean")
    return found


def _refuse_number(written: str) -> NoReturn:
    raise ValueError(f"{written[:30]} is not a number that a proposal can hold. Put the customer's key there")


def _integer(written: str) -> int:
    return int(written) if len(written) <= 100 else _refuse_number(written)


def _float(written: str) -> int | float:
    # Parsed from the digits: as a float, a long key would become its neighbour's.
    if whole := re.fullmatch(r"(-?\d+)\.0+", written):
        return _integer(whole[1])
    number = float(written)
    return number if abs(number) < 2**53 else _refuse_number(written)
