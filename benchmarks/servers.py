"""Whether the cost of 100 merges on a server follows the merges or the size of the shop.

python benchmarks/servers.py [postgresql] [mysql]

It starts a throwaway server with its default settings, so every commit is synced. Exits with 1 if the large shop
takes more than twice as long as the small one, or if a lock is held for a second.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from rehearsal import Workspace

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import servers

SIZES = (10_000, 1_000_000)
MERGES, RUNS = 100, 7

# Customers 2n and 2n + 1 are one person. Each has two orders and a tag, which collides with the other's.
SHOP = """
CREATE TABLE digits (d INT);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(80), email VARCHAR(80));
INSERT INTO customers SELECT n, 'Ada Lind', CONCAT('ada', n - n % 2, '@example.com')
    FROM (SELECT {number} AS n FROM {digits}) numbers ORDER BY n;
DROP TABLE digits;
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT NOT NULL, total DECIMAL(10, 2));
INSERT INTO orders SELECT id, id, 12.50 FROM customers;
INSERT INTO orders SELECT id + {size}, id, 7.99 FROM customers;
CREATE INDEX by_customer ON orders (customer_id);
CREATE TABLE tags (customer_id INT, tag VARCHAR(20), PRIMARY KEY (customer_id, tag));
INSERT INTO tags SELECT id, 'newsletter' FROM customers;
{trusting}
ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers (id);
ALTER TABLE tags ADD FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE CASCADE;
{analyse} customers, orders, tags
"""


def build(server: servers.Server, size: int) -> str:
    url, places, mysql = server.create_database(), range(len(str(size - 1))), server.dialect == "mysql"
    script = SHOP.format(
        size=size,
        number=" + ".join(f"d{n}.d * {10**n}" for n in places),
        digits=", ".join(f"digits d{n}" for n in places),
        trusting="SET foreign_key_checks = 0;" if mysql else "",
        analyse="ANALYZE TABLE" if mysql else "ANALYZE",
    )
    servers.run(url, script)
    return url


def merge(workspace: Workspace, size: int, run: int) -> tuple[float, float, float]:
    """Seconds to rehearse, to apply, and under lock. Each run takes other customers, spread over the shop."""
    kept = range(2 * run, size, size // MERGES)
    started = time.perf_counter()
    plan = workspace.propose(str(size), {"merges": [{"keep": key, "remove": [key + 1]} for key in kept]})
    rehearsed = time.perf_counter()
    receipt = workspace.apply(plan.id, digest=plan.digest, by="benchmark")
    assert receipt.merges == MERGES and receipt.lock_seconds
    return rehearsed - started, time.perf_counter() - rehearsed, receipt.lock_seconds


def measure(dialect: str) -> bool:
    with (
        servers.KINDS[dialect](durable=True) as server,
        tempfile.TemporaryDirectory() as home,
        Workspace(home) as workspace,
    ):
        for size in SIZES:
            workspace.connect(str(size), url := build(server, size))
        print(servers.run(url, "SELECT version()")[0][0])
        # The sizes take turns, so that whatever else the machine is doing slows both alike.
        runs = [[merge(workspace, size, run) for size in SIZES] for run in range(RUNS)]
    totals, locks = [], []
    for size, timings in zip(SIZES, zip(*runs, strict=True), strict=True):
        rehearse, apply, lock = zip(*timings, strict=True)
        totals.append(statistics.median(map(sum, zip(rehearse, apply, strict=True))))
        locks.append(max(lock))
        print(
            f"{size:>9,} customers: rehearse {statistics.median(rehearse):.2f} s, "
            f"apply {statistics.median(apply):.2f} s, both {totals[-1]:.2f} s, longest lock {locks[-1]:.2f} s"
        )
    print(f"ratio {totals[1] / totals[0]:.2f}")
    return totals[1] <= 2 * totals[0] and max(locks) < 1


if __name__ == "__main__":
    results = [measure(dialect) for dialect in sys.argv[1:] or servers.DIALECTS]
    sys.exit(0 if all(results) else 1)
