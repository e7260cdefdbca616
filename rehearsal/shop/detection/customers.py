"""Detects the parts that the customers' own columns play, and the policies that follow from them."""

from collections.abc import Callable
from itertools import chain

from rehearsal import cells
from rehearsal.cells import Cell
from rehearsal.errors import RehearsalError
from rehearsal.models import Basis
from rehearsal.shop import vocabulary
from rehearsal.shop.detection import elsewhere
from rehearsal.shop.detection.elsewhere import Candidate
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.mapping import ROLES, Policy, Role, joined_groups
from rehearsal.shop.sampling import values
from rehearsal.shop.schema import Column
from rehearsal.shop.shop import BOOKKEEPING

_NAMED: dict[Role, Callable[[Column], bool]] = {
    "email": vocabulary.is_email,
    "phone": vocabulary.is_phone,
    "birth_date": vocabulary.is_birth_date,
    "address": vocabulary.is_address,
}
_CONTACTS: dict[Role, Callable[[Cell], bool]] = {"email": values.is_email, "phone": values.is_phone}


def detect_roles(findings: Findings) -> None:
    """Find the name, the contact details, the birth date and the address."""
    table, secret = findings.customers, findings.mapping.customers.secret
    for name in elsewhere.login_names(findings.shop, table):
        if name not in findings.said.customers.shown_columns():
            findings.add_meaning(
                table, name, "username", "guessed", "It is unique, and has a password beside it."
            )
    linked = {name for reference in table.foreign_keys for name in reference.columns}
    free = [column for column in table.columns if column.name not in (*secret, *linked)]
    free = [column for column in free if findings.meaning(table, column.name) is None]
    own = [Candidate(column.name, column, findings.samples.values(table, column.name)) for column in free]
    for role in ROLES:
        # Another table is asked only for what the customers' own row lacks.
        sources = chain([own], elsewhere.candidates(findings))
        found = next(filter(None, (_playing(role, source) for source in sources)), None)
        findings.add("customers", role, *(found or ([], "guessed", BY_NAME)))
    elsewhere.point_out_details(findings)


def _playing(role: Role, candidates: list[Candidate]) -> tuple[list[str], Basis, str] | None:
    """The places that play a role, by their names or else by their values, and how that is known."""
    if role == "name":
        places = {candidate.column.name: candidate.name for candidate in candidates}
        named = [places[name] for name in vocabulary.name_columns([c.column for c in candidates])]
    else:
        named = [candidate.name for candidate in candidates if _NAMED[role](candidate.column)]
    if named:
        return named, "guessed", BY_NAME
    if role == "name":
        qualified = (c for c in candidates if vocabulary.is_qualified_name(c.column.name))
        found = [c.name for c in qualified if values.mostly(c.seen, values.is_full_name)]
        return (found[:1], "measured", "Its name suggests it, and its values agree.") if found else None
    if role in _CONTACTS and (
        measured := [c.name for c in candidates if values.mostly(c.seen, _CONTACTS[role])]
    ):
        return measured, "measured", f"Its values are {role}s."
    return None


def detect_policies(findings: Findings) -> None:
    """Find what travels together, what marks a deletion or a tenant, and what needs no question."""
    _detect_login_group(findings)
    _detect_money_groups(findings)
    _detect_tenant(findings)
    shop = findings.shop
    table = shop.customers
    for name in shop.columns_meaning(table, "closed"):
        if vocabulary.is_deletion(name):
            findings.add("customers", "deleted", name, "guessed", BY_NAME)
    _detect_mark(findings)
    grouped = {name for group in shop.mapping.customers.together for name in group}
    for name in shop.columns_meaning(table, *BOOKKEEPING):
        if name not in grouped:
            joined = shop.meaning(table, name) == "created"
            policy: Policy = "min" if joined else "keep"
            why = "The earliest joining date survives." if joined else "It records the row's own history."
            findings.add("fields", name, policy, findings.basis("columns", name), why)


def _detect_login_group(findings: Findings) -> None:
    shop = findings.shop
    table, secret = shop.customers, shop.mapping.customers.secret
    # A policy settles its whole group, so that of a token would drop a password unasked.
    apart = [name for name in findings.said.fields if not vocabulary.is_password(name)]
    login = tuple(
        name
        for name in table.names
        if shop.meaning(table, name) in ("username", "password")
        or (name in secret and name not in apart and vocabulary.is_credential(name))
    )
    if groups := list(map(list, joined_groups([*shop.mapping.customers.together, login]))):
        findings.overwrite("customers", "together", groups, "guessed", "A login's parts only work together.")


