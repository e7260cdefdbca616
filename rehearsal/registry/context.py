"""What every verb works with: the ledger, the connected sources, and who is acting."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit, open_ledger, tables
from rehearsal.models import Scope, Source
from rehearsal.registry import consent, quorum
from rehearsal.rules import Rule, packs
from rehearsal.runtime import progress
from rehearsal.runtime.actor import Actor, Face, refuse_model
from rehearsal.runtime.bulk import paused_gc
from rehearsal.runtime.home import Home
from rehearsal.shop import refusals
from rehearsal.shop.detection import Detection
from rehearsal.shop.mapping import ShopMapping
from rehearsal.shop.profiles import UNUSED, Choice, Layer
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers.review import Review
from rehearsal.sources import copies, open_database
from rehearsal.sources.base import Database, Session
from rehearsal.sources.passwords import may_hold_password
from rehearsal.wording import listed

# These report an outcome, an approval that is on record, or that the ledger itself cannot be written.
_NOT_REFUSALS = ("ledger_unavailable", "receipt_not_recorded", "outcome_unknown", "approval_needed")


@dataclass(frozen=True)
class SourceConfig:
    """A database under one of its names."""

    id: str
    """The database's own, whatever it is called or moved to. It is never shown, and salts hashes."""
    name: str
    identity: str
    location: str
    dialect: str
    password_env: str | None
    sample: bool
    given: ShopMapping
    detected: ShopMapping
    """`given`, with the tables that were found on connecting. A later table never changes which are the shop's."""
    saved: ShopMapping
    """The answers that people chose to remember."""
    scope: Scope
    rules: tuple[str, ...]
    allow_inert: bool
    connected_at: str
    detection: Detection | None = field(default=None, compare=False)
    """What was last worked out about the shop. A source connected by an earlier release has none at first."""
    approvals: int = field(default=1, compare=False)
    fewer_approvals_asked: dict[str, int] = field(default_factory=dict, compare=False)
    shared: bool = field(default=False, compare=False)
    """Whether it is in a shared ledger, and so may have been connected on another machine."""
    effects: consent.Approval = None
    profile: Choice = field(default_factory=Choice)
    """A source connected before there were profiles has none, until a person gives it one."""

    @property
    def mapping(self) -> ShopMapping:
        """The complete mapping, as it was last worked out."""
        return (self.detection.mapping if self.detection else self.detected).overlaid_with(self.saved)

    @property
    def chosen(self) -> ShopMapping:
        """The part of the mapping that changes only by a person's act, and so makes open plans stale."""
        return self.detected.overlaid_with(self.saved)

    @property
    def allow_effects(self) -> bool:
        return self.effects is not None

    @property
    def afterwards(self) -> tuple[str, ...]:
        """What the profile tells the shop's owner to do after a plan is applied."""
        return self.detection.profile.afterwards if self.detection and self.detection.profile else ()

    def database(self) -> Database:
        self.require_here()
        return open_database(self.location, self.password_env)

    def require_here(self) -> None:
        """Refuse a file that only someone else's machine has. Re-linking it would take it from them."""
        if self.shared and self.dialect == "sqlite" and not os.path.exists(self.location):  # noqa: PTH110
            raise RehearsalError(
                "source_missing",
                f"{self.name} is the SQLite file {self.location}, which this machine does not have. The ledger is "
                "shared, but the file is not: work on a machine that has it at that path.",
            )

    def view(self) -> Source:
        shown = {name: getattr(self, name) for name in Source.model_fields if hasattr(self, name)}
        shown |= {"mapping": self.mapping.plain(), "mapping_toml": self.mapping.toml()}
        profile, use = self.profile.in_force, self.detection and self.detection.profile
        shown |= {"profile": profile and profile.name, "profile_title": use and use.title}
        facts = self.detection.facts if self.detection else ()
        unused = [fact.value for fact in facts if fact.subject == UNUSED]
        return Source.model_validate(shown | {"profile_choice": self.profile.how, "profile_unused": unused})


