"""Customers as login accounts: the columns that give access, and the logins that stop working."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.models import Key, Side
from rehearsal.proposal import Merge
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.rules.identity import side_label
from rehearsal.shop.shop import Shop
from rehearsal.wording import listed


class Accounts:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._table = table = shop.customers
        self._flags = shop.columns_meaning(table, "staff")
        self._roles = shop.columns_meaning(table, "role")
        self._ranks = shop.columns_meaning(table, "rank")
        self.powers = (*self._flags, *self._roles)
        """The columns that only an `access` decision can change."""
        self._passwords = shop.columns_meaning(table, "password")
        self._usernames = shop.columns_meaning(table, "username")
        together = {name for group in shop.mapping.customers.together for name in group}
        self._guest_flags = [name for name in shop.columns_meaning(table, "guest") if name in together]
        emails = shop.own_columns("email") if self._passwords else []
        self._logins = (self._usernames or emails)[:1]
        signs = shop.columns_meaning(table, "has_login")
        self.login_keys = {
            reference.columns[-1]: reference.parent
            for reference in shop.guarded
            if reference.table == table.name and reference.columns[-1] in signs
        }
        """The columns that refer to a login in another table, each with that table."""

    def is_login(self, unit: Sequence[str]) -> bool:
        return any(name in (*self._passwords, *self._usernames, *self.login_keys) for name in unit)

    def is_guest(self, row: Row, columns: Collection[str]) -> bool:
        """Whether one of these columns says that a customer is a guest, and travels together with others."""
        flags = (name for name in self._guest_flags if name in columns)
        return any(cells.truthy(row[self._table.position[name]]) for name in flags)

    def login_left_behind(self, unit: Sequence[str], kept: Row, other: Row) -> str | None:
        """The column that people log in by, if it differs and does not travel with the password in `unit`."""
        for name in self._logins:
            position = self._table.position[name]
            if name not in unit and kept[position] != other[position]:
                return name
        return None

    def granted(self, merge: Merge, rows: Mapping[Key, Row], conflicts: ConflictCollector) -> dict[str, Key]:
        """The columns that the kept customer gains by decision, and from whom. No policy can grant one."""
        gains: dict[str, Key] = {}
        if not self.powers and not self._ranks:
            return gains
        for key in merge.remove:
            pair = {member: self._by_name(rows[member]) for member in (merge.keep, key)}
            offered = self._offered(pair[merge.keep], pair[key])
            staff = [member for member, row in pair.items() if self._is_staff(row)]
            if (offered or staff) and self._ask(merge, key, rows, offered, staff, conflicts) == "grant":
                gains.update(dict.fromkeys(offered, key))
        return gains

    def _by_name(self, row: Row) -> dict[str, Cell]:
        return dict(zip(self._table.names, row, strict=True))

    def _offered(self, kept: Mapping[str, Cell], other: Mapping[str, Cell]) -> list[str]:
        """The columns in which the other customer has access that the kept one lacks."""
        offered = [name for name in self._flags if cells.truthy(other[name]) and not cells.truthy(kept[name])]
        # An attribute that is to be kept does not even move, so there is nothing to grant.
        offered = [
            n for n in offered if n not in self._shop.optional or self._shop.mapping.fields.get(n) != "keep"
        ]
        for name in self._roles:
            settled = self._shop.mapping.fields.get(name) in ("keep", "must_match")
            if not cells.blank(other[name]) and other[name] != kept[name] and not settled:
                offered.append(name)
        offered += [
            name for name in self._ranks if other[name] != kept[name] and self._shop.is_title(other[name])
        ]
        return offered

    def _ask(
        self,
        merge: Merge,
        key: Key,
        rows: Mapping[Key, Row],
        offered: list[str],
        staff: list[Key],
        conflicts: ConflictCollector,
    ) -> str | None:
        pair, shown = (merge.keep, key), (*self.powers, *self._ranks)
        sentences = [f"Customer {member} is a staff account." for member in staff]
        stays = f"Merge them. Customer {merge.keep}'s own access stays as it is."
        if key in staff:
            stays += f" That of customer {key} ends."
        effects = {"grant": stays, "drop": stays}
        if offered:
            sentences.append(f"Customer {merge.keep} would gain {listed(offered)} from {key}.")
            effects["grant"] = f"Give customer {merge.keep} the {listed(offered)} of {key}."
        kept, other = (self._table.getter(shown)(rows[member]) for member in pair)
        return conflicts.ask(
            conflict_id("access", key, self._table.name),
            "access",
            " ".join(sentences),
            effects,
            evidence=[merge.keep, list(zip(kept, other, strict=True))],
            merge=merge.keep,
            customers=pair,
            table=self._table.name,
            columns=offered or shown,
            sides=[
                Side(
                    label=side_label(member, merge.keep),
                    values=self._shop.shown(self._table, rows[member], (*self._logins, *shown)),
                )
                for member in pair
            ],
        )

    def titles(self, donors: Mapping[str, Key], rows: Mapping[Key, Row]) -> list[str]:
        """The columns in which a take or a policy would bring a title, which only `granted` may."""
        taken = (name for name in self._ranks if name in donors)
        return [name for name in taken if self._shop.is_title(rows[donors[name]][self._table.position[name]])]

    def _is_staff(self, row: Mapping[str, Cell]) -> bool:
        titled = (self._shop.is_title(row[name]) for name in (*self._roles, *self._ranks))
        return any(cells.truthy(row[name]) for name in self._flags) or any(titled)

    def lost_logins(self, rows: Mapping[Key, Row], survivor: Row) -> Iterator[str]:
        """A sentence for each customer whose login the survivor does not have."""
        for name, parent in self.login_keys.items():
            position = self._table.position[name]
            for key, row in rows.items():
                if not cells.blank(row[position]) and row[position] != survivor[position]:
                    login = cells.label(self._shop.shown(self._table, row, [name]))
                    yield (
                        f"Customer {key}'s login ({login}) is left with no customer. It stays in {parent}, with its "
                        "password and sessions, until you close it."
                    )
        credentials = self._table.getter([*self._logins, *self._passwords])
        needed = self._table.getter(self._passwords or self._logins)
        for key, row in rows.items():
            if credentials(row) == credentials(survivor) or all(map(cells.blank, needed(row))):
                continue
            if self.is_guest(row, self._guest_flags):
                continue
            if self._logins:
                login = cells.label(self._shop.shown(self._table, row, self._logins))
                yield f"Customer {key}'s login ({login}) stops working."
            else:
                yield f"Customer {key}'s login stops working."
