"""What only a ledger on PostgreSQL has: indexes for its long lists, and rules that the server enforces.

Grants say which tables a role may write. These triggers say what it may write there, whichever program it uses.
A person is `session_user`, which `SET ROLE` does not change. A reviewer is whoever may insert an approval.
"""

from alembic import op

revision = "0004"
down_revision = "0003"

# Ids, times and names sort by their bytes, as on SQLite, whatever the database's language.
_COLLATIONS = """
ALTER TABLE plans ALTER id TYPE text COLLATE "C", ALTER created_at TYPE text COLLATE "C";
ALTER TABLE plan_bodies ALTER plan TYPE text COLLATE "C";
ALTER TABLE plan_drifts ALTER plan TYPE text COLLATE "C";
ALTER TABLE plan_approvals ALTER plan TYPE text COLLATE "C";
ALTER TABLE forwards ALTER plan TYPE text COLLATE "C";
ALTER TABLE sources ALTER name TYPE text COLLATE "C";
"""

# A customer's key can hold a NUL or half a surrogate pair. JSON escapes those, and jsonb refuses them.
_INDEXES = r"""
CREATE FUNCTION audit_json(body text) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (CASE WHEN strpos(body, E'\\u') = 0 THEN body ELSE regexp_replace(
        replace(body, E'\\\\', E'\\u005c'),
        E'\\\\u0000|\\\\ud[89ab]..(?!\\\\ud[c-f])|(?<!\\\\ud[89ab]..)\\\\ud[c-f]..', E'\\\\ufffd', 'g') END)::jsonb
$$;
CREATE INDEX audit_events_plan ON audit_events ((audit_json(body) #>> '{plan}') COLLATE "C");
CREATE INDEX audit_events_family ON audit_events ((audit_json(body) #>> '{details,family}') COLLATE "C");
CREATE INDEX audit_events_source ON audit_events ((audit_json(body) #>> '{source}') COLLATE "C", seq);
CREATE INDEX audit_events_at ON audit_events ((audit_json(body) #>> '{at}') COLLATE "C");
CREATE INDEX audit_events_customers ON audit_events
    USING gin ((audit_json(body) #> '{customers}') jsonb_path_ops);
CREATE INDEX plans_open ON plans (id) INCLUDE (database, source, kind, setup, readiness)
    WHERE state IS NULL AND successor IS NULL;
"""

# The number of the last event, which shows that the end of the chain was cut off. A sequence would not roll back.
_HEAD = """
CREATE TABLE audit_head (seq integer NOT NULL);
INSERT INTO audit_head VALUES (0);
"""

_ADVANCE_HEAD = """
BEGIN
    UPDATE audit_head SET seq = greatest(seq, (SELECT max(seq) FROM audit_events));
    RETURN NULL;
END
"""

_GUARD_EVENT = """
DECLARE
    event jsonb := audit_json(NEW.body);
    previous text := coalesce((SELECT hash FROM audit_events ORDER BY seq DESC LIMIT 1), repeat('0', 64));
BEGIN
    IF event->>'role' IS DISTINCT FROM session_user OR event->>'by' IS DISTINCT FROM session_user THEN
        RAISE insufficient_privilege USING MESSAGE = 'an event must name the role that records it';
    END IF;
    IF NOT has_table_privilege('plan_approvals', 'INSERT')
        AND coalesce(event->>'event', '') NOT IN ('proposed', 'revised', 'stale', 'refused') THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a reviewer may record that';
    END IF;
    IF (NEW.seq, NEW.seq::text, previous, NEW.hash) IS DISTINCT FROM (
        (SELECT seq + 1 FROM audit_head), event->>'seq', event->>'previous',
        encode(sha256(convert_to(NEW.body, 'UTF8')), 'hex')
    ) THEN
        RAISE insufficient_privilege USING MESSAGE = 'an event must continue the chain';
    END IF;
    RETURN NEW;
END
"""

_GUARD_APPROVAL = """
BEGIN
    IF NEW.person <> session_user OR NEW.name <> session_user THEN
        RAISE insufficient_privilege USING MESSAGE = 'a role can approve only as itself';
    END IF;
    RETURN NEW;
END
"""

_GUARD_NEW_PLAN = """
BEGIN
    IF num_nonnulls(NEW.state, NEW.approved_by, NEW.receipt, NEW.seal) > 0 THEN
        RAISE insufficient_privilege USING MESSAGE = 'a new plan is neither approved nor applied';
    END IF;
    IF NEW.proposed_by IS DISTINCT FROM
        coalesce((SELECT proposed_by FROM plans WHERE id = NEW.parent), session_user::text) THEN
        RAISE insufficient_privilege USING MESSAGE = 'a role can propose only as itself';
    END IF;
    RETURN NEW;
END
"""

