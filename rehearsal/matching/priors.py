"""What the finder believes before it sees a shop. The shop's own rows correct the shares that can be learnt."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rehearsal.matching.fields import CLOSE, DIFFERENT, LOOSE, RIVAL, Level
from rehearsal.shop.details import Kind

Shares = tuple[float, float, float, float, float]
"""How often two values are SAME, CLOSE, LOOSE, RIVAL and DIFFERENT."""

_NEVER = 1e-4

STRANGERS: Mapping[Kind, Shares] = {
    Kind.GIVEN: (3e-3, 2e-3, 1e-2, 5e-3, 0.98),
    Kind.MIDDLE: (5e-2, 2e-2, 6e-2, _NEVER, 0.87),
    Kind.FAMILY: (1e-3, 5e-4, 3e-3, _NEVER, 0.99),
    Kind.GENERATION: (0.02, _NEVER, _NEVER, 0.96, 0.02),
    Kind.COMPANY: (1e-4, 3e-4, 5e-3, 1e-3, 0.99),
    Kind.GENDER: (0.5, _NEVER, _NEVER, _NEVER, 0.5),
    Kind.BIRTH: (5e-5, 1e-3, 3e-2, 0.45, 0.52),
    Kind.EMAIL: (1e-8, 2e-6, 1e-3, _NEVER, 1.0),
    Kind.PHONE: (1e-7, _NEVER, 1e-3, _NEVER, 1.0),
    Kind.ID: (1e-8, 1e-5, 1e-3, _NEVER, 1.0),
    Kind.NUMBER: (1e-6, 1e-2, 1e-2, _NEVER, 0.98),
    Kind.STREET: (1e-5, 3e-5, 3e-3, _NEVER, 1.0),
    Kind.POSTCODE: (5e-4, 3e-3, _NEVER, _NEVER, 1.0),
    Kind.CITY: (1e-2, 2e-3, _NEVER, _NEVER, 0.99),
    Kind.REGION: (0.2, 2e-2, _NEVER, _NEVER, 0.78),
    Kind.OTHER: (5e-2, 1e-2, _NEVER, _NEVER, 0.94),
}

_ONE_PERSON: Mapping[Kind, Shares] = {
    Kind.GIVEN: (0.78, 0.155, 0.055, 0.005, 0.005),
    Kind.MIDDLE: (0.60, 0.10, 0.25, _NEVER, 0.05),
    Kind.FAMILY: (0.80, 0.11, 0.03, _NEVER, 0.06),
    Kind.GENERATION: (0.69, _NEVER, _NEVER, 0.3, 0.001),
    Kind.GENDER: (0.995, _NEVER, _NEVER, _NEVER, 0.005),
    Kind.BIRTH: (0.88, 0.085, 0.025, 0.001, 0.009),
    Kind.EMAIL: (0.55, 0.08, 0.04, _NEVER, 0.33),
    Kind.PHONE: (0.70, _NEVER, 0.02, _NEVER, 0.28),
    Kind.ID: (0.92, 0.06, 0.01, _NEVER, 0.01),
    Kind.NUMBER: (0.30, 0.02, 0.01, _NEVER, 0.67),
    Kind.STREET: (0.55, 0.17, 0.06, _NEVER, 0.22),
    Kind.POSTCODE: (0.75, 0.06, _NEVER, _NEVER, 0.19),
    Kind.CITY: (0.79, 0.08, _NEVER, _NEVER, 0.13),
    Kind.REGION: (0.91, 0.02, _NEVER, _NEVER, 0.07),
    Kind.OTHER: (0.56, 0.03, _NEVER, _NEVER, 0.41),
}
# A firm is one customer at one address, and has many phones and mailboxes.
_ONE_FIRM: Mapping[Kind, Shares] = {
    **{kind: _ONE_PERSON[kind] for kind in (Kind.ID, Kind.NUMBER, Kind.OTHER)},
    Kind.COMPANY: (0.55, 0.33, 0.10, 0.002, 0.02),
    Kind.EMAIL: (0.50, 0.05, 0.04, _NEVER, 0.41),
    Kind.PHONE: (0.58, _NEVER, 0.04, _NEVER, 0.38),
    Kind.STREET: (0.75, 0.21, 0.02, _NEVER, 0.02),
    Kind.POSTCODE: (0.93, 0.04, _NEVER, _NEVER, 0.03),
    Kind.CITY: (0.92, 0.05, _NEVER, _NEVER, 0.03),
    Kind.REGION: (0.96, 0.02, _NEVER, _NEVER, 0.02),
}


@dataclass(frozen=True)
class Relation:
    """A way in which two different customers come to look alike."""

    name: str
    shares: Mapping[Kind, float]
    """How often the two have a field in common, as duplicates would. Otherwise it compares as strangers' do."""
    expected: float
    """How many such pairs to expect in a shop that has one duplicate."""
    learnt: tuple[Kind, ...] = ()
    """The shares that differ from shop to shop."""
    among: tuple[str, float] | None = None
    """For a relation that the rows can hardly tell from duplicates: a commoner one, and this one's part of it."""
    signs: Mapping[tuple[Kind, Level], float] = field(default_factory=dict)
    """Levels that are this many times as frequent as between strangers."""


