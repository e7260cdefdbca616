"""Detection with a profile between it and the person's mapping."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property, reduce
from itertools import product
from typing import Any

from rehearsal.digests import digest
from rehearsal.models import Fact
from rehearsal.shop import detection, spelling
from rehearsal.shop.detection import Detection, ProfileUse
from rehearsal.shop.detection import choice as tables
from rehearsal.shop.detection.findings import statements
from rehearsal.shop.mapping import Orders, ReferenceRule, ShopMapping
from rehearsal.shop.profiles.entries import OF_ORDERS, Fitting, over
from rehearsal.shop.profiles.profile import SITE, Variant, filled
from rehearsal.shop.profiles.recognition import Choice
from rehearsal.shop.profiles.signs import Installation
from rehearsal.shop.refusals import Reach
from rehearsal.shop.sampling.samples import RowReader, Samples
from rehearsal.shop.schema import Schema, Table, named
from rehearsal.shop.shop import Shop
from rehearsal.shop.suspects import suspects

UNUSED = "profile.unused"
"""The subject of the facts that list the entries which were left out."""

_NOTHING = ShopMapping()
_SAYS_SO = "The profile says so."
_FOREIGN = "Its table is another shop's."


class Layer:
    """A source's profile, if it has one, on its database as that is now."""

    def __init__(self, choice: Choice, schema: Schema, reader: RowReader, given: ShopMapping) -> None:
        self._choice, self._schema, self._reader, self._given = choice, schema, reader, given
        self._here: Installation | None = None
        if choice.in_force:
            self._here = Installation(choice.in_force, schema, reader, choice.prefix or "", choice.site)

    def holds(self, known: Detection, saved: ShopMapping) -> bool:
        """Whether a detection is still that of this schema, of what people said, and of the variants in force."""
        return known.holds(self._schema, self._given, saved) and known.profile == self._use

    def still_fitting(self, saved: ShopMapping, overruling: ShopMapping) -> ShopMapping:
        """The saved answers whose columns still exist, and on which `overruling` is silent."""
        said = over(self._written, self._given) if self._here else self._given
        return detection.still_fitting(saved, overruling, said, self._schema, self._reader)

    def detect(self, saved: ShopMapping, earlier: ShopMapping) -> Detection:
        """Complete the mapping, as `detection.detect` does."""
        schema, here = self._schema, self._here
        if here is None:
            return detection.detect(schema, self._reader, self._given, saved, earlier)
        said = over(self._written, self._given)
        if said.orders.table and not named([earlier.orders.table or ""], said.orders.table):
            earlier = earlier.model_copy(update={"orders": Orders()})
        chosen = tables.choose(detection.with_tables_of(earlier, said), schema, Samples(self._reader))
        fitting = Fitting(schema, *chosen)
        profile = self._respelled(fitting.fitted(self._written), chosen)
        given = self._respelled(self._given, chosen)
        earlier = over(earlier, spelling.respell(_NOTHING, schema, *chosen))
        # Saved answers belong to the database, so some may have been given for another shop in it.
        own = tuple(rule for rule in saved.references if not self._is_foreign(rule.table))
        answers = saved.model_copy(update={"references": own})
        found = detection.detect(schema, self._reader, over(profile, given), answers, earlier)
        ignored = self._ignored(here, Shop(schema, found.mapping), given)
        facts = [*self._about(here, fitting.unused), *_facts(found, profile, given, ignored)]
        return found.model_copy(
            update={
                "mapping": reduce(ShopMapping.overlaid_with, ignored.values(), found.mapping),
                "facts": tuple(facts),
                "inputs": detection.inputs(schema, self._given, saved),
                "profile": self._use,
            }
        )

    @cached_property
    def _variants(self) -> list[Variant]:
        """Those whose signs hold. Where a person names the orders of another variant, that one counts instead."""
        here, wanted = self._here, self._given.orders.table
        if here is None:
            return []
        found = [variant for variant in here.profile.variants if here.shows(variant)]

        def orders(variant: Variant) -> str:
            table = here.table(variant.mapping.get("orders", {}).get("table"))
            return table.name if table else ""

        meant = named(here.tables("orders"), wanted or "")
        if meant is None or meant == ["", *filter(None, map(orders, found))][-1]:
            return found
        found = [variant for variant in found if not variant.signs or orders(variant) in ("", meant)]
        if meant not in map(orders, found):
            found.append(next(variant for variant in here.profile.variants if orders(variant) == meant))
        return found

    @cached_property
    def _use(self) -> ProfileUse | None:
        if (here := self._here) is None:
            return None
        steps = (
            step for variant in self._variants for step in filled(variant.afterwards, here.prefix, here.site)
        )
        titles = (here.profile.title, *(variant.title for variant in self._variants))
        return ProfileUse(
            title=", ".join(dict.fromkeys(filter(None, titles))),
            afterwards=tuple(dict.fromkeys(steps)),
            inputs=digest(
                [self._choice.digest, [here.profile.variants.index(one) for one in self._variants]]
            ),
        )

    @cached_property
    def _written(self) -> ShopMapping:
        """All that the variants in force say. A main table that the database lacks is left to detection."""
        here = self._here
        assert here
        content = reduce(over, (_filled(variant, here) for variant in self._variants), _NOTHING).plain()
        if not here.table(content.get("customers", {}).get("table")):
            content.get("customers", {}).pop("table", None)
        orders, wanted = content.get("orders", {}).get("table"), self._given.orders.table
        if orders and (not here.table(orders) or (wanted and not named([orders], wanted))):
            content = {section: said for section, said in content.items() if section not in OF_ORDERS}
        return ShopMapping.parse(content)

    def _respelled(self, mapping: ShopMapping, chosen: tuple[Table, Table]) -> ShopMapping:
        """The mapping as the database spells it, naming the main tables only if it did."""
        content = spelling.respell(mapping, self._schema, *chosen).plain()
        for section in ("customers", "orders"):
            if not getattr(mapping, section).table:
                del content[section]["table"]
        return ShopMapping.parse(content)

    def _ignored(self, here: Installation, shop: Shop, given: ShopMapping) -> dict[str, ShopMapping]:
        """Entries that ignore what the profile calls unrelated, and other shops' columns, by the reason for it."""
        unrelated = {
            filled(name, here.prefix, site).casefold()
            for site in here.sites()
            for variant in self._variants
            for name in variant.unrelated
        }
        doubted = {rule.subject for rule in given.references}
        found: dict[str, list[ReferenceRule]] = {_SAYS_SO: [], _FOREIGN: []}
        for rule in _lookalikes(shop) if unrelated or self._choice.neighbours else ():
            if rule.subject in doubted:
                continue
            if self._is_foreign(rule.table):
                found[_FOREIGN].append(rule)
            elif any(_is_named(rule, pattern) for pattern in unrelated):
                found[_SAYS_SO].append(rule)
        return {why: ShopMapping(references=tuple(rules)) for why, rules in found.items()}

    def _is_foreign(self, table: str) -> bool:
        """Whether a table is another shop's. One with no prefix may be anyone's, unless this shop has one like it."""
        own = self._choice.prefix or ""
        owner = max((p for p in (own, *self._choice.neighbours) if table.startswith(p)), key=len, default=own)
        return owner != own and bool(owner or own + table in self._schema.tables)

    def _about(self, here: Installation, unused: list[str]) -> Iterator[Fact]:
        signs = ", ".join(here.described(here.profile.signs))
        if self._choice.how == "auto":
            yield Fact(
                subject="profile", value=here.profile.name, basis="declared", why=f"The database has {signs}."
            )
        else:
            yield Fact(subject="profile", value=here.profile.name, basis="given", why="A person chose it.")
        for variant, section in product(self._variants, ("customers", "orders")):
            if (name := variant.mapping.get(section, {}).get("table")) and not here.tables(section):
                unused = [f"{section}.table: {filled(name, here.prefix, here.site)}", *unused]
        for entry in dict.fromkeys(unused):
            why = "Left out of the profile, because this database lacks what it names."
            yield Fact(subject=UNUSED, value=entry, basis="profile", why=why)


