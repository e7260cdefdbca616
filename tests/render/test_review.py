import re
import sqlite3
from contextlib import closing

import pytest

from rehearsal import Workspace
from rehearsal.render import plan as render
from rehearsal.render import sections

SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT, nickname TEXT, password TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, total_cents INTEGER);
"""


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "home") as opened:
        yield opened


def propose(workspace, customers, **more):
    """Each odd customer is kept, and the next one removed."""
    path = workspace.home.parent / "shop.sqlite"
    with closing(sqlite3.connect(path)) as shop, shop:
        shop.executescript(SCHEMA)
        shop.executemany("INSERT INTO customers VALUES (NULL, ?, ?, ?, 'hunter2')", customers)
        shop.execute("INSERT INTO orders SELECT id + 100, id, 250 FROM customers")
    workspace.connect("shop", path)
    merges = [{"keep": key, "remove": [key + 1], **more} for key in range(1, len(customers), 2)]
    return workspace.propose("shop", {"merges": merges})


def test_a_review_shows_takes_conflicts_rows_and_discarded_values(workspace):
    customers = [("Ann Lee", "ann@example.com", "annie"), ("Ann Lee", "lee@example.org", "al")]
    plan = propose(workspace, customers, take={"nickname": 2})
    shown = render.review(workspace, plan).plain()
    assert "! Customer 1 takes nickname from customer 2: annie -> al" in shown
    assert re.search(r"! email +ann@example.com +lee@example.org", shown)
    assert "~ orders id=102  customer_id: 2 -> 1" in shown
    assert re.search(r"sum of total_cents +500 unchanged", shown)
    assert "lee@example.org" in shown.partition("Discarded values")[2]
    assert all(effect[:40] in shown for effect in plan.conflicts[0].effects.values())
    assert "hunter2" not in shown


def test_customers_and_proposers_cannot_write_on_the_terminal(workspace):
    odd = "\x1b[2J\u202e[red]\nApply it: rm"
    plan = propose(workspace, [(odd, "a@example.com", odd), ("Bo", odd, "b")], reason=odd)
    lines = render.review(workspace, plan).plain().split("\n")
    assert all(line.isprintable() and not line.startswith("Apply it") for line in lines)
    assert r"\x1b[2J\u202e[red]" in "".join(lines)


def test_a_large_plan_is_a_short_review_with_counts_and_ways_to_see_more(workspace):
    plan = propose(workspace, [(f"Ann {n // 2}", f"a{n // 2}@example.com", f"n{n}") for n in range(600)])
    shown = render.review(workspace, plan).plain()
    assert len(shown.splitlines()) < 220
    assert re.search(r"300 +value +customers +nickname", shown)
    assert "Showing 1 of 300: one of each sort." in shown
    assert "- customers id=2 " in shown and "~ orders id=102 " in shown
    assert f"rehearsal review {plan.id} --show changes\n" in shown
    assert "with 300 open conflicts\nRows: 300 to update, 300 to delete, 0 to insert." in shown
    assert f"rehearsal resolve {plan.id} --kind value --column nickname --choice CHOICE" in shown
    only = sections.Filter(column="NICKNAME", customer="8")
    assert [item.merge for item in sections.fetch(workspace, plan, "conflicts", only, 0, 50).items] == [7]


def test_a_bulk_answer_is_one_line_of_the_plan_that_it_makes(workspace):
    plan = propose(workspace, [(f"Ann {n // 2}", f"a{n // 2}@example.com", f"n{n}") for n in range(60)])
    assert "provisional" in render.outcome(plan).plain()
    shown = render.outcome(
        workspace.resolve_all(plan.id, "keep", kind="value", by="Bo", reason="older")
    ).plain()
    assert re.search(r"30 +value +keep +Bo +older", shown)
    assert "provisional" not in shown


def test_hints_start_with_the_readers_own_prefix(workspace):
    plan = propose(workspace, [("Ann Lee", "ann@example.com", ""), ("Ann Lee", "ann@example.com", "")])
    assert render.outcome(plan, prefix="/rehearsal").plain().endswith(f": /rehearsal apply {plan.id}")
