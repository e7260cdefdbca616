"""A rehearsal on SQLite copies only the rows that it reads, and still ends as it would on the whole file."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.rules import Rule
from rehearsal.runtime import progress
from support.shops import Shop, apply, decide, evidence, merges, undo

TAKING_THE_CODE = merges((1, 2), take={"code": 2})


def coded(lite, index, stranger):
    """Customer 1 is to take the code of 2, who is in another store. Customer 6, in 1's store, is never read."""
    return lite.run(f"""
        ALTER TABLE customers ADD store INTEGER; ALTER TABLE customers ADD code TEXT;
        UPDATE customers SET store = 1 WHERE id = 1;
        UPDATE customers SET store = 2, code = 'ab' WHERE id = 2;
        UPDATE customers SET store = 1, code = '{stranger}' WHERE id = 6;
        CREATE UNIQUE INDEX {index}""")


def objection_of_sqlite(shop):
    with closing(sqlite3.connect(shop.location)) as connection:
        try:
            connection.execute("DELETE FROM customers WHERE id = 2")
            connection.execute("UPDATE customers SET code = 'ab' WHERE id = 1")
        except sqlite3.IntegrityError as error:
            return str(error)
    return None


@pytest.mark.parametrize(
    ("index", "stranger", "clashes"),
    [
        ("one ON customers (store, code)", "ab", True),
        ("one ON customers (store, code)", "AB", False),
        ("one ON customers (store DESC, code COLLATE NOCASE)", "AB", True),
        (
            "one ON customers (store, code); CREATE UNIQUE INDEX two ON customers (code COLLATE RTRIM, store)",
            "ab ",
            True,
        ),
        ('"it\'s (odd" ON [customers] (store, /* a, ) */ substr(lower(code), 1, 2) ASC)', "ABC", True),
        ("one ON customers (store, lower(code || ',)'))", "ABC", False),
        ("one ON customers (code) WHERE customers.store = 1 -- only here", "ab", True),
        ("one ON customers (store, code) WHERE id <> 6", "ab", False),
        ("one ON customers (store, code) WHERE id <> 1", "ab", False),
    ],
)
def test_a_unique_key_of_a_row_that_was_not_read_blocks_as_sqlite_would(
    workspace, lite, index, stranger, clashes
):
    objection = objection_of_sqlite(coded(lite, index, stranger))
    assert bool(objection) == clashes
    workspace.connect(
        "shop", lite.location, mapping={"fields": {"store": "keep"}, "customers": {"tenant": []}}
    )
    plan = decide(workspace, workspace.propose("shop", TAKING_THE_CODE), identity="same")
    if clashes:
        assert plan.status == "blocked"
        assert objection in evidence(plan)
    else:
        apply(workspace, plan)
        assert lite.column("SELECT code FROM customers WHERE id = 1") == ["ab"]


def test_a_table_with_the_applications_own_collation_is_rehearsed(workspace, lite):
    with closing(sqlite3.connect(lite.location)) as connection:
        connection.create_collation("LOCALIZED", lambda a, b: (a > b) - (a < b))
        connection.executescript("""
            CREATE TABLE notes (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers,
                body TEXT COLLATE LOCALIZED);
            INSERT INTO notes VALUES (1, 2, 'called')""")
    workspace.connect("shop", lite.location)
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert lite.rows("SELECT customer_id FROM notes") == [(1,)]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16be"])
def test_odd_tables_are_merged_and_restored(workspace, lite, tmp_path, encoding):
    with closing(sqlite3.connect(lite.location)) as connection:
        plain = "\n".join(connection.iterdump())
    shop = Shop("sqlite", tmp_path / "odd.sqlite").run(f"""
        PRAGMA encoding = '{encoding}'; {plain}
        create  table main."a ""b" (customer_id INTEGER REFERENCES customers, tag TEXT, PRIMARY KEY (customer_id, tag))
            WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS Visits (customer_id INTEGER REFERENCES customers, weight);
        CREATE INDEX main.by_visitor ON VISITS (customer_id);
        INSERT INTO "a ""b" VALUES (1, 'é'), (2, 'é'), (2, 'ü'), (3, 'ü');
        INSERT INTO Visits VALUES (2, 1), (2, 1), (2, 1.0), (3, 1)""")
    before = shop.dump()
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    assert shop.rows('SELECT * FROM "a ""b"') == [(1, "é"), (1, "ü"), (3, "ü")]
    assert shop.column("SELECT customer_id FROM Visits") == [1, 1, 1, 3]
    undo(workspace, plan)
    assert shop.dump() == before


class SeesCopies(Rule):
    name = "sees-copies"

    def __init__(self, home):
        self.home, self.seen = home, []

    def check(self, merge):
        self.seen.append(any(self.home.glob("copies/*/*.sqlite")))
        return ()


