"""Applying an approved plan: check, write and verify under one lock, or write nothing."""

import time
from contextlib import suppress
from dataclasses import dataclass

from rehearsal import cells
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import tables
from rehearsal.models import Plan, Receipt
from rehearsal.ops.changes import Change
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import gather
from rehearsal.plans import approvals, recover, stale, status, store, views
from rehearsal.plans.body import PlanBody
from rehearsal.plans.checking import verify
from rehearsal.plans.store import Drift, PlanRow
from rehearsal.plans.triggers import accounted
from rehearsal.proposal import checked_reason
from rehearsal.registry import quorum
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.runtime import progress
from rehearsal.runtime.actor import Actor
from rehearsal.shop import refusals
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Rejected, Session
from rehearsal.sources.reader import Reader
from rehearsal.wording import listed

_WAIT_SECONDS = 120


def approve(context: Context, actor: Actor, plan: str, digest: str, reason: str | None) -> Plan:
    """Record a person's approval of a ready plan that has this digest. The source is not written."""
    entry, body = store.load(context, plan)
    reason = checked_reason(reason) if reason else None
    status.require_here(context, entry)
    _record_approval(context, actor, entry, body, digest, reason)
    return views.view(context, store.find(context, entry.id), body)


def _record_approval(
    context: Context, actor: Actor, entry: PlanRow, body: PlanBody, digest: str, reason: str | None
) -> None:
    status.recheck(context, entry, body)
    with context.ledger.write() as connection:
        status.require_applicable(
            context, connection, store.entry(connection, entry.id), body, digest, now=False
        )
        approvals.add(connection, actor, entry, body, reason)


def apply(context: Context, actor: Actor, plan: str, digest: str, reason: str | None) -> Receipt:
    """Apply a ready plan that has this digest, and return its receipt. This counts as one approval."""
    entry = store.find(context, plan)
    reason = checked_reason(reason) if reason else None
    status.require_here(context, entry)
    with context.ledger.lock(entry.database, _WAIT_SECONDS) as locked:
        if not locked:
            raise RehearsalError(
                "source_busy", f"Another plan is being applied to {entry.source}. Try again later."
            )
        with context.ledger.read() as connection:
            entry = store.entry(connection, entry.id)
            body = store.body(context, connection, entry)
            status.require_applicable(context, connection, entry, body, digest)
            needs_others = quorum.needed(connection, body.setup.identity) > 1
        if needs_others:
            _record_approval(context, actor, entry, body, digest, reason)
            with context.ledger.read() as connection:
                approvals.require_enough(connection, actor, entry, body)
        application = _Application(context, actor, entry, body, reason)
        try:
            seconds = application.run()
        except BaseException as error:
            return application.settle_after(error)
        progress.report("Recording the receipt")
        try:
            with context.ledger.write() as connection:
                return status.mark_applied(connection, actor, entry, body, seconds, application.logged)
        except Exception as error:
            raise _no_receipt(entry, error) from error