def _detect_money_groups(findings: Findings) -> None:
    """Keep each amount of money with its currency, so that two currencies are not added up."""
    shop = findings.shop
    # A policy settles its whole group, so that of a currency would drop the amount unasked.
    currencies = [
        name for name in shop.columns_meaning(shop.customers, "currency") if name not in findings.said.fields
    ]
    pairs: list[tuple[str, str]] = []
    for amount in shop.numeric_columns(shop.customers):
        its = [name for name in currencies if vocabulary.is_currency_of(name, amount)]
        if not its and vocabulary.is_money_held(amount):
            its = list(filter(vocabulary.is_currency, currencies))
        pairs += ((amount, currency) for currency in its)
    if pairs:
        groups = list(map(list, joined_groups([*shop.mapping.customers.together, *pairs])))
        findings.overwrite("customers", "together", groups, "guessed", "An amount goes with its currency.")


def _detect_tenant(findings: Findings) -> None:
    """Find the columns that say which store a customer belongs to, where one database holds several."""
    shop = findings.shop
    table = shop.customers
    naming = {shop.key, *shop.own_columns("email"), *shop.columns_meaning(table, "username")}
    personal = {*naming, *shop.mapping.customers.shown_columns(), *shop.mapping.customers.secret}
    scoping = [
        name
        for unique in table.uniques
        if naming.intersection(unique.columns)
        for name in unique.columns
        if name not in personal
        and table.column(name).kind not in ("time", "boolean")
        and shop.meaning(table, name) in (None, "setting", "level")
    ]
    if scoping:
        why = "A login or a key is unique only together with it."
        findings.add("customers", "tenant", list(dict.fromkeys(scoping)), "declared", why)
    elif named := [name for name in table.names if name != shop.key and _may_be_tenant(findings, name)]:
        findings.add("customers", "tenant", named, "guessed", BY_NAME)


def _may_be_tenant(findings: Findings, name: str) -> bool:
    """Whether a column is named for a store, and holds a key or a value that customers share. A `website` may not."""
    seen = findings.samples.values(findings.customers, name)
    return vocabulary.is_tenant(name) and (vocabulary.is_id(name) or 2 * len(set(seen)) <= len(seen) > 0)


def _detect_mark(findings: Findings) -> None:
    """Find what kind of value marks a customer as deleted, where a merge is to set it."""
    about = findings.mapping.customers
    if about.removal != "mark":
        return
    fixed = {about.key, *findings.customers.primary_key, *findings.customers.generated}
    if unwritable := [name for name in (*about.clear, *about.set) if name in fixed]:
        raise RehearsalError(
            "invalid_mapping",
            f"A marked customer keeps its key and generated columns. Take {unwritable[0]} out of `clear` and `set`.",
        )
    if not about.deleted:
        raise RehearsalError(
            "invalid_mapping",
            'With removal = "mark", say in `deleted` which column marks a removed customer.',
        )
    kind = findings.customers.column(about.deleted).kind
    seen = findings.samples.values(findings.customers, about.deleted)
    set_values = [value for value in seen if cells.truthy(value)]
    closing = [value for value in seen if findings.shop.closes(about.deleted, value)]
    everyone = len(closing) == len(findings.samples.rows(findings.customers)) >= values.ENOUGH
    if everyone and about.deleted not in about.set:
        raise RehearsalError(
            "invalid_mapping",
            f"Every sampled customer reads as deleted in {about.deleted}, so a merge would mark nobody. Name "
            f"another column in `deleted`, or give the mark in `set`.",
        )
    texts = {value for value in closing if isinstance(value, str) and value.isalpha() and kind != "boolean"}
    words = [word for word in texts if values.is_flag(word) or vocabulary.is_deletion(word)]
    if len(words) == 1:
        marks = {about.deleted: words[0]} | about.set
        findings.overwrite("customers", "set", marks, "measured", "Deleted customers have this in it.")
    elif (
        findings.shop.meaning(findings.customers, about.deleted) == "status"
        and about.deleted not in about.set
    ):
        raise RehearsalError(
            "invalid_mapping",
            f"{about.deleted} holds a status, and no sampled customer shows which one means deleted. Give it in `set`.",
        )
    if kind in ("time", "boolean"):
        findings.add(
            "customers", "mark", "date" if kind == "time" else "flag", "declared", "Its type says so."
        )
    elif values.mostly(set_values, values.is_flag):
        findings.add("customers", "mark", "flag", "measured", "Deleted customers have a flag in it.")
    elif values.mostly(set_values, values.is_moment):
        mark = "date" if values.mostly(set_values, values.is_written_date) else "seconds"
        findings.add("customers", "mark", mark, "measured", "Deleted customers have such a time in it.")
    elif vocabulary.is_time(about.deleted):
        findings.add("customers", "mark", "seconds" if kind == "integer" else "date", "guessed", BY_NAME)
    else:
        findings.add("customers", "mark", "flag" if seen or kind == "integer" else "date", "guessed", BY_NAME)
