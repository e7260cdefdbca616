"""Canonical JSON, and the hashes taken of it."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any


def _refuse(value: object) -> object:
    raise TypeError(f"{type(value).__name__} has no canonical form")


def _encode(value: object, otherwise: Callable[[object], object] = _refuse) -> object:
    return {"$hex": value.hex()} if isinstance(value, bytes) else otherwise(value)


def _decode(value: dict[str, Any]) -> object:
    return bytes.fromhex(value["$hex"]) if len(value) == 1 and "$hex" in value else value


def canonical(value: object, *, sort: bool = True, default: Callable[[object], object] = _refuse) -> str:
    """ASCII JSON that keeps integers, floats, bytes and undecodable text apart, and exact."""
    encode = partial(_encode, otherwise=default)
    return json.dumps(value, sort_keys=sort, separators=(",", ":"), default=encode, check_circular=False)


def row_texts(rows: Sequence[tuple[object, ...]]) -> list[str]:
    """For each row, its cells as `canonical` writes them, one to a line."""
    if not rows:
        return []
    # One call for all the rows is several times quicker. JSON has no line break inside a value.
    return json.dumps(rows, separators=("\n", ":"), default=_encode, check_circular=False)[2:-2].split("]\n[")


def restore(text: str) -> Any:
    """The inverse of `canonical`, with lists for tuples."""
    return json.loads(text, object_hook=_decode if '"$hex"' in text else None)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def digest(value: object) -> str:
    return sha256(canonical(value))
