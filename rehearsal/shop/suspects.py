"""Columns that have no foreign key, yet look as if they refer to a customer or to another table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rehearsal.shop import vocabulary
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.shop.shop import Shop

_PEOPLE = (
    "customer", "cust", "client", "user", "owner", "member", "account", "buyer", "author", "sender",
    "recipient", "referrer", "contact", "person", "payer", "subscriber", "shopper",
)  # fmt: skip


@dataclass(frozen=True)
class Suspect:
    reference: Reference
    discriminator: str | None = None
    """The column that says which table a polymorphic reference means."""

    def __str__(self) -> str:
        return str(self.reference) + (f" (by {self.discriminator})" if self.discriminator else "")


def nouns(shop: Shop, parent: Table) -> str:
    """A pattern for the words that could mean a row of `parent`: not those that have a table of their own."""
    others = {vocabulary.words(name) for name in shop.schema.tables if name != parent.name}
    if parent is not shop.customers:
        spoken = vocabulary.words(parent.name.rpartition(".")[2]).split()
        found = {" ".join(spoken), " ".join(spoken[-2:]), vocabulary.noun(parent.name)} - others
        found -= {"", "customer", vocabulary.noun(shop.customers.name)}
        return "|".join(word for word in found if not vocabulary.is_generic(word) or [word] == spoken)
    # Beside `wp_shop_customers`, a user is a row of `wp_users`.
    prefix = vocabulary.words(parent.name).split()[:-1]
    starts = [" ".join(prefix[:n]) + " " for n in range(1, len(prefix) + 1)]
    others.update([name.removeprefix(start) for name in others for start in starts])
    words = [word for word in _PEOPLE if word not in others or word == "customer"]
    return "|".join(filter(None, [vocabulary.noun(shop.customers.name), *words]))


class Names:
    """Which table a column's name, or a type's label, speaks of."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._people = nouns(shop, shop.customers).split("|")
        self._by_noun: dict[str, list[Table]] = defaultdict(list)
        for table in sorted(shop.schema.tables.values(), key=lambda table: len(table.name)):
            self._by_noun[vocabulary.noun(table.name)].append(table)
        self._by_noun[vocabulary.noun(shop.customers.name)].insert(0, shop.customers)
        # The column `c1` does not name the table `t1`.
        for noun in [noun for noun in self._by_noun if not noun.isalpha()]:
            del self._by_noun[noun]

    def table_named_by(self, column: str) -> Table | None:
        """The table that a name such as `customer_id`, `addr_id`, `billtocustomerid` or `members` ends with."""
        stem = vocabulary.id_stem(column)
        if not (said := (stem or vocabulary.words(column)).split()):
            return None
        if found := self._spelt(said):
            return found
        return self._contracted(said[-1]) if stem and said[-1] not in self._by_noun else None

    def is_label_of(self, label: str) -> Table | None:
        """The table that a label such as `Shop::Customer` or `customers,` names."""
        said = vocabulary.words(label).split()
        return self._spelt(said) if said else None

    def _spelt(self, said: list[str]) -> Table | None:
        # A plural in another language is the singular with a letter or two more.
        plurals = (said[-1] + ending for ending in ("", "n", "en", "e", "i", "er"))
        tables = next((self._by_noun[noun] for noun in plurals if noun in self._by_noun), [])
        # Of `admin_users` and `users`, `AdminUser` names the first.
        if longer := [
            t for t in tables if len(said) > 1 and vocabulary.words(t.name).split()[-2:] == said[-2:]
        ]:
            return longer[0]
        # A `quote_item` is not a row of `wishlist_items`.
        if tables and (
            len(said) == 1 or not vocabulary.is_generic(said[-1]) or tables[0] is self._shop.customers
        ):
            return tables[0]
        person = said[-1] in self._people or vocabulary.customer_rank(said[-1]) == 2
        return self._shop.customers if person else None

    def _contracted(self, word: str) -> Table | None:
        """The table whose noun a word ends with, begins with, or abbreviates."""
        by_length = sorted([*self._by_noun, *self._people], key=len, reverse=True)
        whole = (noun for noun in by_length if len(noun) > 3 and word.endswith(noun))
        short = (noun for noun in reversed(by_length) if len(word) > 2 and re.match(".?.?".join(word), noun))
        found = next(whole, None) or next(short, None)
        return self._spelt([found]) if found else None


