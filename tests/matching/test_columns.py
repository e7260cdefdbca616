import pytest

from rehearsal.matching.columns import Column, kinds_of
from rehearsal.shop.details import Kind


def by_column(rows):
    return [list(map(str, column)) for column in zip(*rows, strict=True)]


def test_a_column_with_a_meaningless_name_is_known_by_its_values():
    rows = [
        (
            "Robert",
            "Holt",
            "r@a.example",
            "+1 202 555 7316",
            "1951-09-02",
            "12 Elm Road",
            "2024-01-05",
            "A7731902",
            1,
        ),
        (
            "Maria",
            "Berg",
            "m@b.example",
            "718-555-0042",
            "1994-03-17",
            "3 Mill Lane",
            "2025-03-01",
            "A1180233",
            0,
        ),
    ]
    kinds = kinds_of([Column(f"c{n}") for n in range(9)], by_column(rows))
    assert kinds == ["given", "family", "email", "phone", "birth", "street", None, "number", None]


def test_a_birth_date_in_three_columns_is_known_by_its_values():
    rows = [(1 + n * 7 % 31, 1 + n * 5 % 12, 1940 + n) for n in range(60)]
    assert kinds_of([Column(name) for name in "xyz"], by_column(rows)) == [
        "birth_day",
        "birth_month",
        "birth_year",
    ]


@pytest.mark.parametrize(
    ("columns", "row", "kinds"),
    [
        ([Column("a", Kind.NAME, True), Column("b", Kind.NAME, True)], ("Mira", "Holt"), ["given", "family"]),
        ([Column("Vorname", Kind.GIVEN), Column("Name", Kind.NAME)], ("Mira", "Holt"), ["given", "family"]),
        (
            [Column("name", Kind.NAME, True), Column("ship_first_name", Kind.GIVEN)],
            ("Mira Holt", "Tom"),
            ["name", None],
        ),
        (
            [Column("notes", Kind.PHONE, True), Column("zip", Kind.POSTCODE, True)],
            ("1", "2"),
            ["phone", "postcode"],
        ),
        (
            [Column("birth_year", Kind.BIRTH_YEAR), Column("birth_day", Kind.BIRTH_DAY)],
            (1984, "1984-03-17"),
            ["other", "birth"],
        ),
    ],
)
def test_columns_are_read_together_and_the_mapping_has_the_last_word(columns, row, kinds):
    assert kinds_of(columns, by_column([row])) == kinds
