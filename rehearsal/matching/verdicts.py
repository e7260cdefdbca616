"""What a pair's levels allow, however high it scores. These rules keep households and branches out of `likely`."""

from rehearsal.matching.engine import any_of
from rehearsal.matching.fields import (
    CLOSE,
    CROWD,
    DIFFERENT,
    HOUSEHOLD,
    IDENTIFIERS,
    LOOSE,
    MISSING,
    RIVAL,
    SAME,
    Layout,
    Level,
)
from rehearsal.shop.details import Kind

LIKELY = 0.85
"""The least chance of a link in a likely group."""
_BEYOND_DOUBT = 0.99
_MOST_TIED = 9
"""More rows than this with one name and one contact are as often a delivery app as a regular guest."""
# How many times as often as strangers' a field must agree to tie two customers. A name and a city never do.
_TIES = {Kind.BIRTH: 8} | dict.fromkeys((*IDENTIFIERS, Kind.STREET, Kind.POSTCODE, Kind.OTHER), 250)


class Verdicts:
    """Conditions in SQL on a scored pair."""

    def __init__(self, layout: Layout, *, firms: bool) -> None:
        self._layout, self._firms = layout, firms

    def contradicted(self) -> str:
        """Return the condition on which two customers must not be in one likely group."""
        reasons = self._two_firms() if self._firms else self._two_people()
        return any_of([*reasons, self._is(Kind.TENANT, DIFFERENT)])

    def tied(self) -> str:
        """Return the condition that more than a name ties the two, and more than a household shares."""
        ties = []
        for field in self._layout.of(*_TIES):
            tie = f"ratio_{field.name} >= {_TIES[field.kind]}"
            if field.kind in IDENTIFIERS:
                tie += f" AND spread_{field.name} <= {HOUSEHOLD} AND n_{field.name} <= {_MOST_TIED}"
            elif field.kind is not Kind.BIRTH:
                # A crowd under one name at one address is a marketplace's warehouse.
                tie += f" AND (n_name <= {CROWD} OR NOT {self._crowd_contact()})"
            if not (self._firms and field.kind is Kind.BIRTH):
                ties.append(tie)
        own = [self._is(Kind.ID, SAME), self._is(Kind.EMAIL, SAME)]
        if self._firms:
            own += [f"company <= {CLOSE}", f"company = {LOOSE} AND chance >= {_BEYOND_DOUBT}"]
        else:
            own += [f"given <= {LOOSE}", self._is(Kind.BIRTH, SAME), self._is(Kind.EMAIL, CLOSE)]
        return f"({any_of(ties)} AND {any_of(own)})"

    def worth_a_look(self) -> str:
        """Return the condition on which a pair is shown despite a low chance: relatives, branches, namesakes."""
        related = f"(family <= {CLOSE} OR company <= {RIVAL})"
        contacts = [
            f"{field.name} = {SAME} AND n_{field.name} <= if({related}, {2 * HOUSEHOLD}, 2)"
            for field in self._layout.of(Kind.EMAIL, Kind.PHONE, Kind.ID)
        ]
        at_home = (
            f"{self._is(Kind.STREET, SAME, CLOSE)} AND (given <= {RIVAL} AND {related} OR company <= {RIVAL})"
        )
        namesakes = f"(given = {SAME} AND family = {SAME} OR company = {SAME}) AND chance >= 0.02"
        return any_of([*contacts, at_home, namesakes])

    def _two_people(self) -> list[str]:
        same_id, same_birth, same_email = (self._is(kind, SAME) for kind in (Kind.ID, Kind.BIRTH, Kind.EMAIL))
        near_email = self._is(Kind.EMAIL, SAME, CLOSE)
        return [
            f"given = {RIVAL} AND NOT {same_id}",
            f"given = {DIFFERENT} AND NOT ({same_id} AND {self._is(Kind.BIRTH, SAME, CLOSE)})",
            f"family = {DIFFERENT} AND NOT ({same_id} OR {same_birth} OR {near_email})",
            f"middle = {DIFFERENT} AND NOT ({same_id} OR {same_email})",
            f"generation = {DIFFERENT}",
            f"generation = {RIVAL} AND NOT ({same_id} OR {same_birth})",
            f"gender = {DIFFERENT} AND NOT ({same_id} OR (given = {SAME} AND {same_birth}))",
            f"{self._is(Kind.BIRTH, RIVAL)} AND NOT ({same_id} AND given <= {CLOSE})",
            f"{self._is(Kind.BIRTH, DIFFERENT)} AND NOT (({same_id} OR {near_email}) AND given <= {CLOSE})",
            # Siblings can be born a year apart, but only share an initial.
            f"{self._is(Kind.BIRTH, LOOSE)} AND given = {LOOSE} AND NOT {same_id}",
            f"{self._is(Kind.ID, LOOSE, DIFFERENT)} AND NOT (given <= {CLOSE} AND {same_birth} AND "
            f"{self._is(Kind.STREET, SAME, CLOSE)})",
        ]

    def _two_firms(self) -> list[str]:
        no_street = f"street = {MISSING}" if self._layout.of(Kind.STREET) else "true"
        other_postcode, other_city = self._is(Kind.POSTCODE, DIFFERENT), self._is(Kind.CITY, DIFFERENT)
        return [
            f"company = {RIVAL}",
            f"company = {DIFFERENT} AND chance < {_BEYOND_DOUBT}",
            self._is(Kind.ID, LOOSE, DIFFERENT),
            self._is(Kind.STREET, LOOSE, DIFFERENT),
            f"{no_street} AND ({other_postcode} OR {other_city})",
            f"{other_city} AND NOT {self._is(Kind.POSTCODE, SAME)}",
        ]

    def _crowd_contact(self) -> str:
        return any_of(f"{f.name} = {SAME} AND n_{f.name} > {CROWD}" for f in self._layout.of(*IDENTIFIERS))

    def _is(self, kind: Kind, *levels: Level) -> str:
        """Return the condition that some field of this kind compares at one of these levels."""
        return any_of(f"{field.name} = {level}" for field in self._layout.of(kind) for level in levels)