def suspects(shop: Shop, parent: Table) -> list[Suspect]:
    """The references to a table that a plan asks about: those that the mapping doubts, and those named so."""
    if any(
        rule.table == parent.name and rule.action == "delete" and not rule.where
        for rule in shop.links.values()
    ):
        # The shop deletes a cache's rows itself, so nothing relies on them.
        return []
    doubted = [
        reference
        for reference, rule in shop.links.items()
        if rule.action == "ask" and reference.parent == parent.name and reference != shop.owner
    ]
    found = [*map(Suspect, doubted), *by_name(shop, parent)]
    return [
        suspect
        for suspect in found
        if not shop.table(suspect.reference.table).derived and not _is_twins_key(shop, suspect.reference)
    ]


def _is_twins_key(shop: Shop, reference: Reference) -> bool:
    """Whether a column is the key of a table like its supposed parent, as each site of a network has one."""
    table, parent = shop.table(reference.table), shop.table(reference.parent)
    alike = table is not parent and table.names == parent.names and parent is not shop.customers
    return alike and reference.columns == table.primary_key


def by_name(shop: Shop, parent: Table) -> list[Suspect]:
    """The columns that are named as references to a table, and of which the mapping says nothing."""
    if parent is shop.customers:
        return list(_of_customers(shop))
    if len(parent.primary_key) != 1:
        return []
    noun = nouns(shop, parent).replace(" ", " ?")
    spellings = (
        [rf"(.* )?({noun}) ?(id|key|no|number|ref|fk|uuid|code|token)|({noun})|(id|fk) ({noun})( .*)?"]
        if noun
        else []
    )
    [key] = parent.primary_key
    stem = [
        word
        for word in vocabulary.words(key).split()
        if word not in ("id", "pk", "uuid", "guid", "key", "code")
    ]
    if not all(map(vocabulary.is_generic, stem)) and key not in shop.linking_columns(parent.name):
        spellings.append(vocabulary.words(key))
    # Where `customer_tags` has a `tag_id` that is not its key, no other `tag_id` means its key either.
    taken = {vocabulary.words(name) for name in parent.names if name not in parent.primary_key}
    found = []
    for table, column in _unsettled(shop, parent):
        words, kind = vocabulary.words(column.name), type_column(table, column.name)
        if table is parent:
            named = words == "parent id" and column.name not in parent.primary_key
        else:
            named = any(re.fullmatch(s, words) for s in spellings) and words not in taken
            named = named and not _is_own_key(table, column.name)
        # `wallet_history.parent_id` is a wallet.
        named = named or (words == "parent id" and vocabulary.is_named_after(table.name, parent.name))
        if named or kind:
            reference = Reference(table.name, (column.name,), parent.name, parent.primary_key, declared=False)
            found.append(Suspect(reference, None if named else kind))
    return found


def _is_own_key(table: Table, column: str) -> bool:
    return table.primary_key == (column,) and vocabulary.has(column, vocabulary.noun(table.name) or "id")


def _unsettled(shop: Shop, parent: Table) -> Iterator[tuple[Table, Column]]:
    """The columns that could hold a key, and that neither a foreign key nor the mapping accounts for."""
    # That a column does not refer to one table says nothing about another.
    known = [*shop.guarded, *(reference for reference in shop.links if reference.parent == parent.name)]
    settled: set[tuple[str, str]] = set()
    for reference in (*known, *shop.embedded):
        table = shop.table(reference.table)
        # Beside a type column, an entry for one type leaves any other type that names the same table open.
        types = {name for name, _ in reference.where}
        settled.update(
            (table.name, name) for name in reference.columns if type_column(table, name) not in types
        )
    for table in shop.schema.tables.values():
        for column in table.columns:
            own = table is shop.customers and column.name == shop.key
            own = own or (table is shop.orders and table.primary_key == (column.name,))
            unfit = own or column.generated or column.kind in ("boolean", "time")
            if not unfit and (table.name, column.name) not in settled:
                yield table, column


