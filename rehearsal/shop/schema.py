"""A database's structure, in terms that no dialect owns."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Literal, NamedTuple, TypeVar

from rehearsal.cells import Cell, Row, from_shown
from rehearsal.shop.embedding import Embedding

Kind = Literal["integer", "decimal", "float", "boolean", "text", "binary", "time", "other", "any"]
"""`any` is a column that stores each value in whatever type it came in."""

Event = Literal["insert", "update", "delete"]
EVENTS: tuple[Event, ...] = ("insert", "update", "delete")

_INTEGER = re.compile(r"-?\d{1,19}", re.ASCII)


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """As the dialect needs it to make a column that compares in the same way."""
    kind: Kind
    nullable: bool = True
    collation: str | None = None
    generated: bool = False
    stamped: bool = False
    """The server sets it on every update that does not assign it. Rehearsal's own updates keep its value."""
    triggered: bool = False
    """An approved trigger sets it."""


@dataclass(frozen=True)
class Reference:
    """Rows of `table` whose `columns` hold the `targets` of a row of `parent`."""

    table: str
    columns: tuple[str, ...]
    parent: str
    targets: tuple[str, ...]
    where: tuple[tuple[str, Cell], ...] = ()
    declared: bool = True
    embedding: Embedding | None = None
    """How the one column holds keys, if not as its whole value. Lookups then take each key as text."""

    @classmethod
    def own(cls, table: str, columns: tuple[str, ...]) -> "Reference":
        """Finds a table's rows by their own values."""
        return cls(table, columns, table, columns)

    @property
    def is_own(self) -> bool:
        return (self.table, self.columns) == (self.parent, self.targets)

    @property
    def filtered(self) -> tuple[str, ...]:
        """The columns that `where` names."""
        return tuple(name for name, _ in self.where)

    def __str__(self) -> str:
        condition = " and ".join(f"{column} = {value!r}" for column, value in self.where)
        text = f"{self.table}.{'+'.join(self.columns)}"
        if self.embedding:
            text += f" {self.embedding}"
        return f"{text} where {condition}" if condition else text


@dataclass(frozen=True)
class Unique:
    name: str
    columns: tuple[str, ...]
    """The plain columns in it."""
    plain: bool = True
    """False for a partial, expression or exclusion index, which only the database can judge."""


@dataclass(frozen=True)
class Table:
    name: str
    """Qualified only outside the default schema."""
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    uniques: tuple[Unique, ...] = ()
    """The primary key among them."""
    foreign_keys: tuple[Reference, ...] = ()
    derived: bool = False
    """Approved triggers keep it, as a log or an index, and merges leave it out."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def key(self) -> tuple[str, ...]:
        """The columns that tell rows apart, if any do."""
        sound = (u.columns for u in self.uniques if u.plain and not self.server_set.intersection(u.columns))
        return self.primary_key or next(sound, ())

    @cached_property
    def server_set(self) -> frozenset[str]:
        """The columns whose value the database works out."""
        return self.computed | {column.name for column in self.columns if column.stamped}

    @cached_property
    def generated(self) -> frozenset[str]:
        """The columns that cannot be written, since they follow from the others."""
        return frozenset(column.name for column in self.columns if column.generated)

    @cached_property
    def computed(self) -> frozenset[str]:
        """The columns that are generated or that a trigger sets, so that no merge chooses their value."""
        return self.generated | {column.name for column in self.columns if column.triggered}

    def meets(self, row: Row, where: Iterable[tuple[str, Cell]]) -> bool:
        """Whether a row has the values that a reference's `where` asks for."""
        return all(_is_written(row[self.position[name]], str(value)) for name, value in where)

    def has_own_rule_for(self, columns: Iterable[str]) -> bool:
        """Whether a partial or expression index limits the rows that may share these columns."""
        return any(not unique.plain and set(columns) <= set(unique.columns) for unique in self.uniques)

    def column(self, name: str) -> Column:
        return self.columns[self.position[name]]

    def getter(self, columns: Iterable[str]) -> Callable[[Row], Row]:
        positions = [self.position[name] for name in columns]
        if len(positions) > 1:
            return itemgetter(*positions)
        return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))

    @cached_property
    def key_of(self) -> Callable[[Row], Row]:
        return self.getter(self.key)

    def keyed(self, row: Row) -> bool:
        """Whether the key finds this row. Any other row is known only by all its values."""
        return bool(self.key) and None not in self.key_of(row)

    def identity(self, row: Row) -> Row | str:
        key = self.key_of(row)
        return key if key and None not in key else repr(row)


