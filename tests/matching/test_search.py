import json
from dataclasses import dataclass
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal.matching import search as searching
from rehearsal.matching.columns import Column
from rehearsal.packed import pack
from rehearsal.shop import vocabulary

STRANGERS = [
    {"name": "Ada Quill", "email": "ada@quill.example", "phone": "415 555 2671", "dob": "1961-04-09"},
    {"name": "Bruno Vega", "email": "bv77@post.example", "phone": "312 555 8840", "address": "9 Elm Road"},
    {"name": "Chiara Osei", "email": "chiara@web.example", "dob": "1990-11-23", "address": "41 Kings Way"},
    {"name": "Dmitri Lund", "phone": "646 555 1093", "dob": "1978-07-30"},
]
PHONE, EMAIL, BORN = {"phone": "202 555 7316"}, {"email": "kestrel@mail.example"}, {"dob": "1984-03-17"}
HOME = {"address": "12 Orchard Street, Leeds"}


def column(name):
    return Column(name, vocabulary.detail(name))


@dataclass
class Found:
    likely: list
    review: list
    scores: dict


def search(columns, rows, further=(), different=(), batch=100, **options):
    groups = searching.search(
        columns,
        [pack(rows[start : start + batch]) for start in range(0, len(rows), batch)],
        further=[pack(further)] if further else [],
        different=[(str(a), str(b)) for a, b in different],
        **options,
    ).groups
    scores = {tuple(keys): percent / 100 for keys, _, percent, _ in map(json.loads, groups.entries)}
    return Found(list(scores)[: groups.likely], list(scores)[groups.likely :], scores)


def find(*people, **options):
    """The people get the keys 1, 2 and so on, among a few strangers."""
    everyone = [*people, *STRANGERS]
    names = list(dict.fromkeys(name for person in everyone for name in person))
    rows = [(key, *map(person.get, names)) for key, person in enumerate(everyone, 1)]
    return search([column(name) for name in names], rows, **options)


def tier(one, other):
    found = find(one, other)
    assert found.likely + found.review in ([], [(1, 2)])
    return "likely" if found.likely else "review" if found.review else None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Mira Holt", " MIRA  holt"),
        ("Mira Holt", "Mira Hlot"),
        ("Katherine Holt", "Kathrine Holt"),
        ("Robert Holt", "Bob Holt"),
        ("M. Holt", "Mira Holt"),
        ("Ashleigh Holt", "Ashlee Holt"),
        ("Mira Holt", "Holt Mira"),
        ("Mira Holt", "Holt, Dr. Mira"),
        ("Mira J. Holt", "Mira Holt"),
        ("Mira Holt", "Mira Holt-Berg"),
        ("José Núñez", "Jose Nunez"),
        ("Иван Петров", "Ivan Petrov"),
        ("张秀英", "Xiu Ying Zhang"),
        ("Mohamed Antar", "Muhammed Antar"),
    ],
)
def test_one_name_written_two_ways_with_one_phone_is_likely(one, other):
    assert tier({"name": one} | PHONE, {"name": other} | PHONE) == "likely"


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("phone", "+44 20 7946 0018", "(020) 7946-0018"),
        ("phone", "+1 202 555 7316 ext. 12", 2025557316),
        ("dob", "17 March 1984", "1984-03-17 00:00:00"),
        ("dob", "03/04/1984", "1984-04-03"),
        ("email", "Mira <KESTREL@mail.example>", "kestrel+shop@mail.example"),
        ("address", "12 Orchard Street, Flat 3", "12 orchard st apt 3"),
        ("passport", "X 4417-2290", "x44172290"),
        ("loyalty", "88213-4410", "882134410"),
    ],
)
def test_one_detail_written_two_ways_ties_a_name(name, one, other):
    assert tier({"name": "Mira Holt", name: one}, {"name": "Mira Holt", name: other}) == "likely"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"name": "Mira Holt"}, {"name": "Tom Holt"}),
        ({"name": "Mark Holt"}, {"name": "Mary Holt"}),
        ({"name": "Daniel Holt"} | BORN, {"name": "Daniela Holt"} | BORN),
        ({"name": "Tom Holt"} | BORN, {"name": "Tom Holt", "dob": "1954-03-17"}),
        ({"name": "Tom Holt Jr"}, {"name": "Tom Holt, Sr."}),
        ({"name": "Tom Holt", "passport": "44172290"}, {"name": "Tom Holt", "passport": "90315586"}),
        ({"name": "Wang Wei"}, {"name": "Wang Fang"}),
        ({"name": "김민준"}, {"name": "김서준"}),
        ({"name": "M Holt"}, {"name": "Tom Holt"}),
        ({"name": "Jayden Holt"} | BORN, {"name": "Kayden Holt"} | BORN),
        ({"name": "Mr R. Holt"}, {"name": "Mrs R. Holt"}),
        ({"name": "Sr. J. Ortega"}, {"name": "Sra. J. Ortega"}),
        ({"name": "João Silva"}, {"name": "João Silva Filho"}),
        ({"name": "R Holt", "title": "Mr"}, {"name": "R Holt", "title": "Mrs"}),
        ({"name": "Tom Holt"}, {"name": "Tom Holt Jr"}),
        ({"name": "张伟"}, {"name": "张薇"}),
    ],
)
def test_relatives_who_share_a_phone_and_a_home_go_to_review(one, other):
    assert tier(one | PHONE | HOME, other | PHONE | HOME) == "review"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Eastgate Hospice Fund - Rowan Centre", "Rowan Ctr"),
        ("Kiln Tools GmbH & Co. KG", "Kiln Tools"),
        ("ООО «Ромашка»", "Ромашка"),
        ("株式会社山川工業", "山川工業"),
    ],
)
def test_a_firm_at_one_address_is_one_whatever_its_legal_form_and_phone(one, other):
    one = {"name": one, "address": "8 E. Canal Street", "phone": "718 555 0042"}
    assert tier(one, {"name": other, "address": "8 East Canal St"} | PHONE) == "likely"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"name": "Kiln Bakery", "address": "3 Mill Lane"}, {"name": "Kiln Bakery"} | HOME),
        ({"name": "Kiln Store 1"} | HOME, {"name": "Kiln Store 2"} | HOME),
        ({"name": "Kiln Holdings Ltd"} | HOME, {"name": "Kiln Logistics Ltd"} | HOME),
    ],
)
def test_branches_and_sister_firms_go_to_review(one, other):
    assert tier(one | PHONE, other | PHONE) == "review"


