"""The first ledger: the audit trail, sources, plans and what is remembered about customers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _text(name: str, *extra: sa.ForeignKey, **options: bool) -> sa.Column[str]:
    return sa.Column(name, sa.Text, *extra, **{"nullable": False, **options})


def upgrade() -> None:
    op.create_table(
        "audit_events",
        sa.Column("seq", sa.Integer, primary_key=True),
        _text("body"),
        _text("hash"),
        _text("reason", nullable=True),
        _text("salt", nullable=True),
        sqlite_autoincrement=True,
    )
