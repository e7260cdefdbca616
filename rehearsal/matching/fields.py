"""The fields on which customers are compared, and the levels at which two values can agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Final

from rehearsal.shop.details import BIRTH_PARTS, NAME_PARTS, Kind


class Level(IntEnum):
    """How two values compare. In an f-string a level is its number, which is how SQL knows it."""

    SAME = 0
    CLOSE = 1
    """A typo, a nickname or another format."""
    LOOSE = 2
    """Compatible or near, as an initial is with a name."""
    RIVAL = 3
    """Alike, but two values in their own right: Jayden and Kayden, Store 1 and 2, births a generation apart."""
    DIFFERENT = 4
    MISSING = 5


SAME, CLOSE, LOOSE, RIVAL, DIFFERENT, MISSING = Level


IDENTIFIERS: Final = (Kind.EMAIL, Kind.PHONE, Kind.ID, Kind.NUMBER)

HOUSEHOLD: Final = 4
"""An email or phone of more people than this, or used at more addresses, ties nobody."""
CROWD: Final = 20
"""An email, phone or number of more customers than this is a placeholder, even if their names agree."""


@dataclass(frozen=True)
class Field:
    """One thing that is compared."""

    name: str
    """Its column in SQL."""
    kind: Kind
    columns: tuple[int, ...]
    """The positions of the shop's columns that it comes from."""


class Layout:
    """Which fields a shop has. The parts of a name, a firm's name and the gender are always among them."""

    def __init__(self, kinds: Sequence[Kind | None]) -> None:
        self.at = {kind: tuple(i for i, found in enumerate(kinds) if found is kind) for kind in Kind}
        """The positions of the columns of each kind."""
        at = self.at
        self.names = [Field(kind.value, kind, at[kind]) for kind in (*NAME_PARTS, Kind.COMPANY)]
        self.name_columns = tuple(column for kind in (*NAME_PARTS, Kind.NAME) for column in at[kind])
        self.details = [Field("gender", Kind.GENDER, at[Kind.GENDER] + at[Kind.TITLE])]
        if births := at[Kind.BIRTH][:1] or tuple(column for part in BIRTH_PARTS for column in at[part][:1]):
            self.details.append(Field("birth", Kind.BIRTH, births))
        for kind in (Kind.EMAIL, Kind.PHONE, Kind.STREET, Kind.POSTCODE, Kind.CITY, Kind.TENANT):
            if at[kind]:
                self.details.append(Field(kind.value, kind, at[kind]))
        for kind in (Kind.REGION, Kind.ID, Kind.NUMBER, Kind.OTHER):
            self.details += [Field(f"{kind}{column}", kind, (column,)) for column in at[kind]]
        if self.name_columns:
            # Beside a person's name, a company is where they work.
            self.details += [Field(f"other{column}", Kind.OTHER, (column,)) for column in at[Kind.COMPANY]]
        else:
            self.name_columns = at[Kind.COMPANY]
        self.fields = self.names + self.details
        uncounted = (Kind.MIDDLE, Kind.GENERATION, Kind.COMPANY, Kind.GENDER, Kind.TENANT)
        self.counted = [field for field in self.fields if field.kind not in uncounted]
        """The fields whose values count for more when they are rare."""

    def of(self, *kinds: Kind) -> list[Field]:
        return [field for field in self.fields if field.kind in kinds]
