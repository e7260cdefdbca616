"""Erasing a customer from the workspace. The source is never written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from rehearsal import cells, digests, normalize, progress
from rehearsal.actor import Actor
from rehearsal.cells import Cell
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.finder import find
from rehearsal.ledger import audit, tables
from rehearsal.models import Erasure, Key
from rehearsal.plans import store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.registry import key_map, pairs
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.shop.mapping import Customers
from rehearsal.sources import copies, reader

ERASED = "(erased)"


class Subject:
    """One person: their keys, through every merge that still stands, and the details that name them."""

    def __init__(self, connection: sa.Connection, source: SourceConfig, customer: Key) -> None:
        joined = defaultdict(list)
        for forward in key_map.KeyMap(connection, source.id).all:
            if not forward.undone_by:
                joined[str(forward.old.key)].append(forward.new.key)
                joined[str(forward.new.key)].append(forward.old.key)
            elif forward.restored_as is not None:
                joined[str(forward.restored_as)].append(forward.old.key)
        found = {str(customer): customer}
        for key in (pending := [customer]):
            pending += [
                found.setdefault(str(other), other) for other in joined[str(key)] if str(other) not in found
            ]
        self.keys = found
        self._needles: set[str] = set()

    def among(self, keys: Iterable[object]) -> bool:
        return any(str(key) in self.keys for key in keys)

    def learn(self, about: Customers, row: dict[str, Cell]) -> None:
        name = " ".join(normalize.plain(row.get(column)) for column in about.columns("name"))
        others = [row.get(n) for role in ("email", "phone", "birth_date") for n in about.columns(role)]
        texts = [
            *map(_squeezed, (name, " ".join(reversed(name.split())), *others)),
            *(_squeezed(row.get(n))[-7:] for n in about.columns("phone")),
        ]
        self._needles.update(text for text in texts if len(text) > 3)

    def named_in(self, text: str | None) -> bool:
        squeezed = _squeezed(text)
        return any(needle in squeezed for needle in self._needles)


def erase(context: Context, actor: Actor, name: str, customer: Key) -> Erasure:
    source = context.source(name)
    if not isinstance(customer, int | str):
        raise RehearsalError("unknown_customer", "Name the customer by their key, a whole number or text.")
    with context.ledger.read() as connection:
        subject = Subject(connection, source, customer)
    _learn_from_source(context, subject, source)
    progress.report("Reading every plan")
    with context.ledger.write() as connection:
        entries = store.entries(connection, tables.plans.c.database == source.id)
        for _, body in _bodies(context, connection, entries):
            _learn_from_plan(subject, body)
        deleted = redacted = 0
        for entry, body in _bodies(context, connection, entries):
            if (cleaned := _redacted(subject, body)) == body and not subject.among(body.detail_hashes):
                continue
            if entry.state in tables.UNSETTLED:
                raise RehearsalError(
                    "recovery_needed", f"Plan {entry.id} is not settled.", NextStep("recover_first")
                )
            if entry.state not in tables.WRITTEN:
                deleted += connection.execute(
                    tables.plans.delete().where(tables.plans.c.id == entry.id)
                ).rowcount
            elif cleaned != body:
                redacted += 1
                _rewrite(connection, entry, cleaned)
        forgotten, reasons = _forget_pairs(connection, source, subject)
        _forget_marks(connection, source, subject)
        names = {other.name for other in context.sources() if other.id == source.id} | {
            e.source for e in entries
        }
        events = [
            event.seq
            for event in audit.events(connection)
            if event.reason
            and ((event.source in names and subject.among(event.customers)) or subject.named_in(event.reason))
        ]
        audit.erase_reasons(connection, events)
        result = Erasure(
            plans_deleted=deleted,
            plans_redacted=redacted,
            reasons_erased=reasons + len(events),
            pairs_forgotten=forgotten,
        )
        audit.record(
            connection,
            "erased",
            actor,
            source=name,
            customers=subject.keys.values(),
            erased=events,
            **dict(result),
        )
    context.parsed = {}
    find.forget(context, source)
    copies.sweep(context.home)
    progress.report("Compacting the ledger")
    context.ledger.scrub()
    return result


def _bodies(
    context: Context, connection: sa.Connection, entries: list[PlanRow]
) -> Iterator[tuple[PlanRow, PlanBody]]:
    return ((entry, store.body(context, connection, entry)) for entry in entries)


def _learn_from_source(context: Context, subject: Subject, source: SourceConfig) -> None:
    """An erasure must not wait for a source that is gone."""
    with suppress(RehearsalError), source.database().read() as session:
        shop = context.shop(source, session)
        for row in reader.customers(shop, reader.Reader(session), subject.keys.values()).values():
            subject.learn(shop.mapping.customers, dict(zip(shop.customers.names, row, strict=True)))


def _learn_from_plan(subject: Subject, body: PlanBody) -> None:
    about = body.mapping.customers
    for change in body.writes:
        if change.table == about.table:
            row = dict(zip(body.stored_tables[change.table].names, change.row, strict=True))
            if subject.among([cells.as_key(row[about.key or ""])]):
                subject.learn(about, row)


def _redacted(subject: Subject, body: PlanBody) -> PlanBody:
    """The plan without the merges that hold a row of the subject's, and without reasons that name them."""
    hit = {merge.keep for merge in body.merges if subject.among(merge.customers)}
    owners = {
        name: [shape.names.index(column) for column in shape.owners]
        for name, shape in body.stored_tables.items()
    }
    for change in body.writes:
        if subject.among(cells.as_key(row[n]) for row in change[1:3] if row for n in owners[change.table]):
            hit.update(change.merges)
    gone = {key for merge in body.merges if merge.keep in hit for key in merge.customers}
    gone.update(key for key in body.detail_hashes if subject.among([key]))

    def reason(text: str | None, keys: Iterable[Key]) -> str | None:
        return ERASED if text and (not gone.isdisjoint(keys) or subject.named_in(text)) else text

    cleaned = replace(
        body,
        proposal=[m.model_copy(update={"reason": reason(m.reason, m.customers)}) for m in body.proposal],
        decisions=[d.model_copy(update={"reason": reason(d.reason, d.customers)}) for d in body.decisions],
        merges=[
            m._replace(
                label="",
                reason=reason(m.reason, m.customers),
                orders=(),
                references=None,
                detail_hashes="",
                erased=True,
            )
            if m.keep in hit
            else m._replace(reason=reason(m.reason, ()))
            for m in body.merges
        ],
    )
    if not gone and not any(subject.among(question.conflict.customers) for question in body.questions):
        return cleaned
    return replace(
        cleaned,
        detail_hashes={key: "" if key in gone else marks for key, marks in body.detail_hashes.items()},
        questions=[],
        watches=[],
        notes=[note for note in body.notes if note.merge not in hit],
        takes=[take for take in body.takes if take.merge not in hit],
        writes=[change for change in body.writes if hit.isdisjoint(change.merges)],
        dangling=[
            item for item in body.dangling if not any(subject.named_in(str(cell)) for cell in item.value)
        ],
    )


