"""The first ledger: the audit trail, and the tables of merging and of Kata."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(*names: str) -> list[sa.Column]:
    return [sa.Column(name, sa.Text) for name in names]


def _database() -> sa.Column:
    return sa.Column("database", sa.Text, sa.ForeignKey("databases.id"), nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "audit_events",
        sa.Column("seq", sa.Integer, primary_key=True),
        *_required(sa.Text, "body", "hash"),
        *_optional("reason", "salt"),
        sqlite_autoincrement=True,
    )
    _merging()
    _kata()


def _merging() -> None:
    op.create_table(
        "databases",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("identity", sa.Text, nullable=False, unique=True),
        *_required(sa.Text, "dialect", "saved"),
        *_required(sa.Integer, "sample"),
    )
    op.create_table(
        "sources",
        sa.Column("name", sa.Text, primary_key=True),
        _database(),
        *_required(sa.Text, "location", "given", "detected", "scope", "rules", "connected_at"),
        *_required(sa.Integer, "allow_inert"),
        *_optional("password_env"),
    )
    op.create_table(
        "plans",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        _database(),
        *_required(sa.Text, "source", "kind", "digest", "family", "created_at", "proposed_by", "face"),
        *_required(sa.Text, "summary", "readiness", "setup"),
        *_required(sa.Integer, "merges", "open_conflicts"),
        *_optional("parent", "successor", "reverses", "token", "reasons", "approved_by", "receipt", "seal"),
        sa.Column("state", sa.Text, index=True),
    )
    op.create_table(
        "plan_bodies",
        sa.Column("plan", sa.Text, sa.ForeignKey("plans.id", ondelete="CASCADE"), primary_key=True),
        *_required(sa.Text, "body"),
    )
    op.create_table(
        "plan_drifts",
        sa.Column("plan", sa.Text, sa.ForeignKey("plans.id", ondelete="CASCADE"), primary_key=True),
        *_required(sa.Text, "rows"),
    )
    op.create_table(
        "forwards",
        sa.Column("number", sa.Integer, primary_key=True),
        _database(),
        sa.Column("plan", sa.Text, sa.ForeignKey("plans.id"), nullable=False, index=True),
        *_required(sa.Text, "old", "new", "old_marks", "new_marks"),
        *_optional("undone_by", "restored_as"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pairs",
        sa.Column("number", sa.Integer, primary_key=True),
        _database(),
        *_required(sa.Text, "customers", "by", "reason", "at"),
        *_required(sa.Integer, "since"),
    )


def _kata() -> None:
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
