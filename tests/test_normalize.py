import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal import normalize

VALUES = st.one_of(
    st.none(),
    st.text(max_size=20),
    st.text(" \n\t'-+@<>:.,/aZ019é", max_size=12),
    st.integers(),
    st.floats(),
    st.binary(max_size=6),
    st.just("\udcff"),
)


@pytest.mark.parametrize(
    ("same", "a", "b"),
    [
        (normalize.same_name, " José  NÚÑEZ", "jose nunez"),
        (normalize.same_name, "Holt, Mira", "Mira Holt"),
        (normalize.same_name, "O'Hare", "Ohare"),
        (normalize.same_name, "Иван Петров", "Ivan Petrov"),
        (normalize.same_phone, "(202) 555-7316", "+1 202 555 7316"),
        (normalize.same_phone, "020 7946 0018", "0044 20 7946 0018"),
        (normalize.same_phone, "+44 (0)20 7946 0018", "+442079460018"),
        (normalize.same_phone, 2025557316.0, "２０２-５５５-７３１６"),
        (normalize.same_date, "17 March 1984", datetime.date(1984, 3, 17)),
        (normalize.same_date, "03/17/1984", "19840317"),
        (normalize.same_date, "1.2.1985", "1985-02-01T00:00:00Z"),
    ],
)
def test_one_value_in_two_formats_is_the_same(same, a, b):
    assert same(a, b)
    assert same(b, a)


@pytest.mark.parametrize(
    ("same", "a", "b"),
    [
        (normalize.same_name, "Robert Holt", "Bob Holt"),
        (normalize.same_name, "Tom Holt", "Tom Holt Jr"),
        (normalize.same_name, "王伟", "王薇"),
        (normalize.same_name, "?", "!"),
        (normalize.same_phone, "+1 202 555 7316", "+44 202 555 7316"),
        (normalize.same_phone, "202 555 7316", "312 555 7316"),
        (normalize.same_phone, "202 555 7316 x1", "202 555 7316 x2"),
        (normalize.same_phone, "1-800-FLOWERS", "1-800-CONTACT"),
        (normalize.same_date, "01/02/1985", "1985-01-02"),
        (normalize.same_date, "01/02/1985", "02/01/1985"),
    ],
)
def test_what_may_be_two_values_is_not_the_same(same, a, b):
    assert not same(a, b)
    assert not same(b, a)


@pytest.mark.parametrize(
    "written", [" Mira@Shop.example", "Mira <mira@shop.example>", "mailto:mira@shop.example\u200b"]
)
def test_an_email_loses_its_wrapping(written):
    assert normalize.email(written) == "mira@shop.example"


def test_placeholders_are_told_from_real_values():
    assert all(
        map(
            normalize.is_placeholder,
            ["noreply@shop.example", "0000000000", "1234567890", "1900-01-01", "n/a"],
        )
    )
    assert not any(map(normalize.is_placeholder, ["nora@shop.example", "2025557316", "1984-03-17"]))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(VALUES, VALUES)
def test_sameness_is_symmetric_for_any_stored_values(a, b):
    for same in (normalize.same_name, normalize.same_phone, normalize.same_date):
        assert same(a, b) == same(b, a)
