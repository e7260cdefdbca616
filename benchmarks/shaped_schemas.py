"""Schemas of our own that the WooCommerce and Magento profiles recognise.

They have about as many tables, columns, indexes and triggers as the platforms' own, and lack the same indexes.
"""

KEY = "INT UNSIGNED AUTO_INCREMENT PRIMARY KEY"
NUMBER = "INT UNSIGNED"
TEXT = "VARCHAR(190)"
AMOUNT = "DECIMAL(18, 4)"


def table(name, *parts, spare=0):
    """The statement that makes a table, with some more columns that stay empty."""
    more = [f"spare_{n} {AMOUNT if n % 3 else TEXT}" for n in range(spare)]
    return f"CREATE TABLE {name} ({', '.join([*parts, *more])});"


def typed(kind, names):
    return ", ".join(f"{name} {kind}" for name in names.split())


def refers(column, parent):
    return f"{column} {NUMBER}, FOREIGN KEY ({column}) REFERENCES {parent} (entity_id)"


def bystanders(count):
    """Tables that no merge reads. Each refers to the one before."""
    links = [f"link {NUMBER}", *(refers("link", f"module_{n}") for n in range(count - 1))]
    return [
        table(f"module_{n}", f"entity_id {KEY}", link, "KEY (spare_0)", spare=6)
        for n, link in enumerate(links)
    ]


def key_value(name, key, owner):
    columns = f"{key} {KEY}, {owner} {NUMBER}, meta_key {TEXT}, meta_value LONGTEXT"
    return table(name, columns, f"KEY ({owner}), KEY (meta_key)")


def change_log(name):
    """A log, and the triggers that add a table's changed rows to it."""
    yield table(f"{name}_cl", f"version_id {KEY}, entity_id {NUMBER}")
    changed = " OR ".join(f"NOT (NEW.spare_{n} <=> OLD.spare_{n})" for n in range(6))
    log = f"INSERT INTO {name}_cl (entity_id) VALUES"
    bodies = {
        "insert": f"{log} (NEW.entity_id);",
        "update": f"IF {changed} OR NOT (NEW.entity_id <=> OLD.entity_id) THEN {log} (NEW.entity_id); END IF;",
        "delete": f"{log} (OLD.entity_id);",
    }
    for event, body in bodies.items():
        yield f"CREATE TRIGGER {name}_{event} AFTER {event} ON {name} FOR EACH ROW BEGIN {body} END;"


def woocommerce():
    users = typed(TEXT, "user_login user_pass user_nicename user_email display_name")
    of_users = ["wp_comments", "wp_wc_webhooks", "wp_wc_download_log", "wp_woocommerce_api_keys"]
    return [
        table("wp_users", f"ID {KEY}", users, "user_registered DATETIME, KEY (user_login), KEY (user_email)"),
        key_value("wp_usermeta", "umeta_id", "user_id"),
        table(
            "wp_posts", f"ID {KEY}, post_author {NUMBER}, post_date DATETIME", typed(TEXT, "post_type post_status"),
            "KEY (post_author), KEY (post_type)", spare=18,
        ),
        key_value("wp_postmeta", "meta_id", "post_id"),
        table("wp_woocommerce_order_items", f"order_item_id {KEY}, order_id {NUMBER}"),
        table(
            "wp_wc_customer_lookup", f"customer_id {KEY}, user_id {NUMBER} UNIQUE",
            typed(TEXT, "username first_name last_name email"), spare=6,
        ),
        table(
            "wp_wc_order_stats", f"order_id {KEY}, customer_id {NUMBER}, total_sales {AMOUNT}, status {TEXT}",
            "KEY (customer_id)", spare=8,
        ),
        table(
            "wp_wc_orders", f"id {KEY}, customer_id {NUMBER}, total_amount {AMOUNT}",
            typed(TEXT, "type status currency billing_email"), "KEY (customer_id), KEY (type)", spare=10,
        ),
        *(table(name, f"id {KEY}, user_id {NUMBER}, KEY (user_id)", spare=6) for name in of_users),
        *bystanders(34),
    ]  # fmt: skip


def magento():
    owner, order = refers("customer_id", "customer_entity"), refers("parent_id", "sales_order")
    logged = ["customer_entity", "customer_address_entity", *(f"module_{n}" for n in range(20))]
    return [
        table("eav_attribute", f"attribute_id {KEY}"),
        table("store", f"store_id {KEY}, website_id {NUMBER}"),
        "INSERT INTO store VALUES (1, 1);",
        table(
            "customer_entity", f"entity_id {KEY}", typed(NUMBER, "website_id store_id group_id default_billing"),
            typed(TEXT, "email firstname lastname"), "UNIQUE (email, website_id)", spare=21,
        ),
        table(
            "customer_address_entity", f"entity_id {KEY}", refers("parent_id", "customer_entity"),
            typed(TEXT, "firstname lastname street city country_id telephone"), spare=17,
        ),
        table("customer_grid_flat", f"entity_id {KEY}", typed(TEXT, "name email"), spare=23),
        table("customer_log", f"log_id {KEY}, customer_id {NUMBER} UNIQUE, last_login_at DATETIME"),
        table(
            "quote", f"entity_id {KEY}", typed(NUMBER, "store_id customer_id is_active"), "KEY (customer_id)",
            spare=47,
        ),
        table(
            "sales_order", f"entity_id {KEY}", owner, typed(NUMBER, "store_id quote_id"),
            typed(TEXT, "increment_id customer_email order_currency_code base_currency_code"),
            typed(AMOUNT, "grand_total base_grand_total"), "UNIQUE (increment_id, store_id)",
            "FOREIGN KEY (store_id) REFERENCES store (store_id)", spare=128,
        ),
        table(
            "sales_order_address", f"entity_id {KEY}", order, typed(NUMBER, "customer_id customer_address_id"),
            typed(TEXT, "address_type street"), spare=20,
        ),
        table(
            "sales_order_grid", f"entity_id {KEY}, increment_id {TEXT}", typed(NUMBER, "store_id customer_id"),
            "KEY (customer_id)", spare=22,
        ),
        *(table(f"extra_{n}", f"id {KEY}", owner, spare=6) for n in range(32)),
        *bystanders(297),
        *(statement for name in logged for statement in change_log(name)),
    ]  # fmt: skip
