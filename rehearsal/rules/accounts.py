"""Customers as login accounts: the columns that give access, and the logins that stop working."""

from collections.abc import Iterator, Mapping, Sequence

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.errors import listed
from rehearsal.models import Key, Side
from rehearsal.proposal import Merge
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.rules.identity import side_label
from rehearsal.shop import vocabulary
from rehearsal.shop.shop import Shop


class Accounts:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._table = table = shop.customers
        others = [name for name in table.names if name != shop.key]
        self._flags = [name for name in others if vocabulary.is_staff_flag(name)]
        self._roles = [name for name in others if vocabulary.is_role(name)]
        self._ranks = [name for name in others if vocabulary.is_rank(name)]
        self.powers = (*self._flags, *self._roles)
        secret = shop.secrets.get(table.name, frozenset())
        self._passwords = [
            n
            for n in others
            if n in secret and vocabulary.is_credential(n) and not vocabulary.has(n, "token")
        ]
        usernames = [name for name in table.names if vocabulary.is_username(name)]
        self._logins = (usernames or (shop.own_columns("email") if self._passwords else []))[:1]
        self._closing = [
            (position, closed)
            for position, name in enumerate(table.names)
            for pattern, closed in (
                ("(is)?(deleted|disabled)(at|on)?", True),
                ("(is)?(active|enabled)", False),
            )
            if vocabulary.spells(name, pattern)
        ]

    def is_login(self, unit: Sequence[str]) -> bool:
        return any(name in self._passwords or vocabulary.is_username(name) for name in unit)

    def apart(self, unit: Sequence[str], kept: Row, other: Row) -> str | None:
        """The column that people log in by, if it differs and does not travel with the password in `unit`."""
        position = self._table.position
        return next(
            (n for n in self._logins if n not in unit and kept[position[n]] != other[position[n]]), None
        )

    def is_closed(self, row: Row) -> bool:
        """Whether the row is soft-deleted or deactivated."""
        return any(row[n] is not None and cells.truthy(row[n]) == closed for n, closed in self._closing)

    def granted(self, merge: Merge, rows: Mapping[Key, Row], questions: ConflictCollector) -> dict[str, Key]:
        """The columns that the kept customer gains by decision, and from whom. No policy can grant one."""
        gains: dict[str, Key] = {}
        shown = (*self.powers, *self._ranks)
        for key in merge.remove if shown else ():
            pair = (merge.keep, key)
            kept, other = (dict(zip(self._table.names, rows[member], strict=True)) for member in pair)
            offered = [
                name for name in self._flags if cells.truthy(other[name]) and not cells.truthy(kept[name])
            ]
            offered += [
                name
                for name in self._roles
                if not cells.blank(other[name])
                and other[name] != kept[name]
                and self._shop.mapping.fields.get(name) not in ("keep", "must_match")
            ]
            offered += [n for n in self._ranks if other[n] != kept[n] and vocabulary.is_title(str(other[n]))]
            staff = [member for member, row in zip(pair, (kept, other), strict=True) if self._is_staff(row)]
            if not offered and not staff:
                continue
            said = [f"Customer {member} is a staff account." for member in staff]
            said += [f"Customer {merge.keep} would gain {listed(offered)} from {key}."] if offered else []
            stays = f"Merge them. Customer {merge.keep}'s own access stays as it is."
            choice = questions.ask(
                conflict_id("access", key, self._table.name),
                "access",
                " ".join(said),
                {
                    "grant": f"Give customer {merge.keep} the {listed(offered)} of {key}."
                    if offered
                    else stays,
                    "drop": stays,
                },
                evidence=[merge.keep, [(kept[name], other[name]) for name in shown]],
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
            if choice == "grant":
                gains.update(dict.fromkeys(offered, key))
        return gains

    def titles(self, donors: Mapping[str, Key], rows: Mapping[Key, Row]) -> list[str]:
        """The columns in which a take or a policy would bring a title, which only `granted` may."""
        position = self._table.position
        return [
            n for n in self._ranks if n in donors and vocabulary.is_title(str(rows[donors[n]][position[n]]))
        ]

    def _is_staff(self, row: Mapping[str, cells.Cell]) -> bool:
        titled = (vocabulary.is_title(str(row[name])) for name in (*self._roles, *self._ranks))
        return any(cells.truthy(row[name]) for name in self._flags) or any(titled)

    def lost_logins(self, rows: Mapping[Key, Row], survivor: Row) -> Iterator[str]:
        credentials = self._table.getter([*self._logins, *self._passwords])
        needed = self._table.getter(self._passwords or self._logins)
        for key, row in rows.items():
            if credentials(row) != credentials(survivor) and not all(map(cells.blank, needed(row))):
                login = cells.label(self._shop.shown(self._table, row, self._logins)) if self._logins else ""
                yield f"Customer {key}'s login{f' ({login})' if login else ''} stops working."
