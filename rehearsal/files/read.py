"""Reading the files that people write: proposals (JSON or CSV) and mappings (TOML).

The readers settle the syntax only. What they return is validated by the models.
"""

import json
import os
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

from rehearsal.errors import RehearsalError
from rehearsal.files.csv_in import read_sheet
from rehearsal.files.encoding import decode

__all__ = ["MAX_PROPOSAL_BYTES", "read_mapping", "read_proposal"]

MAX_PROPOSAL_BYTES = 16 * 1024 * 1024
MAX_MAPPING_BYTES = 1024 * 1024
MAX_DEPTH = 16

_CURLY_QUOTES = re.compile("[“”„‘’]")


def read_proposal(data: bytes, name: str) -> dict[str, Any]:
    """A proposal from JSON, or from a sheet with the columns keep and remove. `name` is for messages."""
    name = "standard input" if name == "-" else name
    if len(data) > MAX_PROPOSAL_BYTES:
        raise RehearsalError("too_large", f"{name} is larger than 16 MiB. Split it into several proposals.")
    try:
        text = decode(data)
        if not text.strip():
            raise ValueError("it is empty. Give JSON, or CSV with the columns keep and remove")
        return _json(text) if _is_json(text, name) else read_sheet(text)
    except ValueError as error:
        raise RehearsalError("invalid_proposal", f"Cannot read {name}: {error}.") from error


def read_mapping(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The content of a TOML mapping file."""
    text = ""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_MAPPING_BYTES + 1)
        if len(data) > MAX_MAPPING_BYTES:
            raise ValueError("it is larger than 1 MiB. Check that this is the TOML file you meant")
        text = decode(data).replace("\r\n", "\n").replace("\r", "\n")
        return tomllib.loads(text)
    except OSError as error:
        cause = f"{error.strerror}. Check the path"
    except tomllib.TOMLDecodeError as error:
        cause = f"it is not valid TOML: {error}. {_advice(text)}"
    except RecursionError:
        cause = "it is nested too deeply. Check that this is the TOML file you meant"
    except (ValueError, RuntimeError) as error:
        cause = str(error)
    raise RehearsalError("invalid_mapping", f"Cannot read the mapping {os.fspath(path)}: {cause}.")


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
            text, object_pairs_hook=_object, parse_constant=_constant, parse_int=_integer, parse_float=_float
        )
    except json.JSONDecodeError as error:
        raise ValueError(
            f"it is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno}). {_advice(text)}"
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


def _constant(written: str) -> NoReturn:
    raise ValueError(f"{written[:30]} is not a number that a proposal can hold. Put the customer's key there")


def _integer(written: str) -> int:
    return int(written) if len(written) <= 100 else _constant(written)


def _float(written: str) -> int | float:
    # Parsed from the digits: as a float, a long key would become its neighbour's.
    if whole := re.fullmatch(r"(-?\d+)\.0+", written):
        return _integer(whole[1])
    return number if abs(number := float(written)) < 2**53 else _constant(written)


def _advice(text: str) -> str:
    if _CURLY_QUOTES.search(text):
        return 'Correct that line; quotes must be straight ("), not curly'
    if "\xa0" in text:
        return "Correct that line; the file holds no-break spaces, which must be plain ones"
    return "Correct that line"
