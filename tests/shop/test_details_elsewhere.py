"""Shops that keep a customer's login, emails or history outside the customer's own row."""

import pytest

from rehearsal import RehearsalError, Workspace
from support.shops import Shop, merges, round_trip

HASH = "$2b$12$abcdefghijklmnopqrstuv"

PARTIES = """
CREATE TABLE party (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE sale (id INTEGER PRIMARY KEY, party INTEGER REFERENCES party, total NUMERIC);
CREATE TABLE reach (id INTEGER PRIMARY KEY, party INTEGER REFERENCES party, kind TEXT, value TEXT, remark TEXT);
INSERT INTO party VALUES (1, 'Ada Ek'), (2, 'Ada Ek'), (3, 'Bo Li');
INSERT INTO sale VALUES (1, 2, 10);
INSERT INTO reach (party, kind, value) VALUES
    (1, 'email', 'admin@example.com'), (1, 'phone', '+44 20 7946 0001'),
    (2, 'email', 'Admin@example.com'), (3, 'email', 'bo@example.com')
"""

LOGINS = f"""
CREATE TABLE users (id INTEGER PRIMARY KEY);
CREATE TABLE proof (user_id INTEGER REFERENCES users, password_hash TEXT);
ALTER TABLE customers ADD user_id INTEGER REFERENCES users;
INSERT INTO users VALUES (31), (32); INSERT INTO proof VALUES (31, '{HASH}'), (32, '{HASH}');
UPDATE customers SET user_id = 32 WHERE id = 2
"""


def shop_of(tmp_path, script):
    return Shop("sqlite", tmp_path / "other.sqlite").run(script)


def test_a_login_whose_password_is_two_tables_away_is_asked_about_as_one(workspace, lite):
    workspace.connect("shop", lite.run(LOGINS).location)
    [conflict] = workspace.propose("shop", merges((1, 2))).conflicts
    assert conflict.message == "Customer 2's login would be lost: customer 1 has none."
    assert 2 in [group.keep for group in workspace.find("shop")]


@pytest.mark.parametrize(
    ("choice", "left"), [("keep", "2's login (user_id=32)"), ("take", "1's login (user_id=31)")]
)
def test_a_login_that_is_left_with_no_customer_is_named(workspace, lite, choice, left):
    lite.run(LOGINS).run("UPDATE customers SET user_id = 31 WHERE id = 1")
    with round_trip(workspace, lite, merges((1, 2)), value=choice) as plan:
        [note] = plan.notes
        assert f"{left} is left with no customer. It stays in users" in note.message
        assert lite.column("SELECT id FROM users") == [31, 32]


def test_an_address_that_someone_with_a_password_also_has_is_no_login(workspace, lite):
    lite.run(
        """CREATE TABLE address (id INTEGER PRIMARY KEY); ALTER TABLE customers ADD address_id REFERENCES address;
        CREATE TABLE clerk (address_id REFERENCES address, password TEXT)"""
    )
    assert "address_id" not in workspace.connect("shop", lite.location).mapping.get("columns", {})


def test_a_model_cannot_give_a_customer_another_login(workspace, lite):
    workspace.connect("shop", lite.run(LOGINS).location)
    with Workspace(workspace.home, face="tool") as model, pytest.raises(RehearsalError) as refusal:
        model.propose("shop", merges((1, 2), take={"user_id": 2}))
    assert refusal.value.code == "person_required"


def test_a_row_that_lets_a_login_act_as_a_customer_moves_only_by_decision(workspace, lite):
    lite.run(
        f"""CREATE TABLE web (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, password TEXT);
        CREATE TABLE also (web_id INTEGER REFERENCES web, customer_id INTEGER REFERENCES customers, created_at TEXT);
        INSERT INTO web VALUES (30, 3, '{HASH}'); INSERT INTO also VALUES (30, 2, '2024-05-01')"""
    )
    with round_trip(workspace, lite, merges((1, 2)), access="drop"):
        assert lite.rows("SELECT * FROM also") == []


def test_contacts_of_several_kinds_in_one_column_tie_customers_and_all_move(workspace, tmp_path):
    shop = shop_of(tmp_path, PARTIES)
    about = workspace.connect("shop", shop.location).mapping["customers"]
    assert (about["email"], about["phone"]) == (["reach[email]"], ["reach[phone]"])
    with round_trip(workspace, shop, merges((1, 2))):
        assert shop.column("SELECT party FROM reach ORDER BY id") == [1, 1, 1, 3]


def test_a_default_among_such_contacts_stays_single(workspace, tmp_path):
    shop = shop_of(tmp_path, PARTIES).run(
        "ALTER TABLE reach ADD is_primary INTEGER; UPDATE reach SET is_primary = kind = 'email'"
    )
    with round_trip(workspace, shop, merges((1, 2))):
        assert shop.column("SELECT id FROM reach WHERE is_primary ORDER BY id") == [1, 4]


def test_a_ledgers_accounts_are_not_taken_for_people(workspace, tmp_path):
    shop = shop_of(tmp_path, PARTIES).run(
        """CREATE TABLE account (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO account VALUES (1, 'Receivable');
        ALTER TABLE sale ADD account INTEGER REFERENCES account"""
    )
    assert workspace.connect("shop", shop.location).mapping["customers"]["table"] == "party"


def test_details_in_a_row_for_each_language_are_pointed_out_and_read_once_followed(workspace, tmp_path):
    shop = shop_of(
        tmp_path,
        f"""CREATE TABLE users (uid INTEGER PRIMARY KEY);
        CREATE TABLE texts (
            uid INTEGER, lang TEXT, name TEXT, pass TEXT, mail TEXT, PRIMARY KEY (uid, lang), UNIQUE (name, lang)
        );
        CREATE TABLE orders (id INTEGER PRIMARY KEY, uid INTEGER, total_price_number REAL, total_price_currency TEXT);
        INSERT INTO users VALUES (1), (2); INSERT INTO orders VALUES (9, 2, 1.5, 'EUR');
        INSERT INTO texts VALUES (1, 'en', 'ada', '{HASH}', 'a@example.com'),
            (2, 'en', 'ek', '{HASH}', 'a@example.com')""",
    )
    mapping = workspace.connect("shop", shop.location).mapping
    [entry] = (rule for rule in mapping["references"] if rule["table"] == "texts")
    assert (entry["action"], mapping["customers"]["email"]) == ("ask", [])
    assert "emails" in entry["note"]
    assert mapping["orders"]["currency"] == "total_price_currency"

    followed = {"references": [{"table": "texts", "column": "uid"}]}
    about = workspace.connect("shop", shop.location, mapping=followed).mapping["customers"]
    assert (about["name"], about["email"]) == ([], ["texts.mail"])
