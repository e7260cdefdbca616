"""Hiding, in a stored plan, what has been made secret since it was rehearsed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rehearsal import cells
from rehearsal.drafting.undo.applied import StoredTable
from rehearsal.ledger import audit
from rehearsal.models import Conflict
from rehearsal.plans import store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.registry.context import Context
from rehearsal.shop import attributes
from rehearsal.shop.guests import COMPARED
from rehearsal.shop.mapping import ShopMapping


def with_later_secrets(context: Context, entry: PlanRow, body: PlanBody) -> PlanBody:
    """The body, also hiding the columns that the mapping has made secret since it was rehearsed."""
    mapping = _latest_mapping(context, entry)
    later = set(mapping.customers.secret) - set(body.mapping.customers.secret)
    if not later:
        return body
    later.update(_copies_of(body.mapping, later))
    customers = body.mapping.customers.table or ""

    def secret_among(table: str, columns: Iterable[str]) -> list[str]:
        prefix = "" if table == customers else f"{table}."
        return [column for column in columns if attributes.matches(later, prefix + column)]

    def with_secrets(name: str, table: StoredTable) -> StoredTable:
        rule = next((rule for rule in mapping.attributes if rule.table == name), None)
        if rule and rule.key in table.names and rule.value in table.names:
            table = table._replace(attribute=(rule.key or "", rule.value or ""))
            keys = {table.attribute_key(change.row) or "" for change in body.writes if change.table == name}
            newly = (key for key in keys if attributes.matches(later, attributes.written(name, key)))
            table = table._replace(secret_keys=(*table.secret_keys, *newly))
        return table._replace(secret=(*table.secret, *secret_among(name, table.names)))

    def hidden(conflict: Conflict) -> Conflict:
        sides = []
        for side in conflict.sides:
            masks = dict.fromkeys(secret_among(conflict.table, side.values), cells.MASK)
            if conflict.kind == "claim":
                # Its sides go by role, and hold the values of several columns.
                masks = dict.fromkeys(side.values.keys() & _secret_roles(body.mapping, later), cells.MASK)
            sides.append(side.model_copy(update={"values": side.values | masks}))
        return conflict.model_copy(update={"sides": tuple(sides)})

    masked = {"before": cells.MASK, "after": cells.MASK}
    return replace(
        body,
        stored_tables={name: with_secrets(name, table) for name, table in body.stored_tables.items()},
        questions=[question._replace(conflict=hidden(question.conflict)) for question in body.questions],
        takes=[
            take.model_copy(update=masked) if attributes.matches(later, take.column) else take
            for take in body.takes
        ],
    )


def _latest_mapping(context: Context, entry: PlanRow) -> ShopMapping:
    """The mapping of a plan's source, or the one that it had when it was removed."""
    if source := store.source_of(context.sources(), entry):
        return source.mapping
    with context.ledger.read() as connection:
        removals = list(
            audit.events(connection, names=["removed"], source=entry.source, newest_first=True, limit=1)
        )
    return ShopMapping.parse(removals[0].details.get("mapping_before") or {}) if removals else ShopMapping()


def _copies_of(mapping: ShopMapping, secret: set[str]) -> list[str]:
    """The places in other tables into which the mapping copies one of these columns."""
    copies = [
        (f"{rule.table}.{name}", source)
        for rule in mapping.references
        for name, source in (rule.copies or {}).items()
    ]
    for name, source in mapping.guests.copies.items():
        copies += [(name, source), (f"{mapping.orders.table}.{name}", source)]
    return [place for place, source in copies if attributes.matches(secret, source)]


def _secret_roles(mapping: ShopMapping, secret: set[str]) -> Iterator[str]:
    """The details of a claim that the customers or the orders keep in one of these places."""
    for role in COMPARED:
        of_orders = getattr(mapping.guests, role) or ()
        places = (
            *mapping.customers.columns(role),
            *of_orders,
            *(f"{mapping.orders.table}.{n}" for n in of_orders),
        )
        if not secret.isdisjoint(places):
            yield role
