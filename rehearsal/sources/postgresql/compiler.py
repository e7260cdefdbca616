"""The two pieces of PostgreSQL's syntax that SQLAlchemy does not write."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGCompiler


class OnlyTable(sa.TableClause):
    """A table without the rows of the tables that inherit from it."""


class PostgreSQLCompiler(PGCompiler):
    def visit_table(self, table: sa.TableClause, **options: Any) -> str:  # type: ignore[override]
        text: str = super().visit_table(table, **options)  # type: ignore[no-untyped-call]
        return f"ONLY {text}" if isinstance(table, OnlyTable) and options.get("asfrom") else text

    def visit_select(self, select: sa.Select[Any], **options: Any) -> str:  # type: ignore[override]
        text: str = super().visit_select(select, **options)  # type: ignore[no-untyped-call]
        # A restored row gets its old key back, even in an identity column.
        return f"OVERRIDING SYSTEM VALUE {text}" if options.get("insert_into") else text
