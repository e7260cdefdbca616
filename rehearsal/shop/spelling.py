"""Checking a mapping's names against the schema, and respelling them as the database does."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.shop.mapping import ROLES, AttributeRule, Guests, ReferenceRule, ShopMapping
from rehearsal.shop.schema import Schema, Table, named
from rehearsal.wording import listed


def table(schema: Schema, name: str) -> Table:
    return schema.tables[_spelled(schema.tables, name, "table", "the database")]


def column(owner: Table, name: str) -> str:
    return _spelled(owner.names, name, "column", owner.name)


def qualified(schema: Schema, default: Table, name: str) -> tuple[Table, str]:
    """A column of `default`, or one written as `table.column`."""
    if named(default.names, name) is None:
        for position in (index for index, char in enumerate(name) if char == "."):
            if found := named(schema.tables, name[:position]):
                return schema.tables[found], column(schema.tables[found], name[position + 1 :])
    return default, column(default, name)


def attribute(default: Table, name: str) -> tuple[str, str] | None:
    """The table and the key in a name that is written as `table[key]`, unless `default` has such a column."""
    found = re.fullmatch(r"([^\[]+)\[(.*)\]", name, re.DOTALL)
    return (found[1], found[2]) if found and named(default.names, name) is None else None


def respelled(schema: Schema, default: Table, name: str) -> str:
    """A column of `default`, a `table.column` or a `table[key]`, as the database spells it."""
    if found := attribute(default, name):
        return f"{table(schema, found[0]).name}[{found[1]}]"
    return place(default, *qualified(schema, default, name))


def place(customers: Table, owner: Table, name: str) -> str:
    """A column as a mapping writes it: `column` for one of the customers, and otherwise `table.column`."""
    return name if owner is customers else f"{owner.name}.{name}"


def respell(mapping: ShopMapping, schema: Schema, customers: Table, orders: Table) -> ShopMapping:
    """The mapping with each name as the database spells it. A name that the database lacks is refused."""

    def anywhere(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(respelled(schema, customers, name) for name in names)

    given = mapping.customers
    about_customers: dict[str, object] = {
        "table": customers.name,
        "key": given.key and column(customers, given.key),
        "together": tuple(anywhere(group) for group in given.together if group),
        "secret": anywhere(given.secret),
        "not_secret": anywhere(given.not_secret),
        "tenant": given.tenant and _columns(customers, given.tenant),
        "deleted": given.deleted and column(customers, given.deleted),
        "clear": _columns(customers, given.clear),
        "set": {column(customers, name): value for name, value in given.set.items()},
        **{str(role): anywhere(given.columns(role)) for role in ROLES if getattr(given, role) is not None},
    }
    about_orders: dict[str, object] = {
        part: (name := getattr(mapping.orders, part)) and respelled(schema, orders, name)
        for part in ("customer", "total", "currency")
    }
    about_orders["where"] = {column(orders, name): value for name, value in mapping.orders.where.items()}
    return ShopMapping(
        customers=given.model_copy(update=about_customers),
        orders=mapping.orders.model_copy(update={**about_orders, "table": orders.name}),
        guests=_guests(mapping.guests, schema, customers, orders),
        fields=dict(zip(anywhere(mapping.fields), mapping.fields.values(), strict=True)),
        columns=dict(zip(anywhere(mapping.columns), mapping.columns.values(), strict=True)),
        references=tuple(_link(link, schema, customers) for link in mapping.references),
        attributes=tuple(_attributes(rule, schema) for rule in mapping.attributes),
        triggers=mapping.triggers,
    )


def _guests(given: Guests, schema: Schema, customers: Table, orders: Table) -> Guests:
    def at(name: str) -> str:
        return respelled(schema, orders, name)

    changes: dict[str, object] = {
        part: tuple(map(at, names)) for part, names in given if isinstance(names, tuple)
    }
    changes["set"] = given.set and {at(name): value for name, value in given.set.items()}
    changes["copies"] = {at(name): column(customers, source) for name, source in given.copies.items()}
    changes["unless"] = {column(orders, name): values for name, values in given.unless.items()}
    return given.model_copy(update=changes)


def _attributes(rule: AttributeRule, schema: Schema) -> AttributeRule:
    owner = table(schema, rule.table)
    names = {part: column(owner, name) for part in ("key", "value") if (name := getattr(rule, part))}
    return rule.model_copy(update={"table": owner.name, **names})


def _link(link: ReferenceRule, schema: Schema, customers: Table) -> ReferenceRule:
    child = table(schema, link.table)
    parent = table(schema, link.parent) if link.parent else customers
    return link.model_copy(
        update={
            "table": child.name,
            "column": _columns(child, link.column),
            "where": {column(child, name): value for name, value in link.where.items()},
            "parent": link.parent and parent.name,
            "target": link.target and _columns(parent, link.target),
            "exclusive": link.exclusive and _columns(child, link.exclusive),
            "per": link.per and _columns(child, link.per),
            "copies": link.copies
            and {column(child, own): column(parent, source) for own, source in link.copies.items()},
            "unique": link.unique and _columns(child, link.unique),
        }
    )


def _columns(owner: Table, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(column(owner, name) for name in names)


def _spelled(names: Iterable[str], wanted: str, what: str, where: str) -> str:
    names = list(names)
    if (found := named(names, wanted)) is not None:
        return found
    close = get_close_matches(wanted, names, 1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed(names, 30)}."
    raise RehearsalError(
        "invalid_mapping",
        f"The mapping names the {what} {wanted!r}, which {where} does not have. {hint}",
        NextStep("correct_mapping"),
    )