def _of_customers(shop: Shop) -> Iterator[Suspect]:
    noun = nouns(shop, shop.customers)
    declared = {
        vocabulary.words(reference.columns[0])
        for reference in shop.declared
        if (reference.parent, reference.targets) == (shop.customers.name, (shop.key,))
    } - {"id", ""}
    person = f"(customer|{vocabulary.noun(shop.customers.name)})"
    for table, column in _unsettled(shop, shop.customers):
        if table is shop.customers and any(column.name in unique.columns for unique in table.uniques):
            continue
        # Beside a `customer_id`, the `subscriber_id` of `subscribers` names the row.
        beside = (name for name in table.names if name != column.name)
        if _is_own_key(table, column.name) and any(
            vocabulary.spells(n, f"id{person}|{person}id") for n in beside
        ):
            continue
        kind = type_column(table, column.name)
        target = shop.key if kind or vocabulary.words(column.name) in declared else None
        if target := target or _target(shop, table, column.name, noun):
            reference = Reference(table.name, (column.name,), shop.customers.name, (target,), declared=False)
            yield Suspect(reference, kind)


def means(shop: Shop, parent: Table, label: str) -> bool:
    """Whether the type of a polymorphic reference names `parent`. `AdminUser` may have a table of its own."""
    said = f" {vocabulary.words(label)}"
    spelled = [name for name in shop.schema.tables if said.endswith(f" {vocabulary.words(name)}")]
    if spelled:
        return (
            max(spelled, key=lambda name: (len(vocabulary.words(name)), name == parent.name)) == parent.name
        )
    if len(label) == 1:
        return parent is shop.customers and label.lower() in ("c", vocabulary.noun(parent.name)[:1])
    noun = nouns(shop, parent)
    return bool(noun and vocabulary.has(label, noun)) or Names(shop).is_label_of(label) is parent


def type_column(table: Table, column: str) -> str | None:
    """The column that is named as saying which table this one refers to."""
    stem = re.fullmatch(r"(.+?)(?: (?:id|pk|key|ref|fk|no|nr|uuid))?", vocabulary.words(column))
    if not stem or vocabulary.customer_rank(stem[1]) == 2:
        return None
    wanted = [f"{stem[1]} {suffix}" for suffix in ("type", "type id", "kind", "table", "class", "model")]
    wanted += [f"{stem[1]} {suffix}" for suffix in ("typ", "art", "tipo")]
    if stem[1] == vocabulary.words(column) and stem[1] not in _PEOPLE:
        # `discount` and `discount_type` are no reference.
        return None
    if stem[1] in ("object", "entity", "record", "res", "row"):
        wanted += ["content type id", "content type", "model", "table name"]
    return next((name for name in table.names if vocabulary.words(name) in wanted), None)


def _target(shop: Shop, table: Table, column: str, noun: str) -> str | None:
    """The customers' column whose values this one seems to hold."""
    words = vocabulary.words(column)
    # Beside a real reference, an email is a record of where something was sent.
    unlinked = table is not shop.customers and all(
        r.table != table.name for r in shop.referring(shop.customers.name)
    )
    if unlinked and re.fullmatch(rf"(.* )?({noun}) e?mail", words):
        return next(iter(shop.own_columns("email")), None)
    for unique in shop.customers.uniques:
        other = unique.columns[0] if len(unique.columns) == 1 else shop.key
        if other != shop.key and vocabulary.has(other, "code|number|no|uuid|guid|ref"):
            ending = vocabulary.words(other).rpartition(" ")[2]
            if re.fullmatch(rf"(.* )?({noun}) {ending}", words) or (
                " " in words and words == vocabulary.words(other)
            ):
                return other
    by = r"\w+" if vocabulary.customer_rank(shop.customers.name) == 1 else "referred|invited|recommended"
    pattern = rf"(.* )?({noun}) ?(id|key|no|number|ref|fk|uuid|code)|(id |fk )?({noun})|(.* )?({by}) by( id)?"
    pattern += rf"|\w+({noun})id"
    pattern += "".join(f"|.* {word}" for word in ("author", "owner") if word in noun.split("|"))
    if table is shop.customers:
        pattern += "|(parent|master|merged into|duplicate of)( id)?"
    # `entity_id` is the key of many tables, and in each it is that table's own.
    key = vocabulary.words(shop.key)
    named_alike = (
        " " in key and words == key and (vocabulary.has(key, noun) or table.primary_key != (column,))
    )
    if vocabulary.is_initial_id(key) and table.primary_key != (column,):
        pattern += f"|(.* )?{key}"
    return shop.key if re.fullmatch(pattern, words) or named_alike else None
