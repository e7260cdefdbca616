"""Each source keeps its complete mapping, with the basis of each entry."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("sources", sa.Column("detection", sa.Text, nullable=False, server_default="{}"))
