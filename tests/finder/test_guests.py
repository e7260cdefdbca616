"""Finding guest orders, and detecting where a shop keeps their details."""

import random

import pytest

from rehearsal import RehearsalError
from support.guests import GUESTS, KEY_VALUE, KEY_VALUE_MAPPING, claims, found, owners
from support.shops import Shop, apply, kinds, round_trip


@pytest.fixture
def connect(workspace, tmp_path):
    def connected(script, mapping=None):
        shop = Shop("sqlite", tmp_path / "shop.sqlite").run(script)
        shop.guests = workspace.connect("shop", shop.location, mapping=mapping).mapping.get("guests")
        return shop

    return connected


def test_orders_are_found_by_email_and_each_is_offered_once(workspace, empty):
    workspace.connect("shop", empty.run(GUESTS).location)
    assert found(workspace) == {1: (100, 101), 2: (102,), 3: (103, 104), 5: (105,), 6: (106,)}
    page = workspace.guest_orders("shop", offset=2, limit=2)
    assert (page.total, [item.doubtful for item in page.items]) == (5, [(104,), (105,)])
    assert [(field.field, field.verdict, field.values[-1]) for field in page.items[0].evidence] == [
        ("email", "same", "omar@example.com"),
        ("name", "different", "Sami Haddad"),
    ]
    apply(workspace, workspace.propose_guest_orders("shop"))
    assert owners(empty) == {100: 1, 101: 1, 102: 2, 103: 3}
    assert found(workspace) == {3: (104,), 5: (105,), 6: (106,)}
    with pytest.raises(RehearsalError, match="need a person"):
        workspace.propose_guest_orders("shop")
    assert kinds(workspace.propose_guest_orders("shop", doubtful=True)) == ["claim"] * 3


@pytest.mark.filterwarnings("error")
def test_orders_are_found_in_key_value_rows(workspace, empty, monkeypatch):
    # A lookup in the middle of a scan would end that scan on MySQL.
    monkeypatch.setattr("rehearsal.sources.base.Reads.batch_size", 1)
    workspace.connect("shop", empty.run(KEY_VALUE).location, mapping=KEY_VALUE_MAPPING)
    assert found(workspace) == {1: (100, 101)}


@pytest.mark.parametrize("seed", range(3))
def test_the_plain_orders_are_those_that_a_query_finds_and_nothing_else_changes(workspace, connect, seed):
    pick = random.Random(seed).choice
    emails = [f"'{spelling}{n}@example.com'" for n in range(25) for spelling in ("p", "P", " p")] + [
        "NULL",
        "''",
    ]
    people, stores = ["'Ana Lopez'", "'Bo Chen'", "NULL"], [1, 2]
    customers = [
        f"({n}, {pick(people)}, {pick(emails)}, {pick(stores)}, {pick([0, 0, 0, 1])})" for n in range(1, 41)
    ]
    orders = [
        f"({n}, {pick(['NULL', 0, 3, 99])}, 5, {pick(emails)}, {pick(people)}, {pick(stores)})"
        for n in range(300)
    ]
    shop = connect(
        f"""
        CREATE TABLE customers (id INTEGER PRIMARY KEY, name, email, store_id, deleted);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, total, mail, buyer, store_id);
        INSERT INTO customers VALUES {", ".join(customers)};
        INSERT INTO orders VALUES {", ".join(orders)};
        """,
        {"guests": {"email": "mail", "name": "buyer"}, "customers": {"deleted": "deleted"}},
    )
    plain = dict(
        shop.rows(
            """
            SELECT o.id, c.id FROM orders o JOIN customers c
                ON lower(trim(c.email)) = lower(trim(o.mail)) AND c.email <> '' AND c.store_id = o.store_id
            WHERE coalesce(o.customer_id, 0) = 0 AND NOT c.deleted
            GROUP BY o.id HAVING count(*) = 1 AND coalesce(c.name = o.buyer, true)
            """
        )
    )
    expected = [
        (key, plain.get(key, owner), *rest) for key, owner, *rest in shop.rows("SELECT * FROM orders")
    ]
    apply(workspace, workspace.propose_guest_orders("shop"))
    assert len(plain) > 10
    assert shop.rows("SELECT * FROM orders") == expected


STORES = """
CREATE TABLE sites (id INTEGER PRIMARY KEY);
CREATE TABLE stores (id INTEGER PRIMARY KEY, site_id INTEGER REFERENCES sites);
CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT, site_id INTEGER, UNIQUE (email, site_id));
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, email TEXT, store_id REFERENCES stores);
INSERT INTO sites VALUES (1), (2), (3);
INSERT INTO stores VALUES (11, 1), (12, 2), (13, 3);
INSERT INTO customers VALUES (1, 'ines@example.com', 1), (2, 'ines@example.com', 2), (3, 'omar@example.com', 1);
INSERT INTO orders VALUES (100, NULL, 'ines@example.com', 11), (101, NULL, 'ines@example.com', 12),
    (102, NULL, 'omar@example.com', 13), (103, NULL, 'omar@example.com', NULL);
"""


def test_an_order_belongs_to_the_customer_of_its_own_store(workspace, connect):
    connect(STORES)
    assert found(workspace) == {1: (100,), 2: (101,), 3: (103,)}
    assert workspace.propose("shop", claims((1, 100), (2, 101))).status == "ready"
    for claim, cause in {
        (1, 101): "another store",
        (3, 102): "another store",
        (3, 103): "several stores",
    }.items():
        assert cause in workspace.propose("shop", claims(claim)).conflicts[0].message


