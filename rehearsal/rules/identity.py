"""The built-in rule that asks whether two customers are one person."""

from collections.abc import Collection, Iterable
from typing import Any

from rehearsal import cells, normalize
from rehearsal.models import Key, Side
from rehearsal.rules.conflicts import ConflictCollector, in_order, pair_id
from rehearsal.rules.details import DETAILS
from rehearsal.rules.rule import Customer, Merge
from rehearsal.shop.mapping import ROLES, Role
from rehearsal.shop.shop import Shop

Details = dict[Role, list[Any]]


class Identity:
    def __init__(self, shop: Shop, doubted: Collection[tuple[Key, Key]]) -> None:
        """`doubted` pairs are asked about even when their details agree."""
        self._doubted = doubted
        self._shop = shop
        self._own = {role: shop.own_columns(role) for role in DETAILS}
        self._elsewhere = [
            (role, table.name, column)
            for role in DETAILS
            for table, column in shop.roles[role]
            if table is not shop.customers
        ]

    def details(self, customer: Customer) -> Details:
        """A customer's values for each role, blanks left out."""
        found = {role: _values(role, [customer[name] for name in names]) for role, names in self._own.items()}
        for role, table in dict.fromkeys(place[:2] for place in self._elsewhere):
            names = [column for *place, column in self._elsewhere if place == [role, table]]
            for row in customer.related(table):
                found[role] += _values(role, [row[name] for name in names])
        return found

    def check(self, merge: Merge, questions: ConflictCollector) -> None:
        details = {customer.key: self.details(customer) for customer in merge.customers}
        for a, b in merge.pairs():
            first, second = details[a.key], details[b.key]
            shared = {role: _shared(role, first[role], second[role]) for role in DETAILS}
            differing = [role for role in DETAILS if first[role] and second[role] and not shared[role]]
            if differing:
                message = f"have different {_and(DETAILS[role].plural for role in differing)}"
            elif self._doubted and tuple(in_order((a.key, b.key))) in self._doubted:
                message = "were once marked as different, and one has since changed or been replaced"
            elif (
                _ties("email", shared)
                or _ties("phone", shared)
                or (shared["name"] and _ties("birth_date", shared))
            ):
                continue
            else:
                message = "share nothing but a name" if shared["name"] else "share no contact detail"
            low, high = in_order((a.key, b.key))
            leaving = _and(str(key) for key in (low, high) if key != merge.keep.key)
            questions.ask(
                pair_id(low, high),
                "identity",
                f"Customers {low} and {high} {message}.",
                {
                    "same": "They are one person: go on with the merge.",
                    "different": f"They are two people: take {leaving} out of the merge, and remember it.",
                },
                evidence=[details[low], details[high]],
                merge=merge.keep.key,
                customers=(low, high),
                table=self._shop.customers.name,
                columns=[name for role in differing for name in self._shop.mapping.customers.columns(role)],
                sides=[self._side(customer, merge) for customer in (a, b)],
            )

    def _side(self, customer: Customer, merge: Merge) -> Side:
        names = [name for role in ROLES for name in self._shop.own_columns(role)]
        values = {name: cells.show(customer[name]) for name in names or list(customer)[:8]}
        for _, table, column in self._elsewhere:
            found = dict.fromkeys(
                str(cells.show(row[column])) for row in customer.related(table) if row[column]
            )
            values[f"{table}.{column}"] = cells.show(", ".join(found)) or None
        return Side(label=side_label(customer.key, merge.keep.key), values=values)


def side_label(key: object, keep: object) -> str:
    return f"customer {key} ({'kept' if key == keep else 'removed'})"


def _values(role: Role, stored: list[Any]) -> list[Any]:
    present = [
        value for value in stored if not cells.blank(value) and not str(value).startswith("0000-00-00")
    ]
    joiner = DETAILS[role].joiner
    return [joiner.join(map(normalize.plain, present))] if joiner and len(present) > 1 else present


def _shared(role: Role, first: list[Any], second: list[Any]) -> list[Any]:
    same = DETAILS[role].same
    return [a for a in first if any(a == b or same(a, b) for b in second)]


def _ties(role: Role, shared: dict[Role, list[Any]]) -> bool:
    """A placeholder that many customers have proves nothing."""
    return any(
        (text := DETAILS[role].normalise(value)) and not normalize.is_placeholder(text)
        for value in shared[role]
    )


def _and(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
