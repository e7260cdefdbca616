"""The mapping as detection builds it, with the basis of each entry."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, get_args

from rehearsal.cells import label
from rehearsal.models import Basis, Fact
from rehearsal.shop import spelling
from rehearsal.shop.mapping import AttributeRule, Meaning, ReferenceRule, ShopMapping
from rehearsal.shop.sampling.keys import Keys
from rehearsal.shop.sampling.samples import Samples
from rehearsal.shop.schema import Schema, Table
from rehearsal.shop.shop import Shop

BY_NAME = "Its name suggests it."

Section = Literal["customers", "orders", "guests", "fields", "columns"]
Statement = tuple[str, str]
"""A fact's subject and value."""


class Findings:
    """Whatever is said first stands, and a person's mapping and answers are said before anything is detected."""

    def __init__(
        self,
        schema: Schema,
        samples: Samples,
        tables: tuple[Table, Table],
        given: ShopMapping,
        saved: ShopMapping,
        earlier: ShopMapping,
    ) -> None:
        """`earlier` is what was detected before, as far as the schema still has it."""
        self.schema, self.samples, self.earlier = schema, samples, earlier
        self.customers, self.orders = tables
        self.said = given.overlaid_with(saved)
        """What people have said."""
        self._content: dict[str, Any] = {section: {} for section in get_args(Section)}
        self._content |= self.said.plain()
        self._rules = list(self.said.references)
        self._bases: dict[Statement, tuple[Basis, str]] = {}
        for entry in statements(saved):
            self._bases[entry] = ("saved", "A person's answer was saved.")
        for entry in statements(given):
            self._bases[entry] = ("given", "The mapping says so.")
        self._remarks: list[Fact] = []
        self._shop: Shop | None = None

    @cached_property
    def keys(self) -> Keys:
        """The sampled keys of all tables. The customers' key must have been found."""
        return Keys(self.schema, self.samples, {self.customers.name: self._content["customers"]["key"]})

    @property
    def mapping(self) -> ShopMapping:
        """The mapping so far."""
        return ShopMapping.model_validate(self._content | {"references": self._rules})

    @property
    def shop(self) -> Shop:
        """The schema seen through the mapping so far."""
        if self._shop is None:
            self._shop = Shop(self.schema, self.mapping)
        return self._shop

    def add(self, section: Section, name: str, value: object, basis: Basis, why: str) -> None:
        """Say one thing, unless something has been said on its subject."""
        if name not in self._content[section]:
            self.overwrite(section, name, value, basis, why)

    def overwrite(self, section: Section, name: str, value: Any, basis: Basis, why: str) -> None:
        """Say one thing in place of what was said. Parts of it that were said before keep their basis."""
        self._content[section][name] = value
        self.explain(f"{section}.{name}", value, basis, why, replace=False)
        self._shop = None

    def explain(self, subject: str, value: Any, basis: Basis, why: str, *, replace: bool = True) -> None:
        """Record how an entry is known."""
        for text in _texts(value):
            if replace or (subject, text) not in self._bases:
                self._bases[subject, text] = (basis, why)

    def remark(self, subject: str, value: str, basis: Basis, why: str) -> None:
        """Record something that is believed and has no entry in the mapping."""
        self._remarks.append(Fact(subject=subject, value=value, basis=basis, why=why))

    def basis(self, section: Section, name: str) -> Basis:
        """How an entry with one value is known."""
        return self._bases[f"{section}.{name}", self._content[section][name]][0]

    def meaning(self, table: Table, column: str) -> Meaning | None:
        found: Meaning | None = self._content["columns"].get(spelling.place(self.customers, table, column))
        return found

    def add_meaning(self, table: Table, column: str, meaning: Meaning, basis: Basis, why: str) -> None:
        self.add("columns", spelling.place(self.customers, table, column), meaning, basis, why)

    def add_secret(self, table: Table, column: str, basis: Basis, why: str) -> None:
        self.hide(spelling.place(self.customers, table, column), basis, why)

    def hide(self, place: str, basis: Basis, why: str) -> None:
        """Hide a place, unless a person has said that it is no secret, or has given it a part that shows it."""
        said = self.said
        shown = {
            *said.customers.not_secret,
            *said.customers.shown_columns(),
            self._content["customers"]["key"],
        }
        for name in (said.orders.total, said.orders.currency):
            shown.add(f"{self.orders.name}.{name}" if name in self.orders.position else name)
        shown.update(name for name, policy in said.fields.items() if policy == "sum")
        shown.update(name for name, meaning in said.columns.items() if meaning != "password")
        secret = self._content["customers"].get("secret", [])
        if place not in shown and place not in secret:
            self.overwrite("customers", "secret", [*secret, place], basis, why)

    def add_reference(self, rule: ReferenceRule, basis: Basis, why: str) -> None:
        """Add an entry, or the parts of it that the entry on the same reference leaves out."""
        for entry in _rule_entries(rule):
            self._bases.setdefault(entry, (basis, why))
        self._shop = None
        for position, known in enumerate(self._rules):
            if (known.subject, known.parent) == (rule.subject, rule.parent):
                unsaid = {name: value for name, value in rule if getattr(known, name) is None}
                self._rules[position] = known.model_copy(update=unsaid)
                return
        self._rules.append(rule)

    def add_attributes(self, rule: AttributeRule, basis: Basis, why: str) -> None:
        self._content["attributes"] = [*self._content.get("attributes", ()), rule]
        self._bases.update(dict.fromkeys(_attribute_entries(rule), (basis, why)))
        self._shop = None

    def facts(self) -> Iterator[Fact]:
        """Every entry of the mapping with its basis, and the foreign keys to the customers."""
        declared = {
            (_subject(self.shop.link(reference)), "follow")
            for reference in self.shop.referring(self.customers.name)
            if reference.declared
        }
        foreign_keys = {_subject(rule) for reference, rule in self.shop.links.items() if reference.declared}
        for entry in dict.fromkeys([*statements(self.mapping), *sorted(declared)]):
            basis, why = self._bases.get(entry, ("declared", ""))
            if entry[1] == "follow" and (entry in declared or entry[0] in foreign_keys):
                basis, why = "declared", "It is a foreign key."
            yield Fact(subject=entry[0], value=entry[1], basis=basis, why=why)
        yield from self._remarks
        for name in self.samples.unreadable:
            why = "The database refused to show its rows, so only its names were read."
            yield Fact(subject=f"tables.{name}", value="not sampled", basis="declared", why=why)