def test_orders_with_a_composite_key_are_named_by_its_parts(workspace, tmp_path):
    shop = Shop("sqlite", tmp_path / "shop.sqlite").run(
        """
        CREATE TABLE customers (id TEXT PRIMARY KEY, email TEXT);
        CREATE TABLE orders (till TEXT, n INTEGER, customer_id TEXT REFERENCES customers, email, PRIMARY KEY (till, n));
        INSERT INTO customers VALUES ('c1', 'ines@example.com');
        INSERT INTO orders VALUES ('a+b', 1, '', 'ines@example.com'), ('c', 1, NULL, 'omar@example.com');
        """
    )
    with round_trip(workspace, shop, claims(("c1", "a%2Bb+1"))):
        assert shop.rows("SELECT till, customer_id FROM orders") == [("a+b", "c1"), ("c", None)]
    assert found(workspace) == {"c1": ("a%2Bb+1",)}


def test_an_email_that_a_crowd_uses_is_offered_to_nobody(workspace, connect):
    crowd = "WITH n(i) AS (SELECT 200 UNION SELECT i + 1 FROM n WHERE i < 208) SELECT i, {} FROM n"
    connect(
        f"""{GUESTS}
        INSERT INTO customers (id, email) {crowd.format("'omar@example.com'")};
        INSERT INTO orders (id, total_cents, email) {crowd.format("1, 'noemail@example.com'")};
        """
    )
    assert list(found(workspace)) == [1, 2, 5]
    assert kinds(workspace.propose("shop", claims((3, 103)))) == ["claim"]


def test_unfinished_orders_are_not_offered(workspace, connect):
    connect(GUESTS, {"guests": {"unless": {"total_cents": [500, 700]}}})
    assert (found(workspace)[1], 2 in found(workspace)) == ((101,), False)
    assert "never completed" in workspace.propose("shop", claims((1, 100))).conflicts[0].message


@pytest.mark.parametrize(
    ("account", "order", "verdict"),
    [
        ("Ana Maria Silva", "SILVA, Ana", "similar"),
        ("Ana Silva", "Ana", "similar"),
        ("Ana Silva", "A. S.", "different"),
        ("Ana Silva", "Ana Costa", "different"),
        ("Jon Berg Jr", "Jon Berg Sr", "different"),
        ("王伟", "王薇", "different"),
        ("Jürgen Groß", "Jurgen Gross", "same"),
    ],
)
def test_only_a_name_that_leaves_something_out_is_no_clash(workspace, connect, account, order, verdict):
    shop = connect(GUESTS)
    shop.run(f"UPDATE customers SET name = '{account}'; UPDATE orders SET billing_name = '{order}'")
    [item] = workspace.guest_orders("shop", limit=1).items
    assert (item.evidence[1].verdict, bool(item.doubts)) == (verdict, verdict == "different")


UNKNOWN = """
CREATE TABLE clients (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, email TEXT);
CREATE TABLE sales (
    id INTEGER PRIMARY KEY, client_id REFERENCES clients, name TEXT, total, as_guest INTEGER, {column} TEXT
);
CREATE TABLE sale_addresses (sale_id REFERENCES sales, first_name TEXT, last_name TEXT, street TEXT, city TEXT);
CREATE TABLE payments (sale_id REFERENCES sales, client_id REFERENCES clients);
CREATE TABLE referrals (sale_id REFERENCES sales, client_id REFERENCES clients);
INSERT INTO clients VALUES (1, 'Ines', 'Duarte', 'c1@example.com'), (2, 'Omar', 'Haddad', 'c2@example.com'),
    (3, 'Lena', 'Vogt', 'c3@example.com');
INSERT INTO sales SELECT id, id, '#100' || id, 5, 0, {owned} FROM clients;
INSERT INTO sale_addresses SELECT id, first_name, last_name, 'High Street', 'Lund' FROM clients;
INSERT INTO payments SELECT id, id FROM clients;
INSERT INTO referrals SELECT id, 1 FROM clients;
INSERT INTO sales VALUES (100, NULL, '#1100', 5, 1, 'c1@example.com');
"""


@pytest.mark.parametrize(
    ("column", "owned", "status"),
    [
        ("kontakt", "email", "ready"),
        ("guest_email", "NULL", "ready"),
        ("recipient_email", "NULL", "needs_review"),
        ("email", "'staff' || email", "needs_review"),
    ],
)
def test_a_name_alone_never_says_whose_email_an_order_has(workspace, connect, column, owned, status):
    shop = connect(UNKNOWN.format(column=column, owned=owned))
    shop.guests.pop("ask", None)
    assert shop.guests == {
        "email": [column],
        "name": ["sale_addresses.first_name", "sale_addresses.last_name"],
        "address": ["sale_addresses.street", "sale_addresses.city"],
        "also": ["payments.client_id"],
        "set": {"as_guest": 0},
    }
    assert workspace.propose("shop", claims((1, 100))).status == status
    workspace.configure("shop", mapping={"guests": {"email": column}})
    assert workspace.propose("shop", claims((1, 100))).status == "ready"


def test_an_email_that_is_never_the_customers_is_not_used(workspace, connect):
    assert connect(UNKNOWN.format(column="seller_email", owned="'staff' || email")).guests is None
    assert workspace.guest_orders("shop").total == 0


@pytest.mark.parametrize(
    ("guests", "cause"),
    [
        ({"email": "emial"}, "Did you mean 'email'"),
        ({"set": {"total_cents": 0}}, "a key, an owner or a total"),
        ({"set": {"customers.name": "x"}}, "other orders may share"),
        ({"also": "billing_name"}, "must be followed"),
        ({"emails": "email"}, "guests.emails: unknown field"),
    ],
)
def test_a_section_that_cannot_work_is_refused(connect, guests, cause):
    with pytest.raises(RehearsalError, match=cause) as refusal:
        connect(GUESTS, {"guests": guests})
    assert refusal.value.code == "invalid_mapping"
