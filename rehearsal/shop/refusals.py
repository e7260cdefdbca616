"""Refusing, by name, whatever could make an application differ from its rehearsal."""

from collections import defaultdict
from collections.abc import Collection

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.shop.guests import written_columns
from rehearsal.shop.schema import EVENTS, Event, Obstacle, Reference
from rehearsal.shop.shop import Shop
from rehearsal.shop.suspects import suspects
from rehearsal.wording import listed

_FEW = 4
"""How many names a refusal gives of objects that a person is shown in full before approving them."""


class Reach:
    """Everything that some merge or claim, or its undo, could write."""

    def __init__(self, shop: Shop) -> None:
        self.whole = {shop.customers.name}
        """Tables whose rows may be deleted, restored, or changed in any column."""
        self._marked = shop.customers.name if shop.mapping.customers.removal == "mark" else None
        self.columns: dict[str, set[str]] = defaultdict(set)
        self.references: list[Reference] = []
        self._heirless: set[str] = set()
        """Tables whose rows may be deleted with no row in their place, and so with the rows that hang off them."""
        self._of_attributes = shop.attribute_references()
        for table, column in written_columns(shop):
            self.columns[table].add(column)
        while self._grow(shop):
            pass

    def _grow(self, shop: Shop) -> bool:
        """Follow every reference to what is reached so far, and return whether that reached more."""
        size = len(self.references), len(self.whole), len(self._heirless)
        for reference in shop.followed:
            held = {*reference.targets, *(source for _, source in shop.copies(reference))}
            if reference.parent in self.whole or self.columns[reference.parent] & held:
                self._follow(shop, reference)
        for reference in shop.embedded:
            if reference.parent in self.whole or self.columns[reference.parent] & set(reference.targets):
                table = shop.table(reference.table)
                self.columns[table.name].update(reference.columns)
                clash = any(
                    not unique.plain or reference.columns[0] in unique.columns for unique in table.uniques
                )
                if clash and not shop.holds_orders(table):
                    self.whole.add(table.name)
        return size != (len(self.references), len(self.whole), len(self._heirless))

    def _follow(self, shop: Shop, reference: Reference) -> None:
        table, rule = shop.table(reference.table), shop.link(reference)
        if reference not in self.references:
            self.references.append(reference)
        written = self.columns[table.name]
        written.update(reference.columns, rule.exclusive or (), shop.columns_meaning(table, "default"))
        written.update(rule.copies or ())
        if shop.holds_orders(table) or table is shop.customers:
            return
        if rule.action == "delete" or reference in self._of_attributes:
            self.whole.add(table.name)
        if shop.gives_access(reference) or shop.pair_links(table) or reference.parent in self._heirless:
            self._heirless.add(table.name)
        clash = any(not unique.plain or written & set(unique.columns) for unique in table.uniques)
        if clash or rule.unique or table.name in self._heirless:
            self.whole.add(table.name)

    def events(self, table: str) -> tuple[Event, ...]:
        """The writes that a table in `whole` may get. Customers who are marked are never deleted or inserted."""
        return ("update",) if table == self._marked else EVENTS

    def sets_off(self, obstacle: Obstacle) -> bool:
        if obstacle.table == self._marked and obstacle.kind == "trigger":
            return "update" in obstacle.events
        if obstacle.table is None or obstacle.table in self.whole:
            return obstacle.table is not None
        written = self.columns[obstacle.table]
        return "update" in obstacle.events and bool(
            written & obstacle.columns if obstacle.columns else written
        )


