"""Testing a profile's signs on a database, and finding the prefixes under which they hold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rehearsal.shop.profiles.profile import PREFIX, SITE, Heading, Profile, Sign, filled
from rehearsal.shop.sampling.samples import RowReader
from rehearsal.shop.schema import Schema, Table, named

_SITE = r"\d+_"


@dataclass(frozen=True)
class Installation:
    """A place in a database where a profile's tables may be."""

    profile: Profile
    schema: Schema
    reader: RowReader
    prefix: str = ""
    site: str = ""

    def table(self, name: str | None) -> Table | None:
        """The table of a name with placeholders, if the database has it."""
        found = named(self.schema.tables, filled(name or "", self.prefix, self.site))
        return self.schema.tables[found] if found else None

    def has(self, sign: Sign) -> bool:
        if sign.any:
            return any(map(self.has, sign.any))
        if sign.name:
            owner, _, column = sign.name.rpartition(".")
            table = self.table(owner)
            return bool(self.table(sign.name) or (table and named(table.names, column)))
        if (table := self.table(sign.table)) is None:
            return False
        wanted = filled(sign.where, self.prefix, self.site)
        where = tuple((named(table.names, column) or "", value) for column, value in wanted.items())
        return all(column for column, _ in where) and self.reader.has_row(table, where)

    def shows(self, part: Profile | Heading) -> bool:
        """Whether all of the `signs` hold, and none of `unless`."""
        return all(map(self.has, part.signs)) and not any(map(self.has, part.unless))

    def described(self, signs: Sequence[Sign]) -> list[str]:
        return [filled(str(sign), self.prefix, self.site) for sign in signs]

    def tables(self, section: str) -> list[str]:
        """The tables here that any variant names as the customers or as the orders."""
        names = (variant.mapping.get(section, {}).get("table") for variant in self.profile.variants)
        return list(dict.fromkeys(table.name for table in map(self.table, names) if table))

    def customers(self) -> list[str]:
        """The customers' tables. Where the application chooses its own, the orders' foreign key tells which."""
        orders = [variant.mapping.get("orders", {}) for variant in self.profile.variants]
        return self.tables("customers") or [
            key.parent
            for said in orders
            if (table := self.table(said.get("table")))
            for key in table.foreign_keys
            if key.columns == (said.get("customer"),)
        ]

    def sites(self) -> list[str]:
        """What `{site}` can stand for. Tables with customers of their own are another installation, and no site."""
        if not any(SITE in str(sign) for sign in self.profile.signs):
            return [""]
        numbered = (re.match(f"{re.escape(self.prefix)}({_SITE})", name) for name in self.schema.tables)
        return [""] + [
            site
            for site in sorted({found[1] for found in numbered if found})
            if not Installation(self.profile, self.schema, self.reader, self.prefix + site).tables(
                "customers"
            )
        ]


def candidates(profile: Profile, schema: Schema, reader: RowReader) -> Iterator[Installation]:
    """Each prefix and site under which some table has the name of a sign."""
    for prefix in _prefixes(profile, schema):
        for site in Installation(profile, schema, reader, prefix).sites():
            yield Installation(profile, schema, reader, prefix, site)


def _prefixes(profile: Profile, schema: Schema) -> list[str]:
    signs = [one for sign in profile.signs for one in sign.any or [sign]]
    written = [text for sign in signs if PREFIX in (text := sign.name or sign.table or "")]
    found = {""}
    # A sign is a table, or a table and a column.
    for name in {*written, *(text.rpartition(".")[0] for text in written)}:
        before, placeholder, after = map(re.escape, name.partition(PREFIX))
        pattern = f"{before}(.*?){after}".replace(re.escape(SITE), f"(?:{_SITE})?")
        matches = map(re.compile(pattern, re.IGNORECASE).fullmatch, schema.tables if placeholder else ())
        found.update(match[1] for match in matches if match)
    return sorted(found)
