"""Each source keeps the effects of the triggers that a person approved, or NULL if nobody opted in."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("sources", sa.Column("effects", sa.Text))
