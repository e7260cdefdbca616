"""Detects the rows that give a customer a role, or that let someone in as that customer."""

from collections import Counter
from datetime import UTC, datetime

from rehearsal import normalize
from rehearsal.cells import Cell
from rehearsal.models import Basis
from rehearsal.shop import vocabulary
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.sampling import values
from rehearsal.shop.schema import Column, Reference, Table

_LONG = 24
"""A random value of this length is hidden, also where its row is no credential."""
_SHORTEST_CODE = 6


def detect(findings: Findings, reference: Reference) -> None:
    """Find whether the rows of a reference are roles, a login, or credentials such as sessions and tokens."""
    shop = findings.shop
    table, rule = shop.table(reference.table), shop.link(reference)
    if table is shop.customers or shop.holds_orders(table) or rule.access is False or rule.action == "delete":
        return
    if shop.is_actor(reference) or ((attributes := shop.attributes.rules.get(table.name)) and attributes.key):
        return
    of_login = reference.parent != shop.customers.name and _is_login(findings, shop.table(reference.parent))
    if reference.parent != shop.customers.name and not of_login:
        if shop.holds_credentials(reference.parent) and (found := _credential(findings, table)):
            findings.add_reference(rule.saying(credential=True), *found)
        return
    role = any(vocabulary.is_role(name) and not vocabulary.has(name, "group") for name in table.names)
    if (role and not vocabulary.is_derived_table(table.name)) or vocabulary.is_access_table(table.name):
        findings.add_reference(rule.saying(access=True), "guessed", BY_NAME)
    if _is_login(findings, table):
        findings.add_reference(rule.saying(credential=True), "guessed", "Its rows hold a password.")
    elif found := _credential(findings, table):
        findings.add_reference(rule.saying(credential=True), *found)
    elif vocabulary.is_identity_table(table.name) and any(map(vocabulary.is_identity_provider, table.names)):
        findings.add_reference(rule.saying(credential=True), "guessed", "Its rows are logins at a provider.")
    elif not of_login and _ties_to_a_login(findings, table):
        findings.add_reference(
            rule.saying(credential=True), "guessed", "Its rows let a login act as a customer."
        )
    elif _names_an_administrator(findings, table, reference):
        findings.add_reference(
            rule.saying(access=True), "measured", "One of its choices is an administrator."
        )
    elif of_login and not _holds_money(table):
        findings.add_reference(rule.saying(access=True), "guessed", "Its rows hang off a login.")


def _ties_to_a_login(findings: Findings, table: Table) -> bool:
    """Whether a table's rows do nothing but tie a customer to one of the logins that customers have."""
    shop = findings.shop
    ties = [key for key in table.foreign_keys if not vocabulary.is_actor(key.columns[-1])]
    others = [shop.table(key.parent) for key in ties if key.parent != shop.customers.name]
    if len(ties) != 2 or len(others) != 1 or not _is_login(findings, others[0]):
        return False
    ends = {shop.customers.name, others[0].name}
    theirs = any(
        {key.table, key.parent} == ends and not vocabulary.is_actor(key.columns[-1]) for key in shop.declared
    )
    rest = set(table.names) - {*table.primary_key, *shop.linking_columns(table.name)}
    return theirs and all(vocabulary.is_history(name) or vocabulary.is_role(name) for name in rest)


def _names_an_administrator(findings: Findings, table: Table, reference: Reference) -> bool:
    """Whether a row says only one thing of its customer, and "admin" is among the things that it can say."""
    shop, samples = findings.shop, findings.samples
    keys = [key for key in table.foreign_keys if key.columns != reference.columns]
    linked = {*reference.columns, *(name for key in keys for name in key.columns)}
    free = [column for column in table.columns if column.name not in linked]
    said = [column.name for column in free if not _only_accompanies(findings, table, column)]
    parents = [shop.table(key.parent) for key in keys]
    if said:
        alone = len(said) == 1 and not parents and not vocabulary.is_origin(said[0])
        choices = samples.values(table, said[0]) if alone else []
    else:
        lookups = [t for t in parents if t is not shop.customers and not shop.holds_orders(t)]
        choices = [cell for lookup in lookups for cell in _labels(findings, lookup)]
    return any(isinstance(cell, str) and vocabulary.is_administrator(cell) for cell in choices)