_GUARD_PLAN = """
DECLARE
    was text := coalesce(OLD.state, 'open');
    becomes text := coalesce(NEW.state, 'open');
BEGIN
    IF TG_OP = 'DELETE' THEN
        IF was NOT IN ('open', 'stale') THEN
            RAISE insufficient_privilege USING MESSAGE = 'a plan that was applied stays on record';
        END IF;
        RETURN OLD;
    END IF;
    IF NOT has_table_privilege('plan_approvals', 'INSERT') THEN
        -- Anyone who looks at a plan may find it fresh, just as someone else starts to apply it.
        IF (to_jsonb(NEW) - 'token') <> (to_jsonb(OLD) - 'token')
            AND NOT (was IN ('open', 'stale') AND becomes IN (was, 'stale') AND OLD.successor IS NULL) THEN
            RAISE insufficient_privilege USING MESSAGE = 'only a reviewer may apply or settle a plan';
        END IF;
    ELSIF was IN ('applied', 'undone') AND becomes NOT IN ('applied', 'undone') THEN
        RAISE insufficient_privilege USING MESSAGE = 'a plan applies once';
    ELSIF was IN ('open', 'stale') AND becomes NOT IN ('open', 'stale') THEN
        IF becomes <> 'applying' OR NEW.approved_by IS DISTINCT FROM session_user OR 1 + (
            SELECT count(*) FROM plan_approvals
            WHERE plan = OLD.id AND digest = OLD.digest AND person <> session_user
        ) < (SELECT approvals FROM quorums JOIN databases USING (identity) WHERE id = OLD.database) THEN
            RAISE insufficient_privilege USING MESSAGE = 'the plan lacks an approval';
        END IF;
    END IF;
    RETURN NEW;
END
"""

_GUARD_QUORUM = """
BEGIN
    IF TG_OP = 'DELETE' OR NEW.identity <> OLD.identity OR (NEW.approvals < OLD.approvals AND OLD.approvals > (
        SELECT count(*) FROM quorum_requests WHERE identity = OLD.identity AND approvals = NEW.approvals
    )) THEN
        RAISE insufficient_privilege USING MESSAGE = 'too few people have asked for fewer approvals';
    END IF;
    DELETE FROM quorum_requests WHERE identity = OLD.identity;
    RETURN NEW;
END
"""

_GUARD_RELINK = """
BEGIN
    IF coalesce((SELECT approvals FROM quorums WHERE identity = NEW.identity), 1)
        < (SELECT approvals FROM quorums WHERE identity = OLD.identity) THEN
        RAISE insufficient_privilege USING MESSAGE = 'a database that moves keeps its number of approvals';
    END IF;
    RETURN NEW;
END
"""


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        return
    for script in (_COLLATIONS, _INDEXES, _HEAD):
        _run(script)
    _trigger("advance_head", "AFTER INSERT ON audit_events FOR EACH STATEMENT", _ADVANCE_HEAD, "DEFINER")
    _trigger("guard_event", "BEFORE INSERT ON audit_events FOR EACH ROW", _GUARD_EVENT)
    _trigger("guard_approval", "BEFORE INSERT OR UPDATE ON plan_approvals FOR EACH ROW", _GUARD_APPROVAL)
    _trigger("guard_request", "BEFORE INSERT OR UPDATE ON quorum_requests FOR EACH ROW", _GUARD_APPROVAL)
    _trigger("guard_new_plan", "BEFORE INSERT ON plans FOR EACH ROW", _GUARD_NEW_PLAN)
    _trigger("guard_plan", "BEFORE UPDATE OR DELETE ON plans FOR EACH ROW", _GUARD_PLAN)
    _trigger("guard_quorum", "BEFORE UPDATE OR DELETE ON quorums FOR EACH ROW", _GUARD_QUORUM)
    _trigger("guard_relink", "BEFORE UPDATE ON databases FOR EACH ROW", _GUARD_RELINK)


def _trigger(name: str, when: str, body: str, security: str = "INVOKER") -> None:
    schema = op.get_bind().exec_driver_sql("SELECT quote_ident(current_schema())").scalar_one()
    # With pg_temp last, a caller's temporary table cannot stand in for one of the ledger's.
    _run(
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SECURITY {security} "
        f"SET search_path = {schema}, pg_temp AS $${body}$$;"
        f"REVOKE ALL ON FUNCTION {name} FROM PUBLIC;"
        f"CREATE TRIGGER {name} {when} EXECUTE FUNCTION {name}()"
    )


def _run(script: str) -> None:
    op.get_bind().exec_driver_sql(script, execution_options={"no_parameters": True})
