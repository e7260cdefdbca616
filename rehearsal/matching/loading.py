"""Loading a shop into DuckDB. A customer has one record, and one more for each further address, email or phone.

Storing text is what costs time and memory, and most customers are never compared. So the table `keys` holds a
record's values as one line, and `records` takes apart only the lines that are needed.
"""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from rehearsal.matching import names, records
from rehearsal.matching.engine import Engine, unpacked
from rehearsal.matching.fields import Layout
from rehearsal.packed import SEPARATOR, Packed
from rehearsal.shop.details import Kind

MOST_FURTHER = 5
"""How many rows of each table of addresses, phones or emails count for one customer."""


class Merits(NamedTuple):
    """Points for some customers, by which the caller will choose whom to keep."""

    keys: str
    """Packed. A key earns the points as often as it occurs."""
    points: int


class Loader:
    def __init__(self, engine: Engine, layout: Layout, parser: records.Parser) -> None:
        self._engine, self._layout, self._parser = engine, layout, parser
        self._keys = [f"k_{name}" for name in parser.keys]
        self._values = 0
        self.customers = 0
        self.one_record_each = True
        engine.run(names.MACROS + records.MACROS)
        if parser.mostly_firms:
            engine.create("known_given", {"name": names.formal_names()})

    def load_keys(self, customers: Iterable[Packed], further: Iterable[Packed]) -> None:
        """Make the tables `keys` and `customers`, who are numbered from 0, in the order given."""
        self.customers = self._store("keys", customers)
        if self._store("further", further):
            self._add_further()
        self.one_record_each = self._engine.value("SELECT count(*) FROM keys") == self.customers
        digests = "hash(key, line) AS digest FROM keys"
        if not self.one_record_each:
            digests = "bit_xor(DISTINCT hash(key, line)) AS digest FROM keys GROUP BY ALL"
        self._engine.run(f"CREATE TABLE customers AS SELECT customer, key, {digests}")

    def load_records(self, pairs: str) -> None:
        """Make the table `records`, of the customers in these pairs. This uses up `keys`."""
        values = ", ".join(
            f"nullif(parts[{n}], '') AS {name}" for n, name in enumerate(self._parser.values, 1)
        )
        self._engine.run(
            f"""
            CREATE TABLE records AS SELECT customer, firm, {", ".join(self._keys)}, {values} FROM (
                SELECT *, string_split(line, '{SEPARATOR}') AS parts
                FROM keys SEMI JOIN (SELECT unnest([a, b]) AS customer FROM {pairs}) USING (customer)
            );
            DROP TABLE keys
            """
        )

    def load_merits(self, merits: Iterable[Merits]) -> None:
        self._engine.run("CREATE TABLE merits (key VARCHAR, merit BIGINT)")
        for keys, points in merits:
            self._engine.run(f"INSERT INTO merits SELECT key, {points} FROM ({unpacked(['key'])})", keys)

    def _store(self, table: str, batches: Iterable[Packed]) -> int:
        """Normalise and store each batch on another thread, while the next is being read. Return the row count."""
        keys = ", ".join(f"{key} UINTEGER" for key in self._keys)
        self._engine.run(
            f"CREATE TABLE {table} (customer INTEGER, key VARCHAR, firm BOOLEAN, person UTINYINT, {keys}, line VARCHAR)"
        )
        threads, stored = self._engine.threads, 0
        waiting = deque[Future[None]]()
        with self._engine.on_callers_threads(), ThreadPoolExecutor(threads) as pool:
            for batch in batches:
                numbers = range(stored, stored + len(batch))
                self._values += len(batch) * (len(batch.columns) + 1)
                self._engine.make_room(self._values)
                if len(waiting) == threads:
                    waiting.popleft().result()
                waiting.append(pool.submit(self._write, self._engine.another(), table, batch, numbers))
                stored = numbers.stop
            for write in waiting:
                write.result()
        return stored

    def _write(self, engine: Engine, table: str, batch: Packed, numbers: range) -> None:
        cleaned = self._parser.clean(batch)
        line = f", '{SEPARATOR}', ".join(self._parser.values)
        engine.run(
            f"""
            INSERT INTO {table} SELECT customer, key, firm, person, {", ".join(self._keys)}, concat({line})
            FROM ({self._parser.query(list(cleaned), numbers)})
            """,
            *cleaned.values(),
        )

    def _add_further(self) -> None:
        """Add the further rows to `keys`, each filled in from its customer's own."""
        # Each table fills other fields, so the fields that a row has tell which table it is from.
        table = "".join(f", k_{f.name} IS NULL" for f in self._layout.of(Kind.EMAIL, Kind.PHONE, Kind.STREET))
        keys = ", ".join(f"coalesce(more.{key}, own.{key})" for key in self._keys)
        line = f", '{SEPARATOR}', ".join(
            f"coalesce(nullif(more.parts[{n}], ''), own.parts[{n}])"
            for n in range(1, len(self._parser.values) + 1)
        )
        self._engine.run(
            f"""
            INSERT INTO keys SELECT own.customer, key, own.firm, own.person, {keys}, concat({line})
            FROM (
                SELECT *, string_split(line, '{SEPARATOR}') AS parts FROM further
                QUALIFY row_number() OVER (PARTITION BY key{table} ORDER BY customer) <= {MOST_FURTHER}
            ) more JOIN (SELECT *, string_split(line, '{SEPARATOR}') AS parts FROM keys) own USING (key);
            DROP TABLE further
            """
        )
