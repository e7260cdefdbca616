"""Whose values a field's policy chooses."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from rehearsal import cells, normalize
from rehearsal.cells import Cell, Row
from rehearsal.models import Key
from rehearsal.proposal import Merge
from rehearsal.shop.mapping import Policy


def donor(policies: Sequence[Policy | None], merge: Merge, values: Mapping[Key, Row]) -> Key | None:
    """The customer whose values some columns end with, or None if the columns' policies choose nobody."""
    if "ask" in policies:
        return None
    for position, policy in enumerate(policies):
        if policy in ("min", "max"):
            present = {key: row[position] for key, row in values.items() if not cells.blank(row[position])}
            return _extreme(present, lowest=policy == "min") if present else merge.keep
    if "take" in policies or "fill" in policies:
        order = (*merge.remove, merge.keep) if "take" in policies else merge.customers
        return next((key for key in order if not all(map(cells.blank, values[key]))), merge.keep)
    return merge.keep if "keep" in policies else None


def _extreme(values: Mapping[Key, Cell], *, lowest: bool) -> Key | None:
    """The first customer with the lowest or the highest value, or None if that cannot be told.

    Numbers compare as numbers and dates as dates, even when they arrive as text. Anything else compares as text.
    """
    pick = min if lowest else max
    if len(set(values.values())) == 1:
        return next(iter(values))
    numbers = {key: number for key, value in values.items() if (number := cells.number(value)) is not None}
    if len(numbers) == len(values):
        return pick(numbers, key=numbers.__getitem__)
    dates = {key: found for key, value in values.items() if (found := normalize.moments(value))}
    if not dates:
        return pick(values, key=lambda key: normalize.plain(values[key]))
    if len(dates) < len(values):
        return None
    # 01/02/2020 has two readings, and comes first only if it does under both.
    for key, readings in dates.items():
        others = [other for other_key, other in dates.items() if values[other_key] != values[key]]
        if all(_leads(readings, other, lowest=lowest) for other in others):
            return key
    return None


def _leads(readings: list[datetime], other: list[datetime], *, lowest: bool) -> bool:
    return max(readings) <= min(other) if lowest else min(readings) >= max(other)
