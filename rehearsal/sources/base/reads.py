"""Reading rows, counts and hashes."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rehearsal.cells import Cell, Row
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop

if TYPE_CHECKING:
    from rehearsal.sources.base.session import Session


@dataclass
class Tally:
    """How many customers and orders a shop has, and what the orders come to."""

    customers: int = 0
    orders: int = 0
    amounts: Counter[tuple[Cell, Cell]] = field(default_factory=Counter)
    """How often each (currency, total) occurs. Totals may come already added up, if that was exact."""


class Reads(ABC):
    """The queries of a session."""

    batch_size = 20_000
    """How many rows `scan` yields at a time."""

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.connection = session.connection

    @abstractmethod
    def lookup(self, reference: Reference, values: Sequence[Row]) -> list[list[Row]]:
        """Return, for each value of the reference's targets, the whole rows that refer to it."""

    def fetch(self, query: sa.Executable) -> list[Any]:
        """Run a query and return its rows as tuples."""
        return [tuple(row) for row in self.connection.execute(query)]

    def scan(
        self, table: Table, columns: Sequence[str], order: Sequence[str] = ()
    ) -> Iterator[Sequence[Row]]:
        """Yield these columns of every row, a batch at a time, sorted by the columns in `order`."""
        clause = self.session.table(table)
        query = sa.select(*self.session.values.cells(table, clause, columns))
        query = query.order_by(*(clause.c[name] for name in order))
        with self.connection.execute(query, execution_options={"stream_results": True}) as result:
            for batch in result.partitions(self.batch_size):
                yield [tuple(row) for row in batch]

    def sample_values(self, table: Table, columns: Sequence[str]) -> list[Row]:
        """Return the distinct values of these columns in up to 1,000 rows where the first is not NULL."""
        clause = self.session.table(table)
        query = sa.select(*self.session.values.cells(table, clause, columns))
        query = query.where(clause.c[columns[0]].is_not(None)).limit(1000)
        return list(dict.fromkeys(self.fetch(query)))

    def count(self, table: Table) -> int:
        """Count the table's rows."""
        return self.connection.scalar(sa.select(sa.func.count()).select_from(self.session.table(table))) or 0

    def tally(self, shop: Shop) -> Tally:
        """Count the shop's customers, its orders and their totals."""
        tally = Tally(self.count(shop.customers), self.count(shop.orders))
        orders = shop.mapping.orders
        if not orders.total:
            return tally
        names = [name for name in (orders.currency, orders.total) if name]
        cells = self.session.values.cells(shop.orders, self.session.table(shop.orders), names)
        amounts = sa.select(*(cell.label(f"c{n}") for n, cell in enumerate(cells))).subquery()
        query = sa.select(*amounts.c, sa.func.count()).group_by(*amounts.c)
        for *currency, total, count in self.fetch(query):
            tally.amounts[currency[0] if currency else None, total] += count
        return tally

    def has_repeats(self, reference: Reference, flag: str) -> bool:
        """Return whether some parent has two rows in which the column `flag` is on."""
        table, values = self.session.schema.tables[reference.table], self.session.values
        clause = self.session.table(table)
        parent = [clause.c[name] for name in reference.columns]
        value = values.as_cell(clause.c[flag], table.column(flag))
        query = (
            sa.select(*parent)
            .where(sa.cast(value, sa.String).not_in(["0", "false", "f", ""]))
            .where(*(part.is_not(None) for part in parent))
            .where(*values.where_conditions(reference, clause))
            .group_by(*parent)
            .having(sa.func.count() > 1)
        )
        return bool(self.fetch(query.limit(1)))

    @abstractmethod
    def fingerprints(self) -> dict[str, str]:
        """Return a hash of each table's rows. Plans in the `database` scope store it, so it must never change."""

    def spare_keys(self, table: Table, column: str, count: int) -> list[int]:
        """Return integer keys that no row has and that the database will not hand out."""
        highest = self.connection.scalar(sa.select(sa.func.max(self.session.table(table).c[column])))
        start = highest if isinstance(highest, int) else 0
        return [start + n for n in range(1, count + 1)]
