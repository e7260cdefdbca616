"""Reading rows, and remembering what was read so that it can be compared later."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.errors import RehearsalError, listed
from rehearsal.models import Key
from rehearsal.shop.schema import Reference, Table, readings
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Session


class Watch(NamedTuple):
    """Lookups that a plan relies on: for each value, the count and hash of the rows that it found."""

    reference: Reference
    values: list[Row]
    ignored: tuple[str, ...]
    results: list[str]


class Reader:
    """Asks the database once for each value."""

    def __init__(self, session: Session, hold: Callable[[Table, Sequence[Row]], None] | None = None) -> None:
        self.session = session
        self._hold = hold
        self._found: dict[Reference, dict[Row, list[Row]]] = defaultdict(dict)
        self._watched: dict[Reference, dict[Row, list[Row]]] = defaultdict(dict)

    def rows(
        self, reference: Reference, values: Iterable[Row], *, watch: bool = True
    ) -> dict[Row, list[Row]]:
        known, wanted = self._found[reference], dict.fromkeys(values)
        if new := [value for value in wanted if value not in known]:
            results = self.session.reads.lookup(reference, new)
            known.update(zip(new, results, strict=True))
            if self._hold and any(results):
                self._hold(
                    self.session.schema.tables[reference.table], [row for rows in results for row in rows]
                )
        found = {value: known[value] for value in wanted}
        if watch and found:
            self._watched[reference].update(found)
        return found

    def watches(self, ignored: dict[str, tuple[str, ...]]) -> list[Watch]:
        """In the order of reading, which is also the order of locking: customers first."""
        blank = (Watch(r, list(found), ignored.get(r.table, ()), []) for r, found in self._watched.items())
        return [watch._replace(results=self.results(watch)) for watch in blank]

    def results(self, watch: Watch) -> list[str]:
        table = self.session.schema.tables[watch.reference.table]
        counted = table.getter(name for name in table.names if name not in watch.ignored)
        found = self.rows(watch.reference, watch.values)
        results = (found[value] for value in watch.values)
        return [_summary(list(map(counted, rows)) if watch.ignored else rows) for rows in results]

    def seen(self, table: str) -> dict[object, Row]:
        """Each watched row of a table once, however many lookups found it."""
        seen: dict[object, Row] = {}
        for found in (found for reference, found in self._watched.items() if reference.table == table):
            rows = list(chain.from_iterable(found.values()))
            distinct = dict(zip(cells.exact(rows), rows, strict=True))
            seen.update(distinct.items())
            # Rows without a key can be alike, and one lookup always finds all the copies.
            for alike in found.values() if len(distinct) < len(rows) else ():
                for text, count in Counter(cells.exact(alike)).items():
                    seen.update(((text, n), distinct[text]) for n in range(1, count))
        return seen


def _summary(rows: list[Row]) -> str:
    if not rows:
        return "0"
    text = "".join(sorted(map(repr, rows)))
    return f"{len(rows)} {hashlib.blake2b(text.encode(), digest_size=16).hexdigest()}"


def customers(shop: Shop, reader: Reader, keys: Iterable[Key]) -> dict[Key, Row]:
    """The rows of the customers that exist, by their keys as given."""
    column = shop.customers.column(shop.key)
    options = {key: readings(column, key) for key in keys}
    found = reader.rows(shop.by_key, ((value,) for values in options.values() for value in values))
    rows = {}
    for key, values in options.items():
        matches = next(filter(None, (found[value,] for value in values)), [])
        if len(matches) > 1:
            raise RehearsalError(
                "ambiguous_customer",
                f"{len(matches)} customers have the {shop.key} {_brief(key)}. Map a `key` that is unique.",
            )
        if matches:
            rows[key] = matches[0]
    return rows


def unknown(shop: Shop, keys: Iterable[Key]) -> RehearsalError:
    return RehearsalError(
        "unknown_customer",
        f"{shop.customers.name} has no customer with the {shop.key} {listed(map(_brief, keys))}. Check the keys: "
        "a customer may have been merged already.",
    )


def _brief(key: Key) -> str:
    return cells.label({"": key}).removeprefix("=")