def _labels(findings: Findings, table: Table) -> list[Cell]:
    """The values that could each be the title of their row. An "admin" who made it, or who logs in, is none."""
    if _is_login(findings, table):
        return []
    columns = (findings.samples.values(table, name) for name in table.names if not vocabulary.is_origin(name))
    return [cell for seen in columns for cell, count in Counter(seen).items() if count == 1]


def _holds_money(table: Table) -> bool:
    """Whether a table's rows are records such as invoices. A token in one opens that record, and not the account."""
    return any(map(vocabulary.is_money_total, table.columns))


def _is_login(findings: Findings, table: Table) -> bool:
    secret = findings.shop.secrets.get(table.name, ())
    has_username = any(map(vocabulary.is_username, table.names))
    return any(
        (vocabulary.is_password(name) and not _locks_its_row(findings, table, name))
        or findings.meaning(table, name) == "password"
        or values.mostly(findings.samples.values(table, name), values.is_password_hash)
        or (has_username and values.mostly(findings.samples.values(table, name), values.is_hex_digest))
        for name in secret
    )


def _locks_its_row(findings: Findings, table: Table, name: str) -> bool:
    """Whether a password is named for its row and most rows have none, as with a post's."""
    few = 2 * len(findings.samples.values(table, name)) < len(findings.samples.rows(table))
    named = vocabulary.words(name).startswith(f"{vocabulary.noun(table.name)} ")
    return few and named and not any(map(vocabulary.is_username, table.names))


def _credential(findings: Findings, table: Table) -> tuple[Basis, str] | None:
    """How it is known that a table holds credentials, if it does. The tokens in it are made secret."""
    shop = findings.shop
    own = [column for column in table.columns if column.name not in shop.linking_columns(table.name)]
    named = vocabulary.is_credential_table(table.name)
    random = [column.name for column in own if _holds_tokens(findings, table, column, named=named)]
    tokens = random + [
        column.name
        for column in own
        if (column.name in shop.secrets.get(table.name, ()) and vocabulary.is_token(column.name))
        or (named and vocabulary.is_digest(column.name) and column.kind != "integer")
    ]
    tokens = [name for name in tokens if named or not vocabulary.is_share_token(name)]
    opening = [column.name for column in own if vocabulary.is_access_token(column.name)]
    opening = [name for name in opening if name in shop.secrets.get(table.name, ())]
    tokens = tokens or opening or _expiring_codes(findings, table, own)
    rest = [column for column in own if column.name not in tokens]
    found: tuple[Basis, str] | None = None
    # A code in a currency is spent, as a gift card's is. Its balance may be in another table.
    of_value = _holds_money(table) or any(map(vocabulary.is_currency, table.names))
    if tokens and not vocabulary.is_belonging_table(table.name) and not of_value:
        basis: Basis = "measured" if random else "guessed"
        if any(_is_expiry(findings, table, column) for column in rest):
            found = (basis, "Its rows hold a token beside an expiry.")
        elif all(_only_accompanies(findings, table, column) for column in rest):
            found = (basis, "Its rows hold a token, and nothing else of note.")
        elif opening or vocabulary.is_client_trace(vocabulary.noun(table.name)):
            found = ("guessed", BY_NAME)
    if named and not found:
        found = ("guessed", BY_NAME)
    if found:
        for name in tokens:
            findings.add_secret(table, name, "measured" if name in random else "guessed", "It is a token.")
        # Beside a token, a random `grant_code` is no mere key.
        random += [
            column.name
            for column in rest
            if vocabulary.is_digest(column.name) and _holds_tokens(findings, table, column, named=True)
        ]
    for name in random:
        if all(len(str(value)) >= _LONG for value in findings.samples.values(table, name)):
            findings.add_secret(table, name, "measured", "Its values are long and random, as tokens are.")
    return found


