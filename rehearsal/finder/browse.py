"""Looking at a shop: its structure, its customers, and what merging its duplicates would raise."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.drafting.merge import Merging
from rehearsal.finder import find
from rehearsal.finder import search as searching
from rehearsal.models import Candidate, Customer, Group, Inspection, Key, Page, TableInfo, Tier
from rehearsal.paging import check_page
from rehearsal.plans.checking import totals
from rehearsal.proposal import Merge
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.rules.conflicts import ConflictCollector
from rehearsal.runtime import progress
from rehearsal.shop import profiles, refusals
from rehearsal.shop.shop import Shop
from rehearsal.shop.suspects import suspects
from rehearsal.shop.triggers.review import Review
from rehearsal.sources import reader as reading
from rehearsal.sources.base import Session
from rehearsal.sources.places import orders_of
from rehearsal.sources.reader import Reader
from rehearsal.sources.records import CustomerRecords


@contextmanager
def opened(context: Context, name: str) -> Iterator[tuple[Shop, Session]]:
    """Open a source for reading."""
    source = context.source(name)
    with source.database().read() as session:
        yield context.shop(source, session), session


def inspect(context: Context, name: str) -> Inspection:
    source = context.source(name)
    progress.report("Counting customers and orders")
    with source.database().read() as session:
        source = replace(source, detection=context.detection(source, session, remeasure=True))
        shop = context.shop(source, session)
        tally = session.reads.tally(shop)
        effects = Review(shop, session.triggers()).shown() if source.allow_effects else None
        remarks = tuple(profiles.remarks(source.profile, session.schema, session.reads))
    # A profile ties many other tables together, and its facts say to which.
    with_others = not source.profile.in_force
    references = (
        r for r in shop.followed if r.parent == shop.customers.name or (with_others and not r.declared)
    )
    return Inspection(
        effects=effects,
        source=source.view(),
        totals=totals.totals(shop, tally),
        tables=tuple(
            TableInfo(name=t.name, columns=t.names, secret=tuple(sorted(shop.secrets.get(t.name, ()))))
            for t in shop.schema.tables.values()
        ),
        references=tuple(map(str, references)),
        suspects=tuple(map(str, suspects(shop, shop.customers))),
        inert=tuple(map(str, refusals.check(shop, allow_inert=source.allow_inert))),
        facts=(*remarks, *(source.detection.facts if source.detection else ())),
    )


def customers(
    context: Context, name: str, search: str | None, keys: Sequence[Key] | None, offset: int, limit: int
) -> Page[Customer]:
    check_page(offset, limit)
    with opened(context, name) as (shop, session):
        reader = Reader(session)
        if keys is None and search and search.strip():
            hits = searching.customers(shop, session, search)
            rows = list(reading.customers(shop, reader, hits[offset : offset + limit]).values())
            total = len(hits)
        elif keys is None:
            rows, total = _in_order(shop, session, offset, limit)
        else:
            found = list(dict.fromkeys(reading.customers(shop, reader, keys).values()))
            rows, total = found[offset : offset + limit], len(found)
        return Page(items=tuple(_shown(shop, reader, rows)), total=total, offset=offset)


def candidates(context: Context, name: str, tier: Tier | None, offset: int, limit: int) -> Page[Candidate]:
    check_page(offset, limit)
    found = find.find(context, name)
    positions = range(len(found))
    if tier is not None:
        positions = positions[: found.likely] if tier == "likely" else positions[found.likely :]
    groups = [found[n] for n in positions[offset : offset + limit]]
    with opened(context, name) as (shop, session):
        items = judged(context, context.source(name), shop, session, groups)
    return Page(items=tuple(items), total=len(positions), offset=offset)


def labels(context: Context, name: str, keys: Iterable[Key]) -> dict[Key, str]:
    """Return what to call each of these customers, if they exist."""
    with opened(context, name) as (shop, session):
        reader = Reader(session)
        rows = reading.customers(shop, reader, keys)
        wide, widened = CustomerRecords(shop, reader, rows).widen(rows) if rows else (shop, rows)
        return {key: wide.label(row) for key, row in widened.items()}


def judged(
    context: Context, source: SourceConfig, shop: Shop, session: Session, groups: Sequence[Group]
) -> list[Candidate]:
    """Return the groups with their customers, and what the rules would say about merging them as suggested."""
    rules, reader, questions = context.ruleset(source), Reader(session), ConflictCollector((), source.id)
    rows = reading.customers(shop, reader, (key for group in groups for key in group.customers))
    # The shop may have lost a customer since the search.
    groups = [group for group in groups if all(key in rows for key in group.customers)]
    merges = [
        Merge.model_construct(
            keep=group.keep, remove=tuple(key for key in group.customers if key != group.keep)
        )
        for group in groups
    ]
    merging = Merging(shop, reader, merges, rows, questions)
    shown = dict(zip(rows, _shown(shop, reader, list(rows.values())), strict=True))
    items = []
    for group, merge in zip(groups, merges, strict=True):
        questions.asked.clear()
        merging.draft.forbidden.clear()
        merging.judge(merge, rules.rules)
        items.append(
            Candidate(
                group=group,
                customers=tuple(shown[key] for key in group.customers),
                conflicts=tuple(question.conflict for question in questions.asked.values()),
                forbidden=(
                    *(fault.for_any_face() for fault in rules.faults),
                    *(finding.message for finding in merging.draft.forbidden),
                ),
            )
        )
    return items


def _shown(shop: Shop, reader: Reader, rows: Sequence[Row]) -> list[Customer]:
    by_key = {shop.key_of(row): row for row in rows}
    wide, widened = CustomerRecords(shop, reader, by_key).widen(by_key) if rows else (shop, by_key)
    return [
        Customer(
            key=(key := shop.key_of(row)),
            label=wide.label(widened[key]),
            values=wide.shown(wide.customers, widened[key]),
            orders=len(orders),
        )
        for row, orders in zip(rows, orders_of(shop, reader, rows), strict=True)
    ]


def _in_order(shop: Shop, session: Session, offset: int, limit: int) -> tuple[list[Row], int]:
    """Return a page of all the customers, and how many there are."""
    table, clause = shop.customers, session.table(shop.customers)
    key = clause.c[shop.key]
    total = session.connection.scalar(sa.select(sa.func.count(key)))
    query = sa.select(*session.values.cells(table, clause)).where(key.is_not(None)).order_by(key)
    return [tuple(row) for row in session.connection.execute(query.offset(offset).limit(limit))], total or 0
