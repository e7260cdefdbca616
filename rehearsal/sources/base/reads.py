"""Reading rows, counts and hashes."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rehearsal.cells import EXACT, Cell, Row, number, show
from rehearsal.packed import Packed, pack_batches
from rehearsal.shop.places import Place, Route, Where
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop

if TYPE_CHECKING:
    from rehearsal.sources.base.session import Session

_TABLES_IN_A_QUERY = 200
_COMMONEST = 5_000


@dataclass
class Tally:
    """How many customers and orders a shop has, and what the orders come to."""

    customers: int = 0
    orders: int = 0
    amounts: Counter[tuple[Cell, Cell]] = field(default_factory=Counter)
    """How often each (currency, total) occurs. Totals may come already added up, if that was exact."""

    def sums(self) -> dict[str | None, Decimal]:
        """Return the exact sum of the totals in each currency."""
        sums: dict[str | None, Decimal] = defaultdict(Decimal)
        for (currency, total), count in self.amounts.items():
            if count and (amount := number(total)) is not None:
                name = None if currency is None else str(show(currency))
                sums[name] = EXACT.fma(amount, count, sums[name])
        return sums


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

    def lookup_embedded(self, reference: Reference, values: Sequence[Row]) -> list[list[Row]]:
        """Do `lookup` for keys inside cells. No index can find those, so the table is read through once."""
        assert reference.embedding
        table, session = self.session.schema.tables[reference.table], self.session
        clause, [name] = session.table(table), reference.columns
        query = sa.select(*session.values.cells(table, clause)).where(clause.c[name].is_not(None))
        query = self.locked(query.where(*session.values.where_conditions(reference, clause)), reference)
        found: dict[Cell, list[Row]] = {key: [] for (key,) in values}
        with self.connection.execute(query, execution_options={"stream_results": True}) as result:
            for row in result:
                for key in reference.embedding.keys(row[table.position[name]]):
                    if key in found:
                        found[key].append(tuple(row))
        return [sorted(found[key], key=repr) for (key,) in values]

    def locked(self, query: sa.Select[Any], reference: Reference) -> sa.Select[Any]:
        """Return a query of one table, so that in a writing session nobody else changes or adds to its result."""
        return query

    def fetch(self, query: sa.Executable) -> list[Any]:
        """Run a query and return its rows as tuples."""
        return [tuple(row) for row in self.connection.execute(query)]

    def scan(
        self, table: Table, columns: Sequence[str], order: Sequence[str] = (), where: Where = ()
    ) -> Iterator[Sequence[Row]]:
        """Yield these columns of the rows that meet `where`, a batch at a time, sorted by the columns in `order`."""
        clause = self.session.table(table)
        query = sa.select(*self.session.values.cells(table, clause, columns))
        query = query.where(*self._meeting(table, clause, where)).order_by(
            *(clause.c[name] for name in order)
        )
        with self.connection.execute(query, execution_options={"stream_results": True}) as result:
            for batch in result.partitions(self.batch_size):
                yield [tuple(row) for row in batch]

    def packed(self, table: Table, key: str, columns: Sequence[str], *, ordered: bool) -> Iterator[Packed]:
        """Yield these columns of every row whose `key` is not NULL, in the order of that key if asked."""
        rows = chain.from_iterable(self.scan(table, [key, *columns], order=[key] if ordered else []))
        return pack_batches(row for row in rows if row[0] is not None)

    def fingerprint(self, table: Table, columns: Collection[str]) -> str:
        """Return a hash of these columns of every row. It saves work, and no guarantee rests on it."""
        content = hashlib.sha256()
        for batch in self.scan(table, sorted(columns)):
            content.update(repr(batch).encode())
        return content.hexdigest()

    def sample(self, table: Table, size: int) -> list[Row] | None:
        """Return up to `size` of a table's first and last rows, or None if the database refuses to show them."""
        clause = self.session.table(table)
        query = sa.select(*self.session.values.cells(table, clause))
        key = [clause.c[name] for name in table.primary_key]
        if not key:
            return self._fetch_if_allowed(query.limit(size))
        first = self._fetch_if_allowed(query.order_by(*key).limit(size // 2))
        if first is None or len(first) < size // 2:
            return first
        last = self._fetch_if_allowed(query.order_by(*(part.desc() for part in key)).limit(size // 2))
        return list(dict.fromkeys([*first, *reversed(last or [])]))

    def common(
        self, table: Table, column: str, least: int, among: int, where: Where = ()
    ) -> list[tuple[Cell, int]]:
        """Return the commonest values that a column has at least so often among the table's last rows."""
        clause = self.session.table(table)
        [cell] = self.session.values.cells(table, clause, [column])
        newest = (
            sa.select(cell.label("value"))
            .where(*self._meeting(table, clause, where))
            .order_by(*(clause.c[name].desc() for name in table.primary_key))
        )
        value, count = newest.limit(among).subquery().c.value, sa.func.count()
        query = sa.select(value, count).group_by(value).having(count >= least).order_by(count.desc())
        return self._fetch_if_allowed(query.limit(_COMMONEST)) or []

    def exceeds(self, sizes: Mapping[str, int]) -> bool:
        """Return whether any of these tables has more rows than the number given, reading no more than that."""
        beyond = []
        for name, size in sizes.items():
            rows: sa.Select[Any] = sa.select(sa.literal_column("1")).select_from(
                self.session.table(self.session.schema.tables[name])
            )
            beyond.append(rows.limit(1).offset(size).scalar_subquery())
        for start in range(0, len(beyond), _TABLES_IN_A_QUERY):
            found = self._fetch_if_allowed(sa.select(*beyond[start : start + _TABLES_IN_A_QUERY]))
            if found is None or any(found[0]):
                return True
        return False

    def has_row(self, table: Table, where: tuple[tuple[str, Cell], ...]) -> bool:
        """Return whether a table has a row with these values."""
        clause, narrowed = self.session.table(table), Reference(table.name, (), table.name, (), where)
        query: sa.Select[Any] = sa.select(sa.literal_column("1")).select_from(clause)
        return bool(self.fetch(query.where(*self.session.values.where_conditions(narrowed, clause)).limit(1)))

    def _fetch_if_allowed(self, query: sa.Executable) -> list[Any] | None:
        """Run a query, or return None if the database refuses it, for want of a privilege or otherwise."""
        try:
            with self.session.savepoint(keep=True):
                return self.fetch(query)
        except sa.exc.DBAPIError as error:
            if error.connection_invalidated:
                raise
            return None

    def count(self, table: Table) -> int:
        """Count the table's rows."""
        return self.connection.scalar(sa.select(sa.func.count()).select_from(self.session.table(table))) or 0

    def joined(
        self, table: Table, place: Place, route: Route, where: Where = ()
    ) -> tuple[sa.FromClause, sa.ColumnElement[Any], sa.Select[Any]]:
        """Join a table's rows that meet `where` to a place. Returns the table, the place's column and the query."""
        session, tables = self.session, self.session.schema.tables
        start = last = session.table(table)
        source: sa.FromClause = start
        conditions = self._meeting(table, start, where)
        for reference, up in place.narrowed(route):
            following = session.table(tables[reference.parent if up else reference.table])
            child, parent = (last, following) if up else (following, last)
            pairs = zip(reference.columns, reference.targets, strict=True)
            source = source.join(
                following, sa.and_(*(self._same(reference, child, parent, *pair) for pair in pairs))
            )
            conditions += session.values.where_conditions(reference, child)
            last = following
        return start, last.c[place.column], sa.select().select_from(source).where(*conditions)

    def starting_from(
        self, query: sa.Select[Any], clause: sa.FromClause, reference: Reference
    ) -> sa.Select[Any]:
        """Return a join that starts from the rows of `clause` that meet the reference's `where`, if that is cheaper."""
        return query

    def _same(
        self, reference: Reference, child: sa.FromClause, parent: sa.FromClause, column: str, target: str
    ) -> sa.ColumnElement[bool]:
        """Return the condition that a column holds its target. With no foreign key, their types may differ."""
        tables = self.session.schema.tables
        kinds = {tables[reference.table].column(column).kind, tables[reference.parent].column(target).kind}
        if reference.declared or len(kinds) == 1:
            return child.c[column] == parent.c[target]
        return sa.cast(child.c[column], sa.String) == sa.cast(parent.c[target], sa.String)

    def _meeting(self, table: Table, clause: sa.FromClause, where: Where) -> list[sa.ColumnElement[Any]]:
        equals = self.session.values.equals_mapped
        return [equals(clause.c[name], table.column(name), value) for name, value in where]

    def tally(self, shop: Shop) -> Tally:
        """Count the shop's customers, its orders and their totals."""
        orders = self.session.table(shop.orders)
        source: sa.FromClause = orders
        cells = []
        for place in filter(None, (shop.currency, shop.total) if shop.total else ()):
            if place.is_own:
                cells += self.session.values.cells(shop.orders, orders, [place.column])
            else:
                found, on = self._one_value_each(shop, orders, place)
                source = source.outerjoin(found, on)
                cells.append(found.c.value)
        columns = [cell.label(f"c{n}") for n, cell in enumerate(cells)] or [sa.literal_column("1").label("c")]
        rows = (
            sa.select(*columns)
            .select_from(source)
            .where(*self._meeting(shop.orders, orders, shop.order_filter))
        )
        amounts = rows.subquery()
        tally = Tally(self.count(shop.customers))
        for *currency, total, count in self.fetch(
            sa.select(*amounts.c, sa.func.count()).group_by(*amounts.c)
        ):
            tally.orders += count
            if cells:
                tally.amounts[currency[0] if currency else None, total] += count
        return tally

    def _one_value_each(
        self, shop: Shop, orders: sa.FromClause, place: Place
    ) -> tuple[sa.Subquery, sa.ColumnElement[bool]]:
        """Return a subquery with the least value that each order has in a place, and what joins it to `orders`."""
        reference, up = place.routes[0][0]
        names = reference.columns if up else reference.targets
        start, value, query = self.joined(shop.orders, place, place.routes[0], shop.order_filter)
        least = sa.func.min(self.session.values.as_cell(value, place.table.column(place.column)))
        keys = [start.c[name].label(f"k{n}") for n, name in enumerate(names)]
        found = query.add_columns(*keys, least.label("value")).group_by(*keys).subquery()
        return found, sa.and_(*(found.c[f"k{n}"] == orders.c[name] for n, name in enumerate(names)))

    @abstractmethod
    def fingerprints(self) -> dict[str, str]:
        """Return a hash of each table's rows. Plans in the `database` scope store it, so it must never change."""

    def spare_keys(self, table: Table, column: str, count: int) -> list[int]:
        """Return integer keys that no row has and that the database will not hand out."""
        highest = self.connection.scalar(sa.select(sa.func.max(self.session.table(table).c[column])))
        start = highest if isinstance(highest, int) else 0
        return [start + n for n in range(1, count + 1)]