def statements(mapping: ShopMapping) -> Iterator[Statement]:
    """Each thing that a mapping says."""
    content = mapping.plain()
    for section in get_args(Section):
        for name, value in content.get(section, {}).items():
            for text in _texts(value):
                yield f"{section}.{name}", text
    for rule in mapping.references:
        yield from _rule_entries(rule)
    for table in mapping.attributes:
        yield from _attribute_entries(table)


def _attribute_entries(rule: AttributeRule) -> Iterator[Statement]:
    subject = f"attributes.{rule.table}"
    yield subject, f"{rule.key} = {rule.value}" if rule.key else "one-to-one"
    for key in rule.many:
        yield subject, f"many: {key}"


def _rule_entries(rule: ReferenceRule) -> Iterator[Statement]:
    subject = _subject(rule)
    yield subject, rule.action
    naming = {"action", "note", *rule.saying().model_fields_set}
    for name, value in rule.model_dump(mode="json", exclude_defaults=True, exclude=naming).items():
        for text in _texts(value):
            yield subject, f"{name}: {text}"


def _subject(rule: ReferenceRule) -> str:
    subject = f"references.{rule.table}.{'+'.join(rule.column)}"
    if rule.embedding:
        subject += f" {rule.embedding}"
    if rule.where:
        subject += f" where {label(rule.where)}"
    if rule.parent:
        subject += f" to {rule.parent}"
    return subject


def _texts(value: Any) -> list[str]:
    """A value as the texts of its facts: one for each item of a list."""
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    if isinstance(value, dict):
        return [f"{name} = {item!r}" for name, item in value.items()] or ["(none)"]
    if not isinstance(value, list) or not value:
        return [str(value) if value or value == 0 else "(none)"]
    return [item if isinstance(item, str) else " + ".join(item) for item in value]
