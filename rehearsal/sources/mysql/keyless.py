"""Writing rows that have no key, at a cost in proportion to their number.

InnoDB shows no address for a row, so rows are found by a hash of what they hold, and one statement writes every copy
of each. Where only some copies of a row change, `LIMIT` picks them. That reads the parent's rows again for each such
row, so if there are many, all their copies are deleted and then inserted as they should be.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Cell, Row
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression
from rehearsal.sources.base.writes import KeylessWrite
from rehearsal.sources.mysql.compiler import IndexedTable
from rehearsal.sources.mysql.reads import CONTENT_HASH

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession

_MOST_LIMITED_STATEMENTS = 16


class KeylessWriter:
    """Runs one `KeylessWrite`. `send` executes a statement and returns how many rows it wrote."""

    def __init__(
        self, session: "MySQLSession", write: KeylessWrite, send: Callable[[sa.Executable], int]
    ) -> None:
        self._session, self._write, self._send = session, write, send
        self._table = table = write.table
        self._written = [table.column(name) for name in write.columns]
        self._search = self._search_columns()
        self._rows: dict[Cell, Row] = {}
        self._copies: Counter[Cell] = Counter()
        self._wanted: dict[Cell, Counter[Row]] = defaultdict(Counter)
        """For each row's hash: how many of its copies are to get which values."""

    def run(self) -> int:
        """Write the rows, and return how many were written."""
        self._find_rows()
        accounting = self._session.writes.accounting
        without_joins = accounting is not None and accounting.row_by_row
        partial = {
            content: wanted
            for content, wanted in self._wanted.items()
            if without_joins or len(wanted) > 1 or wanted.total() != self._copies[content]
        }
        whole = [
            (content, *next(iter(new))) for content, new in self._wanted.items() if content not in partial
        ]
        if not self._should_reinsert(partial):
            return self._write_all_copies(whole, delete=self._write.deletes) + self._write_some_copies(
                partial
            )
        deleted = self._write_all_copies([(content,) for content in partial], delete=True)
        written = self._write_all_copies(whole, delete=self._write.deletes)
        unchanged = sum(self._copies[content] - wanted.total() for content, wanted in partial.items())
        self._reinsert(partial)
        return written + deleted - unchanged

    def _search_columns(self) -> list[Column]:
        """Return the columns of a reference by which the rows were locked, and which so has an index if any has."""
        table, write, shop = self._table, self._write, self._session.locks.shop
        references = Reach(shop).references if shop else table.foreign_keys
        options = [(*r.columns, *(name for name, _ in r.where)) for r in references if r.table == table.name]
        options.sort(key=lambda names: set(names).isdisjoint(write.columns))
        for names in options:
            searched = table.getter(names)
            if not any(None in searched(row) for row in write.rows):
                return [self._session.values.comparable(table.column(name)) for name in names]
        return []

    def _find_rows(self) -> None:
        table, write = self._table, self._write
        content_of = table.getter(name for name in table.names if name not in table.generated)
        hashes = {}
        for row, (content,) in self._session.reads.find_by(table, self._search, write.rows, [CONTENT_HASH]):
            hashes[content_of(row)] = content
            self._rows[content] = row
            self._copies[content] += 1
        for row, new in zip(write.rows, write.values, strict=True):
            if content := hashes.get(content_of(row)):
                self._wanted[content][new] += 1

    def _should_reinsert(self, partial: dict[Cell, Counter[Row]]) -> bool:
        """Return whether that is worth it, and could make no difference: no trigger fires, and no value changes."""
        session, table = self._session, self._table
        return (
            sum(map(len, partial.values())) > _MOST_LIMITED_STATEMENTS
            and all(wanted.total() <= self._copies[content] for content, wanted in partial.items())
            and not any(obstacle.table == table.name for obstacle in session.schema.obstacles)
            and not any(column.type == "json" for column in table.columns)
            and all(map(session.packets.can_send, chain.from_iterable(self._rows[c] for c in partial)))
        )

    def _write_all_copies(self, staged_rows: Sequence[Row], *, delete: bool) -> int:
        """Each staged row is a hash, followed by the new values if there are any."""
        if not staged_rows:
            return 0
        columns = [CONTENT_HASH] if delete else [CONTENT_HASH, *self._written]
        clause = self._clause()
        with (
            self._narrowed(clause, [self._rows[row[0]] for row in staged_rows]) as conditions,
            self._session.stage(columns, staged_rows, 1) as staged,
        ):
            assert isinstance(staged, IndexedTable)
            staged.index = "c0"
            conditions.append(staged.c.c0 == self._session.reads.content_hash(self._table, clause))
            if delete:
                return self._send(clause.delete().where(*conditions))
            new = [staged.c[f"c{n}"] for n in range(1, len(columns))]
            return self._send(self._update(clause, new).where(*conditions))

    @contextmanager
    def _narrowed(self, clause: IndexedTable, rows: Sequence[Row]) -> Iterator[list[Expression]]:
        """Yield conditions by which a statement reads only the rows that share a parent with these."""
        with ExitStack() as staging:
            conditions = []
            if clause.index:
                names = [column.name for column in self._search]
                values = list(dict.fromkeys(map(self._table.getter(names), rows)))
                parents = staging.enter_context(self._session.stage(self._search, values, 0))
                conditions = [clause.c[name] == parents.c[f"c{n}"] for n, name in enumerate(names)]
            yield conditions

    def _write_some_copies(self, partial: dict[Cell, Counter[Row]]) -> int:
        values, table, clause = self._session.values, self._table, self._clause()
        written = 0
        for content, wanted in partial.items():
            row = self._rows[content]
            conditions = [
                values.equals(clause.c[c.name], c, row[table.position[c.name]]) for c in self._search
            ]
            conditions.append(
                values.equals(self._session.reads.content_hash(table, clause), CONTENT_HASH, content)
            )
            for new, count in wanted.items():
                statement: sa.Update | sa.Delete = clause.delete()
                if not self._write.deletes:
                    statement = self._update(clause, list(map(values.literal, new, self._written)))
                written += self._send(statement.where(*conditions).execution_options(limit=count))
        return written

    def _reinsert(self, partial: dict[Cell, Counter[Row]]) -> None:
        columns = [column for column in self._table.columns if not column.generated]
        names = [column.name for column in columns]
        rows = []
        for content, wanted in partial.items():
            old = self._table.getter(names)(self._rows[content])
            rows += [old] * (self._copies[content] - wanted.total())
            if not self._write.deletes:
                for new in wanted.elements():
                    cells = dict(zip(names, old, strict=True)) | dict(
                        zip(self._write.columns, new, strict=True)
                    )
                    rows.append(tuple(cells.values()))
        with self._session.stage(columns, rows, 0) as staged:
            query = sa.select(*(staged.c[f"c{n}"] for n in range(len(names))))
            self._send(self._clause().insert().from_select(names, query))

    def _clause(self) -> IndexedTable:
        clause = self._session.table(self._table)
        names = [column.name for column in self._search]
        clause.index = self._session.best_index(self._table.name, names)
        return clause

    def _update(self, clause: IndexedTable, new: Sequence[Expression]) -> sa.Update:
        return self._session.writes.update(
            self._table, clause, dict(zip(self._write.columns, new, strict=True))
        )
