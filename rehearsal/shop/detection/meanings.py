"""Detects what each column holds: an amount, a setting, a date of the row's own history, and so on.

A meaning that lets a value pass unasked needs the name and the sampled values to agree, or enough values alone.
"""

from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Cell
from rehearsal.models import Basis
from rehearsal.shop import vocabulary
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.mapping import ROLES, Meaning
from rehearsal.shop.sampling import values
from rehearsal.shop.schema import Column, Table

_NUMERIC = ("integer", "decimal", "float", "any")
_WIDEST_STEP = 1000
"""Keys that a database hands out lie closer together than this."""


class Sign(NamedTuple):
    """A meaning that a name suggests, and what the values must look like for it."""

    meaning: Meaning
    named: Callable[[str], bool]
    fits: Callable[[Cell], bool]


class Judgement(NamedTuple):
    meaning: Meaning
    basis: Basis
    why: str


def _anything(value: Cell) -> bool:
    return True


def _moment(value: Cell) -> bool:
    return value == 0 or values.is_moment(value)


def _flag_or_moment(value: Cell) -> bool:
    return values.is_flag(value) or values.is_moment(value)


def _written_date_or_seconds(value: Cell) -> bool:
    return values.is_moment(value) and not values.is_year(value)


def _trace(value: Cell) -> bool:
    return values.is_whole(value) or values.is_uuid(value) or values.is_ip_address(value)


def _word(value: Cell) -> bool:
    return cells.number(value) is None


def _code(value: Cell) -> bool:
    number = cells.number(value)
    return number is not None and values.is_whole(value) and abs(number) < 1000


_OF_CUSTOMERS = (
    Sign("staff", vocabulary.is_staff_flag, _anything),
    Sign("rank", vocabulary.is_rank, _word),
    Sign("closed", vocabulary.is_closure, _flag_or_moment),
    Sign("open", vocabulary.is_opening, values.is_flag),
    Sign("status", vocabulary.is_status, _word),
    Sign("has_login", vocabulary.is_login_sign, values.is_flag),
    Sign("guest", vocabulary.is_guest_flag, values.is_flag),
)
_OF_ANY_ROW = (
    Sign("role", vocabulary.is_role, _anything),
    Sign("username", vocabulary.is_username, _anything),
    Sign("currency", vocabulary.is_currency, _anything),
    Sign("created", vocabulary.is_creation, _moment),
    Sign("bookkeeping", vocabulary.is_row_trace, _trace),
    Sign("last_login", vocabulary.is_last_login, _moment),
    Sign("bookkeeping", vocabulary.is_modification, _moment),
)
_OF_NUMBERS = (
    Sign("flag", vocabulary.is_flag, values.is_flag),
    Sign("setting", vocabulary.is_id, values.is_whole),
    Sign("setting", vocabulary.is_code, _code),
    Sign("setting", vocabulary.is_year, values.is_year),
    Sign("date", vocabulary.is_time, _written_date_or_seconds),
)


def detect(findings: Findings, table: Table) -> None:
    """Find the meaning of each column of a table whose rows a merge may fold, drop or fill in."""
    shop = findings.shop
    amounts = shop.numeric_columns(table)
    for column in table.columns:
        if table is shop.customers and column.name == shop.key:
            continue
        seen = findings.samples.values(table, column.name)
        if column.name in shop.secrets.get(table.name, ()):
            found = _of_secret(column, seen)
        elif any((table, column.name) in shop.roles[role] for role in ROLES):
            found = None
        elif column.name in shop.linking_columns(table.name):
            found = _by_signs(column, seen, _OF_ANY_ROW[:3]) or _of_login_key(findings, table, column, seen)
        elif table.primary_key == (column.name,):
            found = _of_key(table, column, seen)
        elif any(vocabulary.is_currency_of(column.name, amount) for amount in amounts):
            found = Judgement("currency", "guessed", BY_NAME)
        else:
            found = _of_value(findings, table, column, seen)
        if found:
            findings.add_meaning(table, column.name, *found)


def detect_creation(findings: Findings, table: Table) -> None:
    """Find when the rows of a table that only changes hands were made, by which an undo knows them again."""
    for name in filter(vocabulary.is_creation, table.names):
        findings.add_meaning(table, name, "created", "guessed", BY_NAME)


def _of_secret(column: Column, seen: list[Cell]) -> Judgement | None:
    if values.mostly(seen, values.is_password_hash):
        return Judgement("password", "measured", "Its values are password hashes.")
    return Judgement("password", "guessed", BY_NAME) if vocabulary.is_password(column.name) else None


