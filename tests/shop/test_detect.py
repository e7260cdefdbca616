import pytest

from rehearsal import RehearsalError, Workspace
from support.shops import Shop, apply, decide, kinds, merges

PERSON = "(id INTEGER PRIMARY KEY, name, email)"


@pytest.fixture
def connect(tmp_path):
    with Workspace(tmp_path / "home") as workspace:

        def connected(script, **options):
            shop = Shop("sqlite", tmp_path / "shop.sqlite").run(script)
            workspace.connect("shop", shop.location, **options)
            return workspace, shop

        yield connected


@pytest.mark.parametrize(
    ("tables", "found"),
    [
        (
            [f"users {PERSON}", f"customer_profiles {PERSON}",
             "orders (customer_id REFERENCES customer_profiles, created_by REFERENCES users, total)"],
            ("customer_profiles", "orders", "customer_id", "total"),
        ),
        (
            ["accounts (id INTEGER PRIMARY KEY, code)", f"customer_details {PERSON}", "orders (customer_id, total)"],
            ("customer_details", "orders", "customer_id", "total"),
        ),
        (
            [f"app_users {PERSON}", "app_role_users (id INTEGER PRIMARY KEY, user_id)", "app_orders (user_id, total)"],
            ("app_users", "app_orders", "user_id", "total"),
        ),
        (
            [f"klanten {PERSON}", "bestellingen (klant_id REFERENCES klanten, totaal)"],
            ("klanten", "bestellingen", "klant_id", "totaal"),
        ),
        (
            [f"customers {PERSON}", "salesorders (customer_id REFERENCES customers, totalprice)"],
            ("customers", "salesorders", "customer_id", "totalprice"),
        ),
    ],
)  # fmt: skip
def test_the_shop_is_found_among_tables_that_look_like_it(connect, tables, found):
    mapping = connect("".join(f"CREATE TABLE {table};" for table in tables))[0].sources()[0].mapping
    assert (
        mapping["customers"]["table"],
        *map(mapping["orders"].get, ("table", "customer", "total")),
    ) == found


NUMBERED = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, email, {own} INTEGER UNIQUE);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_no INTEGER);
INSERT INTO customers VALUES (1, 'a@example.com', 501), (2, 'a@example.com', 502), (3, 'b@example.com', 2);
INSERT INTO orders VALUES (10, 501), (20, 502), (30, 2);
"""


def test_orders_that_hold_a_customer_number_are_not_taken_to_hold_the_key(connect):
    workspace, shop = connect(NUMBERED.format(own="customer_no"))
    apply(workspace, decide(workspace, workspace.propose("shop", merges((1, 2))), value="keep"))
    assert shop.rows("SELECT * FROM orders") == [(10, 501), (20, 501), (30, 2)]


def test_a_guess_that_the_rows_contradict_is_refused_until_it_is_mapped(connect):
    with pytest.raises(RehearsalError, match="most of its values"):
        connect(NUMBERED.format(own="debtor"))
    workspace, _ = connect(
        "", mapping={"references": [{"table": "orders", "column": "customer_no", "target": "debtor"}]}
    )
    assert [customer.orders for customer in workspace.customers("shop").items] == [1, 1, 1]


def test_another_tables_own_key_is_no_suspect_but_a_lone_email_is(connect):
    workspace, _ = connect(
        """CREATE TABLE customer_entity (entity_id INTEGER PRIMARY KEY, email);
        CREATE TABLE sales_order (entity_id INTEGER PRIMARY KEY, customer_id REFERENCES customer_entity,
            customer_email);
        CREATE TABLE product_entity (entity_id INTEGER PRIMARY KEY); CREATE TABLE vouchers (customer_email);
        INSERT INTO customer_entity VALUES (1, 'a@example.com'), (2, 'A@example.com'), (3, 'a@example.com');
        INSERT INTO vouchers VALUES ('a@example.com'), ('A@example.com')"""
    )
    assert workspace.inspect("shop").suspects == ("vouchers.customer_email",)
    assert [kinds(workspace.propose("shop", merges((1, key)))) for key in (2, 3)] == [["reference"], []]