def _rewrite(connection: sa.Connection, entry: PlanRow, body: PlanBody) -> None:
    text = body.text()
    connection.execute(tables.bodies.update().where(tables.bodies.c.plan == entry.id).values(body=text))
    connection.execute(tables.drifts.delete().where(tables.drifts.c.plan == entry.id))
    store.update(connection, entry, seal=digests.sha256(text))


def _forget_pairs(connection: sa.Connection, source: SourceConfig, subject: Subject) -> tuple[int, int]:
    known = pairs.remembered(connection, source.id)
    own = [pair for pair in known if pair.view and subject.among((*pair.keys, *pair.view.marked))]
    pairs.forget(connection, own)
    naming = [
        pair.number for pair in known if pair not in own and pair.view and subject.named_in(pair.view.reason)
    ]
    connection.execute(tables.pairs.update().where(tables.pairs.c.number.in_(naming)).values(reason=ERASED))
    return len(own), len(naming)


def _forget_marks(connection: sa.Connection, source: SourceConfig, subject: Subject) -> None:
    table = tables.key_map
    own = [
        f.number for f in key_map.KeyMap(connection, source.id).all if subject.among((f.old.key, f.new.key))
    ]
    connection.execute(
        table.update().where(table.c.number.in_(own)).values(old_detail_hashes="", new_detail_hashes="")
    )


def _squeezed(value: object) -> str:
    return normalize.text(value).replace(" ", "")
