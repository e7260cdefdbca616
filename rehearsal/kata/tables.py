"""Kata's tables in the ledger, as queries see them. Their schema comes from the migrations."""

import sqlalchemy as sa


def _table(name: str, columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()))


SETTINGS = _table("kata_settings", "name value")
CALLS = _table(
    "kata_calls", "id at conversation turn request tool ok imported size duration_ms arguments result"
)
REQUESTS = _table("kata_requests", "at conversation request seconds tokens")
ROUTINES = _table("kata_routines", "number body")
RUNS = _table("kata_runs", "id at routine status calls requests tokens seconds conversation body")
