"""Which values the kept customer ends with: by `take`, by policy, or by a person's decision."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from rehearsal import cells, normalize
from rehearsal.cells import Cell, Row
from rehearsal.errors import RehearsalError, listed
from rehearsal.models import Key, Side
from rehearsal.proposal import Merge
from rehearsal.rules.accounts import Accounts
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.rules.details import DETAILS
from rehearsal.rules.identity import side_label
from rehearsal.shop import vocabulary
from rehearsal.shop.mapping import Policy, Role
from rehearsal.shop.shop import Shop

Unit = tuple[str, ...]


@dataclass
class Survivor:
    """How the kept row differs from what it was."""

    donors: dict[str, Key] = field(default_factory=dict)
    sums: dict[str, Cell] = field(default_factory=dict)
    forbidden: list[str] = field(default_factory=list)


class Fields:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._table = table = shop.customers
        self.accounts = Accounts(shop)
        # The rest of a composite key is a tenant or a shop, which no merge may cross.
        scoped: dict[str, Policy] = {name: "must_match" for name in table.primary_key if name != shop.key}
        self._policies = {**scoped, **shop.mapping.fields}
        self._matching = [name for name, policy in self._policies.items() if policy == "must_match"]
        linking = shop.linking_columns(table.name)
        self._secret = shop.secrets.get(table.name, frozenset())
        self._roles = {name: role for role in (*DETAILS, "address") for name in shop.own_columns(role)}
        naming = [unique.columns[0] for unique in table.uniques if len(unique.columns) == 1]
        self._addable = {
            column.name
            for column in table.columns
            if column.name not in (*linking, *naming, *self._secret, *self._roles)
            and (column.kind in ("integer", "decimal", "float", "any") or vocabulary.is_balance(column.name))
        }
        self._balances = {name for name in self._addable if vocabulary.is_balance(name)}
        self._own_links = {
            reference.columns[0]: table.position[reference.targets[0]]
            for reference in shop.referring(table.name)
            if reference.table == table.name and len(reference.columns) == 1
        }
        free = [n for n in table.names if n not in (shop.key, *self.accounts.powers, *self._matching)]
        groups = [tuple(name for name in group if name in free) for group in shop.mapping.customers.together]
        self._bound = {name: group for group in groups for name in group}
        self._free = free
        self._units = self._gather(())

    def _gather(self, taken: Iterable[str]) -> list[Unit]:
        """The columns that are settled as one. A name or an address is asked about whole, where it can be."""
        apart = {*taken, *self._policies, *self._bound}
        units: dict[object, Unit] = {}
        for name in self._free:
            role = self._roles.get(name) if name not in apart else None
            place = self._bound.get(name) or (role if role in ("name", "address") else (name,))
            units[place] = (*units.get(place, ()), name)
        return list(units.values())

    def takes(self, merge: Merge) -> dict[str, Key]:
        """The columns that a proposal's `take` moves, with those that travel with them."""
        moved: dict[str, Key] = {}
        for column, donor in merge.take.items():
            if column == self._shop.key or column in self.accounts.powers:
                cause = (
                    "is the key" if column == self._shop.key else "gives access, which only a decision can"
                )
                raise RehearsalError(
                    "invalid_proposal", f"{column} {cause}, so it cannot be taken. Leave it out."
                )
            for name in self._bound.get(column, (column,)):
                if moved.setdefault(name, donor) != donor:
                    together = listed(self._bound[name])
                    raise RehearsalError(
                        "invalid_proposal", f"{together} travel together. Take them from one customer."
                    )
        return moved

    def refuse_for_model(self, merge: Merge) -> None:
        guarded = {*self._secret, *self._balances, *self._matching}
        guarded.update(name for name, policy in self._policies.items() if policy == "sum")
        if refused := [name for name in self.takes(merge) if name in guarded]:
            raise RehearsalError(
                "person_required",
                f"A model cannot take {listed(refused)}: secrets, balances and must_match columns, and what "
                "travels with them, are a person's decision. Propose the merge without that take.",
            )

    def settle(self, merge: Merge, rows: Mapping[Key, Row], questions: ConflictCollector) -> Survivor:
        survivor = Survivor()
        for name in self._matching:
            position = self._table.position[name]
            if any(rows[key][position] != rows[merge.keep][position] for key in merge.remove):
                survivor.forbidden.append(
                    f"Customers {listed(merge.customers)} differ in {name}, which must match."
                )
        taken = self.takes(merge) if merge.take else {}
        for unit in self._gather(taken) if taken else self._units:
            positions = [self._table.position[name] for name in unit]
            values = {key: tuple([rows[key][n] for n in positions]) for key in merge.customers}
            donor = taken.get(unit[0])
            if donor is None:
                donor = self._by_policy(unit, merge, values)
            summed = {name: list(merge.remove) for name in unit if self._policies.get(name) == "sum"}
            if unit[0] in taken:
                # A take settles the donor's value and the kept one's, and leaves anyone else's balance to ask about.
                others = [
                    key for key in merge.remove if key != donor and self._has_balance(unit, values[key])
                ]
                summed = dict.fromkeys(summed, others)
                unsettled = [] if summed else others
            elif donor is None:
                unsettled = [
                    key for key in merge.remove if self._loses(unit, merge, key, rows, values, summed)
                ]
            else:
                unsettled = []
            for key in unsettled:
                choice = self._ask(unit, merge, key, rows, questions)
                if choice == "take":
                    donor = key
                for name in self._summable(unit, values[merge.keep], values[key]) if choice == "sum" else ():
                    summed.setdefault(name, []).append(key)
            if donor is not None and donor != merge.keep:
                survivor.donors.update(dict.fromkeys(unit, donor))
            for name, keys in summed.items():
                base = merge.keep if donor is None else donor
                if self._policies.get(name) == "sum" and unit[0] not in taken:
                    keys = list(merge.customers)
                added = [rows[key] for key in dict.fromkeys([base, *keys])]
                if not self._mixes_currencies(unit, name, added):
                    self._add(survivor, name, added)
                elif not unsettled:
                    survivor.forbidden.append(f"{name} cannot be summed: it is in different currencies.")
        for name in self.accounts.titles(survivor.donors, rows):
            del survivor.donors[name]
        survivor.donors.update(self.accounts.granted(merge, rows, questions))
        return survivor

    def _by_policy(self, unit: Unit, merge: Merge, values: Mapping[Key, Row]) -> Key | None:
        """The customer whose values a policy chooses, if one covers the unit."""
        policies = [self._policies.get(name) for name in unit]
        for n, policy in enumerate(policies):
            if policy in ("min", "max"):
                present = {key: row[n] for key, row in values.items() if not cells.blank(row[n])}
                ranks = _ranks(present)
                return (min if policy == "min" else max)(ranks, key=ranks.__getitem__, default=merge.keep)
        if "take" in policies or "fill" in policies:
            order = (*merge.remove, merge.keep) if "take" in policies else merge.customers
            return next((key for key in order if not all(map(cells.blank, values[key]))), merge.keep)
        return merge.keep if "keep" in policies else None

    def _loses(
        self,
        unit: Unit,
        merge: Merge,
        key: Key,
        rows: Mapping[Key, Row],
        values: Mapping[Key, Row],
        summed: Mapping[str, object],
    ) -> bool:
        """Whether this customer has a value in the unit that the kept customer would not."""
        for name, kept, value in zip(unit, values[merge.keep], values[key], strict=True):
            if name in summed or cells.blank(value):
                continue
            if name in self._balances and (amount := cells.number(value)) is not None:
                if amount:
                    return True
            elif kept != value and not self._covered(name, kept, value, merge, key, rows):
                return True
        return False

    def _covered(
        self, name: str, kept: Cell, value: Cell, merge: Merge, key: Key, rows: Mapping[Key, Row]
    ) -> bool:
        """Whether a difference is none after normalising, or is already the identity conflict's."""
        if name in self._own_links:
            return any(rows[member][self._own_links[name]] == value for member in merge.customers)
        role = self._roles.get(name)
        if role is None or role == "address":
            return role is not None and normalize.text(kept) == normalize.text(value) != ""
        ours, theirs = (self._present(role, rows[member]) for member in (merge.keep, key))
        if DETAILS[role].joiner or not ours:
            return bool(ours)
        matched = [other for other in theirs if any(DETAILS[role].same(own, other) for own in ours)]
        return value in matched or not matched

    def _present(self, role: Role, row: Row) -> list[Cell]:
        found = (row[self._table.position[name]] for name, own in self._roles.items() if own == role)
        return [value for value in found if not cells.blank(value)]

    def _has_balance(self, unit: Unit, values: Row) -> bool:
        counted = (
            v
            for n, v in zip(unit, values, strict=True)
            if n in self._balances or self._policies.get(n) == "sum"
        )
        return any(map(cells.number, counted))

    def _summable(self, unit: Unit, kept: Row, other: Row) -> list[str]:
        """The numbers in a unit, provided that the rest of it, such as their currency, agrees."""
        numbers = []
        for name, ours, theirs in zip(unit, kept, other, strict=True):
            numeric = cells.number(theirs) is not None and (
                cells.blank(ours) or cells.number(ours) is not None
            )
            if name in self._addable and numeric and (len(unit) == 1 or vocabulary.is_additive(name)):
                numbers.append(name)
            elif ours != theirs:
                return []
        return numbers

    def _mixes_currencies(self, unit: Unit, name: str, rows: Sequence[Row]) -> bool:
        """`rows` starts with the one whose currency stays."""
        currency = self._table.getter(filter(vocabulary.is_currency, unit))
        return any(
            currency(row) != currency(rows[0])
            for row in rows
            if cells.number(row[self._table.position[name]])
        )

    def _add(self, survivor: Survivor, name: str, rows: Sequence[Row]) -> None:
        values = [value for row in rows if not cells.blank(value := row[self._table.position[name]])]
        if any(cells.number(value) is None for value in values):
            survivor.forbidden.append(f"{name} cannot be summed: one of its values is not a number.")
        elif values:
            survivor.sums[name] = cells.add(values)

    def _ask(
        self, unit: Unit, merge: Merge, key: Key, rows: Mapping[Key, Row], questions: ConflictCollector
    ) -> str | None:
        pair = (merge.keep, key)
        kept, other = (self._table.getter(unit)(rows[member]) for member in pair)
        subject = listed(unit)
        effects = {
            "keep": f"Keep customer {merge.keep}'s {subject}, and discard {key}'s.",
            "take": f"Take customer {key}'s {subject}, and discard {merge.keep}'s.",
        }
        if summable := self._summable(unit, kept, other):
            effects["sum"] = f"Add up {listed(summable)}."
        if self._has_balance(unit, other):
            message = f"Customer {key}'s balance in {subject} would be lost."
        elif self.accounts.is_login(unit):
            message = f"Customers {merge.keep} and {key} each have a login, and only one can go on working."
            if email := self.accounts.apart(unit, rows[merge.keep], rows[key]):
                effects["take"] += (
                    f" Unless the merge takes {key}'s {email} too, neither login works as it did."
                )
        elif all(map(cells.blank, kept)):
            message = f"Customer {key}'s {subject} would be lost: customer {merge.keep} has none."
        else:
            message = f"Customers {merge.keep} and {key} differ in {subject}."
        return questions.ask(
            conflict_id("value", key, unit[0]),
            "value",
            message,
            effects,
            evidence=[merge.keep, unit, kept, other],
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
        )


def _ranks(values: Mapping[Key, Cell]) -> dict[Key, tuple[Decimal, str]]:
    """Numbers compare as numbers, even when they arrive as text. Anything else compares as text."""
    numbers = {key: found for key, value in values.items() if (found := cells.number(value)) is not None}
    if len(numbers) == len(values):
        return {key: (found, "") for key, found in numbers.items()}
    return {key: (Decimal(0), normalize.plain(value)) for key, value in values.items()}
