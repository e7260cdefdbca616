"""Trying a rule without a database."""

from collections.abc import Mapping, Sequence
from typing import Any

from rehearsal.rules.packs import instance
from rehearsal.rules.rule import Customer, Flag, Merge, Record, Rule, flags

__all__ = ["check", "customer"]


def customer(
    key: int | str,
    /,
    *,
    orders: Sequence[Record] = (),
    related: Mapping[str, Sequence[Record]] | None = None,
    **columns: Any,
) -> Customer:
    """A customer with these columns. `related` gives the rows of other tables, by table."""
    tables = {name: list(rows).copy for name, rows in {"orders": orders, **(related or {})}.items()}
    return Customer(key, columns, tables, tables["orders"])


def check(
    rule: Rule | type[Rule],
    keep: Customer,
    *remove: Customer,
    take: Mapping[str, int | str] | None = None,
    reason: str | None = None,
) -> list[Flag]:
    """What the rule says about merging `remove` into `keep`. Its own errors are raised."""
    return flags(instance(rule), Merge(keep, remove, take or {}, reason))
