"""The guesses that plans of format 1 made as they went, and did not store."""

from collections.abc import Iterable

from rehearsal.shop import vocabulary
from rehearsal.shop.mapping import ShopMapping
from rehearsal.shop.schema import Schema


def with_secrets(mapping: ShopMapping, schema: Schema) -> ShopMapping:
    """The mapping, with the columns of other tables than the customers that are named as secrets."""
    named = [
        f"{table.name}.{column.name}"
        for table in schema.tables.values()
        for column in table.columns
        if table.name != mapping.customers.table and vocabulary.is_secret(table.name, column)
    ]
    customers = mapping.customers.model_copy(update={"secret": (*mapping.customers.secret, *named)})
    return mapping.model_copy(update={"customers": customers})


def amounts(table: str, columns: Iterable[str]) -> list[str]:
    """The columns that are named as amounts."""
    return [name for name in columns if vocabulary.is_amount(table, name)]


def is_joining_date(column: str) -> bool:
    return vocabulary.is_creation(column)
