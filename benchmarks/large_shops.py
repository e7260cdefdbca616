"""Connecting, and 100 merges, on a WooCommerce and a Magento shop of 200,000 customers, on MariaDB.

    python benchmarks/large_shops.py [FOLDER] [--only NAME] [--server URL] [--customers 200000]

FOLDER has the dumps that platforms.py takes, named woocommerce_hpos, woocommerce_legacy and magento2. Without it, the
schemas are those of shaped_schemas.py. Each shop is timed as it comes, then with the indexes that its plan asks for.
Filling one takes minutes, so with --server, an administrator's URL, it is filled once and stays there.
Each run undoes its merges, and the indexes are dropped again.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import shaped_schemas

from rehearsal import Workspace

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import dumps, servers, shops

FIRST, MERGES, RUNS = 1000, 100, 3
ANSWERS = {"identity": "same", "value": "keep", "collision": "keep", "access": "drop"}

# Customers 2n and 2n + 1 are one person, and each has one order.
PEOPLE = """
SET sql_mode = '', foreign_key_checks = 0, unique_checks = 0;
CREATE TEMPORARY TABLE people (id INT PRIMARY KEY) SELECT seq AS id, seq + 500000 AS sale,
    CONCAT('Given', seq DIV 2 % 997) AS given,
    CONCAT('Family', seq DIV 2 % 5003) AS family, CONCAT('person', seq DIV 2, '@example.com') AS email,
    CONCAT('+1 415 ', 2000000 + seq DIV 2) AS phone, CONCAT(seq DIV 2 % 900, ' Mill Road') AS street,
    seq % 9000 / 100 AS total FROM seq_{first}_to_{last};
"""
USER_META = {
    "nickname": "given", "first_name": "given", "last_name": "family", "description": "''", "rich_editing": "'true'",
    "admin_color": "'fresh'", "wp_capabilities": """'a:1:{s:8:"customer";b:1;}'""", "wp_user_level": "0",
    "billing_phone": "phone", "billing_address_1": "street", "billing_city": "'Lund'", "billing_email": "email",
    "paying_customer": "1", "wc_last_active": "1700000000 + id", "session_tokens": "MD5(id)",
}  # fmt: skip
ORDER_META = {
    "_customer_user": "id", "_order_total": "total", "_order_currency": "'USD'", "_order_key": "MD5(-id)",
    "_billing_email": "email", "_billing_first_name": "given", "_billing_last_name": "family",
    "_billing_address_1": "street", "_billing_city": "'Lund'", "_payment_method": "'stripe'",
}  # fmt: skip


def meta(table, column, owner, values):
    """The statement that gives each customer, or their order, these key/value rows."""
    keys = ", ".join(f"'{key}'" for key in values)
    return f"""INSERT INTO {table} ({column}, meta_key, meta_value)
        SELECT STRAIGHT_JOIN {owner}, ELT(seq, {keys}), ELT(seq, {", ".join(values.values())})
        FROM people, seq_1_to_{len(values)} ORDER BY id;"""


WOOCOMMERCE = f"""
INSERT INTO wp_users (ID, user_login, user_pass, user_nicename, user_email, user_registered, display_name)
    SELECT id, CONCAT('user', id), CONCAT('$P$B', MD5(id)), CONCAT('user', id), email, NOW(), given FROM people;
{meta("wp_usermeta", "user_id", "id", USER_META)}
INSERT INTO wp_posts (ID, post_author, post_type, post_status, post_date)
    SELECT sale, 1, 'shop_order', 'wc-completed', NOW() FROM people;
{meta("wp_postmeta", "post_id", "sale", ORDER_META)}
INSERT INTO wp_wc_customer_lookup (customer_id, user_id, username, first_name, last_name, email)
    SELECT id + 1000000, id, CONCAT('user', id), given, family, email FROM people;
INSERT INTO wp_wc_order_stats (order_id, customer_id, total_sales, status)
    SELECT sale, id + 1000000, total, 'wc-completed' FROM people;
"""
ORDER_TABLES = """
INSERT INTO wp_wc_orders (id, type, status, currency, total_amount, customer_id, billing_email)
    SELECT sale, 'shop_order', 'wc-completed', 'USD', total, id, email FROM people;
"""
MAGENTO = """
INSERT INTO customer_entity (entity_id, website_id, store_id, group_id, email, firstname, lastname, default_billing)
    SELECT id, 1, 1, 1, CONCAT(id % 2, email), given, family, id FROM people;
INSERT INTO customer_address_entity (entity_id, parent_id, firstname, lastname, street, city, country_id, telephone)
    SELECT id, id, given, family, street, 'Lund', 'SE', phone FROM people;