def test_gmails_dots_tags_and_second_domain_are_one_mailbox():
    addresses = ["kes.trel+a@gmail.com", "Kestrel+b@googlemail.com"]
    assert tier(*({"name": "Mira Holt", "email": address} for address in addresses)) == "likely"


def test_an_email_that_is_made_from_the_name_does_not_count_it_twice():
    one = {"name": "Mira Holt", "email": "mira.holt@mail.example"}
    assert tier(one, {"name": "Mira Bolt", "email": "mira.bolt@mail.example"}) != "likely"


@pytest.mark.parametrize("name", ["Gelöschter Benutzer", "Usuario eliminado", "Compte supprimé"])
def test_a_name_that_stands_for_an_erased_customer_ties_nobody(name):
    erased = {"name": name, "email": "privacy@shop.example"}
    assert tier(erased, erased) != "likely"


def test_anonymised_rows_and_a_marketplaces_orders_are_not_likely():
    erased = [{"name": "Anonymised User", "email": f"erased-710{n}@shop.example"} for n in range(4)]
    streets = ["3 Mill Lane", "80 Canal Row", "7 New Road", "16 Fen Drove", "52 Quay Side"]
    relayed = [{"name": "Bazaar Buyer", "address": street} | PHONE for street in streets]
    assert find(*erased, *relayed).likely == []


def test_two_groups_that_may_be_one_are_one_question():
    father, son = ({"name": "Tom Holt", "dob": born} | PHONE for born in ("1951-09-02", "1984-03-17"))
    found = find(father, father, son, son)
    assert (found.likely, found.review) == ([(1, 2), (3, 4)], [(1, 3)])
    assert found.scores[1, 3] < 0.5 < found.scores[1, 2]


def test_a_family_goes_to_review_even_when_only_the_phone_agrees():
    assert (
        tier({"name": "Mira Holt"} | PHONE | BORN, {"name": "Tom Berg", "dob": "1950-01-22"} | PHONE)
        == "review"
    )


def test_namesakes_are_never_likely():
    one = {"name": "Alex Chen", "city": "Leeds", "email": "alex.chen1@mail.example"} | PHONE
    other = {
        "name": "Alex Chen",
        "city": "Leeds",
        "email": "alex.chen7@mail.example",
        "phone": "718 555 0042",
    }
    assert tier(one, other) == "review"


def test_a_nameless_neighbour_is_not_likely():
    one, other = {"name": "Mira Holt", "street": "9 Work Place"}, {"street": "4 Oak Lane"}
    assert tier(one | {"postcode": "N1 9GU"}, other | {"postcode": "N1 9GU"}) != "likely"


def test_a_shop_larger_than_a_batch_is_searched_whole():
    rows = [(n, None, None) for n in range(450)]
    rows[3], rows[449] = (3, "Mira Holt", "3 Mill Lane"), (449, "Mira Holt", None)
    found = search([column("name"), column("street")], rows, further=[(449, None, "3 Mill Ln")])
    assert found.likely == [(3, 449)]


def test_a_new_family_name_is_likely_when_something_personal_agrees():
    assert tier({"name": "Mira Holt"} | EMAIL, {"name": "Mira Berg"} | EMAIL) == "likely"