def check(shop: Shop, *, allow_inert: bool) -> list[Obstacle]:
    """Raise unless the shop can be merged safely. Returns the objects accepted as inert."""
    reach, effects = Reach(shop), shop.schema.effects
    approved = {("trigger", effect.table, effect.cause) for effect in effects or ()}
    inert, active, approvable, convertible = [], [], [], []
    for obstacle in shop.schema.obstacles:
        if (obstacle.kind, obstacle.table, obstacle.name) in approved:
            continue
        if not reach.sets_off(obstacle):
            if not obstacle.local:
                inert.append(obstacle)
        elif obstacle.conversion:
            convertible.append(obstacle)
        elif obstacle.kind == "trigger" and effects is None:
            approvable.append(str(obstacle))
        else:
            active.append(str(obstacle))
    for table in shop.schema.tables.values():
        for column in table.columns:
            if column.generated and column.name in reach.columns[table.name]:
                active.append(f"generated column {table.name}.{column.name}")
            elif column.generated and effects is None and table in (shop.customers, shop.orders):
                approvable.append(f"generated column {table.name}.{column.name}")
    for reference in reach.references:
        uniques = shop.table(reference.parent).uniques
        if reference.declared and not any(
            u.plain and set(u.columns) <= set(reference.targets) for u in uniques
        ):
            active.append(f"foreign key {reference}, whose target in {reference.parent} is not unique")
    if convertible:
        raise _conversion(shop, reach, convertible, active)
    if remediable := [found for found in shop.schema.obstacles if found.remedy and reach.sets_off(found)]:
        remedies = " ".join(dict.fromkeys(found.remedy for found in remediable))
        cause = f"The database is refused for this user: {listed(remediable, 200, '; ')}. {remedies}"
        raise RehearsalError("unsupported_schema", cause)
    unaccepted = [] if allow_inert or effects is not None else inert
    if active or approvable or unaccepted:
        raise _refusal(active, approvable, unaccepted)
    return inert


def check_writes(shop: Shop, writes: Collection[tuple[str, Event]]) -> None:
    """Raise if these inserts or deletes would fire a trigger that was accepted because no merge does.

    An undo can do that, when its merge was applied under another mapping.
    """
    approved = {(effect.table, effect.cause) for effect in shop.schema.effects or ()}
    fired = [
        str(obstacle)
        for obstacle in shop.schema.obstacles
        if obstacle.kind == "trigger"
        and (obstacle.table, obstacle.name) not in approved
        and any(table == obstacle.table and event in obstacle.events for table, event in writes)
    ]
    if fired:
        raise RehearsalError(
            "unsupported_schema",
            f"This plan would fire {listed(fired, _FEW, '; ')}, which no merge under the present mapping does. "
            "Go back to the mapping that the merge was made under, or remove what is named, and try again.",
        )


def _conversion(shop: Shop, reach: Reach, reached: list[Obstacle], active: list[str]) -> RehearsalError:
    """The refusal of tables that cannot roll back. It includes those that an answer would bring into a merge."""
    doubted = {found.reference.table for name in reach.whole for found in suspects(shop, shop.table(name))}
    concerned = [
        obstacle
        for obstacle in shop.schema.obstacles
        if obstacle in reached or (obstacle.conversion and obstacle.table in doubted)
    ]
    by_kind = defaultdict(list)
    for obstacle in concerned:
        by_kind[obstacle.kind].append(obstacle.name)
    tables = "; ".join(
        f"{kind}{'s' if names[1:] else ''} {', '.join(names)}" for kind, names in by_kind.items()
    )
    cause = f"A merge that failed halfway could not be rolled back, so the database is refused: {tables}."
    if active:
        cause += f" These have to be removed too: {listed(active, 200, '; ')}."
    statements = "\n".join(obstacle.conversion for obstacle in concerned)
    return RehearsalError("unsupported_schema", cause, NextStep("convert_tables", detail=statements))


def _refusal(active: list[str], approvable: list[str], inert: list[Obstacle]) -> RehearsalError:
    inert_names = listed(inert, 200, "; ")
    if not active and not approvable:
        cause = f"These take no part in a merge, and have not been accepted: {inert_names}."
        return RehearsalError("unsupported_schema", cause, NextStep("accept_inert", detail=inert_names))
    cause = "These could make a merge do more than its plan shows, so the database is refused: "
    if active:
        step = NextStep("remove_active_and_accept_inert" if inert else "remove_active", detail=inert_names)
        cause += f"{listed(active, 200, '; ')}."
        if approvable:
            cause += f" (So could these, which a person can approve: {listed(approvable, _FEW, '; ')}.)"
        return RehearsalError("unsupported_schema", cause, step)
    cause += f"{listed(approvable, _FEW, '; ')}."
    if inert:
        cause += f" These take no part in a merge, and have not been accepted: {listed(inert, _FEW, '; ')}."
    return RehearsalError("unsupported_schema", cause, NextStep("accept_effects"))
