"""Reading a SQLite file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Reads, Tally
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
            )
            for row in self.connection.execute(query).all():
                found[positions[row[0]]].append(row[1:])
        return found

    def tally(self, shop: Shop) -> Tally:
        return measure.tally(self.session.raw, shop)

    def fingerprints(self) -> dict[str, str]:
        session = self.session
        return {
            name: measure.fingerprint(session.raw, table, session.rowids[name])
            for name, table in session.schema.tables.items()
        }
