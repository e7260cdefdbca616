import pytest

from rehearsal.shop import vocabulary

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
    assert {name: vocabulary.detail(name) for name in names.split()} == dict.fromkeys(names.split(), kind)
