"""The kinds of field that the finder knows, and what it believes about each before it sees a shop."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Final

# How two values compare. Plain integers, because millions of them pass through the scorer.
SAME: Final = 0
CLOSE: Final = 1
LOOSE: Final = 2
DIFFERENT: Final = 3
MISSING: Final = 4


class Kind(StrEnum):
    NAME = "name"
    GIVEN = "given"
    MIDDLE = "middle"
    FAMILY = "family"
    GENERATION = "generation"
    COMPANY = "company"
    GENDER = "gender"
    BIRTH = "birth"
    BIRTH_YEAR = "birth_year"
    BIRTH_MONTH = "birth_month"
    BIRTH_DAY = "birth_day"
    EMAIL = "email"
    PHONE = "phone"
    ID = "id"
    """A number that a person has only one of, such as a tax number."""
    NUMBER = "number"
    """A number that only one person has, such as a loyalty card's. Duplicates often have two."""
    STREET = "street"
    POSTCODE = "postcode"
    CITY = "city"
    REGION = "region"
    OTHER = "other"


NAME_PARTS: Final = (Kind.GIVEN, Kind.MIDDLE, Kind.FAMILY, Kind.GENERATION)
BIRTH_PARTS: Final = (Kind.BIRTH_YEAR, Kind.BIRTH_MONTH, Kind.BIRTH_DAY)
PLACES: Final = (Kind.STREET, Kind.POSTCODE, Kind.CITY, Kind.REGION)
IDENTIFIERS: Final = (Kind.EMAIL, Kind.PHONE, Kind.ID, Kind.NUMBER)

HOUSEHOLD: Final = 4
"""Up to this many people may share an email or a phone before it counts for less."""
CROWD: Final = 8
"""An email, phone or number of more people than this is a placeholder."""


@dataclass(frozen=True)
class Field:
    """One thing that is compared, and the positions of the columns that it comes from."""

    kind: Kind
    columns: tuple[int, ...]

    @property
    def several(self) -> bool:
        """Whether a record can have more than one value here, a space apart."""
        return self.kind in (Kind.EMAIL, Kind.PHONE) and len(self.columns) > 1


@dataclass(frozen=True)
class Prior:
    duplicates: tuple[float, float, float, float]
    """How often two records of one person are SAME, CLOSE, LOOSE and DIFFERENT."""
    strangers: tuple[float, float, float]
    """How often two people are SAME, CLOSE and LOOSE. A shop's own frequencies correct these."""


PRIORS: Final = {
    Kind.GIVEN: Prior((0.78, 0.14, 0.04, 0.04), (3e-3, 2e-3, 1e-2)),
    Kind.MIDDLE: Prior((0.60, 0.10, 0.25, 0.05), (5e-2, 2e-2, 6e-2)),
    Kind.FAMILY: Prior((0.80, 0.11, 0.03, 0.06), (1e-3, 5e-4, 3e-3)),
    Kind.GENERATION: Prior((0.96, 0.01, 0.01, 0.02), (0.4, 1e-2, 1e-2)),
    Kind.GENDER: Prior((0.96, 0.01, 0.01, 0.02), (0.5, 1e-2, 1e-2)),
    Kind.BIRTH: Prior((0.86, 0.08, 0.03, 0.03), (5e-5, 1e-3, 2e-2)),
    Kind.EMAIL: Prior((0.55, 0.08, 0.07, 0.30), (1e-8, 2e-6, 1e-2)),
    Kind.PHONE: Prior((0.68, 0.04, 0.01, 0.27), (1e-7, 1e-5, 1e-3)),
    Kind.ID: Prior((0.90, 0.06, 0.01, 0.03), (1e-8, 1e-5, 1e-3)),
    Kind.NUMBER: Prior((0.30, 0.02, 0.01, 0.67), (1e-6, 1e-2, 1e-2)),
    Kind.STREET: Prior((0.50, 0.22, 0.06, 0.22), (1e-5, 3e-5, 3e-3)),
    Kind.POSTCODE: Prior((0.74, 0.06, 0.01, 0.19), (5e-4, 3e-3, 1e-2)),
    Kind.CITY: Prior((0.78, 0.08, 0.01, 0.13), (1e-2, 2e-3, 1e-2)),
    Kind.REGION: Prior((0.90, 0.02, 0.01, 0.07), (0.2, 2e-2, 1e-2)),
    Kind.OTHER: Prior((0.55, 0.03, 0.01, 0.41), (5e-2, 1e-2, 1e-2)),
}
