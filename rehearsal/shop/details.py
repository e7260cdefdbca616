"""The kinds of detail that say who a customer is. A role of the mapping covers one or more of them."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Final

from rehearsal.shop.mapping import Role


class Kind(StrEnum):
    NAME = "name"
    GIVEN = "given"
    MIDDLE = "middle"
    FAMILY = "family"
    GENERATION = "generation"
    TITLE = "title"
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
    TENANT = "tenant"
    OTHER = "other"


NAME_PARTS: Final = (Kind.GIVEN, Kind.MIDDLE, Kind.FAMILY, Kind.GENERATION)
BIRTH_PARTS: Final = (Kind.BIRTH_YEAR, Kind.BIRTH_MONTH, Kind.BIRTH_DAY)
AREAS: Final = (Kind.POSTCODE, Kind.CITY, Kind.REGION)
PLACES: Final = (Kind.STREET, *AREAS)

OF_ROLE: Final[Mapping[Role, tuple[Kind, ...]]] = {
    "name": (Kind.NAME, *NAME_PARTS),
    "email": (Kind.EMAIL,),
    "phone": (Kind.PHONE,),
    "birth_date": (Kind.BIRTH, *BIRTH_PARTS),
    "address": PLACES,
}
"""The first is what a column of that role holds if its name says no more."""
