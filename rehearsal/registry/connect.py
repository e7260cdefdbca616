"""Connecting, configuring and removing sources."""

import os
import re
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from rehearsal.arguments import one_of
from rehearsal.digests import digest
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.files.mappings import read_mapping
from rehearsal.ledger import audit, tables
from rehearsal.models import Scope, Source
from rehearsal.registry import consent, profile_option, quorum
from rehearsal.registry.context import Context, SourceConfig, connected, stored
from rehearsal.rules import packs
from rehearsal.runtime import progress
from rehearsal.runtime.actor import Actor
from rehearsal.shop import profiles, refusals
from rehearsal.shop.detection import require_amounts
from rehearsal.shop.mapping import Customers, ShopMapping
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers.review import Review
from rehearsal.sources import open_database
from rehearsal.sources.base import Database

Location = str | os.PathLike[str]


class Options(NamedTuple):
    """None leaves a setting as it is."""

    source: Location | None = None
    mapping: Location | Mapping[str, Any] | None = None
    scope: str | None = None
    rules: Location | Iterable[Location] | None = None
    allow_inert: bool | None = None
    password_env: str | None = None
    approvals: int | None = None
    allow_effects: consent.Consent | None = None
    profile: profile_option.Given | None = None


def connect(context: Context, actor: Actor, name: str, options: Options, *, sample: bool = False) -> Source:
    if not isinstance(name, str) or not re.fullmatch(r"\w([\w. -]{0,62}[\w.-])?", name):
        raise RehearsalError(
            "invalid_name", "Name the database with up to 64 letters, digits, spaces, dots, - and _."
        )
    quorum.check(options.approvals)
    database = _open(context, options.source or "", options.password_env)
    with context.ledger.read() as connection:
        _refuse_taken(connection, name, database.identity)
        known = _known(connection, database.identity)
        earlier = [other for other in connected(connection) if other.identity == database.identity]
    blank = SourceConfig(
        id=known.id if known else secrets.token_hex(16),
        name=name,
        identity=database.identity,
        location=database.location,
        dialect=database.dialect,
        password_env=None,
        sample=known.sample if known else sample,
        given=ShopMapping(),
        detected=ShopMapping(),
        saved=ShopMapping.parse(known.saved) if known else ShopMapping(),
        scope=database.default_scope,
        rules=(),
        allow_inert=False,
        connected_at=audit.now(),
        profile=profiles.Choice(how="auto"),
    )
    if earlier:
        # Connecting again, under any name, leaves in force whatever is not given anew.
        same = next((other for other in earlier if other.name == name), earlier[0])
        blank = replace(
            blank,
            given=same.given,
            detected=same.detected,
            detection=same.detection,
            rules=same.rules,
            profile=same.profile,
        )
        options = options._replace(rules=options.rules or None)
    source = _configured(context, blank, database, options, blank.mapping.customers.secret)
    if options.approvals is not None:
        quorum.ask(context.ledger, actor, name, source.identity, options.approvals)
    with context.ledger.write() as connection:
        _refuse_taken(connection, name, source.identity)
        if known := _known(connection, source.identity):
            source = replace(source, id=known.id)
        _record(connection, "connected", actor, source)
        if options.approvals is not None:
            quorum.change(connection, actor, name, source.identity, options.approvals)
        return _with_approvals(connection, source).view()


def configure(context: Context, actor: Actor, name: str, options: Options, *, forget_answers: bool) -> Source:
    quorum.check(options.approvals)
    source = before = context.source(name)
    if options.source is None:
        source.require_here()
    variable = source.password_env if options.password_env is None else options.password_env or None
    database = _open(context, options.source or source.location, variable)
    source = replace(
        source,
        identity=database.identity,
        location=database.location,
        dialect=database.dialect,
        sample=source.sample and database.identity == source.identity,
        saved=ShopMapping() if forget_answers else source.saved,
    )
    # A new mapping ends the secrets that the old one gave. Only `not_secret` ends one that was detected.
    given = {name.casefold() for name in source.given.customers.secret}
    lasting = tuple(name for name in source.mapping.customers.secret if name.casefold() not in given)
    source = _configured(context, source, database, options, lasting, starting_over=forget_answers)
    if options.approvals is not None:
        quorum.ask(context.ledger, actor, name, before.identity, options.approvals)
    with context.ledger.write() as connection:
        if (known := _known(connection, source.identity)) and known.id != source.id:
            raise RehearsalError(
                "already_connected",
                f"{source.location} has a history of its own in this workspace, so {name} cannot be re-linked "
                "to it.",
                NextStep("connect_under_new_name"),
            )
        if not known:
            aliases = tables.sources.update().where(tables.sources.c.database == source.id)
            connection.execute(aliases.values(location=source.location))
        if options.approvals is not None:
            quorum.change(connection, actor, name, before.identity, options.approvals)
        quorum.carry_over(connection, before.identity, source.identity)
        _record(connection, "configured", actor, source)
        return _with_approvals(connection, source).view()


def remove(context: Context, actor: Actor, name: str) -> None:
    source, plans = context.source(name), tables.plans
    with context.ledger.write() as connection:
        unsettled = plans.c.state.in_(tables.UNSETTLED)
        if plan := connection.scalar(sa.select(plans.c.id).where(plans.c.database == source.id, unsettled)):
            raise RehearsalError(
                "recovery_needed", f"Plan {plan} of {name} is not settled.", NextStep("recover_first")
            )
        connection.execute(tables.sources.delete().where(tables.sources.c.name == name))
        audit.record(connection, "removed", actor, source=name, **mapping_change(source, None))


def save_answers(connection: sa.Connection, source: SourceConfig) -> None:
    update = tables.databases.update().where(tables.databases.c.id == source.id)
    connection.execute(update.values(saved=source.saved.plain()))


