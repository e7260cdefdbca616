"""Detects what customers keep outside their own row: attributes, and details in a parent or one-to-one table."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Cell
from rehearsal.shop import places, suspects, vocabulary
from rehearsal.shop.attributes import written
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.mapping import AttributeRule, ReferenceRule
from rehearsal.shop.sampling import keys, values
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.shop.suspects import Names

_OWNERS = 100
_LONGEST_KEY = 255
_WITNESSES = 3
"""So many customers must have several keys, where the names of the columns say nothing."""

Sampled = dict[str, list[Cell]]
"""The sampled values of each key."""


def detect_attributes(findings: Findings) -> None:
    """Find the customers' key/value tables, and the secrets and references among their attributes."""
    shop = findings.shop
    for reference in shop.referring(shop.customers.name):
        table = shop.table(reference.table)
        known = table.name in findings.shop.attributes.rules
        if not known and table is not shop.customers and not shop.holds_orders(table):
            _detect_table(findings, reference)
            _detect_contacts(findings, reference)
    for rule in findings.mapping.attributes:
        table = findings.schema.tables[rule.table]
        for key, seen in _sampled(findings, table, rule).items():
            if values.mostly(seen, values.is_password_hash):
                findings.hide(written(table.name, key), "measured", "Its values are password hashes.")
            _detect_reference(findings, rule, key, seen)


def _detect_table(findings: Findings, reference: Reference) -> None:
    shop = findings.shop
    table = shop.table(reference.table)
    if shop.is_actor(reference) or shop.link(reference).action != "follow":
        return
    fixed = {*reference.columns, *dict(reference.where)}
    if len(table.primary_key) == 1:
        fixed.update(table.primary_key)
    traces = (vocabulary.is_creation, vocabulary.is_modification, vocabulary.is_row_trace)
    rest = [name for name in table.names if name not in fixed and not any(sign(name) for sign in traces)]
    if pair := vocabulary.attribute_columns(table.names):
        rest = [name for name in rest if name in pair or not vocabulary.is_tenant(name)]
    if len(rest) != 2 or shop.linking_columns(table.name).intersection(rest):
        return
    owners = dict.fromkeys(map(table.getter(reference.columns), findings.samples.rows(table)))
    groups = findings.samples.lookup(reference, list(owners)[:_OWNERS])
    for key, value in (rest, rest[::-1]):
        counts = [Counter(row[table.position[key]] for row in rows) for rows in groups]
        named = vocabulary.is_attribute_key(key) and vocabulary.is_attribute_value(value)
        free = all(unique.plain and value not in unique.columns for unique in table.uniques)
        if _is_text(table, key) and (named or (free and _is_text(table, value) and _are_keys(counts))):
            break
    else:
        return
    holders = Counter(name for own in counts for name in own)
    repeats = Counter(name for own in counts for name, count in own.items() if count > 1)
    many = tuple(sorted(str(name) for name, count in repeats.items() if 10 * count > holders[name]))
    # Where a unique key allows one value, the rows collide as any do. Where most keys repeat, they are events.
    indexed = any(key in unique.columns and value not in unique.columns for unique in table.uniques)
    if indexed or 2 * len(many) > len(holders):
        many = ("*",)
    rule = AttributeRule(table=table.name, key=key, value=value, many=many)
    if holders:
        findings.add_attributes(
            rule, "measured", "Its rows are a name and a value, and nothing else of note."
        )
    else:
        findings.add_attributes(rule, "guessed", BY_NAME)


def _detect_contacts(findings: Findings, reference: Reference) -> None:
    """Find a table that holds emails, phones and the like in one column, beside a column that says which."""
    shop = findings.shop
    table = shop.table(reference.table)
    if table.name in shop.attributes.rules or any(map(vocabulary.is_email, shop.customers.columns)):
        return
    if shop.is_actor(reference) or shop.link(reference).action != "follow" or table.name in shop.secrets:
        return
    if vocabulary.is_identity_table(table.name) or vocabulary.is_credential_table(table.name):
        return
    texts = [name for name in table.names if _is_text(table, name)]
    for key, value in product(
        filter(vocabulary.is_kind, texts), filter(vocabulary.is_attribute_value, texts)
    ):
        rule = AttributeRule(table=table.name, key=key, value=value, many=("*",))
        if any(values.mostly(seen, values.is_email) for seen in _sampled(findings, table, rule).values()):
            findings.add_attributes(rule, "measured", "Its rows of one kind hold emails.")
            return


def _is_text(table: Table, column: str) -> bool:
    return table.column(column).kind in ("text", "any")


def _are_keys(counts: list[Counter[Cell]]) -> bool:
    """Whether customers have several of a few words, as they have keys, and none has one twice."""
    holders = Counter(name for own in counts for name in own)
    words = all(isinstance(n, str) and len(n) <= _LONGEST_KEY and n.isidentifier() for n in holders)
    once = all(count == 1 for own in counts for count in own.values())
    several = sum(len(own) > 1 for own in counts) >= _WITNESSES
    return words and once and several and 2 * sum(count > 1 for count in holders.values()) >= len(holders)


def _sampled(findings: Findings, table: Table, rule: AttributeRule) -> Sampled:
    found: Sampled = defaultdict(list)
    if rule.key and rule.value:
        for key, value in map(table.getter((rule.key, rule.value)), findings.samples.rows(table)):
            if not cells.blank(value):
                found[str(key)].append(value)
    return found


