"""Kata's tables: what was observed, the routines found in it, and their runs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "kata_settings", sa.Column("name", sa.Text, primary_key=True), *_required(sa.Text, "value")
    )
    op.create_table(
        "kata_calls",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.Text, "at", "conversation", "turn", "request", "tool"),
        *_required(sa.Integer, "ok", "imported", "size"),
        sa.Column("duration_ms", sa.Float),
        sa.Column("arguments", sa.Text),
        sa.Column("result", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("kata_calls_at", "kata_calls", ["at", "size"])
    op.create_index("kata_calls_turn", "kata_calls", ["conversation", "turn", "imported"])
    op.create_table(
        "kata_requests",
        *_required(sa.Text, "at", "conversation", "request"),
        sa.Column("seconds", sa.Float),
        sa.Column("tokens", sa.Integer),
    )
    op.create_index("kata_requests_at", "kata_requests", ["at"])
    op.create_table(
        "kata_routines",
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(sa.Text, "body"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "kata_runs",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(sa.Text, "at", "routine", "status"),
        *_required(sa.Integer, "calls", "requests"),
        sa.Column("tokens", sa.Integer),
        sa.Column("seconds", sa.Float),
        sa.Column("conversation", sa.Text),
        sa.Column("body", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("kata_runs_routine", "kata_runs", ["routine", "id"])
