"""Reading a SQLite file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Cell, Row
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Reads, Tally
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

    def tally(self, shop: Shop) -> Tally:
        return measure.tally(self.session.raw, shop)

    def fingerprints(self) -> dict[str, str]:
        session = self.session
        return {
            name: measure.fingerprint(session.raw, table, session.rowids[name])
            for name, table in session.schema.tables.items()
        }
