"""Searching for a customer as people type, and what is said about a group."""

import pytest

from rehearsal.finder.survivors import STANDING, choose
from support.shops import Shop

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, email TEXT, phone TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id));
CREATE TABLE addresses (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), street TEXT, city TEXT);
INSERT INTO customers VALUES
    (1, 'Erin', 'Rogers', 'erin181@example.com', '(415) 555-0110'),
    (2, 'Jörg', 'Müller', NULL, '+44 20 7946 0958'),
    (3, 'Jorg', 'Muller', NULL, '030/1234567'),
    (4, '伟', '王', NULL, NULL), (5, '薇', '王', NULL, NULL),
    (181, 'Siobhán', 'O’Brien', 'sob@example.com', '+353 87 123 4567'),
    (182, NULL, 'O’Brien', 'sob@example.com', '+353 87 123 4567');
INSERT INTO addresses VALUES (1, 1, '4 Mill Lane', 'Leeds');
"""
FOUND = {
    "#181": [181],
    "181": [1, 181],
    "#18": [],
    "Rogers, Erin": [1],
    "rogers leeds": [1],
    "Muller": [2, 3],
    "MÜLLER": [2, 3],
    "Mueller": [2],
    "Mu\u0308ller": [2, 3],
    "o'brien siobhan": [181],
    "王 伟": [4],
    "<Erin181@Example.com>": [1],
    "4155550110": [1],
    "erin 415.555.0110": [1],
    "\u202a+1 (415) 555‑0110\u202c": [1],
    "020 7946 0958": [2],
    "0044 (0)20 7946 0958": [2],
    "+49 30 123 4567": [3],
    "+1 212 555 0110": [],
}


@pytest.fixture
def connected(workspace, tmp_path):
    location = Shop("sqlite", tmp_path / "shop.sqlite").run(SHOP).location
    workspace.connect("shop", location, mapping={"customers": {"address": "addresses.city"}})
    return workspace


def test_a_customer_is_found_by_key_by_name_in_any_order_or_spelling_and_by_phone_in_any_format(connected):
    assert {
        text: [one.key for one in connected.customers("shop", search=text).items] for text in FOUND
    } == FOUND


def test_a_name_is_not_called_the_same_where_the_plan_will_say_that_it_differs(connected):
    [candidate] = [one for one in connected.candidates("shop").items if 181 in one.group.customers]
    assert "have different names" in candidate.conflicts[0].message
    assert [item.verdict for item in candidate.group.evidence][:2] == ["similar", "same"]


@pytest.mark.parametrize(
    ("merits", "kept", "why"),
    [
        ((1, 1), 0, "has the lowest key"),
        ((0, 3, 3), 1, "ties for the most orders (3), and has the lowest key in that tie"),
        ((9, STANDING + 1, STANDING + 2), 2, "has the most orders (2) of those with an active login"),
        ((9 - STANDING, 0), 1, "has the only account that is not closed"),
    ],
)
def test_the_reason_given_for_a_survivor_is_the_one_that_decided(merits, kept, why):
    assert choose(merits) == (kept, why)
