"""Detects the columns whose values must never be shown."""

from rehearsal.shop import spelling, vocabulary
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.sampling import keys, values
from rehearsal.shop.schema import Table


def detect(findings: Findings) -> None:
    """Find the secrets of every table, by their names and by password hashes among their values."""
    for table in findings.schema.tables.values():
        _detect_in(findings, table)
    # A table that is empty today says nothing about what its older plans hold.
    for place in findings.earlier.customers.secret:
        spelt = spelling.respelled(findings.schema, findings.customers, place)
        findings.hide(spelt, "measured", "It was found to be secret before.")


def _detect_in(findings: Findings, table: Table) -> None:
    has_username = any(map(vocabulary.is_username, table.names))
    for column in table.columns:
        name = column.name
        if values.mostly(findings.samples.values(table, name), values.is_password_hash):
            findings.add_secret(table, name, "measured", "Its values are password hashes.")
        elif vocabulary.is_secret(table.name, column) or (has_username and vocabulary.spells(name, "hash")):
            findings.add_secret(table, name, "guessed", BY_NAME)
        elif findings.meaning(table, name) == "password":
            findings.add_secret(table, name, "given", "The mapping calls it a password.")
        elif (has_username or table is findings.customers) and _holds_digests(findings, table, name):
            findings.add_secret(
                table, name, "measured", "Its values are digests, as older password hashes are."
            )
        elif _holds_session_keys(findings, table, name):
            findings.add_secret(table, name, "guessed", "It is the key of a session or a token.")
        elif _opens_its_row(findings, table, name):
            findings.add_secret(table, name, "measured", "Its values are long and random, as tokens are.")


def _opens_its_row(findings: Findings, table: Table, name: str) -> bool:
    """Whether each row has a random value of its own that is the key of nothing, as in the link to a receipt."""
    if table is findings.customers or name in table.primary_key:
        return False
    if name in findings.shop.linking_columns(table.name) or vocabulary.is_row_trace(name):
        return False
    if not vocabulary.has(name, "key$") and (table is not findings.orders or vocabulary.is_id(name)):
        return False
    seen = findings.samples.values(table, name)
    if (
        len(set(seen)) < len(seen)
        or vocabulary.is_attribute_key(name)
        or not values.mostly(seen, values.is_token)
    ):
        return False
    return not findings.keys.fit(findings.customers, keys.distinct(seen)).share


def _holds_session_keys(findings: Findings, table: Table, name: str) -> bool:
    """Whether a column or its table is named for sessions or tokens, and it holds their keys and no customer's."""
    seen, in_table = findings.samples.values(table, name), vocabulary.is_credential_table(table.name)
    if any(name in key.columns for key in table.foreign_keys) or not seen:
        return False
    named = in_table and vocabulary.has(name, "(key|hash)$") and not vocabulary.is_attribute_key(name)
    possible = (in_table and not vocabulary.id_stem(name)) or vocabulary.is_credential_table(name)
    found = (named and table.column(name).kind == "text") or (
        possible and values.mostly(seen, values.is_random)
    )
    return found and not findings.keys.fit(findings.customers, keys.distinct(seen)).share


def _holds_digests(findings: Findings, table: Table, name: str) -> bool:
    """Whether a column's values are hexadecimal digests, and nothing says that they are keys."""
    keyed = name in table.primary_key or any(name in key.columns for key in table.foreign_keys)
    if keyed or vocabulary.is_id(name) or vocabulary.is_row_trace(name):
        return False
    return values.mostly(findings.samples.values(table, name), values.is_hex_digest)
