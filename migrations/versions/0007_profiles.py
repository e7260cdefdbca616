"""Each source keeps its profile, whole. One connected before this has NULL, and so no profile."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("sources", sa.Column("profile", sa.Text))
