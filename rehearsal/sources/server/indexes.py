"""Telling a shop's owner of an index that would shorten the locks. Rehearsal never makes one."""

from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa

from rehearsal.shop.schema import Reference
from rehearsal.sources.server.session import ServerSession
from rehearsal.wording import listed

MANY_ROWS = 50_000


def advice(session: ServerSession, references: Iterable[Reference]) -> list[str]:
    """Return a note for each index without which a lookup by these references reads many rows."""
    wanted: dict[str, list[Reference]] = defaultdict(list)
    for reference in references:
        if not reference.embedding and _reads_many(session, reference):
            wanted[session.index_statement(reference)].append(reference)
    return [
        f"No index finds {listed(slow)}, so applying reads more than {MANY_ROWS:,} rows while the shop's writers "
        f"may wait. To shorten that, run this and refresh the plan: {statement};"
        for statement, slow in wanted.items()
    ]


def _reads_many(session: ServerSession, reference: Reference) -> bool:
    if session.has_index(reference.table, reference.columns, reference.filtered):
        return False
    clause = session.table(session.schema.tables[reference.table])
    rows: sa.Select[tuple[int]] = sa.select(sa.literal_column("1")).select_from(clause)
    if session.has_index(reference.table, reference.filtered):
        rows = rows.where(*session.values.where_conditions(reference, clause))
    return bool(session.reads.fetch(rows.limit(1).offset(MANY_ROWS)))
