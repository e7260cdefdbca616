"""MySQL is told which index to read a lookup's rows by."""

import pytest

from rehearsal.shop.schema import Reference
from rehearsal.sources import open_database


def rows_read(session):
    return sum(int(count) for _, count in session.query("SHOW SESSION STATUS LIKE 'Handler_read%next'"))


def test_an_attribute_is_found_by_its_owner_and_not_among_all_rows_of_its_key(mysql):
    rows = ", ".join(f"({n}, {n}, 'total')" for n in range(1, 2001))
    mysql.run(f"""
        CREATE TABLE meta (id INT PRIMARY KEY, order_id INT, name VARCHAR(9), note TEXT,
            KEY a (name), KEY b (order_id));
        INSERT INTO meta (id, order_id, name) VALUES {rows}""")
    reference = Reference("meta", ("order_id",), "orders", ("id",), (("name", "total"),))
    with open_database(mysql.location).read() as session:
        assert "meta" in session.schema.tables
        before = rows_read(session)
        assert session.reads.lookup(reference, [(10,), (20,)]) == [
            [(10, 10, "total", None)],
            [(20, 20, "total", None)],
        ]
        assert rows_read(session) - before < 500


@pytest.mark.parametrize(("indexed", "most"), [("name", 300), ("name, note(20)", 20)])
def test_an_owner_is_found_through_the_best_index_that_there_is(mysql, indexed, most):
    rows = ", ".join(f"({n}, 'key {n % 10}', '{n // 10}')" for n in range(2000))
    mysql.run(f"""
        CREATE TABLE meta (id INT PRIMARY KEY, name VARCHAR(9), note TEXT, KEY a ({indexed}));
        INSERT INTO meta VALUES {rows}""")
    reference = Reference("meta", ("note",), "customers", ("id",), (("name", "key 3"),), declared=False)
    with open_database(mysql.location).read() as session:
        assert "meta" in session.schema.tables
        before, asking = rows_read(session), rows_read(session)
        assert session.reads.lookup(reference, [(1,), (2,)]) == [[(13, "key 3", "1")], [(23, "key 3", "2")]]
        assert rows_read(session) - asking - (asking - before) < most


def test_keys_that_were_looked_up_in_a_savepoint_are_found_after_its_rollback(mysql):
    by_key = Reference.own("customers", ("id",))
    with open_database(mysql.location).read() as session:
        outside = session.reads.lookup(by_key, [(1,), (2,)])
        with session.savepoint(keep=False):
            assert session.reads.lookup(by_key, [(1,), (2,)]) == outside
            inside = session.reads.lookup(by_key, [(3,), (4,)])
        again = session.reads.lookup(by_key, [(1,), (2,)]) + session.reads.lookup(by_key, [(3,), (4,)])
    assert again == outside + inside
    assert [row[0] for [row] in again] == [1, 2, 3, 4]
