"""SQL for MySQL in which no join is left to the optimiser, since InnoDB locks every row that it reads."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.mysql.base import MySQLCompiler

from rehearsal.sources.mysql.catalogue import backquote
from rehearsal.sources.server.sql import Sql


class IndexedTable(sa.TableClause):
    """A table, and the index by which a join has to reach its rows."""

    index: str | None = None
    filter_index: str | None = None
    """If it has no such index, the one that finds the rows which meet the query's other conditions."""


class ForcedJoinCompiler(MySQLCompiler):
    """Fixes the order and the index of each join with a staged table, and adds the option `limit` to a write."""

    def visit_join(self, join: sa.Join, **options: Any) -> str:  # type: ignore[override]
        if not str(join.left.description).startswith("rehearsal_stage"):
            return super().visit_join(join, **options)
        assert join.onclause is not None
        if getattr(join.right, "index", None):
            tables = self._straight_join(join.left, join.right)
        else:
            # With no index the table is read once, and each of its rows is looked for among the staged ones.
            tables = self._straight_join(join.right, join.left)
        return f"{tables} ON {self.process(join.onclause)}"

    def visit_update(self, update: sa.Update, **options: Any) -> str:  # type: ignore[override]
        return _with_limit(update, super().visit_update(update, **options))

    def visit_delete(self, delete: sa.Delete, **options: Any) -> str:  # type: ignore[override]
        return _with_limit(delete, super().visit_delete(delete, **options))  # type: ignore[no-untyped-call]

    def update_tables_clause(self, update: Any, table: Any, others: Any, **options: Any) -> str:  # type: ignore[override]
        return self._straight_join(*_join_order(table, others))

    def delete_extra_from_clause(self, delete: Any, table: Any, others: Any, *_: Any, **__: Any) -> str:  # type: ignore[override]
        return f"USING {self._straight_join(*_join_order(table, others))}"

    def _straight_join(self, first: sa.FromClause, *others: sa.FromClause) -> str:
        tables = [self._forced(first, getattr(first, "filter_index", None))]
        tables += (self._forced(table, getattr(table, "index", None)) for table in others)
        return " STRAIGHT_JOIN ".join(tables)

    def _forced(self, table: sa.FromClause, index: str | None) -> str:
        text = self.process(table, asfrom=True)
        return text + self.process(Sql(f" FORCE INDEX ({backquote(index)})")) if index else text


def _join_order(table: IndexedTable, staged: list[IndexedTable]) -> list[IndexedTable]:
    """Return the written table after the staged ones that lead to it, and before those that it leads to."""
    return [*(s for s in staged if not s.index), table, *(s for s in staged if s.index)]


def _with_limit(statement: sa.Executable, text: str) -> str:
    limit = statement.get_execution_options().get("limit")
    return f"{text} LIMIT {limit:d}" if limit else text
