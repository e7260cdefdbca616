"""The finder on generated shops whose duplicates are known, through the public interface."""

import runpy
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import combinations
from pathlib import Path

import pytest

from rehearsal.matching import search

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def make_shop(workspace, path, module, generator, count):
    """Connects a shop of generated customers, and returns whose each key is."""
    made = runpy.run_path(BENCHMARKS / f"{module}.py")
    columns, rows = made["COLUMNS"], list(made[generator](seed=7).rows(count))
    with closing(sqlite3.connect(path)) as shop, shop:
        shop.execute(f"CREATE TABLE customers (id INTEGER PRIMARY KEY, {' TEXT, '.join(columns)} TEXT)")
        shop.execute(
            "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id))"
        )
        shop.executemany(
            f"INSERT INTO customers VALUES (NULL{', ?' * len(columns)})",
            [[row[name] for name in columns] for _, row in rows],
        )
    workspace.connect("shop", str(path))
    return {key: label for key, (label, _) in enumerate(rows, 1)}


@pytest.mark.parametrize(("module", "generator"), [("people", "People"), ("firms", "Firms")])
def test_likely_groups_are_right_and_scores_read_as_chances(workspace, tmp_path, module, generator):
    labels = make_shop(workspace, tmp_path / "shop.sqlite", module, generator, 5_000)
    groups = workspace.find("shop")
    likely = [group for group in groups if group.tier == "likely"]
    review = groups[len(likely) :]
    pairs = [labels[a] == labels[b] for group in likely for a, b in combinations(group.customers, 2)]
    true_pairs = sum(size * (size - 1) // 2 for size in Counter(labels.values()).values())
    assert sum(pairs) / len(pairs) >= 0.97
    assert sum(pairs) / true_pairs >= 0.88
    for tier in (likely, review):
        scores = [group.score for group in tier]
        right = [len({labels[key] for key in group.customers}) == 1 for group in tier]
        assert scores == sorted(scores, reverse=True)
        assert sum(scores) / len(tier) == pytest.approx(sum(right) / len(tier), abs=0.05)


def test_after_a_few_changes_only_those_customers_are_compared_again(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "SMALLEST_SHOP", 1_000)
    path = tmp_path / "shop.sqlite"
    make_shop(workspace, path, "people", "People", 2_000)
    before = [group.customers for group in workspace.find("shop") if group.tier == "likely"]
    broken, grown = [group for group in before if len(group) == 2][:2]
    with closing(sqlite3.connect(path)) as shop, shop:
        shop.execute("DELETE FROM customers WHERE id = ?", broken[:1])
        shop.execute(
            "INSERT INTO customers SELECT 0, first_name, last_name, email, phone, birth_date, street, city, postcode "
            "FROM customers WHERE id = ?",
            grown[:1],
        )
    monkeypatch.delattr(search.Model, "learn")
    after = {group.customers for group in workspace.find("shop") if group.tier == "likely"}
    assert after == set(before) - {broken, grown} | {(0, *grown)}
    stored = b"".join(file.read_bytes() for file in workspace.home.glob("found/**/*") if file.is_file())
    assert b"example" not in stored


def test_a_damaged_baseline_only_costs_a_full_search(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "SMALLEST_SHOP", 100)
    make_shop(workspace, tmp_path / "shop.sqlite", "people", "People", 300)
    before = [group.customers for group in workspace.find("shop")]
    for file in (*workspace.home.glob("found/*/*.jsonl"), *workspace.home.glob("found/*/*/*.pairs")):
        file.write_bytes(file.read_bytes()[:-9])
    assert [group.customers for group in workspace.find("shop")] == before
