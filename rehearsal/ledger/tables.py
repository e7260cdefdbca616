"""The ledger tables that merging owns. Their definitions are in the migrations."""

from rehearsal.ledger import table

databases = table("databases", "id identity dialect saved sample")
sources = table(
    "sources", "name database location given detected scope rules connected_at allow_inert password_env"
)
plans = table(
    "plans",
    "number id database source kind digest family created_at proposed_by face summary readiness setup merges "
    "open_conflicts parent successor reverses token reasons approved_by receipt seal state",
)
bodies = table("plan_bodies", "plan body")
drifts = table("plan_drifts", "plan rows")
forwards = table("forwards", "number database plan old new old_marks new_marks undone_by restored_as")
pairs = table("pairs", "number database customers by reason at since")
