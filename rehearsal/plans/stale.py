"""Telling whether anything that a plan relied on has changed, and what."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from rehearsal import cells
from rehearsal.actor import Actor
from rehearsal.digests import sha256
from rehearsal.errors import NextStep, RehearsalError, listed
from rehearsal.ledger import audit
from rehearsal.plans import store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.registry import key_map, pairs
from rehearsal.registry.context import Context, SourceConfig, connected
from rehearsal.shop.schema import Schema
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader, Watch

_SHOWN = 20
_SETUP = {
    "identity": "The source has been re-linked to another location.",
    "mapping": "The source's mapping has changed.",
    "scope": "The source's scope has changed.",
    "rules": "The rules are not those that it was rehearsed with.",
}


def setup(source: SourceConfig, stamps: Sequence[str]) -> dict[str, Any]:
    mapping = source.mapping.plain()
    return {"identity": source.identity, "mapping": mapping, "scope": source.scope, "rules": list(stamps)}


def setup_now(context: Context, source: SourceConfig, kind: str) -> dict[str, Any]:
    """No rule has a say in an undo."""
    return setup(source, context.ruleset(source).stamps if kind == "merge" else ())


def definitions(schema: Schema) -> dict[str, str]:
    return {name: sha256(repr(table))[:8] for name, table in schema.tables.items()}


def in_ledger(context: Context, connection: sa.Connection, entry: PlanRow, body: PlanBody) -> list[str]:
    """These are never stored: they depend on who asks, and they end when the setting is put back."""
    source = store.source_of(connected(connection), entry)
    if source is None:
        return ["Its database is no longer connected."]
    now = setup_now(context, source, body.kind)
    reasons = [text for part, text in _SETUP.items() if now[part] != body.setup[part]]
    if body.reverses:
        undone = key_map.undone(connection, body.reverses)
        if done := [merge.keep for merge in body.merges if merge.keep in undone]:
            reasons.append(f"The merge into {listed(done)} has been undone already.")
        return reasons
    apart = pairs.within(pairs.remembered(connection, source.id), body.proposal, body.marks)
    reasons += [
        f"Customers {a} and {b} have been marked as different." for a, b in set(apart) - set(body.apart)
    ]
    return reasons + [
        f"Customers {a} and {b} are no longer marked as different." for a, b in set(body.apart) - set(apart)
    ]


def in_source(body: PlanBody, reader: Reader) -> list[str]:
    """On a session that locks, this takes every lock that the plan needs."""
    schema = reader.session.schema
    if schema.fingerprint != body.schema:
        now = definitions(schema)
        names = [name for name in body.definitions | now if body.definitions.get(name) != now.get(name)]
        return ["The schema has changed" + (f" in {listed(names)}." if names else ".")]
    shop = Shop(schema, body.mapping)
    reader.session.start_locking(shop)
    reasons = list(dict.fromkeys(text for watch in body.watches for text in _changed(shop, reader, watch)))
    if len(reasons) > _SHOWN:
        reasons[_SHOWN:] = [f"And {len(reasons) - _SHOWN:,} more changes."]
    if not reasons and body.setup["scope"] == "database":
        now = reader.session.reads.fingerprints()
        if names := [name for name in now if now[name] != body.fingerprints.get(name)]:
            reasons.append(
                f"Rows of {listed(names)} have changed. None is one that the plan relies on, but in the "
                "`database` scope any change counts."
            )
    return reasons


def mark(context: Context, actor: Actor, entry: PlanRow, reasons: list[str]) -> None:
    with context.ledger.write() as connection:
        # If it is being applied meanwhile, the change was its own.
        if store.entry(connection, entry.id).open:
            store.update(connection, entry, state="stale", reasons=reasons)
            audit.record(connection, "stale", actor, **entry.about)


def refusal(entry: PlanRow, reasons: Sequence[str]) -> RehearsalError:
    return RehearsalError(
        "stale_plan",
        f"Plan {entry.id} is stale, and nothing was written. {' '.join(reasons)}",
        NextStep("refresh_stale", plan=entry.id),
    )


def _changed(shop: Shop, reader: Reader, watch: Watch) -> Iterator[str]:
    reference = watch.reference
    hidden = shop.secrets.get(reference.parent, ())
    for value, was, now in zip(watch.values, watch.results, reader.results(watch), strict=True):
        if was == now:
            continue
        shown = zip(reference.targets, value, strict=True)
        label = cells.label(
            {name: cells.MASK if name in hidden else cells.show(cell) for name, cell in shown}
        )
        parent = f"{reference.parent} {label}"
        before, after = (int(result.split()[0]) for result in (was, now))
        if reference.is_own:
            yield f"{parent} has {'changed' if before == after else 'gone' if before > after else 'appeared'}."
        elif before == after:
            yield f"A row of {reference.table} that refers to {parent} has changed."
        else:
            yield f"The rows of {reference.table} that refer to {parent} went from {before:,} to {after:,}."