@pytest.mark.parametrize(
    "shared", [{"email": "noemail@shop.example"}, {"phone": "000-000-0000"}, {"dob": "1900-01-01"}]
)
def test_a_placeholder_ties_nobody(shared):
    assert tier({"name": "Mira Holt"} | shared, {"name": "Mira Holt"} | shared) == "review"
    assert tier({"name": "Mira Holt"} | shared, {"name": "Tom Berg"} | shared) is None


def test_a_contact_that_many_people_share_ties_nobody():
    names = ["Mira Holt", "Mira Holt", "Tom Berg", "Ines Roy", "Olaf Kim", "Pia Stone", "Raj Moor"]
    found = find(*({"name": name} | PHONE for name in names))
    assert (found.likely, found.review) == ([], [(1, 2)])


def test_one_customer_with_many_accounts_is_one_group():
    assert find(*[{"name": "Mira Holt"} | EMAIL] * 9).likely == [tuple(range(1, 10))]
    assert find(*[{"name": "Mira Holt"} | EMAIL | HOME] * 20).likely == [tuple(range(1, 21))]


@pytest.mark.parametrize(("count", "more"), [(12, {}), (60, {}), (60, HOME)])
def test_a_name_and_contact_that_a_crowd_shares_tie_nobody(count, more):
    assert find(*[{"name": "Foodapp Diner"} | PHONE | more] * count).likely == []


def test_a_group_never_chains_through_a_contradiction():
    tom = {"name": "Tom Holt"} | PHONE
    found = find(tom | BORN | EMAIL, tom | EMAIL, tom | {"dob": "1951-09-02"})
    assert found.likely == [(1, 2)]
    assert found.review == [(2, 3)]


def test_a_pair_marked_different_never_comes_back_even_through_a_third():
    mira = {"name": "Mira Holt"} | EMAIL
    found = find(mira, mira, mira, different=[(3, 1), (2, 99)])
    assert (found.likely, found.review) == ([(1, 2)], [])


def test_a_rare_name_counts_for_more_than_a_common_one():
    people = [{"name": "Mira Holt"}] * 2 + [{"name": "John Smith"}] * 2
    people += [{"name": f"John {a}{b}{a}{b}son"} for a, b in combinations("bcdfgklmnp", 2)]
    review = find(*people).review
    assert review.index((1, 2)) < review.index((3, 4))


def test_a_phone_matches_across_two_columns():
    one = {"name": "Mira Holt", "phone": "718 555 0042", "mobile": "202 555 7316"}
    assert tier(one, {"name": "Mira Holt"} | PHONE) == "likely"


def test_any_of_a_customers_further_addresses_can_match():
    rows = [
        (1, "Mira Holt", None),
        (2, "Mira Holt", "3 Mill Lane"),
        (3, "Tom Berg", None),
        (4, "Mira Holt", None),
    ]
    further = [(1, None, "80 Canal Row"), (1, None, "3 Mill Ln"), (2, None, "7 New Road"), (9, None, "x")]
    found = search([column("name"), column("street")], rows, further=further)
    assert found.likely == [(1, 2)]


@pytest.mark.parametrize("rows", [[], [(1, "Mira Holt", None)], [(1, None, None), (2, None, "")]])
def test_a_shop_with_nothing_to_compare_has_no_groups(rows):
    found = search([column("name"), column("email")], rows)
    assert found.likely + found.review == []


def test_a_shop_without_duplicates_has_no_groups():
    rows = [(n, f"Customer {n}", f"customer{n}@shop.example", f"555-01{n:02}") for n in range(60)]
    for found in (find(), search([column("name"), column("email"), column("phone")], rows)):
        assert found.likely + found.review == []


def test_scratch_files_are_removed_whatever_their_folder_is_called(tmp_path):
    scratch = tmp_path / "it's [a]*folder=1"
    scratch.mkdir()
    assert find({"name": "Mira Holt"} | EMAIL, {"name": "Mira Holt"} | EMAIL, scratch=scratch).likely
    assert not list(scratch.iterdir())


ODD = st.one_of(
    st.none(),
    st.sampled_from(
        ["Mira Holt", "Tom Holt", "a@b.example", "2025557316", "1984-03-17", '\t\n\r\0"\\', "\udcff"]
    ),
    st.text(max_size=12),
    st.integers(),
    st.floats(),
    st.binary(max_size=4),
)
COLUMNS = [column(name) for name in ("name", "email", "phone", "mobile", "dob", "street", "passport", "x")]


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.tuples(*[ODD] * len(COLUMNS)), min_size=2, max_size=8))
def test_any_values_give_disjoint_groups_and_the_same_answer_twice(values):
    rows = [(key, *row) for key, row in enumerate(values * 2)]
    found = search(COLUMNS, rows)
    members = [key for group in found.likely for key in group]
    assert len(members) == len(set(members))
    assert not any(set(pair) <= set(group) for pair in found.review for group in found.likely)
    assert search(COLUMNS, rows) == found
