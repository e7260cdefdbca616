"""Several people can approve a plan, and a database can require that they do."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "plan_approvals",
        sa.Column("plan", sa.Text, sa.ForeignKey("plans.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("person", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("at", sa.Text, nullable=False),
    )
    op.create_table(
        "quorums",
        sa.Column("identity", sa.Text, primary_key=True),
        sa.Column("approvals", sa.Integer, nullable=False),
    )
    op.create_table(
        "quorum_requests",
        sa.Column("identity", sa.Text, primary_key=True),
        sa.Column("person", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("approvals", sa.Integer, nullable=False),
    )
