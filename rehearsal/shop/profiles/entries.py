"""Laying one mapping over another, and leaving out the entries that a database cannot have."""

from collections.abc import Callable
from typing import Any

from rehearsal.errors import RehearsalError
from rehearsal.shop import spelling
from rehearsal.shop.mapping import ReferenceRule, ShopMapping
from rehearsal.shop.schema import Schema, Table, named

OF_ORDERS = ("orders", "guests")
"""The sections whose names are seen from the orders' table, and so mean nothing for another."""
_OPTIONAL = (("unique",), ("exclusive", "per", "on", "off"))
"""The parts that a reference can do without, each group as one. So can it without any of its `copies`."""


def over(lower: ShopMapping, upper: ShopMapping) -> ShopMapping:
    """Both mappings as one, in which `upper` wins wherever they speak of the same thing."""
    below, above = lower.plain(), upper.plain()
    if lower.orders.table and upper.orders.table and not named([lower.orders.table], upper.orders.table):
        below = {section: said for section, said in below.items() if section not in OF_ORDERS}
    both = below | above
    for section in below.keys() & above.keys():
        if isinstance(above[section], dict):
            both[section] = below[section] | above[section]
        else:
            both[section] = _listed_over(section, below[section], above[section])
    ours, theirs = lower.customers, upper.customers
    shown = {*theirs.not_secret, *theirs.shown_columns()}
    regrouped = {name for group in theirs.together for name in group}
    both["customers"] = both.get("customers", {}) | {
        "secret": [*dict.fromkeys([*(name for name in ours.secret if name not in shown), *theirs.secret])],
        "not_secret": [
            *dict.fromkeys([*(n for n in ours.not_secret if n not in theirs.secret), *theirs.not_secret])
        ],
        "together": [*(group for group in ours.together if regrouped.isdisjoint(group)), *theirs.together],
    }
    if lower.guests.also and upper.guests.also is None and "guests" in below:
        # A claim can write only what is followed.
        unfollowed = {
            _place(rule) for rule in upper.references if rule.action != "follow" and not rule.parent
        }
        both["guests"]["also"] = [name for name in lower.guests.also if name not in unfollowed]
    return ShopMapping.parse(both)


def _place(rule: ReferenceRule) -> str:
    """A reference's column as a mapping writes it, taking a `where` for the key of an attribute."""
    key = next(iter(rule.where.values()), None)
    return f"{rule.table}.{'+'.join(rule.column)}" if key is None else f"{rule.table}[{key}]"


def _listed_over(section: str, below: list[Any], above: list[Any]) -> list[Any]:
    """The entries of both. One on the same subject keeps the parts that the upper leaves out, but not its action."""

    def subject(entry: dict[str, Any]) -> object:
        if section == "references":
            return ReferenceRule.model_validate(entry).subject, entry.get("parent")
        return entry["table"], entry.get("name")

    entries = {subject(entry): entry for entry in below}
    for entry in above:
        earlier = entries.pop(subject(entry), {})
        entries[subject(entry)] = {part: said for part, said in earlier.items() if part != "action"} | entry
    return list(entries.values())


class Fitting:
    """Keeps the entries of a mapping whose tables and columns a database has."""

    def __init__(self, schema: Schema, customers: Table, orders: Table) -> None:
        self._schema, self._tables = schema, (customers, orders)
        self.unused: list[str] = []
        """The entries that were left out."""

    def fitted(self, mapping: ShopMapping) -> ShopMapping:
        content: dict[str, Any] = {}
        for section, said in mapping.plain().items():
            if isinstance(said, dict):
                entries = ((name, self._value(section, name, value)) for name, value in said.items())
                content[section] = {name: value for name, value in entries if value is not None}
            else:
                content[section] = list(filter(None, (self._entry(section, entry) for entry in said)))
        return ShopMapping.parse(content)

    def _fits(self, content: dict[str, Any]) -> bool:
        try:
            mapping = spelling.respell(ShopMapping.parse(content), self._schema, *self._tables)
        except RehearsalError:
            return False
        triggers = {(found.table, found.name) for found in self._schema.obstacles if found.kind == "trigger"}
        return all((rule.table, rule.name) in triggers for rule in mapping.triggers)

    def _value(self, section: str, name: str, value: Any) -> Any:
        return self._pruned(f"{section}.{name}", value, lambda part: self._fits({section: {name: part}}))

    def _pruned(self, subject: str, value: Any, fits: Callable[[Any], bool]) -> Any:
        """The value without the items that do not fit, or None if nothing is left of it."""
        if fits(value):
            return value
        if isinstance(value, list):
            items = (self._pruned(subject, item, lambda part: fits([part])) for item in value)
            return [item for item in items if item is not None] or None
        if isinstance(value, dict):
            kept = {key: item for key, item in value.items() if fits({key: item})}
            self.unused += [f"{subject}: {key}" for key in value if key not in kept]
            return kept or None
        self.unused.append(f"{subject}: {value}")
        return None

    def _entry(self, section: str, entry: dict[str, Any]) -> dict[str, Any] | None:
        if self._fits({section: [entry]}):
            return entry
        subject = ".".join([section, entry["table"], *entry.get("column", ())])
        optional = {"copies", *(part for group in _OPTIONAL for part in group)}
        bare = {part: said for part, said in entry.items() if part not in optional}

        def fits_with(parts: dict[str, Any]) -> bool:
            return self._fits({section: [bare | parts]})

        if not fits_with({}):
            self.unused.append(subject)
            return None
        kept = bare | {
            "copies": self._pruned(subject, entry.get("copies"), lambda part: fits_with({"copies": part}))
        }
        for group in _OPTIONAL:
            parts = {part: entry[part] for part in group if part in entry}
            if fits_with(parts):
                kept |= parts
            else:
                self.unused.append(f"{subject}: {group[0]}")
        return kept
