"""Applying an approved plan: check, write and verify under one lock, or write nothing."""

import json
import time
from contextlib import suppress

import sqlalchemy as sa

from rehearsal import digests, progress
from rehearsal.actor import Actor
from rehearsal.errors import NextStep, RehearsalError, listed
from rehearsal.ledger import audit, tables
from rehearsal.models import Receipt
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import gather
from rehearsal.plans import outcome, recover, stale, store, verify
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import Drift, PlanRow
from rehearsal.proposal import checked_reason
from rehearsal.registry.context import Context
from rehearsal.shop import refusals
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Rejected
from rehearsal.sources.reader import Reader

_WAIT_SECONDS = 120


def apply(context: Context, actor: Actor, plan: str, digest: str, reason: str | None) -> Receipt:
    entry = store.find(context, plan)
    reason = checked_reason(reason) if reason else None
    with outcome.turn(context, entry, _WAIT_SECONDS) as mine:
        if not mine:
            raise RehearsalError(
                "source_busy", f"Another plan is being applied to {entry.source}. Try again later."
            )
        with context.ledger.read() as connection:
            entry = store.entry(connection, entry.id)
            body = store.body(context, connection, entry)
            _admit(context, connection, entry, body, digest)
        application = _Application(context, actor, entry, body, reason)
        try:
            seconds = application.run()
        except BaseException as error:
            return application.after(error)
        progress.report("Recording the receipt")
        try:
            with context.ledger.write() as connection:
                return outcome.applied(connection, actor, entry, body, seconds)
        except Exception as error:
            raise _no_receipt(entry, error) from error


class _Application:
    def __init__(
        self, context: Context, actor: Actor, entry: PlanRow, body: PlanBody, reason: str | None
    ) -> None:
        self._context, self._actor, self._entry, self._body, self._reason = (
            context,
            actor,
            entry,
            body,
            reason,
        )
        self._committing = False

    def run(self) -> float:
        """Returns how long the source was locked."""
        context, entry, body = self._context, self._entry, self._body
        source = store.source(context, entry)
        progress.report("Locking the source and comparing it with the plan")
        with source.database().lock() as session:
            started, reader = time.perf_counter(), Reader(session)
            if not (reasons := stale.in_source(body, reader)):
                shop = Shop(session.schema, body.mapping)
                refusals.check(shop, allow_inert=source.allow_inert)
                drift = _drift(shop, body, reader)
                self._begin(drift)
                changes = store.drifted(body, drift).changes
                progress.report("Writing and verifying")
                try:
                    for part in session.writes.split_into_rounds(changes):
                        execute(session, gather(shop.schema, part))
                except Rejected as error:
                    raise _differs(entry, f"the database refused it ({error})") from None
                if faults := verify.faults(shop, body, changes, reader):
                    raise _differs(entry, listed(faults, 5, " ").removesuffix("."))
                self._committing = True
                session.commit()
                return time.perf_counter() - started
        stale.mark(context, self._actor, entry, reasons)
        raise stale.refusal(entry, reasons)

    def after(self, error: BaseException) -> Receipt:
        """Leave a true status, whatever stopped the application. The source's transaction has ended."""
        context, entry = self._context, self._entry
        if not self._committing:
            # If the ledger fails too, the plan stays `applying`, and `recover` finds that nothing was written.
            with suppress(Exception), context.ledger.write() as connection:
                if store.entry(connection, entry.id).state == "applying":
                    outcome.not_applied(connection, self._actor, entry)
            raise error
        try:
            status = recover.from_evidence(context, self._actor, entry).status
        except Exception:
            status = "applying"
        if not isinstance(error, Exception):
            raise error
        if status == "applied":
            return Receipt.model_validate_json(store.find(context, entry.id).receipt or "")
        if status in tables.UNSETTLED:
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

    def _begin(self, drift: Drift) -> None:
        context, entry, body = self._context, self._entry, self._body
        with context.ledger.write() as connection:
            _admit(context, connection, store.entry(connection, entry.id), body, entry.digest)
            store.update(connection, entry, state="applying", approved_by=self._actor.name)
            if drift:
                connection.execute(
                    tables.drifts.insert().values(plan=entry.id, rows=digests.canonical(drift))
                )
            audit.record(
                connection, "approved", self._actor, **entry.about, customers=body.customers, reason=self._reason,
                decisions_without_terminal=sum(not decision.terminal for decision in body.decisions),
            )  # fmt: skip


def _admit(context: Context, connection: sa.Connection, entry: PlanRow, body: PlanBody, digest: str) -> None:
    if entry.receipt or entry.state in ("applied", "undone"):
        raise RehearsalError(
            "already_applied",
            f"Plan {entry.id} has been applied, and a plan applies once.",
            NextStep("review"),
        )
    if digest != entry.digest:
        raise RehearsalError(
            "digest_mismatch",
            f"That is not the digest of plan {entry.id}. Review the plan, and give its whole digest.",
        )
    plans = tables.plans
    for other in store.entries(
        connection, plans.c.database == entry.database, plans.c.state.in_(tables.UNSETTLED)
    ):
        raise RehearsalError(
            "recovery_needed",
            f"The application of plan {other.id} to {other.source} was interrupted and is not settled.",
            NextStep("recover_first"),
        )
    if entry.successor:
        raise RehearsalError(
            "superseded", f"Plan {entry.id} is superseded. Review plan {entry.successor} instead."
        )
    if body.readiness != "ready":
        raise RehearsalError(
            "not_ready",
            f"Plan {entry.id} is {body.readiness}, and only a ready plan can be applied.",
            NextStep("review", plan=entry.id),
        )
    reasons = (
        json.loads(entry.reasons or "[]")
        if entry.state
        else stale.in_ledger(context, connection, entry, body)
    )
    if reasons or entry.state:
        raise stale.refusal(entry, reasons)


def _drift(shop: Shop, body: PlanBody, reader: Reader) -> Drift:
    """An undo must restore what was really there, `keep` columns included."""
    table = shop.customers
    free = {table.position[name] for watch in body.watches for name in watch.ignored}
    key = table.position[shop.key]
    now = {row[key]: row for row in reader.seen(table.name).values()} if free else {}
    drift: Drift = []
    for n, change in enumerate(body.changes if free else ()):
        if (
            change.table == table.name
            and change.before
            and repr(row := now[change.before[key]]) != repr(change.before)
        ):
            after = change.after and tuple(
                row[i] if i in free else cell for i, cell in enumerate(change.after)
            )
            drift.append((n, row, after))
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
