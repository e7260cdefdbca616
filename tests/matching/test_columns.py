import pytest

from rehearsal.matching.columns import Column, kind_by_name, kinds_of

NAMED = {
    "given": "FirstName given_name forename fname_c1 Vorname prénom",
    "family": "LAST_NAME surname lname family_name Nachname apellidos",
    "name": "name full_name CustomerName",
    "email": "email EmailAddress e_mail login_email",
    "phone": "phone Telefon mobile_no cell",
    "birth": "dob date_of_birth BirthDate birthday born_on Geburtsdatum",
    "id": "soc_sec_id passport_no drivers_license national_id tax_id id_number",
    "street": "address address_2 street_number line1 mailing_address",
    "postcode": "zip PostalCode postcode_fake",
    "city": "city suburb",
    "other": "birth_place store_id occupation mother_name",
    None: "created_at ip_address email_verified username notes phone_type num_orders_as_billing_address",
}


@pytest.mark.parametrize(("kind", "names"), NAMED.items())
def test_a_column_is_known_by_its_name(kind, names):
    assert {name: kind_by_name(name) for name in names.split()} == dict.fromkeys(names.split(), kind)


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
    kinds = kinds_of([Column(f"c{n}") for n in range(9)], rows)
    assert kinds == ["given", "family", "email", "phone", "birth", "street", None, "number", None]


@pytest.mark.parametrize(
    ("columns", "row", "kinds"),
    [
        ([Column("a", "name"), Column("b", "name")], ("Mira", "Holt"), ["given", "family"]),
        ([Column("Vorname"), Column("Name")], ("Mira", "Holt"), ["given", "family"]),
        ([Column("name", "name"), Column("ship_first_name")], ("Mira Holt", "Tom"), ["name", None]),
        ([Column("notes", "phone"), Column("zip", "address")], ("1", "2"), ["phone", "postcode"]),
        ([Column("birth_year"), Column("birth_day")], (1984, "1984-03-17"), ["other", "birth"]),
    ],
)
def test_columns_are_read_together_and_the_mapping_has_the_last_word(columns, row, kinds):
    assert kinds_of(columns, [row]) == kinds