def mapping_change(before: SourceConfig | None, after: SourceConfig | None) -> dict[str, Any]:
    """Return an event's details for a change of mapping. `configure` takes either mapping as it is."""
    return {
        "mapping_before": before.mapping.plain() if before else None,
        "mapping_after": after.mapping.plain() if after else None,
    }


def _with_approvals(connection: sa.Connection, source: SourceConfig) -> SourceConfig:
    needed, asked = quorum.needed(connection, source.identity), quorum.requests(connection, source.identity)
    return replace(source, approvals=needed, fewer_approvals_asked=asked)


def _open(context: Context, location: Location, password_env: str | None) -> Database:
    database = open_database(location, password_env)
    with suppress(OSError, ValueError):
        if Path(context.ledger.location).samefile(database.location):
            raise RehearsalError(
                "source_is_ledger", "That is this workspace's own ledger. Give your shop's database."
            )
    return database


def _configured(
    context: Context,
    source: SourceConfig,
    database: Database,
    options: Options,
    secret: tuple[str, ...],
    *,
    starting_over: bool = False,
) -> SourceConfig:
    """The source with these options, and its shop detected afresh. The columns in `secret` stay secret."""
    before = source
    if options.scope is not None:
        source = replace(source, scope=cast(Scope, one_of("scope", options.scope, Scope)))
    if options.mapping is not None:
        content = options.mapping
        given = ShopMapping.parse(
            read_mapping(content) if isinstance(content, str | os.PathLike) else content
        )
        if not given.plain() and source.given.plain() and not starting_over:
            raise RehearsalError(
                "invalid_mapping",
                f"The mapping is empty, and would drop the one that {source.name} has. To go back to "
                "detection, give a mapping that names only the customers' table.",
            )
        source = replace(source, given=given)
    if options.rules is not None:
        chosen = [options.rules] if isinstance(options.rules, str | os.PathLike) else options.rules
        source = replace(source, rules=tuple(dict.fromkeys(map(packs.locate, chosen))))
        if faults := packs.assemble(source.rules, context.rules).faults:
            *earlier, last = faults
            causes = [*(fault.for_any_face() for fault in earlier), last.cause]
            raise RehearsalError("invalid_rule", " ".join(causes), last.next_step)
    if options.allow_inert is not None:
        source = replace(source, allow_inert=bool(options.allow_inert))
    if options.password_env is not None:
        source = replace(source, password_env=options.password_env or None)
    wanted = source.profile if options.profile is None else profile_option.read(options.profile)
    progress.report("Reading the schema")
    with database.read() as session:
        choice = profiles.choose(wanted, source.profile, session.schema, session.reads, source.given)
        layer = profiles.Layer(choice, session.schema, session.reads, source.given)
        overruling = source.given if options.mapping is not None else ShopMapping()
        saved = layer.still_fitting(source.saved, overruling)
        progress.report("Sampling the rows")
        lasting = ShopMapping(customers=Customers(secret=secret))
        found = layer.detect(saved, lasting)
        if source.given.orders.total != before.given.orders.total:
            require_amounts(found.mapping, session.schema, session.reads)
        shop, allowed, review = Shop(session.schema, found.mapping), options.allow_effects, None
        if allowed or (allowed is None and source.allow_effects):
            review = Review(shop, session.triggers())
            effects = consent.renewed(review, source.effects or (), allowed)
            shop, source = review.approved_shop(effects, source.name), replace(source, effects=effects)
        else:
            source = replace(source, effects=None)
        refusals.check(shop, allow_inert=source.allow_inert)
    if review:
        consent.ask(review, allowed)
    detected = found.pinned(source.given)
    if source.given == before.given and _main_columns(detected) == _main_columns(before.detected):
        # Nothing that a person chose has changed, so open plans stay fresh.
        detected = before.detected
    return replace(source, detected=detected, saved=saved, detection=found, profile=choice)


def _main_columns(mapping: ShopMapping) -> tuple[str | None, ...]:
    return mapping.customers.table, mapping.customers.key, mapping.orders.table, mapping.orders.customer


def _known(connection: sa.Connection, identity: str) -> sa.Row[Any] | None:
    return connection.execute(
        sa.select(tables.databases).where(tables.databases.c.identity == identity)
    ).first()


def _refuse_taken(connection: sa.Connection, name: str, identity: str) -> None:
    for other in connected(connection):
        if other.name == name and other.identity != identity:
            raise RehearsalError(
                "name_taken",
                f"The name {name} belongs to {other.location}.",
                NextStep("rename_or_relink"),
            )


def _record(connection: sa.Connection, event: str, actor: Actor, source: SourceConfig) -> None:
    earlier = next((other for other in connected(connection) if other.name == source.name), None)
    row = vars(source) | {"database": source.id, "detection": stored(source.detection)}
    row["effects"] = consent.stored(source.effects)
    row["profile"] = source.profile.model_dump(mode="json", exclude_defaults=True)
    row |= {name: getattr(source, name).plain() for name in ("given", "detected", "saved")}
    for table, key in ((tables.databases, "id"), (tables.sources, "name")):
        values = {column.name: row[column.name] for column in table.c}
        if not connection.execute(table.update().where(table.c[key] == values[key]).values(values)).rowcount:
            connection.execute(table.insert().values(values))
    profile = source.profile.in_force
    about_profile: dict[str, Any] = {"profile": profile.name} if profile else {}
    audit.record(
        connection, event, actor, source=source.name, location=source.location, scope=source.scope,
        rules=source.rules, allow_inert=source.allow_inert, mapping=digest(source.mapping.plain()),
        **mapping_change(earlier, source), **consent.for_event(source.effects), **about_profile,
    )  # fmt: skip
