"""The contract between Rehearsal and a rule."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from types import MappingProxyType
from typing import Any

Record = Mapping[str, Any]


class Customer(Mapping[str, Any]):
    """A customer's row, read-only. A secret column reads as "(secret)" unless it is NULL."""

    def __init__(
        self,
        key: int | str,
        values: Record,
        related: Mapping[str, Callable[[], Sequence[Record]]],
        orders: Callable[[], Sequence[Record]],
    ) -> None:
        self._key = key
        self._values = values
        self._related = related
        self._orders = orders

    @property
    def key(self) -> int | str:
        return self._key

    @property
    def orders(self) -> Sequence[Record]:
        return tuple(map(MappingProxyType, self._orders()))

    @property
    def tables(self) -> tuple[str, ...]:
        """The tables that `related` accepts."""
        return tuple(self._related)

    def related(self, table: str) -> Sequence[Record]:
        """The rows of `table` that refer to this customer. A misspelt table is an error, never "no rows"."""
        if table not in self._related:
            raise LookupError(
                f"no table {table!r} refers to the customers; these do: {', '.join(self.tables)}"
            )
        return tuple(map(MappingProxyType, self._related[table]()))

    def __getitem__(self, column: str) -> Any:
        return self._values[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Customer) and other.key == self.key

    def __repr__(self) -> str:
        return f"<Customer {self._key!r}>"


@dataclass(frozen=True)
class Merge:
    """One proposed merge, as the customers are before it."""

    keep: Customer
    remove: tuple[Customer, ...]
    take: Mapping[str, int | str] = field(default_factory=dict)
    reason: str | None = None

    @property
    def customers(self) -> tuple[Customer, ...]:
        return (self.keep, *self.remove)

    def pairs(self) -> Iterator[tuple[Customer, Customer]]:
        """Every two of its customers, once."""
        return combinations(self.customers, 2)


@dataclass(frozen=True)
class Flag:
    """What a rule has to say. Make one with `Rule.review` or `Rule.forbid`."""

    rule: str
    forbids: bool
    message: str
    customers: tuple[int | str, ...]


class Rule(ABC):
    name: str
    """Letters, digits, `-`, `_` and `.`. It is the kind of the rule's conflicts."""

    version: str | int = 1
    """Change it when the rule's meaning changes, and plans rehearsed with the old one go stale."""

    @abstractmethod
    def check(self, merge: Merge) -> Iterable[Flag] | None:
        """Yield a flag for each objection. Raising blocks the plan."""

    def review(self, message: str, *customers: Customer) -> Flag:
        """Ask a person. `reject` takes the removed ones among `customers` out, or else drops the merge."""
        return Flag(self.name, False, str(message), tuple(customer.key for customer in customers))

    def forbid(self, message: str, *customers: Customer) -> Flag:
        """Block any plan that holds this merge."""
        return Flag(self.name, True, str(message), tuple(customer.key for customer in customers))


def flags(rule: Rule, merge: Merge) -> list[Flag]:
    result = rule.check(merge)
    found = [result] if isinstance(result, Flag) else list(() if result is None else result)
    keys = {customer.key for customer in merge.customers}
    for flag in found:
        if not isinstance(flag, Flag) or not keys.issuperset(flag.customers):
            raise TypeError("check() must yield self.review(...) or self.forbid(...) about its own customers")
    return found
