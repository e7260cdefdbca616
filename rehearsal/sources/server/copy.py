"""The rehearsal's copy on a server: temporary tables with only the rows that matter.

The source and the scratch tables share one transaction, so every row comes from one snapshot, and the
server drops the tables when the connection ends, however it ends.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rehearsal.cells import Row
from rehearsal.models import Scope
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Copy, Difference, Rejected, Survey
from rehearsal.sources.server import indexes
from rehearsal.sources.server.session import ServerSession


class ServerCopy(Copy):
    """Loads rows into scratch tables as they are looked up, and remembers what it loaded."""

    source: ServerSession
    scratch: ServerSession

    def __init__(self, source: ServerSession, scratch: ServerSession) -> None:
        self.source, self.scratch = source, scratch
        self._loaded: dict[str, Counter[Row]] = defaultdict(Counter)
        self._survey = Survey({}, None, {})
        scratch.writes.after_run = self._reject_unique_clashes

    def start_survey(self, shop: Shop, scope: Scope) -> None:
        if scope == "database":
            self._survey = Survey(self.source.reads.fingerprints(), self.source.reads.tally(shop), {})

    def survey(self) -> Survey:
        return self._survey

    def include(self, table: Table, found: Sequence[Sequence[Row]]) -> None:
        loaded = self._loaded[table.name]
        copies: Counter[Row] = Counter()
        for rows in found:
            # One value finds all the copies of a row, and another value may find them again.
            for row, count in Counter(rows).items():
                if row not in loaded:
                    copies[row] = count
        if copies:
            with self.scratch.working_on(table.name):
                self.scratch.scratch_tables.load(table, list(copies.elements()))
            loaded.update(copies)

    def differences(self) -> dict[str, Difference]:
        tables = list(self.scratch.scratch_tables.originals.values())
        return {table.name: self._difference(table, table.names) for table in tables}

    def _difference(self, table: Table, columns: Sequence[str]) -> Difference:
        """Compare these columns of a scratch table with what was loaded into it."""
        now = Counter(row for batch in self.scratch.reads.scan(table, columns) for row in batch)
        loaded = Counter(map(table.getter(columns), self._loaded[table.name].elements()))
        return Difference(list((loaded - now).elements()), list((now - loaded).elements()))

    def _reject_unique_clashes(self) -> None:
        """Raise `Rejected` if a written row clashes with one that was not copied, which no scratch table notices."""
        for name in list(self.scratch.scratch_tables.originals):
            for index, rows in self._unique_clashes(self.source.schema.tables[name]):
                if any(row not in self._loaded[name] for row in rows):
                    raise Rejected(f"another row of {name} already has that value of {index}", unique=True)

    def _unique_clashes(self, table: Table) -> Iterator[tuple[str, Sequence[Row]]]:
        """Yield the name of each unique index, with the real rows that have a key that was written."""
        names = table.names
        if all(unique.plain for unique in table.uniques):
            names = tuple(name for name in names if any(name in unique.columns for unique in table.uniques))
        if not names or not (difference := self._difference(table, names)).come:
            return
        for unique in table.uniques:
            if unique.plain:
                positions = list(map(names.index, unique.columns))
                gone, come = ({tuple(row[n] for n in positions) for row in rows} for rows in difference)
                for rows in self.source.reads.lookup(
                    Reference.own(table.name, unique.columns), list(come - gone)
                ):
                    yield unique.name, rows
        yield from self.scratch.scratch_tables.unique_clashes(table, self.source)

    def missing_indexes(self, references: Iterable[Reference]) -> list[str]:
        return indexes.advice(self.source, references)
