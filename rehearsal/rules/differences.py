"""Whether two customers' values differ in a way that a person must settle, and the question that asks them."""

from collections.abc import Collection, Iterable, Mapping

from rehearsal import cells, normalize
from rehearsal.cells import Cell, Row
from rehearsal.models import Key, Side
from rehearsal.proposal import Merge
from rehearsal.rules import joins
from rehearsal.rules.accounts import Accounts
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.rules.details import DETAILS
from rehearsal.rules.identity import side_label
from rehearsal.shop.mapping import ROLES, Customers, Policy, Role, ShopMapping
from rehearsal.shop.shop import Shop
from rehearsal.wording import listed

Unit = tuple[str, ...]
"""Columns that are settled as one."""


class Differences:
    def __init__(self, shop: Shop, accounts: Accounts) -> None:
        self._shop = shop
        self._table = table = shop.customers
        self._accounts = accounts
        self.roles = {name: role for role in ROLES for name in shop.own_columns(role)}
        sole = (columns[0] for role in DETAILS if len(columns := shop.own_columns(role)) == 1)
        self._sole_details = {name: table.position[name] for name in sole}
        self._quantities = set(shop.quantities(table))
        summed = {name for name, policy in shop.mapping.fields.items() if policy == "sum"}
        self.amounts = {*shop.columns_meaning(table, "amount"), *summed}
        self.closing = set(shop.closing_columns())
        self._states = set(shop.columns_meaning(table, "state"))
        self._opaque = {*shop.secrets.get(table.name, ()), *shop.linking_columns(table.name), *self.roles}
        self._opaque |= self.amounts
        self._own_links = {
            reference.columns[0]: table.position[reference.targets[0]]
            for reference in shop.referring(table.name)
            if reference.table == table.name and len(reference.columns) == 1
        }

    def loses(self, columns: Collection[str], merge: Merge, key: Key, rows: Mapping[Key, Row]) -> bool:
        """Whether a removed customer has something in these columns that the kept customer would not."""
        if self._accounts.is_guest(rows[key], columns):
            # What is said to travel with a guest's flag is a stand-in, such as a password that nobody knows.
            return False
        for name in columns:
            position = self._table.position[name]
            kept, value = rows[merge.keep][position], rows[key][position]
            if kept == value:
                lost = self._counts(name, value)
            elif cells.blank(value):
                lost = self._is_set_apart(name, kept)
            elif name in self.amounts and cells.number(value) == 0:
                lost = False
            else:
                lost = not self._covered(name, kept, value, merge, key, rows)
            if lost:
                return True
        return False

    def left_to_identity(self, kept: Row) -> list[str]:
        """The columns in which nothing can be lost unasked, since any difference is an `identity` conflict."""
        filled = [name for name, position in self._sole_details.items() if not cells.blank(kept[position])]
        return [
            name
            for name in filled
            if self.roles[name] != "name" or len(_words([kept[self._sole_details[name]]])) > 1
        ]

    def _counts(self, name: str, value: Cell) -> bool:
        """Whether a value is a number other than zero, of which two may together be twice as much."""
        if name in self.amounts and isinstance(value, str) and cells.number(value) is None:
            # Written for people, as "12,50" or "$5" is. It cannot be summed, but it can be lost.
            return any(digit in value for digit in "123456789")
        return name in self._quantities and bool(self._shop.number(self._table, name, value))

    def _is_set_apart(self, name: str, value: Cell) -> bool:
        """Whether a value closes an account, or may. Having none is then something to lose."""
        if name in self.closing:
            return self._shop.closes(name, value)
        return name in self._states and cells.truthy(value)

    def closes(self, unit: Unit, row: Row) -> bool:
        """Whether a row says in one of these columns that the account is closed."""
        closing = self.closing.intersection(unit)
        return any(self._shop.closes(name, row[self._table.position[name]]) for name in closing)

    def needs_a_person(self, unit: Unit) -> bool:
        """Whether a value in these columns may let someone in or close an account."""
        secret = self._shop.secrets.get(self._table.name, ())
        guarded = self._accounts.is_login(unit) or any(name in secret for name in unit)
        return guarded or not (self.closing | self._states).isdisjoint(unit)

    def may_count(self, unit: Unit) -> bool:
        """Whether two equal values in these columns may together be twice as much."""
        return not (self._quantities | self.amounts).isdisjoint(unit)

    def has_amount(self, unit: Unit, row: Row) -> bool:
        return any(cells.number(row[self._table.position[name]]) for name in self.amounts.intersection(unit))

    def _covered(
        self, name: str, kept: Cell, value: Cell, merge: Merge, key: Key, rows: Mapping[Key, Row]
    ) -> bool:
        """Whether a difference is none after normalising, or is already the identity conflict's."""
        if name in self._own_links:
            return any(rows[member][self._own_links[name]] == value for member in merge.customers)
        role = self.roles.get(name)
        if role is None:
            return name not in self._opaque and joins.is_collection(kept) and joins.missing(value, kept) == ""
        if role == "address":
            return normalize.text(kept) == normalize.text(value) != ""
        ours, theirs = (self._present(role, rows[member]) for member in (merge.keep, key))
        if not ours:
            return False
        if DETAILS[role].joiner:
            # A part that the kept customer lacks is lost, unless they have it in another column.
            words = {word for part in ours for word in normalize.plain(part).casefold().split()}
            if role == "name" and not cells.blank(kept):
                # Beside "Mira Holt", both "Mira" and "Mira H." lack the surname.
                own = _words(ours)
                return len(own) > 1 or not own < _words(theirs) or _words([value]) <= own
            return not cells.blank(kept) or words.issuperset(normalize.plain(value).casefold().split())
        matched = [other for other in theirs if any(DETAILS[role].same(own, other) for own in ours)]
        return value in matched or not matched

    def _present(self, role: Role, row: Row) -> list[Cell]:
        """A customer's values for a role, without the blank ones."""
        found = (row[self._table.position[name]] for name, own in self.roles.items() if own == role)
        return [value for value in found if not cells.blank(value)]

    def summable(self, unit: Unit, kept: Row, other: Row) -> list[str]:
        """The numbers in a unit, provided that the rest of it, such as their currency, agrees."""
        numbers = []
        for name in unit:
            ours, theirs = (row[self._table.position[name]] for row in (kept, other))
            if self._adds(name, ours, theirs) and (
                len(unit) == 1 or self._shop.meaning(self._table, name) != "level"
            ):
                numbers.append(name)
            elif ours != theirs:
                return []
        return numbers

    def _adds(self, name: str, ours: Cell, theirs: Cell) -> bool:
        if name not in self._quantities and name not in self.amounts:
            return False
        first = 0 if cells.blank(ours) else self._shop.number(self._table, name, ours)
        second = self._shop.number(self._table, name, theirs)
        # One 0 and one 1 may well be a flag, and `keep` or `take` gives their sum anyway.
        return (
            first is not None and second is not None and (name in self.amounts or {first, second} != {0, 1})
        )

    def _joinable(self, unit: Unit, merge: Merge, key: Key, rows: Mapping[Key, Row]) -> bool:
        """Whether a customer's value can be joined to the kept customer's or, if they have none, to another's."""
        name = unit[0]
        held = {member: rows[member][self._table.position[name]] for member in merge.customers}
        present = {member: value for member, value in held.items() if not cells.blank(value)}
        if len(unit) > 1 or name in self._opaque or key not in present or len(present) < 2:
            return False
        listing = self._shop.meaning(self._table, name) == "list" or any(
            map(joins.is_collection, present.values())
        )
        joined = [present[merge.keep], present[key]] if merge.keep in present else list(present.values())
        return listing and joins.join(joined) is not None

    def is_decided(
        self, unit: Unit, merge: Merge, key: Key, rows: Mapping[Key, Row], conflicts: ConflictCollector
    ) -> bool:
        """Whether a person has chosen between this customer's values and the kept customer's."""
        return conflicts.is_decided(
            conflict_id("value", key, unit[0]), "value", self._evidence(unit, merge, key, rows)
        )

    def _evidence(self, unit: Unit, merge: Merge, key: Key, rows: Mapping[Key, Row]) -> object:
        values = self._table.getter(unit)
        return [merge.keep, unit, values(rows[merge.keep]), values(rows[key])]

    def ask(
        self, unit: Unit, merge: Merge, key: Key, rows: Mapping[Key, Row], conflicts: ConflictCollector
    ) -> str | None:
        """Raise the `value` conflict between a removed customer and the kept one, and return its answer."""
        pair, subject = (merge.keep, key), listed(unit)
        kept, other = rows[merge.keep], rows[key]
        effects = {
            "keep": f"Keep customer {merge.keep}'s {subject}, and discard {key}'s.",
            "take": f"Take customer {key}'s {subject}, and discard {merge.keep}'s.",
        }
        saves = {
            "keep": _policy(unit, unit, "keep"),
            "take": _policy(unit, unit, self._policy_for_take(unit)),
        }
        if summable := self.summable(unit, kept, other):
            effects["sum"] = f"Add up {listed(summable)}."
            saves["sum"] = _policy(unit, summable, "sum")
        if self._joinable(unit, merge, key, rows):
            effects["join"] = f"Keep the entries of both. Where two clash, customer {merge.keep}'s stays."
            saves["join"] = _policy(unit, unit, "join")
        if self._table.getter(unit)(kept) == self._table.getter(unit)(other) and not self.has_amount(
            unit, other
        ):
            counted = [name for name in unit if name in self._quantities]
            effects["setting"] = (
                f"{listed(counted)} counts nothing: equal values are one, now and in later plans."
            )
            saves["setting"] = ShopMapping(columns=dict.fromkeys(counted, "setting"))
        if self._accounts.is_login(unit) and (email := self._accounts.login_left_behind(unit, kept, other)):
            effects["take"] += f" Unless the merge takes {key}'s {email} too, neither login works as it did."
        return conflicts.ask(
            conflict_id("value", key, unit[0]),
            "value",
            self._message(unit, merge.keep, key, kept, other),
            effects,
            evidence=self._evidence(unit, merge, key, rows),
            merge=merge.keep,
            customers=pair,
            table=self._table.name,
            columns=unit,
            sides=[
                Side(
                    label=side_label(member, merge.keep),
                    values=self._shop.shown(self._table, rows[member], unit),
                )
                for member in pair
            ],
            saves=saves,
        )

    def _policy_for_take(self, unit: Unit) -> Policy:
        """A name is asked about only where the kept customer lacks it, so the saved answer overwrites none."""
        return "fill" if self.roles.get(unit[0]) == "name" else "take"

    def _message(self, unit: Unit, keep: Key, key: Key, kept: Row, other: Row) -> str:
        subject, values = listed(unit), self._table.getter(unit)
        if self.closes(unit, kept) and not self.closes(unit, other):
            return f"Customer {keep} is kept, yet {subject} marks it as closed or deleted. Customer {key} is not."
        if self.has_amount(unit, other):
            return f"Customer {key}'s balance in {subject} would be lost."
        if self._accounts.is_guest(kept, unit):
            return f"Customer {keep} is kept, yet is a guest. Customer {key}'s login would stop working."
        if self._accounts.is_login(unit) and all(map(cells.blank, values(kept))):
            return f"Customer {key}'s login would be lost: customer {keep} has none."
        if self._accounts.is_login(unit):
            return f"Customers {keep} and {key} each have a login, and only one can go on working."
        if values(kept) == values(other):
            return f"Customers {keep} and {key} have the same {subject}. If that counts something, half would be lost."
        if all(map(cells.blank, values(kept))):
            return f"Customer {key}'s {subject} would be lost: customer {keep} has none."
        if all(map(cells.blank, values(other))):
            return f"Customer {keep} has {subject} set and {key} does not. It may mark a closed account."
        return f"Customers {keep} and {key} differ in {subject}."


def _words(parts: Iterable[Cell]) -> set[str]:
    """The normalised words of a name, without initials."""
    return {word for part in parts for word in normalize.text(part).split() if len(word) > 1}


def _policy(unit: Unit, columns: Collection[str], policy: Policy) -> ShopMapping:
    """The mapping that gives these columns a policy, and keeps their unit together."""
    together = (unit,) if len(unit) > 1 else ()
    return ShopMapping(customers=Customers(together=together), fields=dict.fromkeys(columns, policy))
