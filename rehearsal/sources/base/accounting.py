"""The database's own account of what a transaction wrote, by which the work of triggers is checked."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rehearsal.shop.schema import Effect, Event

Planned = Counter[tuple[str, Event]]
"""How many rows Rehearsal's own statements wrote, by table and kind of write."""


class Account(NamedTuple):
    strays: list[tuple[str, str]]
    """Each table in which, or in writing which, more happened than was approved, with a clause that says what."""
    logged: dict[str, int]
    """How many rows each log gained."""


class Accounting(ABC):
    """Accounts for the writes of one locking session. Several spans may be opened and closed in turn."""

    row_by_row = False
    """Whether the counts are exact only for statements that write one row."""

    def __init__(self, effects: Sequence[Effect]) -> None:
        self.effects = effects
        self.logs = sorted({log for effect in effects for log in effect.appends})

    @abstractmethod
    def open(self) -> None:
        """Start counting from here."""

    @abstractmethod
    def close(self, planned: Planned) -> Account:
        """Compare all that was written since `open` with what was planned and approved."""

    def explain(self, error: Exception) -> str | None:
        """Return what a driver's error says if a trigger caused it, in words that hold no value, and else None."""
        return None

    def seal(self) -> None:  # noqa: B027
        """Keep anything from writing between now and the commit, where something could."""
