"""A small synthetic shop, and the proposals of its walkthrough."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from rehearsal.errors import RehearsalError, cannot_write

_MERGES = [(1, 2, "Same email and phone"), (3, 4, "Same name"), (5, 6, "Same email and phone")]

DELETION_ONLY: dict[str, Any] = {
    "merges": [{"keep": keep, "remove": [other], "reassign": False} for keep, other, _ in _MERGES]
}
"""Blocked, because it would orphan orders."""

WITH_ORDERS: dict[str, Any] = {
    "merges": [{"keep": keep, "remove": [other], "reason": reason} for keep, other, reason in _MERGES]
}
"""Needs review: 3 and 4 are namesakes, which raises the conflict `3:4`."""

LAST_PAIR: dict[str, Any] = {"merges": [{"keep": 7, "remove": [8], "reason": "Same email and phone"}]}
"""Ready at once, and left alone by the other two: a plan to make stale with an order for customer 8."""

_SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, phone TEXT, created_at TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    total_cents INTEGER NOT NULL CHECK (total_cents >= 0),
    placed_on TEXT
);
CREATE TABLE tags (
    customer_id INTEGER NOT NULL REFERENCES customers (id), tag TEXT NOT NULL, PRIMARY KEY (customer_id, tag)
);
INSERT INTO customers VALUES
    (1, 'Amara Okafor', 'amara.okafor@example.com', '+1 415 555 0132', '2024-02-11'),
    (2, 'amara  OKAFOR', 'Amara.Okafor@Example.com', '(415) 555-0132', '2025-06-03'),
    (3, 'Daniel Park', 'dan.park@example.org', '+1 212 555 0148', '2023-09-27'),
    (4, 'Daniel Park', 'dpark@example.net', '+1 312 555 0191', '2025-01-15'),
    (5, 'José Álvarez', 'jose.alvarez@example.com', '+1 305 555 0117', '2024-05-20'),
    (6, 'Jose Alvarez', 'jose.alvarez@example.com', '305.555.0117', '2025-08-08'),
    (7, 'Freya Lindqvist', 'freya@example.org', '+1 206 555 0163', '2024-11-02'),
    (8, 'Lindqvist, Freya', 'FREYA@example.org', '+1 (206) 555-0163', '2025-10-19'),
    (9, 'Priya Raman', 'priya.raman@example.com', '+1 617 555 0109', '2024-07-30'),
    (10, 'Noah Whitfield', 'noah.w@example.net', '+1 503 555 0126', '2025-03-14');
INSERT INTO orders VALUES
    (101, 1, 4250, '2024-02-11'), (102, 3, 12900, '2024-03-05'), (103, 5, 1899, '2024-05-20'),
    (104, 9, 7400, '2024-07-30'), (105, 1, 2315, '2024-10-09'), (106, 7, 5600, '2024-11-02'),
    (107, 4, 3150, '2025-01-15'), (108, 10, 990, '2025-03-14'), (109, 2, 8825, '2025-06-03'),
    (110, 6, 6475, '2025-08-08'), (111, 2, 1540, '2025-09-21'), (112, 8, 2780, '2025-10-19'),
    (113, 4, 10450, '2025-11-06'), (114, 5, 3399, '2025-11-28');
INSERT INTO tags VALUES (1, 'newsletter'), (2, 'newsletter'), (2, 'wholesale'), (9, 'newsletter');
"""


def create(path: Path) -> bool:
    """False if the path is taken: no file is ever replaced."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"BEGIN; {_SHOP} COMMIT;")
    except FileExistsError:
        return False
    except (OSError, sqlite3.Error) as error:
        with suppress(OSError):
            path.unlink()
        raise cannot_write(str(path), error) from None
    return True


def place_order(path: Path, customer: int | str) -> bool:
    """Whether there was such a customer."""
    order = (
        "INSERT INTO orders (customer_id, total_cents, placed_on) "
        "SELECT id, 1999, date('now') FROM customers WHERE id = ?"
    )
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as connection, connection:
            return connection.execute(order, (str(customer),)).rowcount == 1
    except sqlite3.Error as error:
        raise RehearsalError(
            "source_unavailable", f"Cannot write {path}: {error}. Make a new sample."
        ) from None