def _is_named(rule: ReferenceRule, pattern: str) -> bool:
    """Whether `table` or `table.column`, in lower case and perhaps with `*`, names an entry's column."""
    return any(
        fnmatchcase(name.casefold(), pattern) for name in (rule.table, f"{rule.table}.{rule.column[0]}")
    )


def _lookalikes(shop: Shop) -> Iterator[ReferenceRule]:
    """For each column that a plan would ask about, the entry that ignores it."""
    for parent in sorted(Reach(shop).whole):
        for suspect in suspects(shop, shop.table(parent)):
            reference, above = suspect.reference, None if parent == shop.customers.name else parent
            by_name = ReferenceRule(table=reference.table, column=reference.columns, parent=above)
            yield shop.links.get(reference, by_name).saying(action="ignore")


def _facts(
    found: Detection, profile: ShopMapping, given: ShopMapping, ignored: dict[str, ShopMapping]
) -> Iterator[Fact]:
    """Detection's facts, with the basis of those that came from the profile. It took them all as given."""
    ours, theirs = set(statements(profile)), set(statements(given))
    settled = {subject: why for why, mapping in ignored.items() for subject, _ in statements(mapping)}
    for fact in found.facts:
        entry = fact.subject, fact.value
        if fact.basis == "given" and entry not in theirs and (entry in ours or not theirs):
            yield fact.model_copy(update={"basis": "profile", "why": _SAYS_SO})
        elif fact.value != "ask" or fact.subject.partition(" (by ")[0] not in settled:
            yield fact
    for subject, why in settled.items():
        yield Fact(subject=subject, value="ignore", basis="profile", why=why)


def _filled(variant: Variant, here: Installation) -> ShopMapping:
    """A variant's mapping for an installation. An entry of a list that has `{site}` is repeated for every site."""
    content: dict[str, Any] = {}
    sites = here.sites()
    for section, said in variant.mapping.items():
        if isinstance(said, dict):
            content[section] = filled(said, here.prefix, here.site)
        else:
            content[section] = [
                filled(entry, here.prefix, site)
                for entry in said
                for site in (sites if SITE in repr(entry) else [""])
            ]
    return ShopMapping.parse(content)
