"""The triggers that a shop has now: what each does, whether it can be accepted, and whether it has been."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rehearsal.digests import digest
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.models import Effects, TriggerGroup, TriggerInfo
from rehearsal.shop.mapping import TriggerRule
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import EVENTS, Effect, Obstacle, Schema, named
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers import firing, reading
from rehearsal.shop.triggers.catalogue import Catalogue, Trigger
from rehearsal.shop.triggers.limits import Limits
from rehearsal.wording import listed

_NAMED = 8


class Finding(NamedTuple):
    """One trigger, and what is believed of it."""

    effect: Effect
    at_most: Effect
    """With all that its text says too, whatever the mapping does."""
    definition: str
    faults: list[str]
    corrected: bool
    """Whether the mapping says what it does."""
    parents: tuple[str, ...]


class Review:
    def __init__(self, shop: Shop, catalogue: Catalogue) -> None:
        self._shop, self._catalogue = shop, catalogue
        reach = Reach(shop)
        self._limits = Limits(shop, reach, catalogue)
        self._rules = {_subject(rule, catalogue): rule for rule in shop.mapping.triggers}
        self._findings = list(filter(None, map(self._examine, catalogue.triggers)))
        by_keys = [found.at_most for found in self._findings if reach.whole.intersection(found.parents)]
        fired = firing.fired([found.at_most for found in self._findings], firing.possible(reach), by_keys)
        self._firing = [found.effect for found in self._findings if found.at_most in fired]

    def acceptable(self) -> tuple[Effect, ...]:
        """The effects that a person can approve. Raises if a trigger that could fire has any other."""
        refused = [
            f"{found.effect} {listed(dict.fromkeys(found.faults), 3, ', and ')}"
            for found in self._findings
            if found.faults and found.effect in self._firing
        ]
        if refused:
            raise RehearsalError(
                "unsupported_schema",
                "A merge or its undo could fire a trigger whose work cannot be accounted for, so the database is "
                f"refused: {listed(refused, _NAMED, '; ')}. Change or remove what is named, and try again.",
            )
        return tuple(found.effect for found in self._findings if not found.faults)

    def approved_shop(self, approved: Sequence[Effect], source: str) -> Shop:
        """The shop with the effects that could fire. Raises unless each is among those approved."""
        self.acceptable()
        if waiting := [effect for effect in self._firing if effect not in approved]:
            raise RehearsalError(
                "unsupported_schema",
                "A merge or its undo could fire a trigger that is new or has changed since it was approved: "
                f"{listed(waiting, _NAMED, '; ')}.",
                NextStep("approve_effects_again", source=source),
            )
        return self._shop.on(with_effects(self._shop.schema, self._firing))

    def shown(self) -> Effects:
        """What a person approves: the acceptable triggers, with those that do the same in one group."""
        groups = defaultdict(list)
        for found in self._findings:
            effect = found.effect
            if not found.faults:
                info = TriggerInfo(
                    name=effect.cause,
                    table=effect.table,
                    events=effect.events,
                    definition=found.definition,
                    basis="given" if found.corrected else "guessed",
                )
                groups[effect not in self._firing, in_words(effect)].append(info)
        shop = self._shop
        generated = [
            f"{table.name}.{name}"
            for table in (shop.customers, shop.orders)
            for name in table.names
            if name in table.generated
        ]
        return Effects(
            digest=digest([self.acceptable(), generated]),
            groups=tuple(
                TriggerGroup(does=does, fires=not dormant, triggers=tuple(triggers))
                for (dormant, does), triggers in sorted(groups.items())
            ),
            generated=tuple(generated),
        )

    def _examine(self, trigger: Trigger) -> Finding | None:
        """What is believed of a trigger, or None if it is switched off or no write of rows fires it."""
        hooks = self._hooks(trigger)
        if not hooks:
            return None
        found = reading.read(trigger, self._catalogue)
        sets, appends = self._columns(trigger, found.sets), found.appends
        rule = self._rules.get((trigger.table, trigger.name))
        if rule and rule.sets is not None:
            sets = self._columns(trigger, rule.sets)
            if len(sets) < len(set(rule.sets)):
                raise _invalid(f"{trigger.table} lacks a column among {listed(rule.sets)}")
        if rule and rule.appends is not None:
            appends = [_table(name, self._catalogue) for name in rule.appends]
        indexes = tuple(sorted(set(found.indexes)))
        watched = [hook.columns for hook in hooks]
        effect = Effect(
            table=trigger.table,
            cause=trigger.name,
            sets=tuple(sorted(set(sets))),
            appends=tuple(sorted(set(appends))),
            indexes=indexes,
            index_tables=tuple(table for index in indexes for table in self._catalogue.indexes[index]),
            notifies=found.notifies,
            events=tuple(event for event in EVENTS if any(event in hook.events for hook in hooks)),
            columns=tuple(sorted(frozenset().union(*watched))) if all(watched) else (),
            digest=found.digest,
        )
        # A mapping cannot talk a table out of the screen: a write there may be one that no rollback takes back.
        at_most = effect._replace(appends=tuple(dict.fromkeys((*effect.appends, *found.appends))))
        faults = [*found.faults, *self._limits.broken_by(at_most)]
        return Finding(effect, at_most, found.definition, faults, rule is not None, trigger.parents)

    def _hooks(self, trigger: Trigger) -> list[Obstacle]:
        """The writes that fire a trigger. On a log that this user may not read, any may."""
        schema = self._shop.schema
        if trigger.table not in schema.tables:
            return [Obstacle("trigger", trigger.name, trigger.table)]
        wanted = ("trigger", trigger.table, trigger.name)
        return [found for found in schema.obstacles if (found.kind, found.table, found.name) == wanted]

    def _columns(self, trigger: Trigger, names: Sequence[str]) -> list[str]:
        """Those of the names that the trigger's table has. One function often serves tables that differ."""
        table = self._shop.schema.tables.get(trigger.table)
        if table is None:
            return list(names)
        return list(filter(None, (named(table.names, name) for name in names)))