class Context:
    def __init__(
        self, home: Home, rules: Iterable[Rule | type[Rule]], face: Face, ledger: str | None = None
    ) -> None:
        self.home = home
        self.ledger = open_ledger(home, ledger)
        self.face = face
        self.parsed: dict[str, Any] = {}
        """The plan bodies read last, by the hash of their text."""
        self.guest_orders: dict[str, Any] = {}
        """The last search for guest orders, by the state of its source."""
        self.rules = tuple(map(packs.instance, rules))
        copies.sweep(home)

    def sources(self) -> list[SourceConfig]:
        with self.ledger.read() as connection:
            return connected(connection)

    def source(self, name: str) -> SourceConfig:
        known = self.sources()
        for source in known:
            if source.name == name:
                return source
        others = f"These are: {listed((source.name for source in known), 20)}." if known else "None is."
        typed = "that: give its name, not its URL" if may_hold_password(str(name)) else repr(str(name)[:80])
        raise RehearsalError(
            "unknown_source",
            f"No database is connected as {typed}. {others}",
            NextStep("connect"),
        )

    def shop(self, source: SourceConfig, session: Session, *, remeasure: bool = False) -> Shop:
        """The source's schema, seen through its complete mapping. Refuses one that cannot be merged safely."""
        found = self.detection(source, session, remeasure=remeasure)
        shop = Shop(session.schema, found.mapping, found.crowds)
        if source.effects is not None:
            shop = Review(shop, session.triggers()).approved_shop(source.effects, source.name)
        refusals.check(shop, allow_inert=source.allow_inert)
        return shop

    def detection(self, source: SourceConfig, session: Session, *, remeasure: bool = False) -> Detection:
        """What is believed about a shop. It is worked out again, and stored, when the schema or an answer changed.

        With `remeasure`, so it is when a table that had too few rows to judge by has grown.
        """
        known, layer = source.detection, Layer(source.profile, session.schema, session.reads, source.given)
        current = known and layer.holds(known, source.saved)
        if known and current and not (remeasure and known.outgrown(session.reads)):
            return known
        progress.report("Sampling the rows")
        found = layer.detect(source.saved, earlier=source.mapping)
        # Losing this write costs only the time to sample again.
        with suppress(RehearsalError), self.ledger.write() as connection:
            # The source may have been configured meanwhile, or carry an answer that is not saved yet.
            if source in connected(connection):
                row = tables.sources.update().where(tables.sources.c.name == source.name)
                connection.execute(row.values(detection=stored(found)))
        return found

    def ruleset(self, source: SourceConfig) -> packs.RuleSet:
        """The rules to merge by. On a shared ledger, a pack that this machine cannot load is refused.

        The plan that it would block is the whole team's, and the pack may be sound on their machines.
        """
        rules = packs.assemble(source.rules, self.rules)
        if source.shared and rules.faults:
            raise RehearsalError(
                "invalid_rule",
                f"This machine cannot use the rules of {source.name}. {rules.faults[0].cause} The ledger is shared, "
                "but rule packs are not: install the same pack here, or work on a machine that has it.",
            )
        return rules

    def rule_stamps(self, source: SourceConfig) -> tuple[str, ...] | None:
        """What a plan records of its rules, or None if this machine lacks the team's and so cannot tell."""
        rules = packs.assemble(source.rules, self.rules)
        return None if source.shared and rules.faults else rules.stamps

    def actor(self, by: str | None = None) -> Actor:
        """Who acts here, under the name that they gave, if any."""
        actor = Actor.here(self.face) if by is None else Actor.named(self.face, by)
        return actor.as_role(self.ledger.role)

    @contextmanager
    def acting(
        self,
        action: str,
        by: str | None = None,
        *,
        plan: str | None = None,
        source: str | None = None,
        person: bool = True,
        named: bool = False,
    ) -> Iterator[Actor]:
        """Establish who acts, and put any refusal on record."""
        actor = self.actor()
        try:
            if person:
                refuse_model(self.face)
            if named or by is not None:
                actor = Actor.named(self.face, by).as_role(self.ledger.role)
            with paused_gc():
                yield actor
        except RehearsalError as error:
            if error.code not in _NOT_REFUSALS:
                with suppress(RehearsalError), self.ledger.write() as connection:
                    about = _subject(connection, plan, source)
                    audit.record(connection, "refused", actor, **about, action=action, code=error.code)
            raise


def stored(detection: Detection | None) -> dict[str, Any]:
    """A detection as the ledger holds it."""
    return detection.model_dump(mode="json", exclude_defaults=True) if detection else {}


def connected(connection: sa.Connection) -> list[SourceConfig]:
    sources, databases, quorums = tables.sources, tables.databases, tables.quorums
    query = sa.select(sources, databases, quorums.c.approvals).select_from(
        sources.join(databases).outerjoin(quorums, quorums.c.identity == databases.c.identity)
    )
    return [
        SourceConfig(
            id=row.id,
            name=row.name,
            identity=row.identity,
            location=row.location,
            dialect=row.dialect,
            password_env=row.password_env,
            sample=row.sample,
            given=ShopMapping.parse(row.given),
            detected=ShopMapping.parse(row.detected),
            saved=ShopMapping.parse(row.saved),
            scope=row.scope,
            rules=tuple(row.rules),
            allow_inert=row.allow_inert,
            connected_at=row.connected_at,
            detection=Detection.model_validate(row.detection) if row.detection else None,
            approvals=row.approvals or 1,
            fewer_approvals_asked=quorum.requests(connection, row.identity) if row.approvals else {},
            shared=connection.dialect.name != "sqlite",
            effects=consent.restored(row.effects),
            profile=Choice.model_validate(row.profile or {}),
        )
        for row in connection.execute(query.order_by(sources.c.name))
    ]


def _subject(connection: sa.Connection, plan: str | None, source: str | None) -> dict[str, Any]:
    """Only names that the ledger knows: what a caller typed could be anything, and an event is for ever."""
    plans = tables.plans
    query = sa.select(plans.c.id.label("plan"), plans.c.digest, plans.c.source)
    rows = connection.execute(query.where(tables.plan_id_starts_with(plan)).limit(2)).all()
    if len(rows) == 1:
        return rows[0]._asdict()
    return {"source": source} if source in list(connection.scalars(sa.select(tables.sources.c.name))) else {}
