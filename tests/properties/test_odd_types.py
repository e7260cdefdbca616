"""Every value of every odd type keeps its stored bytes when it is moved, taken, deleted and restored."""

from support import odd_types, oracle, shops
from support.oracle import Link, Map

CUSTOMERS = range(1, 8)


def filled(shop):
    """Give a column of each type to the customers, the orders and a table with no key. Returns the columns."""
    types = {f"detail_{n}": odd for n, odd in enumerate(odd_types.ALL[shop.dialect])}
    columns = ", ".join(f"{name} {odd.name}" for name, odd in types.items())
    link = "FOREIGN KEY (customer_id) REFERENCES customers (id)"
    script = [
        odd_types.PREPARATION.get(shop.dialect, ""),
        f"CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(20), email VARCHAR(20), {columns})",
        f"CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, {columns}, {link})",
        f"CREATE TABLE notes (customer_id INTEGER, {columns}, {link})",
    ]
    for key in CUSTOMERS:
        # Customer 2 has the first of each type's values, which is often the hardest.
        values = ", ".join(odd.values[(key - 2) % len(odd.values)] for odd in types.values())
        script += [
            f"INSERT INTO customers VALUES ({key}, 'Ines Duarte', 'ines@example.com', {values})",
            f"INSERT INTO orders VALUES ({key}, {key}, {values})",
            f"INSERT INTO notes VALUES ({key}, {values})",
        ]
    shop.run(";".join(script))
    return list(types)


def test_no_value_changes_in_a_merge_and_its_undo(trial):
    workspace, shop = trial
    columns = filled(shop)
    links = [Link(table, ("customer_id",), "customers", ("id",)) for table in ("orders", "notes")]
    odd = frozenset((table, name) for table in shop.tables() for name in columns)
    about = Map("customers", "id", "orders", links, odd)
    before = oracle.Snapshot.of(shop, about)
    workspace.connect("shop", shop.location)

    plan = workspace.propose("shop", shops.merges(CUSTOMERS, take=dict.fromkeys(columns, 2)))
    plan = shops.decide(workspace, plan, value="keep", collision="both", reference="ignore")
    shops.apply(workspace, plan)
    after = oracle.Snapshot.of(shop, about)
    oracle.assert_merged(workspace, plan, about, before, after)
    (survivor,), donor = after.stored["customers"], before.stored["customers"][1]
    assert {name: survivor[name] for name in columns} == {name: donor[name] for name in columns}

    shops.undo(workspace, plan)
    oracle.assert_same(before, oracle.Snapshot.of(shop, about))