INSERT INTO customer_grid_flat (entity_id, name, email) SELECT id, given, email FROM people;
INSERT INTO customer_log (customer_id, last_login_at) SELECT id, NOW() FROM people;
INSERT INTO quote (entity_id, store_id, customer_id, is_active) SELECT sale, 1, id, 0 FROM people;
INSERT INTO sales_order (entity_id, increment_id, store_id, customer_id, quote_id, customer_email, grand_total,
        base_grand_total, order_currency_code, base_currency_code)
    SELECT sale, 100000000 + id, 1, id, sale, email, total, total, 'USD', 'USD' FROM people;
INSERT INTO sales_order_address (entity_id, parent_id, customer_id, customer_address_id, address_type, street)
    SELECT sale, sale, id, id, 'billing', street FROM people;
INSERT INTO sales_order_grid (entity_id, increment_id, store_id, customer_id)
    SELECT sale, 100000000 + id, 1, id FROM people;
"""
ROWS = {
    "woocommerce_hpos": WOOCOMMERCE + ORDER_TABLES,
    "woocommerce_legacy": WOOCOMMERCE,
    "magento2": MAGENTO,
}


def filled(server, name, folder, customers):
    """Return the URL of a shop, which is made unless the server has it."""
    database = dumps.MySQLDump(server, f"{'large' if folder else 'shaped'}_{name}_{customers}")
    if not servers.run(server, "SHOW DATABASES LIKE %s", [database.name]):
        if folder:
            database.load(folder / f"{name}.mysql.sql")
        else:
            schema = shaped_schemas.magento() if name == "magento2" else shaped_schemas.woocommerce()
            servers.run(server, f"CREATE DATABASE {database.name} COLLATE utf8mb4_unicode_ci")
            servers.run(database.url, "".join(schema))
        servers.run(
            database.url, PEOPLE.format(first=FIRST, last=FIRST + customers - 1) + ROWS[name].rstrip(";\n")
        )
        tables = shops.Shop("mysql", database.url).tables()
        servers.run(database.url, f"ANALYZE TABLE {', '.join(tables)}")
    return database.url.render_as_string(hide_password=False)


@contextmanager
def indexed(url, statements):
    """Give a shop some indexes for the length of the block."""
    listing = (
        "SELECT table_name, index_name FROM information_schema.statistics WHERE table_schema = DATABASE()"
    )
    stock = set(servers.run(url, listing))
    try:
        for statement in statements:
            servers.run(url, statement)
        yield
    finally:
        for table, index in set(servers.run(url, listing)) - stock:
            servers.run(url, f'DROP INDEX "{index}" ON "{table}"')


def run(url, customers):
    """Return the seconds to connect, to rehearse, to decide, to apply and under lock, and the plan's notes."""
    seconds = []

    def timed(verb, *arguments, **options):
        started = time.perf_counter()
        result = verb(*arguments, **options)
        seconds.append(time.perf_counter() - started)
        return result

    kept = range(FIRST, FIRST + customers, customers // MERGES)
    with tempfile.TemporaryDirectory() as home, Workspace(home) as workspace:
        timed(workspace.connect, "shop", url, allow_effects=True)
        plan = timed(workspace.propose, "shop", shops.merges(*((key, key + 1) for key in kept)))
        answers = {conflict.id: ANSWERS[conflict.kind] for conflict in plan.conflicts}
        plan = timed(workspace.resolve, plan.id, answers, by="benchmark", reason="checked")
        plan = shops.decide(workspace, plan, **ANSWERS)
        seconds.append(timed(shops.apply, workspace, plan).lock_seconds)
        shops.undo(workspace, plan)
    return seconds, [note.message for note in plan.notes]


def print_row(title, url, options):
    """Print the medians of some runs, and return the statements of the indexes that the plan asks for."""
    runs, notes = zip(*(run(url, options.customers) for _ in range(options.runs)), strict=True)
    medians = map(statistics.median, zip(*runs, strict=True))
    print(f"| {title} | {' | '.join(f'{median:.2f}' for median in medians)} |", flush=True)
    return [note[note.index("ALTER TABLE") :] for note in notes[0] if note.startswith("No index")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", choices=ROWS, action="append")
    parser.add_argument("--server")
    parser.add_argument("--customers", type=int, default=200_000)
    parser.add_argument("--runs", type=int, default=RUNS)
    options = parser.parse_args()
    if not options.server and (servers.skip_reason("mysql") or not servers.MySQL().is_mariadb):
        print("WooCommerce and Magento are left out, since MariaDB is not installed.")
        return
    with ExitStack() as stack:
        server = options.server or stack.enter_context(servers.MySQL(durable=True)).url("mysql")
        print("| Shop | Connect | Rehearse | Decide | Apply | Lock |\n|---|--:|--:|--:|--:|--:|")
        for name in options.only or ROWS:
            url = filled(server, name, options.folder, options.customers)
            if statements := print_row(name, url, options):
                with indexed(url, statements):
                    print_row(f"{name}, indexed", url, options)


if __name__ == "__main__":
    main()
