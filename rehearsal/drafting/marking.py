"""Marking a removed customer as deleted, where the mapping says `removal = "mark"`."""

from datetime import UTC, datetime

from rehearsal import cells
from rehearsal.cells import Cell
from rehearsal.drafting.defaults import lowered, raised
from rehearsal.drafting.graph import Graph, Node
from rehearsal.shop.shop import Shop


def mark(graph: Graph, removed: Node) -> None:
    """Keep a dropped customer's row, marked as deleted and without the unique values that its heir takes.

    The mapping may clear or set more columns, so that a shop which ignores the mark lets nobody log in.
    """
    shop, table, coerce = graph.shop, removed.table, graph.reader.session.values.coerce
    about = shop.mapping.customers
    cleared = [name for name in about.clear if not cells.blank(removed.old[table.position[name]])]
    values = {name: _freed(shop, removed, name) for name in (*_handed_over(shop, removed), *cleared)}
    values.update(about.set)
    if (column := about.deleted) and column not in about.set and not shop.is_deleted(removed.old):
        values[column] = _deleted(shop, column, removed.old[table.position[column]])
    removed.marks = {
        name: coerce(table.column(name), value, removed.old[table.position[name]])
        for name, value in values.items()
    }
    removed.note += ", and marked as deleted"
    graph.refresh(removed)


def _handed_over(shop: Shop, removed: Node) -> list[str]:
    """The columns whose value the heir takes from this customer, and may not share with another row."""
    table = removed.table
    unique = {name for index in table.uniques for name in index.columns}
    if not all(index.plain for index in table.uniques):
        # An index on an expression does not say which columns are in it.
        unique.update(
            shop.own_columns("email"), shop.own_columns("phone"), shop.columns_meaning(table, "username")
        )
    taken = [
        name for name, donor in (removed.final.donors or {}).items() if donor is removed and name in unique
    ]
    return [
        name
        for name in taken
        if removed.old[table.position[name]] not in (None, removed.final.old[table.position[name]])
    ]


def _freed(shop: Shop, removed: Node, name: str) -> Cell:
    """A value that stands in for one that is given up: NULL if the column allows it, and else one made from the key."""
    column, key = removed.table.column(name), shop.key_of(removed.old)
    if column.nullable:
        return None
    if column.kind == "integer" and isinstance(key, int):
        return -key
    return f"merged-{key}@merged.invalid" if name in shop.own_columns("email") else f"merged-{key}"


def _deleted(shop: Shop, column: str, current: Cell) -> Cell:
    """The value that says that a customer is deleted."""
    now = datetime.now(UTC)
    if shop.mapping.customers.mark == "date":
        return now.strftime("%Y-%m-%d %H:%M:%S")
    if shop.mapping.customers.mark == "seconds":
        return int(now.timestamp())
    if shop.meaning(shop.customers, column) == "open":
        return 0 if cells.blank(current) else lowered(shop.customers, column, current)
    return raised(current)
