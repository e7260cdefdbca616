"""Refusing, by name, whatever could make an application differ from its rehearsal."""

from collections import defaultdict

from rehearsal.errors import NextStep, RehearsalError, listed
from rehearsal.shop.schema import Obstacle, Reference
from rehearsal.shop.shop import Shop


class Reach:
    """Everything that some merge, or its undo, could write."""

    def __init__(self, shop: Shop) -> None:
        self.whole = {shop.customers.name}
        """Tables whose rows may be deleted, restored, or changed in any column."""
        self.columns: dict[str, set[str]] = defaultdict(set)
        self.references: list[Reference] = []
        self._heirless: set[str] = set()
        """Tables whose rows may be deleted with no row in their place, and so with the rows that hang off them."""
        while self._grow(shop):
            pass

    def _grow(self, shop: Shop) -> bool:
        """Follow every reference to what is reached so far, and return whether that reached more."""
        size = len(self.references), len(self.whole), len(self._heirless)
        for reference in shop.followed:
            if reference.parent in self.whole or self.columns[reference.parent] & set(reference.targets):
                self._follow(shop, reference)
        for reference in shop.embedded:
            if reference.parent in self.whole or self.columns[reference.parent] & set(reference.targets):
                table = shop.table(reference.table)
                self.columns[table.name].update(reference.columns)
                clash = any(
                    not unique.plain or reference.columns[0] in unique.columns for unique in table.uniques
                )
                if clash and table is not shop.orders:
                    self.whole.add(table.name)
        return size != (len(self.references), len(self.whole), len(self._heirless))

    def _follow(self, shop: Shop, reference: Reference) -> None:
        table, rule = shop.table(reference.table), shop.link(reference)
        if reference not in self.references:
            self.references.append(reference)
        written = self.columns[table.name]
        written.update(reference.columns, rule.exclusive or (), shop.columns_meaning(table, "default"))
        if table is shop.orders or table is shop.customers:
            return
        if shop.gives_access(reference) or shop.pair_links(table) or reference.parent in self._heirless:
            self._heirless.add(table.name)
        clash = any(not unique.plain or written & set(unique.columns) for unique in table.uniques)
        if clash or rule.unique or table.name in self._heirless:
            self.whole.add(table.name)

    def sets_off(self, obstacle: Obstacle) -> bool:
        if obstacle.table is None or obstacle.table in self.whole:
            return obstacle.table is not None
        written = self.columns[obstacle.table]
        return "update" in obstacle.events and bool(
            written & obstacle.columns if obstacle.columns else written
        )


def check(shop: Shop, *, allow_inert: bool) -> list[Obstacle]:
    """Raise unless the shop can be merged safely. Returns the objects accepted as inert."""
    reach = Reach(shop)
    blocking = [obstacle for obstacle in shop.schema.obstacles if reach.sets_off(obstacle)]
    if blocking and all(obstacle.remedy for obstacle in blocking):
        remedies = " ".join(dict.fromkeys(obstacle.remedy for obstacle in blocking))
        cause = f"The database is refused: {listed(blocking, 200, '; ')}. {remedies}"
        raise RehearsalError("unsupported_schema", cause)
    active = list(map(str, blocking))
    inert = [o for o in shop.schema.obstacles if not reach.sets_off(o) and not o.local]
    for table in shop.schema.tables.values():
        active += [
            f"generated column {table.name}.{column.name}"
            for column in table.columns
            if column.generated
            and (table in (shop.customers, shop.orders) or column.name in reach.columns[table.name])
        ]
    for reference in reach.references:
        uniques = shop.table(reference.parent).uniques
        if reference.declared and not any(
            u.plain and set(u.columns) <= set(reference.targets) for u in uniques
        ):
            active.append(f"foreign key {reference}, whose target in {reference.parent} is not unique")
    if active or (inert and not allow_inert):
        raise _refusal(active, [] if allow_inert else inert)
    return inert


def _refusal(active: list[str], inert: list[Obstacle]) -> RehearsalError:
    inert_names = listed(inert, 200, "; ")
    if not active:
        cause = f"These take no part in a merge, and have not been accepted: {inert_names}."
        return RehearsalError("unsupported_schema", cause, NextStep("accept_inert", detail=inert_names))
    cause = (
        "These could make a merge do more than its plan shows, so the database is refused: "
        f"{listed(active, 200, '; ')}."
    )
    step = NextStep("remove_active_and_accept_inert" if inert else "remove_active", detail=inert_names)
    return RehearsalError("unsupported_schema", cause, step)
