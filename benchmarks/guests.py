"""Finding guest orders among a million orders on SQLite, and what they add to a plan.

    python benchmarks/guests.py [--orders 1000000]

A fifth as many customers as orders. Three orders in ten are guests', and a third of those have a customer's email.
The benchmark fails unless it finds exactly the orders that were made to match.
"""

import argparse
import platform
import resource
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from rehearsal import Workspace

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total_cents INTEGER,
    email TEXT, billing_name TEXT, billing_street TEXT
);
INSERT INTO customers
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {customers})
SELECT i, 'Given' || i || ' Family', 'person' || i || '@example.com' FROM n;
INSERT INTO orders
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {orders}),
    buyers AS (SELECT i, 1 + i / 10 * 7919 % {customers} AS buyer FROM n)
SELECT i, iif(i % 10 < 3, NULL, buyer), i * 104729 % 50000,
    iif(i % 10 IN (1, 2), 'stranger' || i, iif(i % 20, 'person', ' Person') || buyer) || '@example.com',
    'Given' || buyer || ' Family', buyer % 200 || ' High Street'
FROM buyers;
CREATE INDEX orders_customer ON orders (customer_id);
"""


def timed(what, work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    print(f"| {what} | {time.perf_counter() - wall:.2f} | {time.process_time() - cpu:.2f} |", flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--orders", type=int, default=1_000_000)
    orders = parser.parse_args().orders
    customers = orders // 5
    with tempfile.TemporaryDirectory() as root, Workspace(Path(root) / "home") as workspace:
        with closing(sqlite3.connect(path := Path(root) / "shop.sqlite")) as shop:
            shop.executescript(SHOP.format(customers=customers, orders=orders))
        workspace.connect("shop", path)
        workspace.connect("blind", path, mapping={"guests": {"email": []}})
        print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {orders:,} orders\n")
        print("| Step | Seconds | CPU seconds |\n|---|--:|--:|")
        total = timed("Find them, and show the first page", lambda: workspace.guest_orders("shop")).total
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
            2**20 if sys.platform == "darwin" else 2**10
        )
        timed("Another page", lambda: workspace.guest_orders("shop", offset=total // 2))
        found = timed(
            "Every item, with its evidence", lambda: workspace.guest_orders("shop", limit=total).items
        )
        expected = {(order, 1 + order // 10 * 7919 % customers) for order in range(10, orders + 1, 10)}
        assert {(order, item.customer) for item in found for order in item.orders} == expected
        merge = {"merges": [{"keep": found[0].customer, "remove": [found[1].customer]}]}
        timed("Rehearse one merge, without [guests]", lambda: workspace.propose("blind", merge))
        plan = timed("The same, noting its guest orders", lambda: workspace.propose("shop", merge))
        assert any("Unclaimed" in note.message for note in plan.notes)
        claims = [{"customer": item.customer, "orders": item.orders} for item in found[:1000]]
        timed("Rehearse one claim", lambda: workspace.propose("shop", {"claims": claims[:1]}))
        plan = timed("Rehearse 1,000 claims", lambda: workspace.propose("shop", {"claims": claims}))
        timed("Apply those", lambda: workspace.apply(plan.id, digest=plan.digest, by="benchmark"))
        print(f"\n{len(expected):,} orders of {total:,} customers found, at a peak of {peak:.0f} MB")


if __name__ == "__main__":
    main()
