"""Finding certain keys in whichever rows refer to them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Generic, NamedTuple, TypeVar

from rehearsal.cells import Cell, Row
from rehearsal.shop.embedding import key_text
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader

T = TypeVar("T")


class _Carrier(NamedTuple):
    """A column that holds the keys of `origin`, a table and column, in the rows that meet `where`."""

    column: str
    where: tuple[tuple[str, Cell], ...]
    origin: tuple[str, str]


class KeyIndex(Generic[T]):
    """Certain keys, each with a value, to be found in whichever column of whichever table refers to them."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._added: dict[tuple[str, str], dict[Row, T]] = defaultdict(dict)
        self._by_text: dict[tuple[str, str], dict[str, T]] = defaultdict(dict)
        self._carriers: dict[str, list[_Carrier]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._added)

    def add(self, table: str, column: str, key: Cell, value: T) -> None:
        origin = table, column
        if origin not in self._added:
            for carrier, name, where in self._shop.carriers(table, column):
                self._carriers[carrier].append(_Carrier(name, where, origin))
        self._added[origin][key,] = value
        self._by_text[origin][key_text(key)] = value

    def learn_spellings(self, reader: Reader, rows: Collection[tuple[Table, Row]]) -> None:
        """Add the spellings in these rows, such as 'K1' for 'k1', that the database takes for one of the keys."""
        for origin, added in self._added.items():
            spellings = [
                (row[table.position[carrier.column]],)
                for table, row in rows
                for carrier in self._carriers[table.name]
                if carrier.origin == origin
            ]
            name, column = origin
            found = reader.rows(Reference.own(name, (column,)), [*added, *spellings], watch=False)
            occupants = {row: value for key, value in added.items() for row in found[key]}
            for (spelling,), matches in found.items():
                for occupant in occupants.keys() & matches:
                    self._by_text[origin].setdefault(key_text(spelling), occupants[occupant])

    def found_in(self, table: Table, row: Row, columns: Collection[str]) -> Iterator[tuple[str, T]]:
        """Each of these columns that holds one of the keys in this row, with that key's value."""
        for carrier in self._carriers[table.name]:
            cell, keys = row[table.position[carrier.column]], self._by_text[carrier.origin]
            if carrier.column not in columns or cell is None or key_text(cell) not in keys:
                continue
            if table.meets(row, carrier.where):
                yield carrier.column, keys[key_text(cell)]

    def found_inside(
        self, table: Table, row: Row, columns: Collection[str]
    ) -> Iterator[tuple[Reference, dict[str, T]]]:
        """Each reference inside these columns that holds some of the keys in this row, with those and their values."""
        for reference in self._shop.embedded:
            keys, name = self._by_text.get((reference.parent, reference.targets[0])), reference.columns[0]
            if not keys or reference.table != table.name or name not in columns or not reference.embedding:
                continue
            held = reference.embedding.keys(row[table.position[name]])
            if table.meets(row, reference.where) and (
                found := {key: keys[key] for key in held if key in keys}
            ):
                yield reference, found
