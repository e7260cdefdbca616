"""Column types, and the SQL expressions that each ledger dialect spells in its own way."""

import json
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.functions import FunctionElement


class Flag(sa.TypeDecorator[bool]):
    """A boolean, stored as 0 or 1."""

    impl = sa.Integer
    cache_ok = True

    def process_bind_param(self, value: bool | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else int(value)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> bool | None:
        return None if value is None else bool(value)


class JsonText(sa.TypeDecorator[Any]):
    """A JSON value, stored as text. None is stored as NULL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: object, dialect: sa.Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else json.loads(value)


class JsonField(FunctionElement[str]):
    """`JsonField(document, "a.b")` is the text at a dotted path in a JSON document, or NULL."""

    type = sa.Text()
    inherit_cache = True


class JsonListHas(FunctionElement[bool]):
    """`JsonListHas(document, "a.b", text)` is whether the list at that path has an item that reads as `text`."""

    type = sa.Boolean()
    inherit_cache = True


class HighestKeyEver(FunctionElement[int]):
    """`HighestKeyEver(table_name)` is the highest key that a table has held, even if that row was deleted."""

    type = sa.Integer()
    inherit_cache = True


class SortedAfterFiltering(FunctionElement[int]):
    """`SortedAfterFiltering(key)` orders by a key, where so few rows match that walking its index would be slow."""

    type = sa.Integer()
    inherit_cache = True
