"""Judges which table's keys some values are, from how well they fit and how unlikely that is by chance."""

import math
from collections.abc import Collection
from typing import NamedTuple

from rehearsal import cells
from rehearsal.shop.embedding import key_text
from rehearsal.shop.sampling.samples import Samples
from rehearsal.shop.schema import Reference, Schema, Table, readings

_TRIED = 60
"""The most values that are looked up."""
_RARE_BITS = 8
"""A fit is no accident if chance would give it once in two to the power of this."""
_SPREAD = 8
"""This many different values, reaching into the upper half of the keys, are not quantities or codes."""


class Fit(NamedTuple):
    """How some values compare with the keys of one table."""

    share: float
    """The part of them that are its keys."""
    unlikely: bool
    """Whether such a fit would hardly come about by chance."""


class _Known(NamedTuple):
    """What a table's sample shows of its keys."""

    texts: frozenset[str]
    span: range | None
    """From the lowest to the highest, if they are whole numbers."""
    complete: bool

    @property
    def size(self) -> int:
        return len(self.texts) if self.complete or not self.span else self.span.stop - self.span.start

    def may_hold(self, value: str) -> bool:
        if value in self.texts:
            return True
        return not self.complete and self.span is not None and _is_whole(value) and int(value) in self.span


class Keys:
    """The keys of every table that has one column for them."""

    def __init__(self, schema: Schema, samples: Samples, own: dict[str, str]) -> None:
        """`own` names the key of any table where that is not the primary key."""
        self._schema, self._samples = schema, samples
        self._columns = {
            t.name: t.primary_key[0] for t in schema.tables.values() if len(t.primary_key) == 1
        } | own
        self._known = {name: self._sampled(schema.tables[name], key) for name, key in self._columns.items()}

    def _sampled(self, table: Table, key: str) -> _Known:
        stored = self._samples.values(table, key)
        numbers = [value for value in stored if isinstance(value, int)]
        span = range(min(numbers), max(numbers) + 1) if numbers and len(numbers) == len(stored) else None
        return _Known(frozenset(map(key_text, stored)), span, self._samples.is_whole(table))

    def has_key(self, table: Table) -> bool:
        return table.name in self._columns

    def is_key(self, table: Table, column: str) -> bool:
        return self._columns.get(table.name) == column

    def is_numbered(self, table: Table) -> bool:
        """Whether a table's sampled keys are whole numbers."""
        return self._known[table.name].span is not None

    def fit(self, table: Table, values: Collection[str]) -> Fit:
        """How these different values compare with a table's keys. The database is asked only if they may fit."""
        known, tried = self._known[table.name], sorted(values)[:: max(1, len(values) // _TRIED)]
        if known.complete or known.span:
            found = [value for value in tried if known.may_hold(value)]
        else:
            lengths = set(map(len, known.texts))
            found = [value for value in tried if len(value) in lengths]
        if not known.complete and 2 * len(found) >= len(tried) > 0:
            column = table.column(self._columns[table.name])
            wanted = [(readings(column, value)[0],) for value in found]
            rows = self._samples.lookup(Reference.own(table.name, (column.name,)), wanted)
            found = [value for value, matches in zip(found, rows, strict=True) if matches]
        return Fit(len(found) / len(tried) if tried else 0, _unlikely(known, found))

    def rivals(self, table: Table, values: Collection[str], share: float) -> list[Table]:
        """The other tables whose keys the values fit at least as well, the smallest first."""
        found = []
        for name, known in sorted(self._known.items(), key=lambda item: item[1].size):
            if name != table.name and sum(map(known.may_hold, values)) >= share * len(values) > 0:
                found.append(self._schema.tables[name])
        return found

    def size(self, table: Table) -> int:
        """About how many keys a table has."""
        return self._known[table.name].size


def distinct(stored: Collection[cells.Cell]) -> set[str]:
    """The different values that could be keys, as text. Zero and -1 stand for nobody."""
    return {key_text(value) for value in stored if not cells.blank(value)} - {"0", "-1"}


def _is_whole(value: str) -> bool:
    return value.isascii() and value.isdigit() and len(value) < 20


def _unlikely(known: _Known, found: list[str]) -> bool:
    if not all(map(_is_whole, found)):
        return True
    numbers = sorted(map(int, found))
    keys = [int(text) for text in known.texts if _is_whole(text)]
    if not numbers or not keys:
        return False
    # A number of this size is a key by chance about as often as the keys are dense below twice it.
    bits = 0.0
    for number in numbers:
        below = sum(key <= 2 * number for key in keys) if known.complete else 2 * number - min(keys) + 1
        bits += max(0, math.log2(min(2 * number, max(keys)) / max(below, 1)) - 1)
    return bits >= _RARE_BITS or (len(numbers) >= _SPREAD and 2 * numbers[-1] >= min(keys) + max(keys))
