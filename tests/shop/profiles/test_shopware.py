"""The Shopware profile, on the few tables and columns that it speaks of."""

import json

import pytest

from support.shops import merges, round_trip

KEPT, GUEST, LIVE, DRAFT = "aa" * 16, "bb" * 16, "0fa91ce3e96a4bc2be4bd9ce752c3425", "cc" * 16

SHOP = f"""
CREATE TABLE sales_channel (id INTEGER PRIMARY KEY);
CREATE TABLE currency (id INTEGER PRIMARY KEY, iso_code VARCHAR(3));
CREATE TABLE customer (
    id BINARY(16) PRIMARY KEY, sales_channel_id INTEGER, customer_number VARCHAR(9), first_name VARCHAR(40),
    last_name VARCHAR(40), email VARCHAR(40), password VARCHAR(60), guest BOOLEAN, active BOOLEAN, order_count INTEGER,
    default_billing_address_id INTEGER
);
CREATE TABLE customer_address (id INTEGER PRIMARY KEY, customer_id BINARY(16) REFERENCES customer (id), city TEXT);
CREATE TABLE "order" (
    id INTEGER, version_id BINARY(16), currency_id INTEGER REFERENCES currency (id), amount_total INTEGER,
    PRIMARY KEY (id, version_id)
);
CREATE TABLE order_customer (
    id INTEGER PRIMARY KEY, customer_id BINARY(16) REFERENCES customer (id), order_id INTEGER,
    order_version_id BINARY(16), customer_number VARCHAR(9),
    FOREIGN KEY (order_id, order_version_id) REFERENCES "order" (id, version_id)
);
CREATE TABLE sales_channel_api_context (
    token VARCHAR(32) PRIMARY KEY, payload TEXT, customer_id BINARY(16) REFERENCES customer (id)
);
CREATE TABLE customer_wishlist (
    id INTEGER PRIMARY KEY, customer_id BINARY(16) REFERENCES customer (id), sales_channel_id INTEGER,
    UNIQUE (sales_channel_id, customer_id)
);
CREATE TABLE customer_wishlist_product (
    id INTEGER PRIMARY KEY, customer_wishlist_id INTEGER REFERENCES customer_wishlist (id), product_id INTEGER,
    UNIQUE (customer_wishlist_id, product_id)
);
CREATE TABLE promotion (id INTEGER PRIMARY KEY, orders_per_customer_count TEXT);
INSERT INTO currency VALUES (1, 'EUR');
INSERT INTO customer VALUES
    (x'{KEPT}', 1, '10001', 'Jo', 'Ek', 'jo@example.com', '$2y$10$abc', 0, 1, 2, 501),
    (x'{GUEST}', 2, '10002', 'Jo', 'Ek', 'jo@example.com', NULL, 1, 1, 1, 502);
INSERT INTO customer_address VALUES (501, x'{KEPT}', 'Lund'), (502, x'{GUEST}', 'Lund');
INSERT INTO "order" VALUES (70, x'{LIVE}', 1, 45), (70, x'{DRAFT}', 1, 50);
INSERT INTO order_customer VALUES (1, x'{GUEST}', 70, x'{LIVE}', '10002'), (2, x'{GUEST}', 70, x'{DRAFT}', '10002');
INSERT INTO sales_channel_api_context VALUES ('t', '{{"customerId": "{GUEST}"}}', x'{GUEST}');
INSERT INTO customer_wishlist VALUES (1, x'{KEPT}', 1), (2, x'{GUEST}', 1);
INSERT INTO customer_wishlist_product VALUES (1, 1, 7), (2, 2, 7), (3, 2, 8);
INSERT INTO promotion VALUES (1, '{{"{KEPT}": 1, "{GUEST}": 2}}');
"""


@pytest.mark.parametrize("empty", ["mysql"], indirect=True)
def test_a_guest_joins_an_account_with_no_question(workspace, empty):
    shop = empty.run(SHOP)
    with round_trip(workspace, shop, merges((KEPT, GUEST))) as plan:
        assert workspace.sources()[0].profile == "shopware"
        assert [(total.currency, total.amount) for total in plan.after.revenue] == [("EUR", "45")]
        assert shop.rows("SELECT guest, order_count, default_billing_address_id FROM customer") == [
            (0, 3, 501)
        ]
        assert (
            shop.rows("SELECT lower(hex(customer_id)), customer_number FROM order_customer")
            == [(KEPT, "10002")] * 2
        )
        assert shop.rows("SELECT * FROM sales_channel_api_context") == []
        assert shop.rows("SELECT customer_wishlist_id, product_id FROM customer_wishlist_product") == [
            (1, 7),
            (1, 8),
        ]
        assert json.loads(*shop.column("SELECT orders_per_customer_count FROM promotion")) == {KEPT: 3}


@pytest.mark.parametrize("empty", ["mysql"], indirect=True)
def test_a_guest_who_takes_a_password_is_a_guest_no_longer(workspace, empty):
    shop = empty.run(SHOP)
    with round_trip(workspace, shop, merges((GUEST, KEPT)), value="take"):
        assert shop.rows("SELECT guest, password FROM customer") == [(0, "$2y$10$abc")]