def _detect_reference(findings: Findings, rule: AttributeRule, key: str, seen: list[Cell]) -> None:
    """Doubt an attribute that is named for a customer, and whose values are customers' keys."""
    named = vocabulary.is_actor(key) or Names(findings.shop).table_named_by(key) is findings.customers
    if not named or not rule.key or not rule.value:
        return
    if findings.keys.fit(findings.customers, keys.distinct(seen)).share >= 0.5:
        link = ReferenceRule(table=rule.table, column=(rule.value,), where={rule.key: key}, action="ask")
        findings.add_reference(link, "measured", "Its name suggests it, and its values are customers' keys.")


class Candidate(NamedTuple):
    """A place that may say who a customer is."""

    name: str
    column: Column
    """For an attribute, a column that is named as its key."""
    seen: list[Cell]


def candidates(findings: Findings) -> Iterator[list[Candidate]]:
    """For each table that holds values of the customers' own, the places in it."""
    shop = findings.shop
    for reference in shop.attribute_references():
        table = shop.table(reference.table)
        yield [
            Candidate(written(table.name, key), Column(key, "", "text"), seen)
            for key, seen in _sampled(findings, table, shop.attributes.rules[table.name]).items()
            if not shop.attributes.is_secret(table.name, key)
        ]
    for table in _personal_tables(findings):
        hidden = shop.linking_columns(table.name).union(
            shop.secrets.get(table.name, ()), login_names(shop, table)
        )
        yield [
            Candidate(f"{table.name}.{column.name}", column, findings.samples.values(table, column.name))
            for column in table.columns
            if column.name not in hidden and table.primary_key != (column.name,)
        ]


def login_names(shop: Shop, table: Table) -> list[str]:
    """A table's `name`, if it is a username: it is unique, as people's names are not, and has a password beside it."""
    named = vocabulary.name_columns(list(table.columns))
    if len(named) != 1 or any(vocabulary.is_username(name) and _is_text(table, name) for name in table.names):
        return []
    has_password = any(map(vocabulary.is_password, shop.secrets.get(table.name, ())))
    unique = any(set(unique.columns) - set(table.primary_key) == set(named) for unique in table.uniques)
    return named if has_password and unique else []


def point_out_details(findings: Findings) -> None:
    """Where no email was found, say so beside a doubted reference from a table that has one for each customer."""
    shop = findings.shop
    if shop.places["email"] or findings.said.customers.email is not None:
        return
    for suspect in suspects.by_name(shop, shop.customers):
        reference, table = suspect.reference, shop.table(suspect.reference.table)
        if suspect.discriminator or reference.targets != (shop.key,):
            continue
        if any(map(vocabulary.is_email, table.columns)) and _is_one_each(findings, reference):
            note = (
                "It seems to hold the customers' emails, which are read once this entry's action is follow."
            )
            rule = ReferenceRule(table=table.name, column=reference.columns, action="ask", note=note)
            findings.add_reference(rule, "measured", "It has a row for each customer, with an email.")


def _is_one_each(findings: Findings, reference: Reference) -> bool:
    """Whether a table is one-to-one by a unique key, or else in fact, as one with a row for each language may be."""
    table, samples = findings.shop.table(reference.table), findings.samples
    if places.is_one_to_one(table, reference):
        return True
    if not set(reference.columns) <= set(table.primary_key):
        return False
    theirs = list(map(findings.customers.getter(reference.targets), samples.rows(findings.customers)))
    groups = samples.lookup(reference, theirs[:_OWNERS])
    return 10 * sum(len(rows) == 1 for rows in groups) >= 9 * len(groups) > 0


def _personal_tables(findings: Findings) -> list[Table]:
    """The one-to-one tables, the parents that are one for each customer, and the contacts of such a parent."""
    shop = findings.shop
    customers = shop.customers
    tables = [
        shop.table(reference.table)
        for reference in shop.referring(customers.name)
        if not shop.is_actor(reference) and _is_one_each(findings, reference)
    ]
    tables = [table for table in tables if not vocabulary.is_derived_table(table.name)]
    for reference in shop.followed:
        parent = shop.table(reference.parent)
        if reference.table != customers.name or not _is_own_parent(findings, reference):
            continue
        tables.append(parent)
        children = (shop.table(child.table) for child in shop.referring(parent.name))
        tables += (child for child in children if vocabulary.is_contact_table(child.name))
    return [
        table
        for table in {table.name: table for table in tables}.values()
        if table is not customers and not shop.holds_orders(table)
    ]


def _is_own_parent(findings: Findings, reference: Reference) -> bool:
    """Whether a row that customers refer to is the person themselves, and not their agent, referrer or store."""
    shop = findings.shop
    others = [r for r in shop.followed if (r.table, r.parent) == (reference.table, reference.parent)]
    if (
        len(others) > 1
        or not vocabulary.customer_rank(reference.parent)
        or vocabulary.is_staff_table(reference.parent)
    ):
        return False
    column = reference.columns[-1]
    same_key = reference.columns == shop.customers.primary_key
    named = same_key or vocabulary.id_stem(column) == vocabulary.noun(reference.parent)
    seen = findings.samples.values(shop.customers, column)
    return named and 2 * len(set(seen)) > len(seen)
