"""Rehearsing and applying, beside a careful hand-written script on the same SQLite file.

    python benchmarks/speed.py [--sizes 10000 100000 1000000] [--runs 5]

Each step runs in a process of its own, which gives its peak memory. Imports are not timed, except in the
two whole-process figures at the end.
"""

import argparse
import json
import platform
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, phone TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id), total_cents INTEGER NOT NULL
);
-- Every hundredth customer repeats the one before, as a person would type it a second time.
INSERT INTO customers
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {size})
SELECT i,
    iif(i % 100, 'Given' || i || ' Family' || i % 5003, 'given' || (i - 1) || '  FAMILY' || (i - 1) % 5003),
    iif(i % 100, 'person' || i, 'Person' || (i - 1)) || '@example.com',
    iif(i % 100, '+1 415 ' || (2000000 + i), '+1 (415) ' || (1999999 + i))
FROM n;
INSERT INTO orders
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5 * {size})
SELECT i, 1 + i * 7919 % {size}, i * 104729 % 50000 FROM n;
"""
STEPS = ("script", "rehearse database", "apply database", "rehearse touched", "apply touched")


def pairs(size):
    return [(key, key - 1) for key in range(100, size + 1, 100)]


def script(folder, size):
    """Back the file up, read every row once, and merge with set-based SQL. It checks nothing."""
    with closing(sqlite3.connect(folder / "shop.sqlite", isolation_level=None)) as shop:
        with closing(sqlite3.connect(folder / "backup.sqlite")) as backup:
            shop.backup(backup)
        for table in ("customers", "orders"):
            for _ in shop.execute(f"SELECT * FROM {table}"):
                pass
        bare_merge(shop, size)


def bare_merge(shop, size):
    shop.execute("BEGIN IMMEDIATE")
    shop.execute("CREATE TEMP TABLE map (old INTEGER PRIMARY KEY, new INTEGER)")
    shop.executemany("INSERT INTO map VALUES (?, ?)", pairs(size))
    shop.execute(
        "UPDATE orders SET customer_id = (SELECT new FROM map WHERE old = customer_id) "
        "WHERE customer_id IN (SELECT old FROM map)"
    )
    shop.execute("DELETE FROM customers WHERE id IN (SELECT old FROM map)")
    shop.execute("COMMIT")


def step(name, folder, size):
    from rehearsal import Workspace

    verb, _, scope = name.partition(" ")
    proposal = {"merges": [{"keep": keep, "remove": [other]} for other, keep in pairs(size)]}
    with Workspace(folder / "home") as workspace:
        workspace.connect("shop", folder / "shop.sqlite", scope=scope or None)
        plan = workspace.plans().items[0] if verb == "apply" else None
        started, lock = time.perf_counter(), None
        if verb == "script":
            script(folder, size)
        elif verb == "rehearse":
            assert workspace.propose("shop", proposal).status == "ready"
        else:
            lock = workspace.apply(plan.id, digest=plan.digest, by="benchmark").lock_seconds
        seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({"seconds": seconds, "lock": lock, "megabytes": peak}))


def start_afresh(folder, original):
    """Empty the folder, and put a copy of the shop in it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with closing(sqlite3.connect(original)) as old, closing(sqlite3.connect(folder / "shop.sqlite")) as new:
        old.backup(new)


def measure(root, size, runs):
    with closing(sqlite3.connect(original := root / f"{size}.sqlite")) as shop:
        shop.executescript(SHOP.format(size=size))
    results, outcomes, folder = {name: [] for name in STEPS}, set(), root / "run"
    for name in STEPS * runs:
        if not name.startswith("apply"):
            start_afresh(folder, original)
        command = [sys.executable, __file__, "--step", name, str(folder), str(size)]
        results[name].append(json.loads(subprocess.check_output(command)))
        if not name.startswith("rehearse"):
            with closing(sqlite3.connect(folder / "shop.sqlite")) as shop:
                query = "SELECT (SELECT sum(id) FROM customers), sum(id * customer_id % 1009) FROM orders"
                outcomes.add(shop.execute(query).fetchone())
    assert len(outcomes) == 1, "the script and Rehearsal must end with the same rows"
    return {
        name: {part: statistics.median(run[part] or 0 for run in found) for part in found[0]}
        for name, found in results.items()
    }


def whole_process(root, runs):
    command = [sys.executable, "-m", "rehearsal", "--home", str(root / "home")]
    subprocess.run([*command, "demo"], check=True, capture_output=True, stdin=subprocess.DEVNULL)
    (root / "proposal.json").write_text('{"merges": [{"keep": 7, "remove": [8]}]}')
    for arguments in (["--help"], ["propose", "sample", str(root / "proposal.json")]):
        times = []
        for _ in range(runs):
            started = time.perf_counter()
            subprocess.run([*command, *arguments], check=True, capture_output=True)
            times.append(time.perf_counter() - started)
        print(f"rehearsal {arguments[0]}: {statistics.median(times):.2f} s as a whole process")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        return step(options.step[0], Path(options.step[1]), int(options.step[2]))
    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, medians of {options.runs}\n")
    print(
        "| Customers | Step | Seconds | Times the script | Lock held, s | Peak MB |\n|--:|---|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as root:
        for size in options.sizes:
            results = measure(Path(root), size, options.runs)
            for name, found in results.items():
                ratio = found["seconds"] / results["script"]["seconds"]
                lock = f"{found['lock']:.2f}" if found["lock"] else ""
                figures = f"{found['seconds']:.2f} | {ratio:.2f} | {lock} | {found['megabytes']:.0f}"
                print(f"| {size:,} | {name} | {figures} |", flush=True)
        print()
        return whole_process(Path(root), options.runs)


if __name__ == "__main__":
    main()
