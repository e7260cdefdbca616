"""A plan can have the state `discarded`. On PostgreSQL only a reviewer may give it, and nobody may take it away."""

from alembic import op

revision = "0008"
down_revision = "0007"

_GUARD = """
BEGIN
    IF NOT has_table_privilege('plan_approvals', 'INSERT')
        AND (to_jsonb(NEW) - 'token') <> (to_jsonb(OLD) - 'token') THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a reviewer may discard a plan';
    END IF;
    IF NEW.state IS DISTINCT FROM 'discarded' OR coalesce(OLD.state, 'open') NOT IN ('open', 'stale', 'discarded') THEN
        RAISE insufficient_privilege USING MESSAGE = 'a discarded plan was never applied, and never will be';
    END IF;
    RETURN NEW;
END
"""

# `guard_plan` knows no such state, so it now leaves those rows to the guard above.
_TRIGGERS = """
REVOKE ALL ON FUNCTION guard_discarded FROM PUBLIC;
DROP TRIGGER guard_plan ON plans;
CREATE TRIGGER guard_plan BEFORE UPDATE ON plans FOR EACH ROW
    WHEN (OLD.state IS DISTINCT FROM 'discarded' AND NEW.state IS DISTINCT FROM 'discarded')
    EXECUTE FUNCTION guard_plan();
CREATE TRIGGER guard_plan_deletion BEFORE DELETE ON plans FOR EACH ROW
    WHEN (OLD.state IS DISTINCT FROM 'discarded') EXECUTE FUNCTION guard_plan();
CREATE TRIGGER guard_discarded BEFORE UPDATE ON plans FOR EACH ROW
    WHEN (OLD.state = 'discarded' OR NEW.state = 'discarded') EXECUTE FUNCTION guard_discarded();
"""


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":
        schema = connection.exec_driver_sql("SELECT quote_ident(current_schema())").scalar_one()
        connection.exec_driver_sql(
            "CREATE FUNCTION guard_discarded() RETURNS trigger LANGUAGE plpgsql "
            f"SET search_path = {schema}, pg_temp AS $${_GUARD}$$;{_TRIGGERS}",
            execution_options={"no_parameters": True},
        )
