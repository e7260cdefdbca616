"""What drafting returns: the intended changes, and the merges as a plan records them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rehearsal.cells import Cell, Row
from rehearsal.digests import row_texts, sha256
from rehearsal.models import Finding, Key, Taken
from rehearsal.ops.changes import Change
from rehearsal.shop.mapping import ReferenceRule
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop


class PlannedMerge(NamedTuple):
    """A merge that is still in the plan. One that removes nobody stands for a claim alone."""

    keep: Key
    remove: tuple[Key, ...]
    label: str
    reassign: bool
    reason: str | None
    orders_moved: int
    orders: tuple[str, ...] = ()
    """Tags of the orders that the kept customer had already, so that an undo can tell later ones."""
    detail_hashes: str = ""
    """The kept customer's detail hashes after the merge."""
    erased: bool = False
    references: tuple[str, ...] | None = None
    """Tags of the references held by the rows that refer to what it moves. None in a plan of format 1."""
    claimed: tuple[Key, ...] = ()
    """The guest orders that the kept customer gets."""

    @property
    def title(self) -> str:
        """What a message calls it, after "the"."""
        return f"merge into {self.keep}" if self.remove else f"claim for {self.keep}"

    @property
    def customers(self) -> tuple[Key, ...]:
        return (self.keep, *self.remove)


class Rekey(NamedTuple):
    """A row that an undo restores under a new key."""

    table: str
    column: str
    old: Cell
    new: Cell


class Dangling(NamedTuple):
    """A value of a reference that had no parent before the plan, which is then no fault of the plan's."""

    reference: str
    value: Row


@dataclass
class Draft:
    """The intended row changes, and all else that drafting found for the plan."""

    changes: list[Change] = field(default_factory=list)
    forbidden: list[Finding] = field(default_factory=list)
    """What a rule, a policy or a remembered decision does not allow."""
    impossible: list[Finding] = field(default_factory=list)
    """Rows that cannot be moved or restored."""
    # The rest goes into the plan's body as it is.
    merges: list[PlannedMerge] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    takes: list[Taken] = field(default_factory=list)
    links: dict[str, ReferenceRule] = field(default_factory=dict)
    dangling: list[Dangling] = field(default_factory=list)
    stayed: list[str] = field(default_factory=list)
    rekeyed: list[Rekey] = field(default_factory=list)


def row_tags(table: Table, rows: Sequence[Row]) -> list[str]:
    """For each row, a short text by which it is known again: its key, or a hash of its content if it has none."""
    keys = list(map(table.key_of, rows))
    tags = row_texts(keys)
    for n, key in enumerate(keys):
        if not key or None in key:
            stable = table.getter(name for name in table.names if name not in table.server_set)
            tags[n] = sha256(row_texts([stable(rows[n])])[0])[:16]
    return tags


def orders_moved(shop: Shop, changes: Iterable[Change]) -> Counter[Key]:
    """For each merge, the orders that change hands. One that only gets another address is not among them."""
    table, where = shop.holders, shop.owner.where + (shop.order_filter if shop.holders is shop.orders else ())
    owner = table.getter(shop.owner.columns)
    return Counter(
        merge
        for change in changes
        if change.table == table.name and owner(change.row) != owner(change.after or change.row)
        if not where or table.meets(change.row, where)
        for merge in change.merges
    )
