"""Shops with guest orders."""

# 1 and 2 are one person under two emails, and 4 and 5 share one. The orders from 100 on have no customer.
GUESTS = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name VARCHAR(80), email VARCHAR(80), phone VARCHAR(40), deleted_at DATE
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total_cents INTEGER NOT NULL,
    email VARCHAR(80), billing_name VARCHAR(80)
);
INSERT INTO customers VALUES
    (1, 'Ines Duarte', 'ines@example.com', '+1 415 555 0110', NULL),
    (2, 'Ines Duarte', 'ines@work.example', '+1 415 555 0110', NULL),
    (3, 'Omar Haddad', 'omar@example.com', NULL, NULL),
    (4, 'Lena Vogt', 'vogts@example.com', NULL, NULL),
    (5, 'Karl Vogt', 'Vogts@example.com', NULL, NULL),
    (6, 'Walk In', 'noemail@example.com', NULL, NULL),
    (7, 'Gone Away', 'gone@example.com', NULL, '2024-01-01');
INSERT INTO orders VALUES
    (10, 1, 1200, 'ines@example.com', 'Ines Duarte'),
    (20, 2, 3450, 'ines@work.example', 'Ines Duarte'),
    (30, 3, 800, 'omar@example.com', 'Omar Haddad'),
    (31, 3, 70, 'ines@example.com', 'Omar Haddad'),
    (100, NULL, 500, ' INES@example.com', 'Duarte, Inês'),
    (101, NULL, 600, 'ines@example.com', 'I. Duarte'),
    (102, NULL, 700, 'ines@work.example', NULL),
    (103, NULL, 800, 'omar@example.com', 'Omar Haddad'),
    (104, NULL, 900, 'omar@example.com', 'Sami Haddad'),
    (105, NULL, 150, 'vogts@example.com', 'Karl Vogt'),
    (106, NULL, 250, 'noemail@example.com', NULL),
    (107, NULL, 350, 'gone@example.com', 'Gone Away'),
    (108, NULL, 450, 'stranger@example.com', 'Ines Duarte'),
    (109, NULL, 550, NULL, NULL);
"""

# Orders are some rows of a table, and their owner and details are key/value rows.
KEY_VALUE = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name VARCHAR(80), email VARCHAR(80));
CREATE TABLE posts (id INTEGER PRIMARY KEY, kind VARCHAR(20));
CREATE TABLE meta (id INTEGER PRIMARY KEY, post_id INTEGER, name VARCHAR(40), content TEXT);
CREATE TABLE downloads (post_id INTEGER, user_id INTEGER, file VARCHAR(20));
INSERT INTO users VALUES (1, 'Ines Duarte', 'ines@example.com'), (2, 'Omar Haddad', 'omar@example.com');
INSERT INTO posts VALUES (10, 'order'), (100, 'order'), (101, 'order'), (102, 'order'), (103, 'page'), (104, 'order');
INSERT INTO meta VALUES
    (1, 10, 'buyer', '2'), (2, 10, 'mail', 'ines@example.com'), (3, 10, 'sum', '4.50'),
    (4, 100, 'buyer', '0'), (5, 100, 'mail', 'ines@example.com'), (6, 100, 'sum', '7.25'), (7, 100, 'stock', '0'),
    (8, 101, 'buyer', ''), (9, 101, 'mail', 'Ines@example.com'), (10, 101, 'sum', '1.00'),
    (11, 102, 'mail', 'ines@example.com'),
    (12, 103, 'buyer', '0'), (13, 103, 'mail', 'ines@example.com'),
    (14, 104, 'buyer', '0'), (15, 104, 'mail', 'ines@example.com');
INSERT INTO downloads VALUES (10, 2, 'a'), (100, 0, 'b'), (100, 0, 'b'), (104, 2, 'c');
"""
KEY_VALUE_MAPPING = {
    "customers": {"table": "users"},
    "orders": {"table": "posts", "where": {"kind": "order"}, "customer": "meta[buyer]", "total": "meta[sum]"},
    "attributes": [{"table": "meta", "key": "name", "value": "content"}],
    "references": [
        {"table": "meta", "column": "post_id", "parent": "posts"},
        {"table": "meta", "column": "content", "where": {"name": "buyer"}},
        {"table": "downloads", "column": "post_id", "parent": "posts"},
        {"table": "downloads", "column": "user_id"},
    ],
    "guests": {"email": "meta[mail]", "also": "downloads.user_id"},
}


def claims(*groups):
    """A proposal: `claims((1, 100, 101))` gives the orders 100 and 101 to customer 1."""
    return {"claims": [{"customer": customer, "orders": orders} for customer, *orders in groups]}


def owners(shop):
    """The customers of those orders from 100 on that have one."""
    return dict(shop.rows("SELECT id, customer_id FROM orders WHERE id >= 100 AND customer_id IS NOT NULL"))


def found(workspace, **page):
    return {item.customer: item.orders for item in workspace.guest_orders("shop", **page).items}
