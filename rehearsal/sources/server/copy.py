"""The rehearsal's copy on a server: temporary tables with only the rows that matter.

The source and the scratch tables share one transaction, so every row comes from one snapshot, and the
server drops the tables when the connection ends, however it ends.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rehearsal.cells import Row
from rehearsal.models import Scope
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Copy, Difference, Rejected, Survey
from rehearsal.sources.server.session import ServerSession


class ServerCopy(Copy):
    source: ServerSession
    scratch: ServerSession

    def __init__(self, source: ServerSession, scratch: ServerSession) -> None:
        self.source, self.scratch = source, scratch
        self._held: dict[str, Counter[Row]] = defaultdict(Counter)
        self._survey = Survey({}, None, {})
        scratch.after_run = self._check_rivals

    def start_survey(self, shop: Shop, scope: Scope) -> None:
        if scope == "database":
            self._survey = Survey(self.source.fingerprints(), self.source.tally(shop), {})

    def include(self, table: Table, rows: Sequence[Row]) -> None:
        held = self._held[table.name]
        new = Counter(row for row in rows if row not in held)
        # A repeat is either a second copy of a row, or one row that two values of the lookup found.
        unsure = [row for row, count in new.items() if count > 1 and not table.keyed(row)]
        counts = dict.fromkeys(new, 1) | dict(zip(unsure, self.source.copies(table, unsure), strict=True))
        if counts:
            self.scratch.load(table, list(Counter(counts).elements()))
            held.update(counts)

    def differences(self) -> dict[str, Difference]:
        found = {}
        for name, table in list(self.scratch.mirrored.items()):
            now = Counter(row for batch in self.scratch.reads.scan(table, table.names) for row in batch)
            held = self._held[name]
            found[name] = Difference(list((held - now).elements()), list((now - held).elements()))
        return found

    def survey(self) -> Survey:
        return self._survey

    def _check_rivals(self) -> None:
        """A written row can clash with a row that was not copied, which the scratch tables cannot notice."""
        for name, difference in self.differences().items():
            for index, rows in self._rivals(self.source.schema.tables[name], difference):
                if any(row not in self._held[name] for row in rows):
                    raise Rejected(f"another row of {name} already has that value of {index}", unique=True)

    def _rivals(self, table: Table, difference: Difference) -> Iterator[tuple[str, Sequence[Row]]]:
        if not difference.come:
            return
        for unique in table.uniques:
            if unique.plain:
                key = table.getter(unique.columns)
                values = list(set(map(key, difference.come)) - set(map(key, difference.gone)))
                for rows in self.source.lookup(Reference.own(table.name, unique.columns), values):
                    yield unique.name, rows
        yield from self.source.rivals(table, self.scratch)
