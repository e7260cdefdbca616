"""Kata's tables in the ledger, as the newest migration leaves them."""

import sqlalchemy as sa

from rehearsal.ledger.sql import Flag
from rehearsal.ledger.tables import metadata

SETTINGS = sa.Table(
    "kata_settings",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

CALLS = sa.Table(
    "kata_calls",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("turn", sa.Text, nullable=False),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("tool", sa.Text, nullable=False),
    sa.Column("ok", Flag, nullable=False),
    sa.Column("imported", Flag, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("duration_ms", sa.Float),
    sa.Column("arguments", sa.Text),
    sa.Column("result", sa.Text),
    sa.Index("kata_calls_at", "at", "size"),
    sa.Index("kata_calls_turn", "conversation", "turn", "imported"),
    sqlite_autoincrement=True,
)

REQUESTS = sa.Table(
    "kata_requests",
    metadata,
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("seconds", sa.Float),
    sa.Column("tokens", sa.Integer),
    sa.Index("kata_requests_at", "at"),
)

ROUTINES = sa.Table(
    "kata_routines",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
    sqlite_autoincrement=True,
)

RUNS = sa.Table(
    "kata_runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("routine", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("calls", sa.Integer, nullable=False),
    sa.Column("requests", sa.Integer, nullable=False),
    sa.Column("tokens", sa.Integer),
    sa.Column("seconds", sa.Float),
    sa.Column("conversation", sa.Text),
    sa.Column("body", sa.Text),
    sa.Index("kata_runs_routine", "routine", "id"),
    sqlite_autoincrement=True,
)


def insert_row(connection: sa.Connection, statement: sa.Insert) -> int:
    """Run an insert of one row, and return the row's new key."""
    key = connection.execute(statement).inserted_primary_key
    assert key is not None
    return int(key[0])