def _expiring_codes(findings: Findings, table: Table, own: list[Column]) -> list[str]:
    """The columns named as a code or a key that are all that a row holds, beside its expiry."""
    codes = []
    for column in own:
        seen = findings.samples.values(table, column.name)
        if column.name in table.primary_key:
            # A UUID that names nothing but its owner and an expiry is what the holder presents.
            alone = len(table.columns) - len(own) == 1 and not any(
                vocabulary.is_id(c.name) for c in own if c != column
            )
            # An appointment has such an `id` too, and a date that lies ahead or an hour after another.
            if vocabulary.is_bare_id(column.name) and not any(map(vocabulary.is_expiry, table.names)):
                continue
            if alone and values.mostly(seen, values.is_uuid) and not findings.shop.referring(table.name):
                codes.append(column.name)
            continue
        if vocabulary.is_row_trace(column.name):
            continue
        # A number of a few digits picks an option, as a `status_code` does.
        long_enough = column.kind != "integer" or all(len(str(value)) >= _SHORTEST_CODE for value in seen)
        named = vocabulary.is_digest(column.name) and long_enough
        if len(set(seen)) == len(seen) > 0 and (
            named or values.mostly(seen, values.is_random) or all(map(_is_pin, seen))
        ):
            codes.append(column.name)
    rest = [column for column in own if column.name not in codes]
    bare = all(_only_accompanies(findings, table, column) for column in rest)
    return codes if codes and bare and any(_is_expiry(findings, table, column) for column in rest) else []


def _is_pin(value: Cell) -> bool:
    digits = isinstance(value, str) and value.isdigit() and len(value) >= _SHORTEST_CODE
    return digits and not values.is_moment(value)


def _holds_tokens(findings: Findings, table: Table, column: Column, *, named: bool) -> bool:
    """Whether a column's values are long, random and all different, and are not the keys of anything."""
    seen = findings.samples.values(table, column.name)
    if len(set(seen)) < len(seen) or not values.mostly(seen, values.is_random):
        return False
    if table.primary_key == (column.name,):
        return named or not all("-" in str(value) and values.is_uuid(value) for value in seen)
    return named or not (vocabulary.is_id(column.name) or vocabulary.is_row_trace(column.name))


def _is_expiry(findings: Findings, table: Table, column: Column) -> bool:
    """Whether a column is named as an expiry, lies in the future, or follows another date by a fixed lifetime."""
    if vocabulary.is_expiry(column.name):
        return True
    if vocabulary.is_modification(column.name) or vocabulary.is_creation(column.name):
        return False
    rows = findings.samples.rows(table)
    dates = {name: [_date(row[position]) for row in rows] for name, position in table.position.items()}
    own = dates.pop(column.name)
    if any(date and date > datetime.now(UTC) for date in own):
        return True
    for other in dates.values():
        gaps = [b - a for a, b in zip(other, own, strict=True) if a and b and b > a]
        if rows and len(gaps) == len(rows) and 2 * len(set(gaps)) <= len(gaps) + 1:
            return True
    return False


def _date(value: Cell) -> datetime | None:
    if not values.is_moment(value) or values.is_year(value):
        return None
    return next(iter(normalize.moments(value)), None)


def _only_accompanies(findings: Findings, table: Table, column: Column) -> bool:
    """Whether a column is what any credential has beside its token: a key, a date, a flag or a client."""
    if table.primary_key == (column.name,) or column.kind in ("time", "boolean"):
        return True
    if vocabulary.is_client_trace(column.name) or vocabulary.is_id(column.name):
        return True
    seen = findings.samples.values(table, column.name)
    signs = (values.is_moment, values.is_flag, values.is_ip_address, values.is_user_agent)
    return all(any(sign(value) for sign in signs) for value in seen)