def _of_login_key(findings: Findings, table: Table, column: Column, seen: list[Cell]) -> Judgement | None:
    """`has_login` for a customer's key to a login of their own, whose passwords are in its row or in rows below it."""
    if table is not findings.customers or len(set(seen)) < len(seen):
        return None
    shop = findings.shop
    for key in table.foreign_keys:
        if key.columns != (column.name,) or key.parent == table.name or vocabulary.is_staff_table(key.parent):
            continue
        if (vocabulary.id_stem(column.name) or vocabulary.words(column.name)) != vocabulary.noun(key.parent):
            continue
        holders = {key.parent}
        # An address is no login, although people with passwords refer to it.
        if vocabulary.customer_rank(key.parent):
            below = (r.table for r in shop.referring(key.parent) if not vocabulary.is_actor(r.columns[-1]))
            holders.update(
                name for name in below if name != table.name and not vocabulary.is_staff_table(name)
            )
        if any(vocabulary.is_password(secret) for name in holders for secret in shop.secrets.get(name, ())):
            return Judgement("has_login", "guessed", f"It refers to {key.parent}, whose rows have passwords.")
    return None


def _of_key(table: Table, column: Column, seen: list[Cell]) -> Judgement | None:
    """`row_id` if the key only names its row, so that two rows can say the same although their keys differ."""
    numbers = sorted(value for value in seen if isinstance(value, int))
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    if steps and median(steps) > _WIDEST_STEP:
        return None
    if vocabulary.is_surrogate(table.name, column):
        return Judgement("row_id", "guessed", BY_NAME)
    if steps and numbers[0] <= 1 and median(steps) == 1 and not vocabulary.is_telling_key(column.name):
        return Judgement("row_id", "measured", "Its values count up from 1.")
    return None


def _of_value(findings: Findings, table: Table, column: Column, seen: list[Cell]) -> Judgement | None:
    if column.stamped:
        if vocabulary.is_modification(column.name):
            return Judgement("bookkeeping", "declared", "The database sets it on every update.")
        return None
    if vocabulary.is_visit(column.name) and _holds_moments(table, column, seen):
        return Judgement("last_login", "measured", "It is named for a visit, and its values are times.")
    signs = (*_OF_CUSTOMERS, *_OF_ANY_ROW) if table is findings.customers else _OF_ANY_ROW
    if found := _by_signs(column, seen, signs):
        return found
    if vocabulary.is_amount(table.name, column.name) and column.kind not in ("boolean", "time"):
        if all(cells.number(value) is not None or values.is_money_text(value) for value in seen):
            return Judgement("amount", "guessed", BY_NAME)
        return None
    if table is findings.customers and _sets_few_apart(column, seen, len(findings.samples.rows(table))):
        return Judgement("state", "measured", "It is a date or a flag that is set for some customers only.")
    if column.kind in _NUMERIC and not any(map(_word, seen)):
        return _of_number(column, seen)
    if values.mostly(seen, values.is_money_text):
        return Judgement("amount", "measured", "Its values are decimals, stored as text.")
    if 4 * sum(map(values.is_list, seen)) >= len(seen) > 0:
        return Judgement("list", "measured", "Its values are delimited lists.")
    return None


def _holds_moments(table: Table, column: Column, seen: list[Cell]) -> bool:
    """Whether a column holds times, with 0 for never. A unique one holds numbers that only look like them."""
    if any(column.name in unique.columns for unique in table.uniques):
        return False
    times = [value for value in seen if value != 0]
    counted = column.kind in _NUMERIC and bool(times) and all(map(_written_date_or_seconds, times))
    return column.kind == "time" or counted or values.mostly(times, values.is_written_date)


def _of_number(column: Column, seen: list[Cell]) -> Judgement | None:
    found = _by_signs(column, seen, _OF_NUMBERS)
    # `active_subscriptions` may be a count, and `has_subscriptions` is none.
    if found and (vocabulary.is_assertion(column.name) or not vocabulary.is_plural(column.name)):
        return found
    if len(seen) >= values.ENOUGH and set(seen) == {0, 1}:
        return Judgement("flag", "measured", "It holds only 0 and 1.")
    if seen and not vocabulary.is_additive(column.name):
        return Judgement("level", "guessed", BY_NAME)
    return None


def _by_signs(column: Column, seen: list[Cell], signs: tuple[Sign, ...]) -> Judgement | None:
    """The first meaning that the name suggests and the values do not contradict."""
    for sign in signs:
        if not sign.named(column.name):
            continue
        if not seen or sign.fits is _anything:
            return Judgement(sign.meaning, "guessed", BY_NAME)
        if column.kind == "time" or values.mostly(seen, sign.fits):
            return Judgement(sign.meaning, "measured", "Its name suggests it, and its values agree.")
    return None


def _sets_few_apart(column: Column, seen: list[Cell], customers: int) -> bool:
    """Whether a column is empty for some customers and a date or a raised flag for the rest, as a closure is."""
    if len(seen) == customers:
        return False
    if vocabulary.mentions_closure(column.name):
        return True
    if vocabulary.is_harmless_event(column.name):
        return False
    if column.kind == "time" or values.mostly(seen, _written_date_or_seconds):
        return 2 * len(seen) <= customers
    raised = all(values.is_flag(value) and cells.truthy(value) for value in seen)
    return raised and 0 < 2 * len(seen) <= customers