@pytest.mark.parametrize("scope", ["touched", "database"])
def test_the_file_is_copied_once_for_each_state(lite, tmp_path, scope):
    rule = SeesCopies(tmp_path / "home")
    lite.run("PRAGMA journal_mode = WAL")
    with Workspace(rule.home, rules=[rule]) as workspace:
        workspace.connect("shop", lite.location, scope=scope)
        first, second = (workspace.propose("shop", merges((1, 2))) for _ in range(2))
        assert second.digest == first.digest
        status = Path(lite.location).stat()
        lite.run("UPDATE orders SET total_cents = 5001 WHERE id = 70")
        os.utime(lite.location, ns=(status.st_atime_ns, status.st_mtime_ns))
        third = workspace.propose("shop", merges((1, 2)))
        assert [plan.before.revenue[0].amount for plan in (second, third)] == ["10699", "10700"]
        apply(workspace, workspace.propose("shop", merges((6, 7))))
    assert rule.seen == [True, False, True, False]


@pytest.mark.parametrize(("padding", "copied"), [(0, [True, True]), (500_000, [True, False])])
def test_without_wal_only_a_plan_that_is_small_beside_its_file_is_rehearsed_in_place(
    workspace, lite, padding, copied
):
    lite.run(f"CREATE TABLE pictures (data); INSERT INTO pictures VALUES (zeroblob({padding}))")
    workspace.connect("shop", lite.location)
    seen = []

    def look(stage):
        if stage == "Checking":
            seen.append(any(workspace.home.glob("copies/*/*.sqlite")))

    with progress.listen(look):
        first, second = (workspace.propose("shop", merges((1, 2))) for _ in range(2))
    assert (seen, second.digest) == (copied, first.digest)
    apply(workspace, second)


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_the_shop_takes_an_order_while_a_rule_runs(lite, tmp_path, mode):
    class Orders(Rule):
        name = "orders"

        def check(self, merge):
            if armed:
                with closing(sqlite3.connect(lite.location, timeout=0)) as shop, shop:
                    shop.execute("INSERT INTO orders VALUES (99, 3, 1)")
            return ()

    lite.run(f"PRAGMA journal_mode = {mode}; CREATE TABLE pictures AS SELECT zeroblob(500000)")
    with Workspace(tmp_path / "home", rules=[Orders]) as workspace:
        workspace.connect("shop", lite.location, scope="touched")
        for armed in (False, True):  # noqa: B007
            plan = workspace.propose("shop", merges((1, 2)))
        assert (plan.status, plan.before.orders) == ("ready", 6)
    assert lite.column("SELECT count(*) FROM orders") == [7]


@pytest.mark.parametrize(
    "script",
    [
        """CREATE TABLE t (customer_id INTEGER REFERENCES customers, k);
        INSERT INTO t VALUES (3, 1), (3, 1), (1, 1), (2, 1);
        CREATE UNIQUE INDEX i ON t (customer_id, k) WHERE rowid > 2""",
        """CREATE TABLE t (customer_id INTEGER REFERENCES customers, k); INSERT INTO t VALUES (1, 1), (2, 1);
        CREATE UNIQUE INDEX i ON t (customer_id) WHERE main.t.k = 1""",
        """CREATE TABLE t (customer_id INTEGER REFERENCES customers, desc); INSERT INTO t VALUES (1, 'a'), (2, 'a');
        CREATE UNIQUE INDEX i ON t (customer_id || desc)""",
        """CREATE TABLE t (customer_id INTEGER REFERENCES customers); INSERT INTO t VALUES (1);
        ALTER TABLE customers ADD known VARCHAR(5) DEFAULT TRUE""",
        """CREATE TABLE t (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, b TEXT);
        INSERT INTO t VALUES (1, 2, NULL); PRAGMA writable_schema = ON;
        UPDATE sqlite_master SET sql = replace(sql, 'b TEXT', 'b TEXT NOT NULL') WHERE name = 't'""",
    ],
)
def test_a_definition_that_depends_on_its_place_is_honoured(workspace, lite, script):
    workspace.connect("shop", lite.run(script).location)
    apply(
        workspace,
        decide(workspace, workspace.propose("shop", merges((1, 2))), collision="keep", irreversible="accept"),
    )
    assert lite.column("SELECT customer_id FROM t WHERE customer_id < 3") == [1]


def test_a_wrong_survey_cannot_be_applied_and_refreshing_replaces_it(workspace, lite):
    workspace.connect("shop", lite.location)
    workspace.propose("shop", merges((6, 7)))
    [survey] = (workspace.home / "surveys").iterdir()
    survey.write_text(survey.read_text().replace('"orders":"', '"orders":"0'))
    plan = workspace.propose("shop", merges((1, 2)))
    with pytest.raises(RehearsalError, match="Rows of orders have changed"):
        apply(workspace, plan)
    assert apply(workspace, workspace.refresh(plan.id)).merges == 1


@pytest.mark.parametrize(
    "damage", [lambda path: path.write_bytes(b'\xff{"tok'), lambda path: shutil.rmtree(path.parent)]
)
def test_a_damaged_survey_is_made_again(workspace, lite, damage):
    workspace.connect("shop", lite.location)
    first = workspace.propose("shop", merges((1, 2)))
    damage(*(workspace.home / "surveys").iterdir())
    assert workspace.propose("shop", merges((1, 2))).digest == first.digest
