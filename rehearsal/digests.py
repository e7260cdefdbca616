"""Canonical JSON, and the hashes taken of it."""

import hashlib
import json
from typing import Any


def _encode(value: object) -> object:
    if isinstance(value, bytes):
        return {"$hex": value.hex()}
    raise TypeError(f"{type(value).__name__} has no canonical form")


def _decode(value: dict[str, Any]) -> object:
    return bytes.fromhex(value["$hex"]) if len(value) == 1 and "$hex" in value else value


def canonical(value: object) -> str:
    """ASCII JSON that keeps integers, floats, bytes and undecodable text apart, and exact."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=_encode, check_circular=False)


def restore(text: str) -> Any:
    """The inverse of `canonical`, with lists for tuples."""
    return json.loads(text, object_hook=_decode)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def digest(value: object) -> str:
    return sha256(canonical(value))
