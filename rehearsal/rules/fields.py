"""Which values the kept customer ends with. A `take` or a person's decision comes first, and then a policy."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.errors import RehearsalError
from rehearsal.models import Key
from rehearsal.proposal import Merge
from rehearsal.rules import joins, policies
from rehearsal.rules.accounts import Accounts
from rehearsal.rules.conflicts import ConflictCollector
from rehearsal.rules.differences import Differences, Unit
from rehearsal.shop.mapping import Policy
from rehearsal.shop.shop import Shop
from rehearsal.wording import listed


@dataclass
class Survivor:
    """How the kept row differs from what it was."""

    donors: dict[str, Key] = field(default_factory=dict)
    """For each column that it takes, the customer that it takes it from."""
    combined: dict[str, Cell] = field(default_factory=dict)
    """The sums and the joined lists."""
    forbidden: list[str] = field(default_factory=list)


@dataclass
class _Outcome:
    """How one unit ends: as the donor has it, with other customers' numbers added or their lists joined."""

    donor: Key
    summed: dict[str, list[Key]] = field(default_factory=lambda: defaultdict(list))
    joined: list[Key] = field(default_factory=list)
    to_ask: list[Key] = field(default_factory=list)
    """The removed customers whose values only a person can settle."""


class Fields:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._table = table = shop.customers
        self.accounts = Accounts(shop)
        self._differences = Differences(shop, self.accounts)
        # The rest of a composite key is a tenant or a shop, which no merge may cross.
        scoped: dict[str, Policy] = {name: "must_match" for name in table.primary_key if name != shop.key}
        self._policies = scoped | {
            name: p for name, p in shop.mapping.fields.items() if name in table.position
        }
        self._matching = [name for name, policy in self._policies.items() if policy == "must_match"]
        settled = {shop.key, *self.accounts.powers, *self._matching, *table.computed}
        self._free = [name for name in table.names if name not in settled]
        groups = [
            tuple(name for name in group if name in self._free) for group in shop.mapping.customers.together
        ]
        self._together = {name: group for group in groups for name in group}
        self._name = table.getter(shop.own_columns("name"))
        self._currencies = shop.columns_meaning(table, "currency")
        self._joining_dates = shop.columns_meaning(table, "created")
        self._units: dict[tuple[object, ...], list[Unit]] = {}

    def takes(self, merge: Merge) -> dict[str, Key]:
        """The columns that a proposal's `take` moves, with those that travel with them."""
        moved: dict[str, Key] = {}
        for column, donor in merge.take.items():
            if column in self._table.computed or column not in self._table.position:
                raise RehearsalError(
                    "invalid_proposal",
                    f"The database works {column} out itself, or it is in a row that a merge does not change, so it "
                    "cannot be taken. Leave it out.",
                )
            if column == self._shop.key or column in self.accounts.powers:
                cause = (
                    "is the key" if column == self._shop.key else "gives access, which only a decision can"
                )
                raise RehearsalError(
                    "invalid_proposal", f"{column} {cause}, so it cannot be taken. Leave it out."
                )
            for name in self._together.get(column, (column,)):
                if moved.setdefault(name, donor) != donor:
                    together = listed(self._together[name])
                    raise RehearsalError(
                        "invalid_proposal", f"{together} travel together. Take them from one customer."
                    )
        return moved

    def refuse_for_model(self, merge: Merge) -> None:
        """Raise if the merge takes a column that only a person may choose."""
        secret = self._shop.secrets.get(self._table.name, ())
        guarded = {*secret, *self._differences.amounts, *self._differences.closing, *self._matching}
        guarded.update(self.accounts.login_keys)
        if refused := [name for name in self.takes(merge) if name in guarded]:
            raise RehearsalError(
                "person_required",
                f"A model cannot take {listed(refused)}: secrets, logins, balances, closures and must_match columns, "
                "and what travels with them, are a person's decision. Propose the merge without that take.",
            )

    def settle(self, merge: Merge, rows: Mapping[Key, Row], conflicts: ConflictCollector) -> Survivor:
        """Work out the kept customer's values, and raise a conflict for each that would be lost."""
        survivor = Survivor()
        for name in self._matching:
            position = self._table.position[name]
            if any(rows[key][position] != rows[merge.keep][position] for key in merge.remove):
                survivor.forbidden.append(
                    f"Customers {listed(merge.customers)} differ in {name}, which must match."
                )
        taken = self.takes(merge)
        details = self._differences.left_to_identity(rows[merge.keep])
        for unit in self._units_of(taken, rows[merge.keep]):
            if unit[0] in taken:
                outcome = self._by_take(unit, merge, taken[unit[0]], rows)
            elif len(unit) == 1 and unit[0] in details and unit[0] not in self._policies:
                continue
            else:
                outcome = self._by_policy(unit, merge, rows, conflicts)
            if outcome.to_ask:
                self._by_decision(survivor, outcome, unit, merge, rows, conflicts)
            self._record(survivor, outcome, unit, merge, rows)
        for name in self.accounts.titles(survivor.donors, rows):
            del survivor.donors[name]
        survivor.donors.update(self.accounts.granted(merge, rows, conflicts))
        return survivor

    def _units_of(self, taken: Collection[str], kept: Row) -> list[Unit]:
        """The columns, grouped as they are settled. An address is one unit, and so is a name that `kept` lacks."""
        nameless = all(map(cells.blank, self._name(kept)))
        whole = ("address", "name") if nameless else ("address",)
        if (whole, *taken) not in self._units:
            apart = {*taken, *self._policies}
            units: dict[object, Unit] = {}
            for name in self._free:
                role = self._differences.roles.get(name)
                place = self._together.get(name) or (role if role in whole and name not in apart else (name,))
                units[place] = (*units.get(place, ()), name)
            self._units[whole, *taken] = list(units.values())
        return self._units[whole, *taken]

    def _by_take(self, unit: Unit, merge: Merge, donor: Key, rows: Mapping[Key, Row]) -> _Outcome:
        """A take chooses between the values. It does not settle anyone else's balance, nor two equal counts."""
        outcome, values = _Outcome(donor), self._table.getter(unit)
        if len(merge.remove) == 1 and any(self._policies.get(name) == "sum" for name in unit):
            return outcome
        for key in merge.remove:
            other_balance = key != donor and self._differences.has_amount(unit, rows[key])
            equal = values(rows[key]) == values(rows[merge.keep]) == values(rows[donor])
            if other_balance or (equal and self._differences.loses(unit, merge, key, rows)):
                outcome.to_ask.append(key)
        return outcome

    def _by_policy(
        self, unit: Unit, merge: Merge, rows: Mapping[Key, Row], conflicts: ConflictCollector
    ) -> _Outcome:
        """The outcome that the unit's policies give, for the customers about whom no person has decided."""
        differences = self._differences
        standing = [self._policies.get(name) for name in unit]
        decided = []
        if conflicts.has_decisions:
            decided = [
                key for key in merge.remove if differences.is_decided(unit, merge, key, rows, conflicts)
            ]
        undecided = [key for key in merge.remove if key not in decided]
        outcome = _Outcome(merge.keep, to_ask=decided)
        if any(standing) and (donor := self._donor(unit, standing, merge, rows)) is not None:
            # A decision about one customer says whose value stays, whatever the policy would pick from the rest.
            outcome.donor = merge.keep if decided else donor
            ends_closed = differences.closes(unit, rows[outcome.donor])
            if not ends_closed or all(differences.closes(unit, rows[key]) for key in merge.customers):
                self._combine(outcome, unit, undecided, rows)
                return outcome
            outcome.donor = merge.keep
        if not decided and not any(standing) and (donor := self._only_holder(unit, merge, rows)) is not None:
            return _Outcome(donor)
        combined = self._combine(outcome, unit, undecided, rows)
        rest = [name for name in unit if name not in combined]
        losing = [key for key in undecided if differences.loses(rest, merge, key, rows)]
        outcome.to_ask = [key for key in merge.remove if key in decided or key in losing]
        return outcome

    def _only_holder(self, unit: Unit, merge: Merge, rows: Mapping[Key, Row]) -> Key | None:
        """The one removed customer who has these attributes, if they can come along as any of their rows does."""
        if not self._shop.optional.issuperset(unit) or self._differences.needs_a_person(unit):
            return None
        values = self._table.getter(unit)
        holders = [key for key in merge.customers if not all(map(cells.blank, values(rows[key])))]
        if not holders or holders[0] == merge.keep:
            return None
        alike = len({values(rows[key]) for key in holders}) == 1 and not self._differences.may_count(unit)
        return holders[0] if len(holders) == 1 or alike else None

    def _donor(
        self, unit: Unit, standing: Sequence[Policy | None], merge: Merge, rows: Mapping[Key, Row]
    ) -> Key | None:
        values = {key: self._table.getter(unit)(rows[key]) for key in merge.customers}
        if len(unit) == 1 and unit[0] in self._joining_dates:
            # A joining date of 0 is none.
            values = {key: (value or None,) for key, (value,) in values.items()}
        return policies.donor(standing, merge, values)

    def _combine(self, outcome: _Outcome, unit: Unit, keys: list[Key], rows: Mapping[Key, Row]) -> list[str]:
        """Put these customers into the sums and joins that policies ask for. Returns the columns so settled."""
        combined = [name for name in unit if self._policies.get(name) == "sum"]
        for name in combined:
            outcome.summed[name] += keys
        joining = len(unit) == 1 and self._policies.get(unit[0]) == "join"
        if joining and self._joined(unit[0], [rows[key] for key in (outcome.donor, *keys)]) is not None:
            outcome.joined += keys
            combined.append(unit[0])
        return combined

    def _by_decision(
        self,
        survivor: Survivor,
        outcome: _Outcome,
        unit: Unit,
        merge: Merge,
        rows: Mapping[Key, Row],
        conflicts: ConflictCollector,
    ) -> None:
        """Ask about each customer in `to_ask`, and put the answers into the outcome."""
        donors = []
        for key in outcome.to_ask:
            choice = self._differences.ask(unit, merge, key, rows, conflicts)
            if choice == "take":
                donors.append(key)
            elif choice == "join":
                outcome.joined.append(key)
            elif choice == "sum":
                for name in self._differences.summable(unit, rows[merge.keep], rows[key]):
                    outcome.summed[name].append(key)
        if len({self._table.getter(unit)(rows[key]) for key in donors}) > 1:
            survivor.forbidden.append(contradiction(unit, donors))
        elif donors:
            outcome.donor = donors[0]

    def _record(
        self, survivor: Survivor, outcome: _Outcome, unit: Unit, merge: Merge, rows: Mapping[Key, Row]
    ) -> None:
        if outcome.donor != merge.keep:
            survivor.donors.update(dict.fromkeys(unit, outcome.donor))
        for name, keys in outcome.summed.items():
            # A policy adds up the whole merge, also when another column's policy gave the unit a donor.
            own = [] if outcome.to_ask else [merge.keep]
            added = [rows[key] for key in dict.fromkeys([outcome.donor, *own, *keys])]
            if not self._mixes_currencies(unit, name, added):
                self._add(survivor, name, added)
            elif not outcome.to_ask:
                survivor.forbidden.append(f"{name} cannot be summed: it is in different currencies.")
        if outcome.joined:
            joined = self._joined(unit[0], [rows[key] for key in (outcome.donor, *outcome.joined)])
            if joined is None:
                survivor.forbidden.append(f"{unit[0]} cannot be joined: its values are of different forms.")
            elif joined:
                survivor.combined[unit[0]] = joined

    def _joined(self, name: str, rows: Sequence[Row]) -> str | None:
        """The union of a column's values: empty if all are blank, and None if they cannot be joined."""
        values = self._present(name, rows)
        return joins.join(values) if values else ""

    def _mixes_currencies(self, unit: Unit, name: str, rows: Sequence[Row]) -> bool:
        """Whether an amount is in another currency than that of the first row, whose currency stays."""
        currency = self._table.getter(column for column in unit if column in self._currencies)
        counted = (row for row in rows if cells.number(row[self._table.position[name]]))
        return any(currency(row) != currency(rows[0]) for row in counted)

    def _add(self, survivor: Survivor, name: str, rows: Sequence[Row]) -> None:
        values = self._present(name, rows)
        if any(cells.number(value) is None for value in values):
            survivor.forbidden.append(f"{name} cannot be summed: one of its values is not a number.")
        elif values:
            survivor.combined[name] = cells.add(values)

    def _present(self, name: str, rows: Sequence[Row]) -> list[Cell]:
        position = self._table.position[name]
        return [row[position] for row in rows if not cells.blank(row[position])]


def contradiction(columns: Sequence[str], donors: Sequence[Key]) -> str:
    """The sentence for answers that take different values of the same columns."""
    return (
        f"The answers take {listed(columns)} from customers {listed(donors)}, whose values differ. "
        "Answer `take` for one of them, and `keep` for the others."
    )
