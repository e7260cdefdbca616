import pytest

from rehearsal import RehearsalError
from support.shops import apply, merges, round_trip, undo

MARK = {"customers": {"deleted": "gone", "removal": "mark"}}


@pytest.mark.parametrize("nullable", ["", "NOT NULL"])
def test_a_marked_customer_gives_up_the_unique_value_that_the_survivor_takes(workspace, empty, nullable):
    empty.run(
        f"""CREATE TABLE customers (id INTEGER PRIMARY KEY, email VARCHAR(60) {nullable} UNIQUE, phone VARCHAR(20),
            gone TIMESTAMP NULL);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id));
        INSERT INTO customers VALUES (1, 'a@example.com', '4155550110', NULL), (2, 'b@example.com', '4155550110', NULL);
        INSERT INTO orders VALUES (10, 2)"""
    )
    with round_trip(workspace, empty, merges((1, 2), take={"email": 2}), MARK, identity="same") as plan:
        freed = "merged-2@merged.invalid" if nullable else None
        assert empty.rows("SELECT id, email FROM customers") == [(1, "b@example.com"), (2, freed)]
        assert empty.column("SELECT id FROM customers WHERE gone IS NOT NULL") == [2]
        assert empty.column("SELECT customer_id FROM orders") == [1]
        assert [item.value for item in workspace.discarded(plan.id).items] == ["a@example.com"]


@pytest.mark.parametrize(
    ("column", "other", "marked"),
    [
        ("INTEGER NOT NULL DEFAULT 0", "0", "gone = 1"),
        ("TEXT DEFAULT 'N'", "'Y'", "gone = 'Y'"),
        ("INTEGER", "1700000000", "gone > 1700000000"),
        ("TEXT DEFAULT '0000-00-00 00:00:00'", "'2020-01-01 10:00:00'", "gone > '2021'"),
    ],
)
def test_the_mark_is_written_as_the_shop_writes_it(workspace, lite, column, other, marked):
    lite.run(f"ALTER TABLE customers ADD gone {column}; UPDATE customers SET gone = {other} WHERE id = 4")
    with round_trip(workspace, lite, merges((1, 2)), MARK):
        assert lite.column(f"SELECT id FROM customers WHERE {marked} AND id <> 4") == [2]


def test_a_marked_customer_follows_the_row_that_replaces_its_own(workspace, lite):
    lite.run(
        """CREATE TABLE places (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, line,
            UNIQUE (customer_id, line));
        INSERT INTO places VALUES (8, 1, 'Elm St'), (9, 2, 'Elm St');
        ALTER TABLE customers ADD gone BOOLEAN; ALTER TABLE customers ADD home REFERENCES places;
        UPDATE customers SET home = id + 7 WHERE id < 3"""
    )
    with round_trip(workspace, lite, merges((1, 2)), MARK, value="keep"):
        assert lite.rows("SELECT id, home, gone FROM customers WHERE id < 3") == [(1, 8, None), (2, 8, 1)]


def test_one_of_several_marking_merges_is_undone(workspace, lite):
    workspace.connect("shop", lite.run("ALTER TABLE customers ADD gone BOOLEAN").location, mapping=MARK)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    apply(workspace, plan)
    undo(workspace, plan, merges=[6])
    assert lite.column("SELECT id FROM customers WHERE gone") == [2]


def test_marking_needs_a_column(workspace, lite):
    with pytest.raises(RehearsalError, match="deleted"):
        workspace.connect("shop", lite.location, mapping={"customers": {"removal": "mark"}})