@dataclass(frozen=True)
class Population:
    """People or firms."""

    firms: bool
    duplicates: Mapping[Kind, Shares]
    relations: tuple[Relation, ...]


_HOME = {Kind.STREET: 0.9, Kind.POSTCODE: 0.9, Kind.OTHER: 0.5}

PEOPLE = Population(
    firms=False,
    duplicates=_ONE_PERSON,
    relations=(
        Relation(
            "household",
            _HOME | {Kind.FAMILY: 0.75, Kind.PHONE: 0.5, Kind.EMAIL: 0.25, Kind.NUMBER: 0.1},
            expected=1,
            learnt=(Kind.PHONE, Kind.EMAIL),
        ),
        Relation(
            "twins",
            _HOME | {Kind.FAMILY: 0.99, Kind.BIRTH: 0.99, Kind.PHONE: 0.7, Kind.EMAIL: 0.5},
            expected=0.2,
            among=("household", 0.02),
            signs={(Kind.GIVEN, RIVAL): 30, (Kind.GIVEN, CLOSE): 10},
        ),
        Relation(
            "parent and child of one name",
            _HOME | {Kind.GIVEN: 0.99, Kind.FAMILY: 0.99, Kind.GENDER: 0.9, Kind.PHONE: 0.5, Kind.EMAIL: 0.3},
            expected=0.03,
            among=("household", 0.01),
            signs={(Kind.GENERATION, RIVAL): 150, (Kind.GENERATION, DIFFERENT): 1000, (Kind.BIRTH, RIVAL): 2},
        ),
    ),
)
FIRMS = Population(
    firms=True,
    duplicates=_ONE_FIRM,
    relations=(
        Relation(
            "branches",
            {Kind.COMPANY: 0.8, Kind.POSTCODE: 0.3, Kind.OTHER: 0.8}
            | {Kind.PHONE: 0.4, Kind.EMAIL: 0.5, Kind.ID: 0.8, Kind.NUMBER: 0.3},
            expected=0.5,
            learnt=(Kind.PHONE, Kind.EMAIL),
            signs={(Kind.COMPANY, RIVAL): 200, (Kind.COMPANY, LOOSE): 50},
        ),
        Relation(
            "one building",
            {Kind.STREET: 0.99, Kind.POSTCODE: 0.99, Kind.PHONE: 0.1, Kind.EMAIL: 0.05},
            expected=0.5,
            signs={(Kind.COMPANY, RIVAL): 30, (Kind.COMPANY, LOOSE): 20},
        ),
    ),
)
