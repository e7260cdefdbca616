"""Erasing a customer from the workspace. The source is never written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from rehearsal import digests
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.finder import find
from rehearsal.history.records import of_source
from rehearsal.history.redaction import ERASED, redacted
from rehearsal.history.subject import Subject
from rehearsal.ledger import audit, tables
from rehearsal.models import Erasure, Key
from rehearsal.plans import status
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.registry import drafts, pairs
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.registry.key_map import Forward
from rehearsal.runtime import progress
from rehearsal.runtime.actor import Actor
from rehearsal.sources import copies
from rehearsal.wording import listed


@dataclass
class _Findings:
    """Everything in the workspace that an erasure removes or rewrites."""

    subject: Subject
    searches: list[str]
    """The ids of the databases whose finder results are stored."""
    deleted: list[PlanRow] = field(default_factory=list)
    redacted: list[tuple[PlanRow, PlanBody]] = field(default_factory=list)
    merges_lost: int = 0
    own_pairs: list[pairs.Remembered] = field(default_factory=list)
    naming_pairs: list[int] = field(default_factory=list)
    forwards: list[int] = field(default_factory=list)
    events: list[int] = field(default_factory=list)
    mapping_texts: list[str] = field(default_factory=list)
    """The ids of the databases whose mapping, as it was typed, names them."""
    drafts: list[sa.Row[Any]] = field(default_factory=list)

    @property
    def empty(self) -> bool:
        plans = self.deleted or self.redacted
        marked = self.own_pairs or self.naming_pairs
        typed = self.drafts or self.mapping_texts
        return not (plans or marked or typed or self.forwards or self.events or self.searches)

    def summary(self) -> Erasure:
        return Erasure(
            plans_deleted=len(self.deleted),
            plans_redacted=len(self.redacted),
            reasons_erased=len(self.naming_pairs) + len(self.events) + len(self.mapping_texts),
            pairs_forgotten=len(self.own_pairs),
            merges_lost=self.merges_lost,
            searches_deleted=len(self.searches),
            drafts_deleted=len(self.drafts),
            customers=tuple(self.subject.keys),
            deleted=tuple(entry.id for entry in self.deleted),
            redacted=tuple(entry.id for entry, _ in self.redacted),
        )


def preview(context: Context, name: str, customer: Key) -> Erasure:
    """Return what `erase` would remove, with the names of those it is about."""
    source = context.source(name)
    with context.ledger.read() as connection:
        found = _find(context, connection, source, Subject(context, connection, source, customer))
    if found.empty:
        raise _nothing_stored(context, found)
    return found.summary().model_copy(update={"names": tuple(sorted(found.subject.names))})


def erase(context: Context, actor: Actor, name: str, customer: Key) -> Erasure:
    """Remove what the workspace stores about a customer, or refuse if that is nothing."""
    source = context.source(name)
    # This reads the source, which must not keep others from writing the ledger.
    with context.ledger.read() as connection:
        subject = Subject(context, connection, source, customer)
    with context.ledger.write() as connection:
        found = _find(context, connection, source, subject)
        if not found.empty:
            _remove(connection, found)
            details = found.summary().model_dump(exclude={"names"})
            audit.record(connection, "erased", actor, source=name, erased=found.events, **details)
    if found.empty:
        raise _nothing_stored(context, found)
    context.parsed, context.guest_orders = {}, {}
    for database in found.searches:
        find.forget(context, database)
    _remove_traces(context)
    return found.summary()


def _find(context: Context, connection: sa.Connection, source: SourceConfig, subject: Subject) -> _Findings:
    progress.report("Reading every plan")
    own, earlier = of_source(context, connection, source)
    theirs = [records for records in (own, *earlier) if records.id in subject.databases]
    found = _Findings(subject, [id for id in subject.databases if find.has_results(context, id)])
    for records in theirs:
        for entry, body in records.plans():
            _add_plan(found, entry, body, records.key_map)
        for pair in records.pairs:
            if pair.view and subject.among((*pair.keys, *pair.view.marked)):
                found.own_pairs.append(pair)
            elif pair.view and subject.mentions.found_in(pair.view.reason):
                found.naming_pairs.append(pair.number)
        for forward in records.key_map:
            has_details = forward.old.detail_hashes or forward.new.detail_hashes
            if has_details and subject.among((forward.old.key, forward.new.key)):
                found.forwards.append(forward.number)
    own_events = {seq for records in theirs for seq in records.events}
    for event in audit.events(connection):
        is_own = event.seq in own_events
        # Kata's events belong to no source.
        names_them = (is_own or event.source is None) and subject.mentions.found_in(event.reason)
        if names_them or (is_own and subject.among(event.customers)):
            found.events.append(event.seq)
    texts = sa.select(tables.mapping_texts).where(tables.mapping_texts.c.database.in_(subject.databases))
    found.mapping_texts = [id for id, text in connection.execute(texts) if subject.mentions.found_in(text)]
    found.drafts = [
        draft
        for draft in drafts.about(connection, subject.databases)
        if subject.among(draft.customers) or any(map(subject.mentions.found_in, _texts(draft.value)))
    ]
    return found


def _texts(value: object) -> Iterator[str]:
    """Yield every text in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _add_plan(found: _Findings, entry: PlanRow, body: PlanBody, key_map: list[Forward]) -> None:
    """Note a plan for deletion if it was never applied and holds the subject, or else for any redaction."""
    cleaned = redacted(found.subject, body)
    lost = [new.keep for old, new in zip(body.merges, cleaned.merges, strict=True) if new.erased > old.erased]
    holds_them = bool(lost) or found.subject.among(body.detail_hashes) or cleaned.questions != body.questions
    if cleaned == body and not holds_them:
        return
    if entry.state in tables.UNSETTLED:
        raise RehearsalError("recovery_needed", f"Plan {entry.id} is not settled.", NextStep("recover_first"))
    if holds_them and entry.state not in tables.WRITTEN:
        found.deleted.append(entry)
    elif cleaned != body:
        found.redacted.append((entry, cleaned))
        standing = {
            forward.new.key for forward in key_map if forward.plan == entry.id and not forward.undone_by
        }
        found.merges_lost += len(standing.intersection(lost))


