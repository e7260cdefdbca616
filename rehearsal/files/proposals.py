"""Reading a proposal from JSON, CSV or a workbook. Only the syntax is checked here."""

import json
import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from rehearsal.errors import RehearsalError
from rehearsal.files.csv_in import read_csv
from rehearsal.files.sheet import TooLarge, to_proposal
from rehearsal.files.text import read_text, syntax_advice

MAX_PROPOSAL_BYTES = 16 * 1024 * 1024
# The largest proposal has 250,003 lists and objects. Millions of empty ones would take gigabytes.
_MAX_BRACKETS = 400_000
_MAX_FIELDS = 10_000


def load_proposal(file: str) -> dict[str, Any]:
    """Read the proposal in a file."""
    try:
        with Path(file).open("rb") as opened:
            data = opened.read(MAX_PROPOSAL_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise RehearsalError("invalid_proposal", f"Cannot read {file}: {cause}. Check the path.") from error
    return read_proposal(data, file)


def read_proposal(data: bytes, name: str) -> dict[str, Any]:
    """Read a proposal from JSON, or from a sheet with the columns keep and remove. `name` is for messages."""
    name = "standard input" if name == "-" else name
    if len(data) > MAX_PROPOSAL_BYTES:
        raise RehearsalError("too_large", f"{name} is larger than 16 MiB. Split it into several proposals.")
    try:
        if data.startswith(b"PK\x03\x04"):
            from rehearsal.files.xlsx_in import read_xlsx

            return to_proposal(read_xlsx(data))
        text = read_text(data)
        if not text.strip():
            raise ValueError("it is empty. Give JSON, or a sheet with the columns keep and remove")
        return _json(text) if _is_json(text, name) else to_proposal(read_csv(text))
    except TooLarge as error:
        raise RehearsalError("too_large", f"Cannot read {name}: {error}.") from error
    except ValueError as error:
        raise RehearsalError("invalid_proposal", f"Cannot read {name}: {error}.") from error


def _is_json(text: str, name: str) -> bool:
    suffix = Path(name).suffix.lower()
    if suffix == ".json":
        return True
    # A sheet's title row may start with a bracket too, but hardly with one of these.
    return re.match(r'\s*(\{|\[\s*[\[\]{"\d])', text) is not None


def _json(text: str) -> dict[str, Any]:
    if text.count("{") + text.count("[") > _MAX_BRACKETS:
        raise ValueError("it has more lists and objects, nested or not, than any proposal. Check the file")
    try:
        value = json.loads(text, object_pairs_hook=_object, parse_constant=_refuse_number, parse_float=_whole)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"it is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno}). {syntax_advice(text)}"
        ) from error
    except RecursionError:
        raise ValueError("it is nested too deeply, and a proposal needs four levels") from None
    except ValueError as error:
        if "integer string conversion" in str(error):
            _refuse_number("a number of thousands of digits")
        raise
    if not isinstance(value, dict):
        raise ValueError('a proposal is one object, such as {"merges": [{"keep": 1, "remove": [2]}]}')
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(pairs) > _MAX_FIELDS:
        raise ValueError(f"one of its objects has {len(pairs):,} fields. Check the file")
    found = dict(pairs)
    if len(found) < len(pairs):
        [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the field {twice[:60]!r} appears twice in one object. Keep the one you mean")
    return found


def _refuse_number(written: str) -> NoReturn:
    raise ValueError(f"{written[:40]} is not a number that a proposal can hold. Put the customer's key there")


@lru_cache
def _whole(written: str) -> int:
    """Read 12.0 as 12, from its digits: as a float, a long key would become its neighbour's."""
    digits, _, fraction = written.partition(".")
    if not fraction or fraction.strip("0"):
        _refuse_number(written)
    return int(digits)
