"""What an undo is told about the plan that it reverses."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from rehearsal.cells import Cell, Row
from rehearsal.drafting.draft import Dangling, PlannedMerge, Rekey
from rehearsal.masking import Masker, SecretKeys
from rehearsal.models import Key
from rehearsal.ops.changes import Change
from rehearsal.shop.schema import Table


class StoredTable(NamedTuple):
    """Enough of a table to read a plan's rows without the source."""

    names: tuple[str, ...]
    key: tuple[str, ...]
    secret: tuple[str, ...]
    generated: tuple[str, ...]
    linking: tuple[str, ...]
    """The columns that refer to another row."""
    owners: tuple[str, ...]
    """The columns that hold a customer's key."""
    natural_key: tuple[str, ...] = ()
    """The key, if it is one column with a meaning of its own, such as a card's number."""
    amounts: tuple[str, ...] = ()
    """The columns in which two equal numbers may together be twice as much."""
    copied: tuple[str, ...] = ()
    """The columns that repeat one of the row referred to."""
    attribute: tuple[str, ...] = ()
    """In a key/value table, the columns of the key and of the value."""
    secret_keys: tuple[str, ...] = ()
    """The keys whose values are secret."""
    linking_keys: tuple[str, ...] = ()
    """The keys whose values refer to another row."""

    @property
    def masker(self) -> Masker:
        keys = (
            SecretKeys(self.attribute[0], self.attribute[1], self.secret_keys.__contains__)
            if self.attribute
            else None
        )
        return Masker(self.names, self.key, self.secret, keys)

    def attribute_key(self, row: Row) -> str | None:
        """The key of a row of a key/value table."""
        return str(row[self.names.index(self.attribute[0])]) if self.attribute else None

    def key_of(self, row: Row) -> Row:
        """The row's key, or an empty tuple if it has none."""
        found = tuple([row[self.names.index(name)] for name in self.key])
        return () if None in found else found


class AppliedPlan(NamedTuple):
    """What a plan wrote, and what has become of it since."""

    merges: Sequence[PlannedMerge]
    writes: Sequence[Change]
    tables: Mapping[str, StoredTable]
    dangling: Sequence[Dangling]
    stayed: Collection[str]
    row_tags: Callable[[Table, Sequence[Row]], list[str]]
    """Tags rows in the way that `stayed` and the merges' `orders` were tagged."""
    altered: Collection[str]
    """The tables whose definition has changed since."""
    undone: Collection[Key]
    """The merges that earlier undos reversed, each by its kept customer."""
    rekeyed: Sequence[Rekey]
    """The rows that those undos restored under a new key."""
    merged_since: Mapping[Key, Key]
    """The customers that later plans have merged away, each with the customer they went into."""
    absorbed: Sequence[tuple[str, Mapping[str, Cell], Mapping[str, Cell]]]
    """For each row that a later merge into the same customers dropped: its table, itself, and the row that stayed."""