def _remove(connection: sa.Connection, found: _Findings) -> None:
    for entry in found.deleted:
        connection.execute(tables.plans.delete().where(tables.plans.c.id == entry.id))
    for entry, body in found.redacted:
        text = body.text()
        connection.execute(tables.bodies.update().where(tables.bodies.c.plan == entry.id).values(body=text))
        connection.execute(tables.drifts.delete().where(tables.drifts.c.plan == entry.id))
        status.mark_redacted(connection, entry, digests.sha256(text))
    pairs.forget(connection, found.own_pairs)
    drafts.forget(connection, found.drafts)
    connection.execute(
        tables.mapping_texts.delete().where(tables.mapping_texts.c.database.in_(found.mapping_texts))
    )
    naming = tables.pairs.update().where(tables.pairs.c.number.in_(found.naming_pairs))
    connection.execute(naming.values(reason=ERASED))
    forwards = tables.key_map.update().where(tables.key_map.c.number.in_(found.forwards))
    connection.execute(forwards.values(old_detail_hashes="", new_detail_hashes=""))
    audit.erase_reasons(connection, found.events)


def _remove_traces(context: Context) -> None:
    """Delete the copies that crashes left behind, and what deleted rows left in the ledger's storage."""
    copies.sweep(context.home)
    progress.report("Compacting the ledger")
    context.ledger.scrub()


def _nothing_stored(context: Context, found: _Findings) -> RehearsalError:
    # An earlier erasure may have been stopped before this step, and asked to be run again.
    _remove_traces(context)
    return RehearsalError(
        "nothing_to_erase",
        f"The workspace stores nothing about customer {listed(found.subject.keys)}, so nothing was erased. "
        "They were erased already, or were never in a plan.",
    )