@dataclass
class _Application:
    context: Context
    actor: Actor
    entry: PlanRow
    body: PlanBody
    reason: str | None
    committing: bool = False
    logged: dict[str, int] | None = None

    def run(self) -> float:
        """Lock, compare, write, verify and commit. Returns how long the source was locked."""
        context, entry = self.context, self.entry
        source = store.source(context, entry)
        progress.report("Locking the source and comparing it with the plan")
        with source.database().lock_and_read(self._compare) as (session, (reader, reasons)):
            if not reasons:
                self._write(source, reader)
                status.require_on_record(context, entry)
                self.committing = True
                session.commit()
                return time.perf_counter() - session.locked_at
        status.mark_stale(context, self.actor, entry, reasons)
        raise status.stale_error(entry, reasons)

    def _compare(self, session: Session) -> tuple[Reader, list[str]]:
        """The rows that the plan relies on, and how they have changed since the rehearsal."""
        reader = Reader(session)
        return reader, stale.in_source(self.body, reader)

    def _write(self, source: SourceConfig, reader: Reader) -> None:
        """Record the approval and write the changes, and raise unless the result is the rehearsal's."""
        body = self.body
        shop = body.shop(reader.session.schema)
        refusals.check(shop, allow_inert=source.allow_inert)
        drift = _drift(shop, body, reader)
        status.mark_applying(self.context, self.actor, self.entry, body, drift, self.reason)
        writes = store.drifted(body, drift).writes
        progress.report("Writing and verifying")
        if body.triggers:
            self.logged = accounted.write(self.entry.id, shop, body, writes, reader)
        else:
            self._write_without_triggers(shop, writes, reader)

    def _write_without_triggers(self, shop: Shop, writes: list[Change], before: Reader) -> None:
        session, after = before.session, Reader(before.session)
        try:
            for part in session.writes.split_into_rounds(writes):
                execute(session, gather(shop.schema, part))
        except Rejected as error:
            raise _differs(self.entry, f"the database refused it ({error})") from None
        measured = verify.measure(shop, self.body, writes, before, after)
        if faults := verify.faults(shop, self.body, writes, measured, before, after):
            raise _differs(self.entry, listed(faults, 5, " ").removesuffix("."))

    def settle_after(self, error: BaseException) -> Receipt:
        """Leave a true status, whatever stopped `run`, and raise unless the commit turns out to have happened."""
        context, entry = self.context, self.entry
        if not self.committing:
            # If the ledger fails too, the plan stays `applying`, and `recover` finds that nothing was written.
            with suppress(Exception), context.ledger.write() as connection:
                if store.entry(connection, entry.id).state == "applying":
                    status.mark_not_applied(connection, self.actor, entry)
            raise error
        try:
            found = recover.from_evidence(context, self.actor, entry).status
        except Exception:
            found = "applying"
        if not isinstance(error, Exception):
            raise error
        if found == "applied":
            return Receipt.model_validate_json(store.find(context, entry.id).receipt or "")
        if found in tables.UNSETTLED:
            raise RehearsalError(
                "outcome_unknown",
                f"The commit of plan {entry.id} was interrupted, and it may or may not have happened.",
                NextStep("recover_when_reachable"),
            ) from error
        if isinstance(error, RehearsalError) and error.code == "outcome_unknown":
            raise RehearsalError(
                "not_applied",
                f"The commit of plan {entry.id} was interrupted, and nothing was written. Apply it again.",
            ) from None
        raise error


def _drift(shop: Shop, body: PlanBody, reader: Reader) -> Drift:
    """The customers' rows that have changed since the rehearsal in a column that the plan ignores.

    They are recorded because an undo must restore what was really there, such as the latest login.
    """
    table = shop.customers
    ignored = {table.position[name] for watch in body.watches for name in watch.ignored}
    if not ignored:
        return []
    key = table.position[shop.key]
    current = {row[key]: row for row in reader.seen(table.name).values()}
    drift: Drift = []
    for number, change in enumerate(body.writes):
        if change.table != table.name or not change.before:
            continue
        before, after = current[change.before[key]], change.after
        if not cells.same(before, change.before):
            if after:
                after = tuple(before[n] if n in ignored else cell for n, cell in enumerate(after))
            drift.append((number, before, after))
    return drift


def _differs(entry: PlanRow, cause: str) -> RehearsalError:
    return RehearsalError(
        "verification_failed",
        f"Plan {entry.id} did not do what its rehearsal did, so it was rolled back and nothing was written: {cause}.",
        NextStep("refresh", plan=entry.id),
    )


def _no_receipt(entry: PlanRow, error: Exception) -> RehearsalError:
    cause = error.for_any_face() if isinstance(error, RehearsalError) else type(error).__name__
    return RehearsalError(
        "receipt_not_recorded",
        f"Plan {entry.id} was applied and committed to {entry.source}. Only its receipt could not be recorded "
        f"({cause.removesuffix('.')}).",
        NextStep("recover_receipt"),
    )
