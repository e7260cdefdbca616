"""Kata's tables in the ledger, as queries see them. Their schema comes from the migrations."""

from rehearsal.ledger import table

SETTINGS = table("kata_settings", "name value")
CALLS = table(
    "kata_calls", "id at conversation turn request tool ok imported size duration_ms arguments result"
)
REQUESTS = table("kata_requests", "at conversation request seconds tokens")
ROUTINES = table("kata_routines", "number body")
RUNS = table("kata_runs", "id at routine status calls requests tokens seconds conversation body")
