"""A foreign key's action never decides what happens to a row."""

from contextlib import suppress

import pytest

from rehearsal import RehearsalError
from rehearsal.ops.changes import Change
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import gather
from rehearsal.shop.detection import detect
from rehearsal.shop.mapping import ShopMapping
from rehearsal.shop.shop import Shop
from rehearsal.sources import open_database
from rehearsal.sources.base import Rejected
from support import servers, shops
from support.shops import apply, decide, merges, undo

ACTIONS = ["CASCADE", "RESTRICT", "NO ACTION"]


def merged_and_undone(workspace, shop, proposal, query, **choices):
    before = shop.dump()
    workspace.connect("shop", shop.location)
    apply(workspace, plan := decide(workspace, workspace.propose("shop", proposal), **choices))
    merged = shop.rows(query)
    undo(workspace, plan)
    assert shop.dump() == before
    return merged


def notes(action):
    return f"""
        CREATE TABLE notes (id INT PRIMARY KEY, customer_id INT,
            FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE {action});
        INSERT INTO notes VALUES (1, 5), (2, 5), (3, 3)"""


@pytest.mark.one_server_is_enough
@pytest.mark.parametrize("action", [*ACTIONS, "SET NULL"])
def test_children_move_whatever_their_key_does_on_delete(workspace, shop, action):
    shop.run(notes(action))
    assert merged_and_undone(workspace, shop, merges((1, 5)), "SELECT * FROM notes") == [
        (1, 1),
        (2, 1),
        (3, 3),
    ]


def test_a_deletion_that_would_cascade_is_blocked(workspace, shop):
    workspace.connect("shop", shop.run(notes("CASCADE")).location)
    assert workspace.propose("shop", merges((1, 5), reassign=False)).status == "blocked"


@pytest.mark.one_server_is_enough
@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("kept", ["'K-1'", "NULL"])
def test_the_survivor_takes_a_value_that_rows_refer_to(workspace, shop, action, kept):
    acts = f"ON DELETE {action} ON UPDATE {action}"
    shop.run(f"""
        ALTER TABLE customers ADD card VARCHAR(3); CREATE UNIQUE INDEX one_card ON customers (card);
        UPDATE customers SET card = {kept} WHERE id = 1; UPDATE customers SET card = 'K-2' WHERE id = 2;
        CREATE TABLE stamps (card VARCHAR(3), shop INT, PRIMARY KEY (card, shop),
            FOREIGN KEY (card) REFERENCES customers (card) {acts});
        CREATE TABLE prizes (id INT PRIMARY KEY, card VARCHAR(3) NOT NULL, shop INT,
            FOREIGN KEY (card, shop) REFERENCES stamps (card, shop) {acts});
        INSERT INTO stamps SELECT card, id FROM customers WHERE card IS NOT NULL;
        INSERT INTO prizes SELECT shop, card, shop FROM stamps""")
    count = len(shop.rows("SELECT * FROM prizes"))
    proposal = merges((1, 2), take={"card": 2})
    assert merged_and_undone(workspace, shop, proposal, "SELECT card FROM prizes") == [("K-2",)] * count


@pytest.mark.one_server_is_enough
@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize(("choice", "title"), [("keep", "first"), ("take", "second")])
def test_the_children_of_a_dropped_row_go_to_the_one_that_stays(workspace, shop, action, choice, title):
    acts = f"ON DELETE {action} ON UPDATE {action}"
    shop.run(f"""
        CREATE TABLE carts (customer_id INT PRIMARY KEY, title VARCHAR(9),
            FOREIGN KEY (customer_id) REFERENCES customers (id) {acts});
        CREATE TABLE items (id INT PRIMARY KEY, cart INT NOT NULL,
            FOREIGN KEY (cart) REFERENCES carts (customer_id) {acts});
        INSERT INTO carts VALUES (1, 'first'), (2, 'second'); INSERT INTO items VALUES (1, 1), (2, 2)""")
    query = "SELECT id, cart, title FROM items JOIN carts ON cart = customer_id"
    merged = merged_and_undone(workspace, shop, merges((1, 2)), query, collision=choice)
    assert merged == [(1, 1, title), (2, 1, title)]


