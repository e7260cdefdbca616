"""What no trigger may do, whoever approves it: set a column that a merge relies on, or add to a merged table."""

from collections.abc import Iterator

from rehearsal.shop import spelling, vocabulary
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Effect, Table
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers.catalogue import Catalogue

_MONEY = ("amount", "currency")
_ACCESS = ("username", "password", "has_login", "guest", "staff", "role", "rank", "closed", "open", "status")


class Limits:
    def __init__(self, shop: Shop, reach: Reach, catalogue: Catalogue) -> None:
        self._shop, self._catalogue = shop, catalogue
        self._merged = reach.whole | {table for table, columns in reach.columns.items() if columns}
        self._reach = reach

    def broken_by(self, effect: Effect) -> Iterator[str]:
        """Why an effect cannot be accepted, each time as a clause that follows "it"."""
        if effect.table in self._merged:
            for name in effect.sets:
                if part := self._part_played(self._shop.table(effect.table), name):
                    yield f"sets {name}, which {part}"
        for log in effect.appends:
            if cause := self._unfit_as_log(log):
                yield f"adds rows to {log}, which {cause}"

    def _part_played(self, table: Table, name: str) -> str | None:
        shop, mapping = self._shop, self._shop.mapping
        said = mapping.columns.get(spelling.place(shop.customers, table, name))
        of_customers = table is shop.customers
        if any(name in unique.columns for unique in table.uniques) or (of_customers and name == shop.key):
            return "is a key"
        references = (*shop.guarded, *shop.embedded)
        if (
            name in shop.linking_columns(table.name)
            or name in self._reach.columns[table.name]
            or any(r.parent == table.name and name in r.targets for r in references)
            or any(r.table == table.name and name in dict(r.where) for r in references)
        ):
            return "ties rows together"
        if (rule := shop.attributes.rules.get(table.name)) and name in (rule.key, rule.value):
            return "holds attributes"
        if (
            said in _MONEY
            or any(p and p.table is table and p.column == name for p in (shop.total, shop.currency))
            or (of_customers and mapping.fields.get(name) == "sum")
            or (said is None and name in shop.quantities(table) and vocabulary.is_amount(table.name, name))
        ):
            return "holds an amount"
        if any(
            owner is table and column == name for places in shop.roles.values() for owner, column in places
        ):
            return "says who a customer is"
        if said in _ACCESS or (of_customers and name == mapping.customers.deleted):
            return "decides access"
        return None

    def _unfit_as_log(self, log: str) -> str | None:
        if log in self._merged:
            return "a merge writes too"
        for reference in self._shop.declared:
            if reference.table == log and reference.parent in self._merged:
                return f"has a foreign key to {reference.parent}"
        return self._catalogue.unfit_logs.get(log)
