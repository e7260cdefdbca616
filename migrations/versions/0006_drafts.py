"""The review app keeps what a person has chosen but not yet submitted, and a mapping as it was typed."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

# A draft becomes a decision in its owner's name, so nobody else may write it. A reviewer erases and prunes anyone's.
_GUARD = """
BEGIN
    IF TG_OP <> 'INSERT' AND OLD.person <> session_user
        AND NOT (TG_OP = 'DELETE' AND has_table_privilege('plan_approvals', 'INSERT'))
        OR TG_OP <> 'DELETE' AND NEW.person <> session_user THEN
        RAISE insufficient_privilege USING MESSAGE = 'a role can change only its own drafts';
    END IF;
    RETURN coalesce(NEW, OLD);
END
"""


def upgrade() -> None:
    op.create_table(
        "drafts",
        sa.Column("person", sa.Text, primary_key=True),
        sa.Column("database", sa.Text, primary_key=True),
        sa.Column("topic", sa.Text, primary_key=True),
        sa.Column("name_hash", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("customers", sa.Text, nullable=False),
        sa.Column("at", sa.Text, nullable=False),
    )
    op.create_table(
        "mapping_texts",
        sa.Column("database", sa.Text, sa.ForeignKey("databases.id"), primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
    )
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":
        schema = connection.exec_driver_sql("SELECT quote_ident(current_schema())").scalar_one()
        connection.exec_driver_sql(
            f"CREATE FUNCTION guard_draft() RETURNS trigger LANGUAGE plpgsql "
            f"SET search_path = {schema}, pg_temp AS $${_GUARD}$$;"
            "REVOKE ALL ON FUNCTION guard_draft FROM PUBLIC;"
            "CREATE TRIGGER guard_draft BEFORE INSERT OR UPDATE OR DELETE ON drafts "
            "FOR EACH ROW EXECUTE FUNCTION guard_draft()",
            execution_options={"no_parameters": True},
        )
