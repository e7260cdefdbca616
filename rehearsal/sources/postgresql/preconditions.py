"""What the server must allow before a table is written. A rehearsal asks too, so a refusal comes before approval."""

from typing import TYPE_CHECKING

import psycopg
import sqlalchemy as sa

from rehearsal.errors import RehearsalError
from rehearsal.shop.schema import Event
from rehearsal.sources.base.session import double_quote

if TYPE_CHECKING:
    from rehearsal.sources.postgresql.session import PostgreSQLSession

# One row for each part of the table (itself, or its partitions) that a publication sends this event of.
_PUBLISHED = sa.text("""
SELECT c.oid::regclass::text AS name, p.pubname::text AS publication,
    c.relreplident = 'f' OR EXISTS (
        SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
            AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
    ) AS has_identity,
    has_table_privilege(CAST(:table AS regclass), :event) AS may_write
FROM pg_publication p, pg_get_publication_tables(p.pubname::text) published, pg_class c
WHERE CASE :event WHEN 'update' THEN p.pubupdate ELSE p.pubdelete END AND c.relkind = 'r'
    AND (c.oid = CAST(:table AS regclass) OR pg_partition_root(c.oid) = CAST(:table AS regclass))
    AND (c.oid = published.relid OR published.relid IN (SELECT relid FROM pg_partition_ancestors(c.oid)))
ORDER BY 1, 2
""")


def require_replica_identity(session: "PostgreSQLSession", table: str, event: Event) -> None:
    """Raise if the table is published for logical replication in a way that forbids this update or delete."""
    details = session.details[table]
    parts = session.connection.execute(_PUBLISHED, {"table": details.full_name, "event": event}).all()
    for part in parts:
        if not part.has_identity:
            raise RehearsalError(
                "unsupported_schema",
                f"PostgreSQL would refuse to {event} rows of {part.name}: the publication {part.publication} "
                "includes that table, and it has no replica identity. Give it a primary key, or run "
                f"`ALTER TABLE {part.name} REPLICA IDENTITY FULL`, and try again.",
            )
    if not parts or not parts[0].may_write:
        return
    # A row filter or a column list must fit the identity too. Planning the statement checks that, and runs nothing.
    real = f"ONLY {details.full_name}" if details.inherited else details.full_name
    column = double_quote(session.schema.tables[table].names[0])
    statement = f"UPDATE {real} SET {column} = DEFAULT" if event == "update" else f"DELETE FROM {real}"
    try:
        with session.working_on(table), session.savepoint(keep=False):
            session.query(f"EXPLAIN {statement}")
    except psycopg.errors.InvalidColumnReference as error:
        raise RehearsalError(
            "unsupported_schema",
            f"PostgreSQL would refuse to {event} rows of {table}. {error.diag.message_detail} "
            "Change the publication or the table's replica identity, and try again.",
        ) from None


def require_row_counts(session: "PostgreSQLSession", table: str) -> None:
    """Raise if the server does not count written rows, which is how a foreign key's action is noticed."""
    if session.query("SHOW track_counts") == [("off",)]:
        raise uncounted(table)


def uncounted(table: str) -> RehearsalError:
    """Return the refusal for a table whose foreign keys could act unseen."""
    return RehearsalError(
        "unsupported_schema",
        f"Foreign keys to {table} have actions, such as ON DELETE CASCADE, and the server is not counting written "
        "rows, so a row that one of them changed would go unnoticed. Nothing was written. Have an administrator "
        "turn `track_counts` on, if only for this user: `ALTER ROLE name SET track_counts = on`.",
    )
