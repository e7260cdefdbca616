"""Refusing a mapping whose names all exist, and that still cannot work or would do nothing."""

from collections.abc import Iterator

from rehearsal.shop import places, spelling
from rehearsal.shop.mapping import ReferenceRule, ShopMapping, cannot_work
from rehearsal.shop.shop import Shop


def check(shop: Shop, given: ShopMapping) -> None:
    """Raise for the first fault of a shop's complete mapping, of which `given` is the part that a person wrote."""
    for cause in _faults(shop, given):
        raise cannot_work(cause)


def _faults(shop: Shop, given: ShopMapping) -> Iterator[str]:
    mapping, key = shop.mapping, shop.key
    if key in mapping.customers.secret or key in mapping.fields:
        yield f"the key {key} can be neither secret nor given a policy"
    if any(key in group for group in mapping.customers.together):
        yield f"the key {key} cannot travel with other columns"
    for shown in filter(None, (shop.total, shop.currency)):
        if shop.is_secret(shown):
            yield f"the totals would show the secret column {shown.name}"
    yield from _of_attributes(shop, given)
    for link in mapping.references:
        yield from _of_reference(shop, link)


def _of_attributes(shop: Shop, given: ShopMapping) -> Iterator[str]:
    settled = {reference.table: reference for reference in shop.attribute_references()}
    for rule in shop.mapping.attributes:
        if (rule.key is None) != (rule.value is None) or (rule.key and rule.key == rule.value):
            yield f"the attributes in {rule.table} need two columns, `key` and `value`, or neither"
        reference = settled.get(rule.table)
        if not rule.key and not (reference and places.is_one_to_one(shop.table(rule.table), reference)):
            yield f"no unique key makes {rule.table} one-to-one with the customers"
    for name in (*given.fields, *(name for group in given.customers.together for name in group)):
        place = shop.place(shop.customers, name)
        by_field = place.table.name in settled and not shop.attributes.rules[place.table.name].key
        if not (place.is_own or by_field or (place.where and place.table.name in settled)):
            yield f"{name} is not the customers' own, and [[attributes]] does not make it so"
    for name in (*given.customers.secret, *given.columns):
        found = spelling.attribute(shop.customers, name)
        if found and found[0] not in shop.attributes.rules:
            yield f"{name} needs an entry of [[attributes]] for {found[0]}, with `key` and `value`"
        if not found and given.columns.get(name) == "cache":
            yield f"only an attribute can be a `cache`, and {name} is a column"


def _of_reference(shop: Shop, link: ReferenceRule) -> Iterator[str]:
    table = shop.table(link.table)
    if (link.on is None) != (link.off is None) or (link.on is not None and not link.exclusive):
        yield f"the reference from {table.name} needs `on`, `off` and `exclusive` together"
    if link.action == "delete" and (table is shop.customers or shop.holds_orders(table)):
        yield f"the rows of {table.name} are no cache, and cannot be deleted"
    fixed = {*link.column, *table.primary_key}
    fixed.update(place.column for place in (shop.total, shop.currency) if place and place.table is table)
    for name in sorted(fixed.intersection(link.copies or ())):
        yield f"{table.name}.{name} is a key or a total, and cannot be among the `copies`"