@pytest.mark.parametrize("action", ACTIONS)
def test_a_dropped_row_hands_over_a_unique_value_that_is_not_its_key(workspace, shop, action):
    acts = f"ON DELETE {action} ON UPDATE {action}"
    shop.run(f"""
        CREATE TABLE carts (id INT PRIMARY KEY, customer_id INT UNIQUE, title VARCHAR(9),
            FOREIGN KEY (customer_id) REFERENCES customers (id) {acts});
        CREATE TABLE items (id INT PRIMARY KEY, cart INT NOT NULL,
            FOREIGN KEY (cart) REFERENCES carts (customer_id) {acts});
        INSERT INTO carts VALUES (8, 1, 'first'), (9, 2, 'second'); INSERT INTO items VALUES (1, 1), (2, 2)""")
    query = "SELECT items.id, carts.id FROM items JOIN carts ON cart = customer_id"
    assert merged_and_undone(workspace, shop, merges((1, 2)), query, collision="take") == [(1, 9), (2, 9)]


def carts_with_two_keys(action):
    acts = f"ON DELETE {action} ON UPDATE {action}"
    return f"""
        CREATE TABLE carts (id INT PRIMARY KEY, customer_id INT UNIQUE, title VARCHAR(9),
            FOREIGN KEY (customer_id) REFERENCES customers (id));
        CREATE TABLE items (id INT PRIMARY KEY, cart INT NOT NULL,
            FOREIGN KEY (cart) REFERENCES carts (customer_id) {acts});
        CREATE TABLE vouchers (id INT PRIMARY KEY, cart INT NOT NULL,
            FOREIGN KEY (cart) REFERENCES carts (id) {acts});
        INSERT INTO carts VALUES (8, 1, 'first'), (9, 2, 'second');
        INSERT INTO items VALUES (1, 1), (2, 2); INSERT INTO vouchers VALUES (1, 8), (2, 9)"""


@pytest.mark.parametrize("action", ACTIONS)
def test_a_row_takes_one_key_from_a_dropped_row_while_rows_refer_to_its_other_key(workspace, shop, action):
    shop.run(carts_with_two_keys(action))
    query = """SELECT title FROM carts JOIN items ON items.cart = customer_id
        JOIN vouchers ON vouchers.cart = carts.id WHERE carts.id = 9"""
    assert merged_and_undone(workspace, shop, merges((1, 2)), query, collision="take") == [("second",)] * 4


def test_a_handover_that_must_cascade_is_blocked_before_approval(workspace, postgresql):
    shop = postgresql
    shop.run(f"""{carts_with_two_keys("CASCADE")};
        CREATE TABLE trolleys (id INT PRIMARY KEY); INSERT INTO trolleys VALUES (8), (9);
        ALTER TABLE carts ADD FOREIGN KEY (id) REFERENCES trolleys (id)""")
    workspace.connect("shop", shop.location)
    plan = decide(workspace, workspace.propose("shop", merges((1, 2))), collision="take")
    assert plan.status == "blocked"
    assert "as a key of carts changes hands" in plan.model_dump_json()


def test_rows_that_refer_to_each_other_are_restored(workspace, shop):
    shop.run("""
        ALTER TABLE customers ADD first_order INT;
        ALTER TABLE customers ADD FOREIGN KEY (first_order) REFERENCES orders (id);
        UPDATE customers SET first_order = 10 * id WHERE id IN (1, 2)""")
    query = "SELECT first_order FROM customers WHERE id < 3"
    assert merged_and_undone(workspace, shop, merges((1, 2)), query, value="take") == [(20,)]


@pytest.mark.parametrize("track_counts", ["on", "off"])
def test_a_write_that_overlooks_a_child_cannot_take_it_along(shop, monkeypatch, track_counts):
    monkeypatch.setenv("PGOPTIONS", f"-c track_counts={track_counts}")
    with open_database(shop.run(notes("CASCADE")).location).lock() as session:
        mapped = Shop(session.schema, detect(session.schema, session.reads, *[ShopMapping()] * 3).mapping)
        session.start_locking(mapped)
        ((customer,),) = session.reads.lookup(mapped.by_key, [(5,)])
        with suppress(Rejected):
            execute(session, gather(session.schema, [Change("customers", customer, None)]))
        session.commit()
    assert shop.rows("SELECT * FROM notes") == [(1, 5), (2, 5), (3, 3)]


def test_a_statement_trigger_that_an_empty_cascade_would_fire_is_not_inert(workspace):
    with servers.shared("postgresql").database() as url:
        shops.Shop("postgresql", url).run(shops.PLAIN + notes("CASCADE")).run(
            """CREATE FUNCTION wipe() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER wiped AFTER DELETE ON notes FOR EACH STATEMENT EXECUTE FUNCTION wipe()"""
        )
        with pytest.raises(RehearsalError, match=r"do more than its plan shows.*wiped"):
            workspace.connect("shop", url, allow_inert=True)
