"""The built-in rule that asks whether two customers are one person."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from rehearsal import cells, normalize
from rehearsal.models import Key, Side
from rehearsal.rules.conflicts import ConflictCollector, in_order, pair_id
from rehearsal.rules.details import DETAILS
from rehearsal.rules.rule import Customer, Merge
from rehearsal.shop.mapping import ROLES, Role
from rehearsal.shop.shop import CROWD, Shop

Details = dict[Role, list[Any]]

_CONTACTS: tuple[Role, ...] = ("email", "phone")


class Identity:
    def __init__(self, shop: Shop, doubted: Collection[tuple[Key, Key]]) -> None:
        """`doubted` pairs are asked about even when their details agree."""
        self._doubted = doubted
        self._shop = shop
        self._own = {role: shop.own_columns(role) for role in DETAILS}
        self._elsewhere: dict[tuple[Role, str], list[str]] = {}
        """The columns that play each role in each other table."""
        for role in DETAILS:
            for table, column in shop.roles[role]:
                if table is not shop.customers:
                    self._elsewhere.setdefault((role, table.name), []).append(column)

    def details(self, customer: Customer) -> Details:
        """A customer's values for each role, blanks left out."""
        found = {role: _values(role, [customer[name] for name in names]) for role, names in self._own.items()}
        for (role, table), names in self._elsewhere.items():
            for row in customer.related(table):
                found[role] += _values(role, [row[name] for name in names])
        return found

    def check(self, merge: Merge, conflicts: ConflictCollector) -> None:
        """Raise a conflict for each pair in the merge that differs, or that nothing ties together."""
        details = {customer.key: self.details(customer) for customer in merge.customers}
        crowded = _crowded(details.values())
        for a, b in merge.pairs():
            first, second = details[a.key], details[b.key]
            shared = {role: _shared(role, first[role], second[role]) for role in DETAILS}
            differing = [role for role in DETAILS if first[role] and second[role] and not shared[role]]
            if differing:
                message = f"have different {_and(DETAILS[role].plural for role in differing)}"
            elif self._doubted and tuple(in_order((a.key, b.key))) in self._doubted:
                message = "were once marked as different, and one has since changed or been replaced"
            elif self._tied(shared, crowded):
                continue
            elif _telling("email", shared) or _telling("phone", shared):
                message = "share only a contact that many customers have"
            else:
                message = "share nothing but a name" if shared["name"] else "share no contact detail"
            low, high = in_order((a.key, b.key))
            leaving = _and(str(key) for key in (low, high) if key != merge.keep.key)
            conflicts.ask(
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

    def _tied(self, shared: Details, crowded: Collection[str]) -> bool:
        """Whether what two customers share is enough to take them for one person."""
        for role in _CONTACTS:
            if any(
                text not in crowded and not self._shop.is_crowded(text) for text in _telling(role, shared)
            ):
                return True
        return bool(shared["name"] and _telling("birth_date", shared))

    def _side(self, customer: Customer, merge: Merge) -> Side:
        names = [name for role in ROLES for name in self._shop.own_columns(role)]
        values = {name: cells.show(customer[name]) for name in names or list(customer)[:8]}
        for (_, table), columns in self._elsewhere.items():
            for column in columns:
                found = dict.fromkeys(
                    str(cells.show(row[column])) for row in customer.related(table) if row[column]
                )
                values[f"{table}.{column}"] = cells.show(", ".join(found)) or None
        return Side(label=side_label(customer.key, merge.keep.key), values=values)


def side_label(key: object, keep: object) -> str:
    return f"customer {key} ({'kept' if key == keep else 'removed'})"


def _values(role: Role, stored: list[Any]) -> list[Any]:
    present = [value for value in stored if not cells.blank(value)]
    joiner = DETAILS[role].joiner
    return [joiner.join(map(normalize.plain, present))] if joiner and len(present) > 1 else present


def _shared(role: Role, first: list[Any], second: list[Any]) -> list[Any]:
    """The first customer's values that the second has too."""
    same, shared = DETAILS[role].same, []
    for value in first:
        for other in second:
            if same(value, other):
                shared.append(value)
                break
    return shared


def _telling(role: Role, details: Details) -> list[str]:
    """A role's values, normalised, without the placeholders that people enter to skip a field."""
    texts = map(DETAILS[role].normalise, details[role])
    return [text for text in texts if text and not normalize.is_placeholder(text)]


def _crowded(members: Collection[Details]) -> set[str]:
    """The contacts that a crowd shares within one merge, which may have gathered since the shop was measured."""
    if len(members) < CROWD:
        return set()
    counts = Counter(text for member in members for role in _CONTACTS for text in set(_telling(role, member)))
    return {text for text, count in counts.items() if count >= CROWD}


def _and(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
