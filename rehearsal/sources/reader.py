"""Reading rows, and remembering what was read so that it can be compared later."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.digests import row_texts
from rehearsal.errors import RehearsalError
from rehearsal.models import Key
from rehearsal.shop.schema import Reference, Table, readings
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Session
from rehearsal.wording import listed


class Watch(NamedTuple):
    """Lookups through one reference that a plan relies on."""

    reference: Reference
    values: list[Row]
    ignored: tuple[str, ...]
    """The columns that may change without the plan turning stale."""
    results: list[str]
    """For each value, the count and hash of the rows that it found."""


class Reader:
    """Looks rows up by reference, asking the database only once for each value."""

    def __init__(
        self, session: Session, on_read: Callable[[Table, Sequence[Sequence[Row]]], None] | None = None
    ) -> None:
        """`on_read` is given the rows that each query finds, for each of its values."""
        self.session = session
        self._on_read = on_read
        self._found: dict[Reference, dict[Row, list[Row]]] = defaultdict(dict)
        self._watched: dict[Reference, dict[Row, list[Row]]] = defaultdict(dict)

    def rows(
        self, reference: Reference, values: Iterable[Row], *, watch: bool = True
    ) -> dict[Row, list[Row]]:
        """For each value, the rows that refer to it. Unless `watch` is false, the plan comes to rely on them."""
        known, wanted = self._found[reference], dict.fromkeys(values)
        if new := [value for value in wanted if value not in known]:
            reads = self.session.reads
            results = (reads.lookup_embedded if reference.embedding else reads.lookup)(reference, new)
            known.update(zip(new, results, strict=True))
            if self._on_read and any(results):
                self._on_read(self.session.schema.tables[reference.table], results)
        found = {value: known[value] for value in wanted}
        if watch and found:
            self._watched[reference].update(found)
        return found

    def watches(self, ignored: Mapping[str, tuple[str, ...]]) -> list[Watch]:
        """The watched lookups in the order of reading, which is also the order of locking: customers first."""
        watches = []
        for reference, found in self._watched.items():
            watch = Watch(reference, list(found), ignored.get(reference.table, ()), [])
            watches.append(watch._replace(results=lookup_hashes(self.repeat(watch))))
        return watches

    def repeat(self, watch: Watch) -> list[list[Row]]:
        """For each of the watch's values, the rows that it finds now, without the ignored columns."""
        found = self.rows(watch.reference, watch.values)
        if not watch.ignored:
            return [found[value] for value in watch.values]
        table = self.session.schema.tables[watch.reference.table]
        compared = table.getter(name for name in table.names if name not in watch.ignored)
        return [list(map(compared, found[value])) for value in watch.values]

    def seen(self, table: str) -> dict[object, Row]:
        """Each watched row of a table once, however many lookups found it."""
        seen: dict[object, Row] = {}
        for reference, found in self._watched.items():
            if reference.table != table:
                continue
            rows = list(chain.from_iterable(found.values()))
            distinct = dict(zip(cells.exact(rows), rows, strict=True))
            seen.update(distinct.items())
            if len(distinct) == len(rows):
                continue
            # Rows without a key can be alike, and one lookup always finds all the copies.
            for together in found.values():
                for content, copies in Counter(cells.exact(together)).items():
                    seen.update(((content, n), distinct[content]) for n in range(1, copies))
        return seen


def lookup_hashes(lookups: Sequence[Sequence[Row]]) -> list[str]:
    """For each lookup, the number of its rows and a hash of them that their order does not affect."""
    texts = iter(row_texts(list(chain.from_iterable(lookups))))
    hashes = []
    for rows in lookups:
        if rows:
            text = "\n".join(sorted(islice(texts, len(rows))))
            hashes.append(f"{len(rows)} {hashlib.blake2b(text.encode(), digest_size=16).hexdigest()}")
        else:
            hashes.append("0")
    return hashes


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
                f"{len(matches)} customers have the {shop.key} {cells.brief(key)}. Map a `key` that is unique.",
            )
        if matches:
            rows[key] = matches[0]
    return rows


def unknown(shop: Shop, keys: Iterable[Key]) -> RehearsalError:
    """The error for keys that no customer has."""
    return RehearsalError(
        "unknown_customer",
        f"{shop.customers.name} has no customer with the {shop.key} {listed(map(cells.brief, keys))}. Check the keys: "
        "a customer may have been merged already.",
    )
