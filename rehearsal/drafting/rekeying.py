"""Restoring a row whose key has since been given to another."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count, islice
from typing import Generic, TypeVar

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.digests import sha256
from rehearsal.models import Key
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader

T = TypeVar("T")


class Holders(Generic[T]):
    """Finds the cells, in any table, that hold one of certain keys."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._keys: dict[tuple[str, str], dict[str, T]] = defaultdict(dict)
        self._added: dict[tuple[str, str], dict[Row, T]] = defaultdict(dict)
        self._places: dict[str, list[tuple[str, tuple[tuple[str, Cell], ...], Mapping[str, T]]]] = (
            defaultdict(list)
        )

    def __bool__(self) -> bool:
        return bool(self._keys)

    def add(self, table: str, column: str, key: Cell, meaning: T) -> None:
        if (table, column) not in self._keys:
            for carrier, name, where in self._shop.carriers(table, column):
                self._places[carrier].append((name, where, self._keys[table, column]))
        self._keys[table, column][str(cells.as_key(key))] = self._added[table, column][key,] = meaning

    def respell(self, reader: Reader, rows: Collection[tuple[Table, Row]]) -> None:
        """Learn the spellings in these rows, such as 'K1' for 'k1', that lead to whoever has a key now."""
        for (table, column), added in self._added.items():
            keys = self._keys[table, column]
            held = [
                (row[carrier.position[name]],)
                for carrier, row in rows
                for name, _, own in self._places.get(carrier.name, ())
                if own is keys
            ]
            found = reader.rows(Reference.own(table, (column,)), [*added, *held], watch=False)
            occupants = {row: meaning for key, meaning in added.items() for row in found[key]}
            for (value,), owners in found.items():
                for owner in occupants.keys() & owners:
                    keys.setdefault(str(cells.as_key(value)), occupants[owner])

    def found(self, table: Table, row: Row, columns: Collection[str]) -> Iterator[tuple[str, T]]:
        for name, where, keys in self._places.get(table.name, ()):
            value = row[table.position[name]]
            applies = name in columns and all(str(row[table.position[n]]) == str(v) for n, v in where)
            if applies and value is not None and (key := str(cells.as_key(value))) in keys:
                yield name, keys[key]


def movable(shop: Shop, table: Table, columns: tuple[str, ...]) -> str | None:
    """The column of a key that means nothing but "this row", so that another value will do."""
    if table is shop.customers and shop.key in columns:
        return shop.key
    sole = len(columns) == 1 and columns[0] not in shop.linking_columns(table.name)
    return columns[0] if sole and table.column(columns[0]).kind == "integer" else None


def new_keys(
    reader: Reader, table: Table, column: str, old: list[Cell], retired: Collection[Key]
) -> list[Cell]:
    """The same each time for the same source, so that what a person was shown is what a revision does."""
    if all(isinstance(key, int) for key in old):
        spare = reader.session.reads.spare_keys(table, column, len(old) + len(retired))
        keys: list[Cell] = list(islice((key for key in spare if key not in retired), len(old)))
        reader.rows(Reference.own(table.name, (column,)), ((key,) for key in keys))
        return keys
    return [next(_free(reader, table, column, (_derived(key, n) for n in count(1)))) for key in old]


def _free(reader: Reader, table: Table, column: str, keys: Iterable[Cell]) -> Iterator[Cell]:
    return (key for key in keys if not reader.rows(Reference.own(table.name, (column,)), [(key,)])[key,])


def _derived(key: Cell, attempt: int) -> Cell:
    seed = bytes.fromhex(sha256(f"{key!r} {attempt}"))
    if isinstance(key, bytes):
        return seed[: max(len(key), 4)]
    try:
        uuid.UUID(str(key))
    except ValueError:
        return f"{key}-{attempt}"
    fresh = uuid.UUID(bytes=seed[:16], version=4)
    return str(fresh) if "-" in str(key) else fresh.hex
