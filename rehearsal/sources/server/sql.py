"""The few pieces of SQL for which Core has no construct."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from rehearsal.sources.base import Expression


class Sql(sa.ColumnElement[Any]):
    """Expressions joined by text. The text is ours or the catalogue's, and never a cell."""

    inherit_cache = False

    def __init__(self, *parts: str | Expression) -> None:
        self.parts = parts

    @property
    def _from_objects(self) -> list[sa.FromClause]:
        return [clause for part in self.parts if not isinstance(part, str) for clause in part._from_objects]


@compiles(Sql)
def _compile(element: Sql, compiler: SQLCompiler, **_: Any) -> str:
    # Both drivers take a single % for the start of a parameter.
    return "".join(
        part.replace("%", "%%") if isinstance(part, str) else compiler.process(part) for part in element.parts
    )


def bound(value: object) -> Expression:
    """Return a parameter that SQLAlchemy neither converts nor names after a column."""
    return Sql(sa.bindparam(None, value, type_=sa.types.NullType()))


def cast(value: Expression, name: str) -> Expression:
    """Return a cast to the type that the server calls `name`."""
    return Sql("CAST(", value, f" AS {name})")
