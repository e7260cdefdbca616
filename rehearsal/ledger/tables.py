"""The ledger's tables as the newest migration leaves them. Kata adds its own to `metadata`.

Times are UTC text that sorts as time does. A column's `key` is its name in code, where the stored name differs.
"""

import sqlalchemy as sa

from rehearsal.ledger.sql import Flag, JsonText

metadata = sa.MetaData()

UNSETTLED = ("applying", "uncertain")
"""The values of `plans.state` under which a plan may or may not have changed its source."""
WRITTEN = (*UNSETTLED, "applied", "undone")
"""The values of `plans.state` under which a plan has changed its source, or may have."""

audit_events = sa.Table(
    "audit_events",
    metadata,
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("salt", sa.Text),
    sqlite_autoincrement=True,
)

databases = sa.Table(
    "databases",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("identity", sa.Text, nullable=False, unique=True),
    sa.Column("dialect", sa.Text, nullable=False),
    sa.Column("saved", JsonText, nullable=False),
    sa.Column("sample", Flag, nullable=False),
)

sources = sa.Table(
    "sources",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("database", sa.Text, sa.ForeignKey("databases.id"), nullable=False, index=True),
    sa.Column("location", sa.Text, nullable=False),
    sa.Column("given", JsonText, nullable=False),
    sa.Column("detected", JsonText, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("rules", JsonText, nullable=False),
    sa.Column("connected_at", sa.Text, nullable=False),
    sa.Column("allow_inert", Flag, nullable=False),
    sa.Column("password_env", sa.Text),
    sa.Column("detection", JsonText, nullable=False, server_default="{}"),
    sa.Column("effects", JsonText),
    sa.Column("profile", JsonText),
)

plans = sa.Table(
    "plans",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("database", sa.Text, sa.ForeignKey("databases.id"), nullable=False, index=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("family", sa.Text, nullable=False),
    sa.Column("created_at", sa.Text, nullable=False),
    sa.Column("proposed_by", sa.Text, nullable=False),
    sa.Column("face", sa.Text, nullable=False),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("readiness", sa.Text, nullable=False),
    sa.Column("setup", sa.Text, nullable=False),
    sa.Column("merges", sa.Integer, nullable=False),
    sa.Column("open_conflicts", sa.Integer, nullable=False),
    sa.Column("parent", sa.Text),
    sa.Column("successor", sa.Text),
    sa.Column("reverses", sa.Text),
    sa.Column("token", sa.Text),
    sa.Column("reasons", sa.Text),
    sa.Column("approved_by", sa.Text),
    sa.Column("receipt", sa.Text),
    sa.Column("seal", sa.Text),
    sa.Column("state", sa.Text, index=True),
)

bodies = sa.Table(
    "plan_bodies",
    metadata,
    sa.Column("plan", sa.Text, sa.ForeignKey("plans.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

drifts = sa.Table(
    "plan_drifts",
    metadata,
    sa.Column("plan", sa.Text, sa.ForeignKey("plans.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("rows", sa.Text, nullable=False),
)

approvals = sa.Table(
    "plan_approvals",
    metadata,
    sa.Column("plan", sa.Text, sa.ForeignKey("plans.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("person", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("label", sa.Text),
    sa.Column("at", sa.Text, nullable=False),
)

quorums = sa.Table(
    "quorums",
    metadata,
    sa.Column("identity", sa.Text, primary_key=True),
    sa.Column("approvals", sa.Integer, nullable=False),
)

quorum_requests = sa.Table(
    "quorum_requests",
    metadata,
    sa.Column("identity", sa.Text, primary_key=True),
    sa.Column("person", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("approvals", sa.Integer, nullable=False),
)

key_map = sa.Table(
    "forwards",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("database", sa.Text, sa.ForeignKey("databases.id"), nullable=False, index=True),
    sa.Column("plan", sa.Text, sa.ForeignKey("plans.id"), nullable=False, index=True),
    sa.Column("old", JsonText, nullable=False),
    sa.Column("new", JsonText, nullable=False),
    sa.Column("old_marks", sa.Text, key="old_detail_hashes", nullable=False),
    sa.Column("new_marks", sa.Text, key="new_detail_hashes", nullable=False),
    sa.Column("undone_by", sa.Text),
    sa.Column("restored_as", JsonText),
    sqlite_autoincrement=True,
)

pairs = sa.Table(
    "pairs",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("database", sa.Text, sa.ForeignKey("databases.id"), nullable=False, index=True),
    sa.Column("customers", JsonText, nullable=False),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("since", sa.Integer, nullable=False),
)

drafts = sa.Table(
    "drafts",
    metadata,
    sa.Column("person", sa.Text, primary_key=True),
    sa.Column("database", sa.Text, primary_key=True),
    sa.Column("topic", sa.Text, primary_key=True),
    sa.Column("name_hash", sa.Text, primary_key=True),
    sa.Column("name", JsonText, nullable=False),
    sa.Column("value", JsonText, nullable=False),
    sa.Column("customers", JsonText, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
)

mapping_texts = sa.Table(
    "mapping_texts",
    metadata,
    sa.Column("database", sa.Text, sa.ForeignKey("databases.id"), primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
)


def plan_id_starts_with(typed: object, column: sa.ColumnElement[str] = plans.c.id) -> sa.ColumnElement[bool]:
    """Build the condition that a plan's id begins with what a person typed."""
    prefix = typed.strip().lower() if isinstance(typed, str) else ""
    if not (prefix.isascii() and prefix.isalnum() and len(prefix) <= 64):
        return sa.false()
    # A range can use the index, which LIKE cannot. Ids are hexadecimal, so "g" sorts after any ending.
    return sa.and_(column >= prefix, column < f"{prefix}g")