def definitions(catalogue: Catalogue) -> dict[str, str]:
    """For each trigger, a hash of its definition and of every routine that it calls."""
    return {
        f"{trigger.name} on {trigger.table}": reading.read(trigger, catalogue).digest[:16]
        for trigger in catalogue.triggers
    }


def with_effects(schema: Schema, effects: Sequence[Effect]) -> Schema:
    """The schema, knowing which columns these effects set and which tables they keep."""
    tables = dict(schema.tables)
    for effect in effects:
        if table := tables.get(effect.table):
            columns = [replace(c, triggered=True) if c.name in effect.sets else c for c in table.columns]
            tables[table.name] = replace(table, columns=tuple(columns))
        for name in _left_out(effect):
            if name in tables:
                tables[name] = replace(tables[name], derived=True)
    return replace(schema, tables=tables, effects=tuple(effects))


def _left_out(effect: Effect) -> tuple[str, ...]:
    """The tables that no plan asks about. One that gains a row for each new customer may be more than a log."""
    if effect.events == ("insert",):
        return effect.index_tables
    return (*effect.appends, *effect.index_tables)


def in_words(effect: Effect) -> str:
    """What an effect is, as a clause that follows "it"."""
    parts = []
    if effect.sets:
        parts.append(f"sets {listed(effect.sets, 50)} in the row being written")
    if effect.appends:
        parts.append(f"adds rows to the log {listed(effect.appends, 50)}")
    if effect.indexes:
        parts.append(f"keeps the full-text index {listed(effect.indexes, 50)} up to date")
    if effect.notifies:
        parts.append("sends a notification, which no undo takes back")
    return ", and ".join(parts) or "writes nothing"


def _subject(rule: TriggerRule, catalogue: Catalogue) -> tuple[str, str]:
    table = _table(rule.table, catalogue)
    names = [trigger.name for trigger in catalogue.triggers if trigger.table == table]
    if (name := named(names, rule.name)) is None:
        raise _invalid(f"{table} has no trigger {rule.name!r}. It has {listed(names) or 'none'}")
    return table, name


def _table(name: str, catalogue: Catalogue) -> str:
    if (found := named(set(catalogue.tables.values()), name)) is None:
        raise _invalid(f"the database has no table {name!r}")
    return found


def _invalid(cause: str) -> RehearsalError:
    return RehearsalError(
        "invalid_mapping", f"An entry of [[triggers]] cannot work: {cause}.", NextStep("correct_mapping")
    )
