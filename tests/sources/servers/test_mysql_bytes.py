"""Text comes through a merge and its undo byte for byte, in every character set. HEX() is the judge."""

import pytest

from support import servers
from support.shops import apply, decide, evidence, kinds, merges, names, undo

# Each of these comes back as other bytes from a conversion to Unicode.
LOSSY = {
    "cp1251": "D098D0B2",
    "cp1250": "418142",
    "sjis": "5C",
    "cp932": "EEE08BB4",
    "ujis": "A9A1",
    "tis620": "FF",
    "ucs2": "D800",
}
ONLY_MARIADB = {"ascii": "D098D0B2", "utf8mb4": "EDA080", "utf8mb3": "EDA0BDEDB880"}


@pytest.fixture
def shop(mysql):
    return mysql


def stored(shop, table, columns):
    return shop.rows(f"SELECT {', '.join(f'HEX({name})' for name in columns)} FROM {table}")


def test_bytes_survive_in_taken_moved_and_restored_rows(workspace, shop):
    values = LOSSY | (ONLY_MARIADB if servers.shared("mysql").is_mariadb else {})
    columns = [f"in_{charset}" for charset in values]
    shop.run("""
        CREATE TABLE visits (customer_id INT, FOREIGN KEY (customer_id) REFERENCES customers (id));
        INSERT INTO visits VALUES (2), (2), (3)""")
    for table in ("customers", "orders", "visits"):
        shop.run(f"""
            ALTER TABLE {table} {", ".join(f"ADD in_{c} VARCHAR(9) CHARACTER SET {c}" for c in values)};
            UPDATE {table} SET {", ".join(f"in_{c} = x'{data}'" for c, data in values.items())}
                WHERE {"id" if table == "customers" else "customer_id"} = 2""")

    def dump():
        return [stored(shop, "customers", ["id", *columns])] + [
            stored(shop, table, ["customer_id", *columns]) for table in ("orders", "visits")
        ]

    before = dump()
    workspace.connect("shop", shop.location, scope="database")
    apply(workspace, plan := workspace.propose("shop", merges((1, 2), take=dict.fromkeys(columns, 2))))
    assert [rows.count(("1", *values.values())) for rows in dump()] == [1, 2, 2]
    undo(workspace, plan)
    assert dump() == before


def test_texts_that_differ_only_in_their_bytes_are_told_apart(workspace, shop):
    shop.run("""
        ALTER TABLE customers ADD motto VARCHAR(9) CHARACTER SET cp1251;
        UPDATE customers SET motto = IF(id = 1, x'D03F', x'D098')""")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert [side.values["motto"] for side in plan.conflicts[0].sides] == ["\u0420?", "\u0420? [cp1251 D098]"]
    plan = decide(workspace, plan, value="keep")
    shop.run("UPDATE customers SET motto = x'D03F' WHERE id = 2")
    assert workspace.plan(plan.id).status == "stale"


def test_two_codes_for_one_character_are_one_name(workspace, shop):
    shop.run("""
        DELETE FROM orders WHERE customer_id > 2; DELETE FROM customers WHERE id > 2;
        ALTER TABLE customers MODIFY name VARCHAR(80) CHARACTER SET cp932;
        UPDATE customers SET name = IF(id = 1, x'FBFC8BB4', x'EEE08BB4')""")
    workspace.connect("shop", shop.location)
    assert kinds(workspace.propose("shop", merges((1, 2)))) == []


def test_keys_are_matched_and_moved_by_their_bytes(workspace, shop):
    shop.run("""
        DROP TABLE orders, customers;
        CREATE TABLE customers (id VARCHAR(9) PRIMARY KEY, name TEXT, email TEXT) COLLATE cp1251_bin;
        CREATE TABLE orders (id VARCHAR(9) PRIMARY KEY, customer_id VARCHAR(9),
            FOREIGN KEY (customer_id) REFERENCES customers (id)) COLLATE cp1251_bin;
        CREATE TABLE notes (owner VARCHAR(9)) COLLATE cp1251_general_ci;
        INSERT INTO customers VALUES (x'4198', 'Ada', 'a@example.com'), (x'4298', 'Ada', 'a@example.com'),
            ('B?', 'Bo', 'b@example.com');
        INSERT INTO orders VALUES (x'98', x'4298'), (x'9898', x'4298'), ('?', 'B?');
        INSERT INTO notes VALUES (x'4298'), ('B?')""")

    def dump():
        return stored(shop, "orders", ["id", "customer_id"]), stored(shop, "notes", ["owner"])

    before = dump()
    workspace.connect("shop", shop.location, mapping={"references": [{"table": "notes", "column": "owner"}]})
    apply(workspace, plan := workspace.propose("shop", merges(("A? [cp1251 4198]", "B? [cp1251 4298]"))))
    assert dump() == ([("3F", "423F"), ("98", "4198"), ("9898", "4198")], [("4198",), ("423F",)])
    undo(workspace, plan)
    assert dump() == before
    assert stored(shop, "customers", ["id"]) == [("4198",), ("423F",), ("4298",)]


def test_a_key_that_another_character_set_cannot_hold_blocks_the_merge(workspace, shop):
    shop.run("""
        DROP TABLE orders, customers;
        CREATE TABLE customers (id VARCHAR(9) PRIMARY KEY, name TEXT, email TEXT) CHARACTER SET cp1251;
        CREATE TABLE orders (id INT PRIMARY KEY, customer_id VARCHAR(9) CHARACTER SET latin1);
        INSERT INTO customers VALUES (x'4198', 'Ada', 'a@example.com'), ('B', 'Ada', 'a@example.com');
        INSERT INTO orders VALUES (1, 'B')""")
    mapping = {"references": [{"table": "orders", "column": "customer_id"}]}
    workspace.connect("shop", shop.location, mapping=mapping)
    plan = workspace.propose("shop", merges(("A? [cp1251 4198]", "B")))
    assert plan.status == "blocked" and names(evidence(plan), "orders")


def test_members_that_the_catalogue_cannot_spell_are_restored(workspace, shop):
    shop.run("""
        ALTER TABLE customers ADD mood ENUM('a', '😀'), ADD marks SET('a', x'98') CHARACTER SET cp1251;
        UPDATE customers SET mood = 2, marks = 3 WHERE id = 2""")
    before = stored(shop, "customers", ["id", "mood", "marks"])
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2), take={"mood": 2, "marks": 2})))
    assert shop.rows("SELECT mood + 0, marks + 0 FROM customers WHERE id = 1") == [(2, 3)]
    undo(workspace, plan)
    assert stored(shop, "customers", ["id", "mood", "marks"]) == before


def test_numbers_in_json_keep_their_digits(workspace, shop):
    document = """JSON_OBJECT('total', 12.50, 'a "b', JSON_ARRAY(1.5e0, 100000000000000000000.01, 3.000, 1e300),
        'long', 0.12345678901234567890123, 'double', 0.9364405867994596e0)"""
    shop.run(f"""
        ALTER TABLE orders ADD cart JSON; ALTER TABLE customers ADD cart JSON;
        UPDATE orders SET cart = {document}; UPDATE customers SET cart = {document} WHERE id = 2""")
    before, cart = shop.dump(), shop.column("SELECT cart FROM customers WHERE id = 2")
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2), take={"cart": 2})))
    assert shop.column("SELECT cart FROM customers WHERE id = 1") == cart
    undo(workspace, plan)
    assert shop.dump() == before
