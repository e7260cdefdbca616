"""Scratch tables on PostgreSQL."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Table
from rehearsal.sources.base.session import double_quote
from rehearsal.sources.server.scratch import ScratchTables
from rehearsal.sources.server.session import ServerSession
from rehearsal.sources.server.sql import Sql

if TYPE_CHECKING:
    from rehearsal.sources.postgresql.session import PostgreSQLSession

_LOAD_BATCH = 10_000
_UNVALIDATED_DOMAINS = "SELECT 1 FROM pg_constraint WHERE contypid <> 0 AND NOT convalidated LIMIT 1"


class PostgreSQLScratchTables(ScratchTables):
    """Temporary tables made `LIKE` the real ones, with their checks and unique indexes."""

    session: "PostgreSQLSession"

    def create(self, table: Table, name: str) -> None:
        details = self.session.details[table.name]
        parts = [f"LIKE {details.full_name} INCLUDING GENERATED INCLUDING IDENTITY"]
        # A row from before a NOT VALID check can be copied, and then fails it when written, as the real one would.
        for check, condition in details.checks:
            unless_loading = f"current_setting('rehearsal.loading') = 'on' OR ({condition})"
            parts.append(f"CONSTRAINT {double_quote(check)} CHECK ({unless_loading})")
        for n, (_, definition) in enumerate(details.exclusions):
            parts.append(f"CONSTRAINT {name}_x{n} {definition}")
        statements = [f"CREATE TEMPORARY TABLE IF NOT EXISTS {name} ({', '.join(parts)})"]
        defaults = [f"ALTER {double_quote(c)} SET DEFAULT {value}" for c, value in details.defaults.items()]
        if defaults:
            statements.append(f"ALTER TABLE pg_temp.{name} {', '.join(defaults)}")
        for n, index in enumerate(details.indexes):
            statements.append(
                f"CREATE UNIQUE INDEX IF NOT EXISTS {name}_u{n} ON pg_temp.{name} USING {index.method} "
                f"WHERE {index.condition}"
            )
        self.session.query("; ".join(statements))

    def original_names(self, table: str, constraint: str) -> tuple[str, str]:
        """Return the real names of a scratch table and of its constraint. Other names come back unchanged."""
        scratch = re.fullmatch(r"rehearsal_scratch_(\d+)", table)
        if not scratch:
            return table, constraint
        original = list(self.originals)[int(scratch[1])]
        details = self.session.details[original]
        if index := re.fullmatch(rf"{table}_u(\d+)", constraint):
            return original, details.indexes[int(index[1])].unique.name
        if exclusion := re.fullmatch(rf"{table}_x(\d+)", constraint):
            return original, details.exclusions[int(exclusion[1])].name
        return original, constraint

    def load(self, table: Table, rows: Sequence[Row]) -> None:
        insert = self._insert_from_source if self._has_unvalidated_domains else self._insert_values
        columns = [column for column in table.columns if not column.generated]
        self.session.query("SET LOCAL rehearsal.loading = 'on'")
        insert(table, columns, rows)
        self.session.query("SET LOCAL rehearsal.loading = 'off'")

    @cached_property
    def _has_unvalidated_domains(self) -> bool:
        return bool(self.session.query(_UNVALIDATED_DOMAINS))

    def _insert_values(self, table: Table, columns: Sequence[Column], rows: Sequence[Row]) -> None:
        """Send the rows' values to the scratch table."""
        session, names = self.session, [column.name for column in columns]
        clause, written = session.table(table), table.getter(names)
        for start in range(0, len(rows), _LOAD_BATCH):
            batch = [written(row) for row in rows[start : start + _LOAD_BATCH]]
            with session.stage(columns, batch, 0) as staged:
                cells = sa.select(*(staged.c[f"c{n}"] for n in range(len(columns))))
                session.connection.execute(clause.insert().from_select(names, cells))

    def _insert_from_source(self, table: Table, columns: Sequence[Column], rows: Sequence[Row]) -> None:
        """Copy the rows within the server. A value that has its domain's type already is not checked again."""
        source, names = self.session.on_real_tables, [column.name for column in columns]
        addresses = source.writes.locate(table, rows)
        real = source.table_with(table, addresses.columns)
        with source.stage(addresses.columns, addresses.rows, 0) as staged:
            match = [real.c[column.name] == staged.c[f"c{n}"] for n, column in enumerate(addresses.columns)]
            cells = sa.select(*(real.c[name] for name in names)).where(*match)
            source.connection.execute(self.session.table(table).insert().from_select(names, cells))

    def unique_clashes(self, table: Table, source: ServerSession) -> Iterator[tuple[str, Sequence[Row]]]:
        for index in self.session.details[table.name].indexes:
            if index.unique.plain:
                continue
            keys = ", ".join(index.keys)
            scratch_keys = f"SELECT {keys} FROM pg_temp.{self.ensure(table)} WHERE {index.condition}"
            query = sa.select(*source.values.cells(table, source.table(table)))
            query = query.where(Sql(f"{index.condition} AND ({keys}) IN ({scratch_keys})"))
            yield index.unique.name, source.reads.fetch(query)
