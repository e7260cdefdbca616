"""MySQL is told which index to read a lookup's rows by."""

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