@dataclass(frozen=True)
class Obstacle:
    """Something that a rehearsal cannot see through."""

    kind: str
    name: str
    table: str | None = None
    """The table that it acts on. With none, it takes no part in any merge."""
    events: frozenset[Event] = frozenset({"insert", "update", "delete"})
    columns: frozenset[str] = frozenset()
    """If there are any, only an update of one of these sets it off."""
    local: bool = False
    """It is harmless on a table that no merge reads or writes, even without `allow_inert`."""
    hides_rows: bool = False
    """It keeps this user from reading some or all of the table's rows."""
    remedy: str = ""
    """What to do about it, if that is not to remove it."""
    conversion: str = ""
    """For a table that cannot roll back, the statement that makes it one that can."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}" + (
            f" on {self.table}" if self.table not in (None, self.name) else ""
        )


class Effect(NamedTuple):
    """Something that the database does by itself when a table is written. No plan executes it."""

    table: str
    cause: str
    """The trigger's name. `on update`, a column's own ON UPDATE clause, is only in plans of format 1."""
    sets: tuple[str, ...] = ()
    """The columns that it sets in a written row, whose values in a plan are therefore not binding."""
    appends: tuple[str, ...] = ()
    """The logs that it adds rows to."""
    indexes: tuple[str, ...] = ()
    """The full-text indexes that it keeps."""
    index_tables: tuple[str, ...] = ()
    """The tables in which the database stores those indexes."""
    notifies: bool = False
    events: tuple[Event, ...] = ()
    columns: tuple[str, ...] = ()
    """If there are any, only an update of one of these fires it."""
    digest: str = ""
    """A hash of its definition, and of every routine that it calls."""
    fires: bool = True
    """In a plan, whether the plan's own writes could fire it."""

    def __str__(self) -> str:
        return f"trigger {self.cause} on {self.table}"


@dataclass(frozen=True)
class Schema:
    tables: Mapping[str, Table]
    fingerprint: str
    """Changes whenever any definition does."""
    obstacles: tuple[Obstacle, ...] = field(default=())
    effects: tuple[Effect, ...] | None = None
    """Those of the approved triggers that a merge could fire. None unless a person has accepted effects."""


def _is_written(cell: Cell, text: str) -> bool:
    """Whether a mapping means this value. It writes bytes in hexadecimal, or as the text that they hold."""
    if isinstance(cell, bytes):
        return text.lower() == cell.hex() or text.encode() == cell
    return str(cell) == text


T = TypeVar("T", bound=str)


def named(names: Iterable[T], wanted: str) -> T | None:
    """The name as the database spells it: an exact match, or else the only one in another case."""
    names = list(names)
    matches = [name for name in names if name == wanted] or [
        name for name in names if name.casefold() == wanted.casefold()
    ]
    return matches[0] if len(matches) == 1 else None


def readings(column: Column, key: int | str) -> list[Cell]:
    """The stored values that a typed key may stand for, the likeliest first."""
    text = str(key)
    found: list[Cell] = []
    if column.kind == "text" and from_shown(text) != text:
        found.append(from_shown(text))
    if column.kind in ("binary", "any", "other") and re.fullmatch(r"([0-9a-fA-F]{2})+", text):
        found.append(bytes.fromhex(text))
    number = int(text) if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**64 else None
    if number is None or column.kind in ("text", "time"):
        return [text, *found] if column.kind != "binary" else [*found, text]
    if column.kind == "integer":
        return [number]
    return [number, text, *found] if isinstance(key, int) else [text, number, *found]
