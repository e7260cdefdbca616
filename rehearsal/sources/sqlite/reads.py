"""Reading a SQLite file."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Cell, Row
from rehearsal.packed import BATCH_ROWS, SEPARATOR, Packed, pack_batches
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Reads, Tally
from rehearsal.sources.base.session import double_quote
from rehearsal.sources.base.values import Expression
from rehearsal.sources.sqlite import measure
from rehearsal.sources.sqlite.values import overflows

if TYPE_CHECKING:
    from rehearsal.sources.sqlite.session import SQLiteSession


class SQLiteReads(Reads):
    session: "SQLiteSession"
    batch_size = 1_000

    def lookup(self, reference: Reference, values: Sequence[Row]) -> list[list[Row]]:
        session = self.session
        found: list[list[Row]] = [[] for _ in values]
        positions = [
            n for n, value in enumerate(values) if None not in value and not any(map(overflows, value))
        ]
        if not positions:
            return found
        table, parent = session.schema.tables[reference.table], session.schema.tables[reference.parent]
        targets = [parent.column(name) for name in reference.targets]
        clause = session.table(table)
        with session.stage(targets, [values[n] for n in positions], len(targets)) as staged:
            query = (
                sa.select(staged.c.n, *session.values.cells(table, clause))
                .select_from(
                    staged.join(clause, session.values.join_condition(reference, clause, staged, targets))
                )
                .where(*session.values.where_conditions(reference, clause))
                .where(*self._prefilter(reference, clause, [values[n][0] for n in positions]))
            )
            for row in self.connection.execute(query).all():
                found[positions[row[0]]].append(row[1:])
        return found

    def _prefilter(
        self, reference: Reference, clause: sa.FromClause, keys: Sequence[Cell]
    ) -> list[Expression]:
        """Return a condition that rules out most rows by the low bits of an integer key, if the keys are integers.

        Without an index, every row of the table would be looked up among the staged keys. This saves a third of that.
        """
        tables, numbers = self.session.schema.tables, [key for key in keys if isinstance(key, int)]
        child = tables[reference.table].column(reference.columns[0])
        target = tables[reference.parent].column(reference.targets[0])
        if (
            reference.is_own
            or len(numbers) != len(keys)
            or not {child.type, target.type} <= {"INTEGER", "NUMERIC"}
        ):
            return []
        mask = 2 ** min(20, (32 * len(numbers)).bit_length()) - 1
        wanted = bytearray(mask + 1)
        for number in numbers:
            wanted[number & mask] = 1
        low_bits = clause.c[child.name].op("&")(sa.literal_column(str(mask)))
        byte = sa.func.substr(sa.literal(bytes(wanted)), low_bits.op("+")(sa.literal_column("1")), 1)
        return [byte == sa.literal_column("x'01'")]

    def packed(self, table: Table, key: str, columns: Sequence[str], *, ordered: bool) -> Iterator[Packed]:
        """SQLite joins the values itself, which is five times as fast as making a Python object of each."""
        rowid = self.session.rowids[table.name]
        if (
            rowid is None
            or table.column(key).type != "INTEGER"
            or (ordered and not self._is_rowid(table, key))
        ):
            yield from super().packed(table, key, columns, ordered=ordered)
            return
        raw, name, key = self.session.raw, double_quote(table.name), double_quote(key)
        values = [_as_text(table.column(column)) for column in columns]
        joined = ", ".join(f"group_concat({value}, '{SEPARATOR}')" for value in [key, *values])
        rows = f"FROM {name} NOT INDEXED WHERE {rowid} BETWEEN ? AND ? AND {key} IS NOT NULL"
        [(first, end)] = raw.execute(
            f"SELECT (SELECT min({rowid}) FROM {name}), (SELECT max({rowid}) FROM {name})"
        )
        while first is not None:
            after = f"SELECT {rowid} FROM {name} WHERE {rowid} >= ? ORDER BY 1 LIMIT 1 OFFSET {BATCH_ROWS}"
            [following] = raw.execute(after, (first,)).fetchone() or [None]
            span = (first, end if following is None else following - 1)
            [(count, others, *texts)] = raw.execute(
                f"SELECT count(*), sum(typeof({key}) <> 'integer'), {joined} {rows}", span
            )
            texts = [text or "" for text in texts]
            if count and not others and all(text.count(SEPARATOR) == count - 1 for text in texts):
                yield Packed(texts[0], texts[1:])
            else:
                yield from pack_batches(raw.execute(f"SELECT {', '.join([key, *values])} {rows}", span))
            first = following

    def _is_rowid(self, table: Table, column: str) -> bool:
        """Return whether a column is the table's rowid, which is the only primary key without an index."""
        indexes = "SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'"
        keys = self.session.raw.execute("SELECT name FROM pragma_table_info(?) WHERE pk", (table.name,))
        return list(keys) == [(column,)] and not self.session.raw.execute(indexes, (table.name,)).fetchall()

    def tally(self, shop: Shop) -> Tally:
        raw = self.session.raw
        if shop.has_plain_orders:
            return measure.tally(raw, shop)
        # Each order is looked up among the totals that a subquery gathers, and that has no index of its own.
        raw.execute("PRAGMA automatic_index = ON")
        try:
            return super().tally(shop)
        finally:
            raw.execute("PRAGMA automatic_index = OFF")

    def fingerprints(self) -> dict[str, str]:
        session = self.session
        return {
            name: measure.fingerprint(session.raw, table, session.rowids[name])
            for name, table in session.schema.tables.items()
        }


def _as_text(column: Column) -> str:
    """Return the SQL for what `normalize.plain` makes of a column's value."""
    name = double_quote(column.name)
    if column.type in ("REAL", "BLOB"):
        whole = f"CAST({name} AS INTEGER)"
        return f"CASE WHEN typeof({name}) = 'real' AND {name} = {whole} THEN {whole} ELSE coalesce({name}, '') END"
    return f"coalesce({name}, '')"
