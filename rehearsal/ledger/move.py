"""Copying a workspace's own ledger into a shared one."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from rehearsal.errors import RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.ledger.base import Ledger
from rehearsal.ledger.postgresql import PostgreSQLLedger
from rehearsal.ledger.sqlite import FILE_NAME, SQLiteLedger
from rehearsal.models import Verdict
from rehearsal.runtime import progress
from rehearsal.runtime.actor import Actor
from rehearsal.runtime.home import Home
from rehearsal.wording import listed

# Parents come first. Kata's tables stay. So do drafts and requests for fewer approvals, which belong to no role.
_MOVED = (
    tables.databases, tables.sources, tables.quorums, tables.plans, tables.bodies, tables.drifts,
    tables.approvals, tables.key_map, tables.pairs, tables.mapping_texts, tables.audit_events,
)  # fmt: skip
_ROWS_AT_ONCE = 200


def move(home: Home, shared: Ledger, actor: Actor) -> Verdict:
    """Copy the ledger in `home` into an empty shared one, in one transaction, and return the verdict on its chain."""
    if not isinstance(shared, PostgreSQLLedger):
        raise RehearsalError("invalid_ledger", "Say where to move the ledger: give the shared ledger's URL.")
    with _snapshot(home) as local, local.read() as origin:
        progress.report("Checking the audit chain")
        before = _require_movable(origin, home)
        with shared.loading() as target:
            if any(target.scalar(sa.select(sa.exists().select_from(table))) for table in _MOVED):
                raise RehearsalError(
                    "ledger_not_empty",
                    f"The ledger {shared.location} has a history already, and two chains cannot be joined. Move "
                    "this one to a new database.",
                )
            for table in _MOVED:
                progress.report(f"Copying {table.name}")
                _copy(table, origin, target)
            # An open plan needs authenticated approvals from now on. The earlier ones stay in the chain.
            unapplied = sa.select(tables.plans.c.id).where(tables.plans.c.receipt.is_(None))
            target.execute(tables.approvals.delete().where(tables.approvals.c.plan.in_(unapplied)))
            if audit.verify(target) != before:
                raise RehearsalError("audit_damaged", "The chain changed on its way, so nothing was moved.")
            audit.record(target, "moved", actor, events=before.events, head=before.head)
    return before


@contextmanager
def _snapshot(home: Home) -> Iterator[SQLiteLedger]:
    """Open a copy of the local ledger. Opening the original would upgrade it."""
    path = home.path / FILE_NAME
    if not path.is_file():
        raise RehearsalError(
            "nothing_to_move", f"There is no ledger in {home.path}. Give the workspace that has one."
        )
    # A reader leaves a new log behind, and a writer folds an old one into the file.
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    with tempfile.TemporaryDirectory(prefix="rehearsal-ledger-") as folder:
        try:
            with (
                closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True)) as original,
                closing(sqlite3.connect(Path(folder) / FILE_NAME)) as copy,
            ):
                original.backup(copy)
        except sqlite3.Error as error:
            raise RehearsalError(
                "ledger_unavailable", f"Cannot copy the ledger {path}: {error}. Check the file and the disk."
            ) from None
        with closing(SQLiteLedger(Home(folder))) as ledger:
            yield ledger


def _require_movable(origin: sa.Connection, home: Home) -> Verdict:
    plans = tables.plans
    if unsettled := list(origin.scalars(sa.select(plans.c.id).where(plans.c.state.in_(tables.UNSETTLED)))):
        raise RehearsalError(
            "recovery_needed",
            f"Plan {listed(unsettled)} is not settled. Recover it in {home.path}, without the shared ledger, and "
            "then move.",
        )
    verdict = audit.verify(origin)
    if verdict.problems:
        raise RehearsalError(
            "audit_damaged",
            f"The audit trail in {home.path} is damaged, so nothing was moved. {listed(verdict.problems, 5, ' ')} "
            "Restore the ledger from a backup.",
        )
    return verdict


def _copy(table: sa.Table, origin: sa.Connection, target: sa.Connection) -> None:
    """Copy a table's rows as they are stored, without parsing their JSON."""
    stored = sa.table(table.name, *(sa.column(column.name) for column in table.c))
    for rows in origin.execute(sa.select(stored)).mappings().partitions(_ROWS_AT_ONCE):
        target.execute(stored.insert(), list(map(dict, rows)))
