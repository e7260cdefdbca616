"""The ledger tables that merging owns. Their definitions are in the migrations."""

import sqlalchemy as sa


def _table(name: str, columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()))


databases = _table("databases", "id identity dialect saved sample")
sources = _table(
    "sources", "name database location given detected scope rules connected_at allow_inert password_env"
)
plans = _table(
    "plans",
    "number id database source kind digest family created_at proposed_by face summary readiness setup merges "
    "open_conflicts parent successor reverses token reasons approved_by receipt seal state",
)
bodies = _table("plan_bodies", "plan body")
drifts = _table("plan_drifts", "plan rows")
forwards = _table("forwards", "number database plan old new old_marks new_marks undone_by restored_as")
pairs = _table("pairs", "number database customers by reason at since")
