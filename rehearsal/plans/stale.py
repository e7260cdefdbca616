"""Finding out what has changed, of all that a plan relies on. Each reason is a sentence for a person."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from rehearsal import cells
from rehearsal.digests import digest
from rehearsal.models import Key
from rehearsal.plans import store
from rehearsal.plans.body import PlanBody, Setup
from rehearsal.plans.store import PlanRow
from rehearsal.registry import key_map, pairs
from rehearsal.registry.context import Context, SourceConfig, connected
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers.review import definitions
from rehearsal.sources.base import Session
from rehearsal.sources.reader import Reader, Watch
from rehearsal.wording import listed

_SHOWN = 20
_SETUP_CHANGES = {
    "identity": "The source has been re-linked to another location.",
    "mapping": "The source's mapping has changed.",
    "scope": "The source's scope has changed.",
    "rules": "The rules are not those that it was rehearsed with.",
    "profile": "The source's profile has changed.",
    "effects": "The approved triggers are not those that it was rehearsed with.",
}


def setup(source: SourceConfig, rules: Sequence[str]) -> Setup:
    effects = "" if source.effects is None else digest(source.effects)
    return Setup(
        source.identity, source.chosen.plain(), source.scope, tuple(rules), effects, source.profile.digest
    )


def setup_now(context: Context, source: SourceConfig, kind: str) -> Setup | None:
    """The setup that a plan of this kind would be rehearsed with now, or None if this machine lacks its rules.

    Rules do not apply to an undo.
    """
    stamps = context.rule_stamps(source) if kind == "merge" else ()
    return None if stamps is None else setup(source, stamps)


def in_ledger(context: Context, connection: sa.Connection, entry: PlanRow, body: PlanBody) -> list[str]:
    """What has changed in the workspace since the rehearsal.

    These reasons are never stored: they depend on the caller's own rules, and they end when a setting is put back.
    """
    source = store.source_of(connected(connection), entry)
    if source is None:
        return ["Its database is no longer connected."]
    now = setup_now(context, source, body.kind) or setup(source, body.setup.rules)
    reasons = [
        text for part, text in _SETUP_CHANGES.items() if getattr(now, part) != getattr(body.setup, part)
    ]
    if body.reverses:
        undone = key_map.undone(connection, body.reverses)
        if done := [merge.keep for merge in body.merges if merge.keep in undone]:
            reasons.append(undone_already(done))
        return reasons
    apart = set(pairs.within(pairs.remembered(connection, source.id), body.proposal, body.detail_hashes))
    for first, second in apart - set(body.apart):
        reasons.append(f"Customers {first} and {second} have been marked as different.")
    for first, second in set(body.apart) - apart:
        reasons.append(f"Customers {first} and {second} are no longer marked as different.")
    return reasons


def undone_already(merges: Sequence[Key]) -> str:
    return f"The merge into {listed(merges)} has been undone already."


def in_source(body: PlanBody, reader: Reader) -> list[str]:
    """What has changed in the source since the rehearsal.

    On a session that locks, this takes every lock that the plan needs.
    """
    schema = reader.session.schema
    if schema.fingerprint != body.schema:
        names = body.altered_tables(schema)
        reason = f"The schema has changed in {listed(names)}." if names else "The schema has changed."
        return [reason, *triggers_changed(body, reader.session)]
    shop = body.shop(schema)
    reader.session.start_locking(shop)
    found = triggers_changed(body, reader.session)
    for watch in body.watches:
        now = body.hashes.lookups(reader.repeat(watch))
        found += _differences(shop, watch, now)
    reasons = list(dict.fromkeys(found))
    if len(reasons) > _SHOWN:
        reasons[_SHOWN:] = [f"And {len(reasons) - _SHOWN:,} more changes."]
    if not reasons and body.setup.scope == "database":
        fingerprints = reader.session.reads.fingerprints()
        if names := [name for name in fingerprints if fingerprints[name] != body.fingerprints.get(name)]:
            reasons.append(
                f"Rows of {listed(names)} have changed. None is one that the plan relies on, but in the "
                "`database` scope any change counts."
            )
    return reasons


def triggers_changed(body: PlanBody, session: Session) -> list[str]:
    """A reason if a trigger, or anything that one calls, has changed. The schema's fingerprint has no bodies."""
    if not body.setup.effects:
        return []
    now = definitions(session.triggers())
    if names := [name for name in body.triggers | now if body.triggers.get(name) != now.get(name)]:
        return [f"A trigger has been changed, added or dropped: {listed(names)}."]
    return []


def _differences(shop: Shop, watch: Watch, results: list[str]) -> Iterator[str]:
    """A reason for each of the watch's lookups whose result is no longer the same."""
    reference = watch.reference
    masker = shop.masker(shop.table(reference.parent))
    for value, was, now in zip(watch.values, watch.results, results, strict=True):
        if was == now:
            continue
        shown = {name: masker.value(name, cell) for name, cell in zip(reference.targets, value, strict=True)}
        parent = f"{reference.parent} {cells.label(shown)}"
        before, after = int(was.split()[0]), int(now.split()[0])
        if reference.is_own and before == after:
            yield f"{parent} has changed."
        elif reference.is_own:
            yield f"{parent} has {'gone' if before > after else 'appeared'}."
        elif before == after:
            yield f"A row of {reference.table} that refers to {parent} has changed."
        else:
            yield f"The rows of {reference.table} that refer to {parent} went from {before:,} to {after:,}."
