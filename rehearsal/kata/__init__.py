"""Kata turns an agent's repeated tool calls into approved, deterministic tools."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rehearsal.kata.facade import Kata

__all__ = ["Kata"]


def __getattr__(name: str) -> Any:
    # As in the top package: a plugin's start cannot wait for SQLAlchemy.
    if name == "Kata":
        from rehearsal.kata.facade import Kata

        return Kata
    raise AttributeError(f"module 'rehearsal.kata' has no attribute {name!r}")
