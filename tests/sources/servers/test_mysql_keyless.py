"""Rows without a key, which InnoDB gives no address."""

import pytest

from support import servers
from support.shops import apply, merges, round_trip, undo

INDEXED = ", FOREIGN KEY (customer_id) REFERENCES customers (id)"
MAPPING = {"references": [{"table": "visits", "column": "customer_id"}]}


@pytest.fixture
def shop(mysql):
    return mysql


def add_visits(shop, rows, index=INDEXED):
    """Customer 2 has each page twice, and customer 1 every other page, so an undo moves only some copies."""
    visits = [(2, n) for n in range(rows)] * 2 + [(1, n) for n in range(0, rows, 2)] + [(3, 0)]
    shop.run(f"""
        DROP TABLE IF EXISTS visits;
        CREATE TABLE visits (customer_id INT, page INT(5) ZEROFILL, price DECIMAL(6, 2) ZEROFILL DEFAULT 1.5,
            note VARCHAR(9), twice INT AS (2 * page) {index});
        INSERT INTO visits (customer_id, page) VALUES {", ".join(map(str, visits))}""")
    return len(visits)


def rows_read(shop):
    counters = "SHOW GLOBAL STATUS WHERE variable_name IN ('Handler_read_next', 'Handler_read_rnd_next')"
    return sum(int(count) for _, count in servers.run(shop.location, counters))


@pytest.mark.parametrize("index", [INDEXED, ""], ids=["indexed", "not indexed"])
def test_the_rows_read_grow_with_the_rows_moved(workspace, shop, index):
    read = []
    for rows in (4, 80, 800):
        total, start = add_visits(shop, rows, index), rows_read(shop)
        with round_trip(workspace, shop, merges((1, 2)), MAPPING):
            assert shop.column("SELECT COUNT(*) FROM visits WHERE customer_id = 1") == [total - 1]
        read.append(rows_read(shop) - start)
        workspace.remove("shop")
    assert read[2] < 12 * read[1]


def test_copies_are_not_reinserted_where_a_trigger_would_fire(workspace, shop):
    add_visits(shop, 40)
    shop.run("CREATE TRIGGER mark BEFORE INSERT ON visits FOR EACH ROW SET NEW.note = 'new'")
    before = shop.dump()
    workspace.connect("shop", shop.location, allow_inert=True)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    undo(workspace, plan)
    assert shop.dump() == before


def test_rows_that_a_collation_takes_for_equal_are_each_written_once(workspace, shop):
    shop.run("""
        ALTER TABLE customers ADD code VARCHAR(9) UNIQUE; UPDATE customers SET code = CONCAT('c', id);
        CREATE TABLE tags (code VARCHAR(9), tag VARCHAR(9), FOREIGN KEY (code) REFERENCES customers (code));
        INSERT INTO tags VALUES ('c2', 'a'), ('C2', 'a'), ('C2', 'A'), ('c2', 'a '), ('c1', 'a'), ('c3', 'a')""")
    with round_trip(workspace, shop, merges((1, 2)), {"fields": {"code": "keep"}}):
        assert shop.column("SELECT code FROM tags") == ["c1"] * 5 + ["c3"]


def test_an_undo_tells_rows_apart_by_a_stamp(workspace, shop):
    shop.run(f"""
        CREATE TABLE visits (customer_id INT, came DATETIME ON UPDATE CURRENT_TIMESTAMP {INDEXED});
        INSERT INTO visits VALUES (1, '2020-01-01'), (2, '2021-01-01'), (1, '2022-01-01')""")
    with round_trip(workspace, shop, merges((1, 2))):
        assert shop.rows("SELECT customer_id, YEAR(came) FROM visits") == [(1, 2020), (1, 2021), (1, 2022)]


def test_an_undo_finds_a_row_as_the_first_release_left_it(workspace, shop):
    shop.run(f"""
        CREATE TABLE visits (customer_id INT, page VARCHAR(9) CHARACTER SET cp1251,
            came DATETIME ON UPDATE CURRENT_TIMESTAMP {INDEXED});
        INSERT INTO visits VALUES (2, x'D03F', '2021-01-01')""")
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    # That release stored D098 in its plan as D03F, and let the server stamp the row.
    shop.run("UPDATE visits SET page = x'D098'")
    undo(workspace, plan)
    assert shop.rows("SELECT customer_id, HEX(page) FROM visits") == [(2, "D098")]
