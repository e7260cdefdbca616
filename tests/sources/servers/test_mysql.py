import pytest
import sqlalchemy as sa

from rehearsal import RehearsalError
from support import servers
from support.shops import Shop, apply, decide, evidence, kinds, merges, names, round_trip, undo

TRIGGER = "CREATE TRIGGER audit_it BEFORE UPDATE ON orders FOR EACH ROW SET NEW.total_cents = 0"


@pytest.fixture
def shop(mysql):
    return mysql


@pytest.fixture
def crm(shop):
    """Another database, whose calls refer to the shop's customers."""
    with servers.shared("mysql").database() as url:
        yield Shop("mysql", url).run(f"""
            CREATE TABLE calls (id INT PRIMARY KEY, who INT,
                FOREIGN KEY (who) REFERENCES {sa.make_url(shop.location).database}.customers (id) ON DELETE CASCADE);
            INSERT INTO calls VALUES (1, 2)""")


def refusal(workspace, location, **options):
    with pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", location, allow_inert=True, **options)
    return refused.value.message


def test_a_table_that_cannot_roll_back_is_refused_once_a_merge_would_write_it(workspace, shop):
    shop.run("CREATE TABLE notes (owner INT) ENGINE = MyISAM")
    mapping = {"references": [{"table": "notes", "column": "owner"}]}
    assert names(refusal(workspace, shop.location, mapping=mapping), "MyISAM", "notes")
    assert workspace.connect("shop", shop.location).name == "shop"


def test_one_refusal_gives_the_statements_that_convert_every_table_concerned(workspace, shop):
    followed = [f"notes_{n}" for n in range(9)] + ["odd `name` {0}"]
    for name in followed:
        shop.run(f"CREATE TABLE `{name.replace('`', '``')}` (owner INT) ENGINE = MyISAM ROW_FORMAT = FIXED")
    engine = "Aria TRANSACTIONAL = 1" if servers.shared("mysql").is_mariadb else "MyISAM"
    shop.run(f"CREATE TABLE visits (customer_id INT) ENGINE = {engine}")
    shop.run("CREATE TABLE banners (title TEXT) ENGINE = MyISAM")
    mapping = {"references": [{"table": name, "column": "owner"} for name in followed]}
    cause, statements = refusal(workspace, shop.location, mapping=mapping).split("\n\n")
    assert names(cause, *followed, "visits")
    assert "banners" not in cause + statements
    for statement in statements.splitlines():
        shop.run(statement)
    mapping["references"].append({"table": "visits", "column": "customer_id"})
    assert workspace.connect("shop", shop.location, mapping=mapping).name == "shop"


def test_triggers_and_generated_columns_are_refused_by_name(workspace, shop):
    shop.run(f"{TRIGGER}; ALTER TABLE orders ADD twice INT AS (2 * total_cents)")
    assert names(refusal(workspace, shop.location), "audit_it", "orders.twice")


@pytest.mark.parametrize(
    "grant", ["INSERT, UPDATE, DELETE ON *", "INSERT, DELETE ON *", "UPDATE (customer_id, id) ON orders"]
)
def test_a_writer_who_may_not_see_triggers_is_refused(workspace, shop, user, grant):
    url = user(shop.run(TRIGGER), "SELECT")
    shop.run(f"GRANT {grant} TO {sa.make_url(url).username}")
    message = refusal(workspace, url)
    assert "trigger" in message.lower() and names(message, "orders")


def test_a_user_who_sees_only_some_tables_is_refused(workspace, shop, user):
    url = user(shop, None)
    for table in ("customers", "orders"):
        shop.run(f"GRANT ALL ON {table} TO {sa.make_url(url).username}")
    assert "every table" in refusal(workspace, url)


def test_a_reference_from_another_database_is_followed(workspace, shop, crm):
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    assert crm.rows("SELECT * FROM calls") == [(1, 1)]
    undo(workspace, plan)
    assert crm.rows("SELECT * FROM calls") == [(1, 2)]


def test_a_reference_from_a_hidden_database_is_refused_by_name(workspace, shop, crm, user):
    url = user(shop)
    shop.run(f"GRANT PROCESS ON *.* TO {sa.make_url(url).username}")
    assert f"{sa.make_url(crm.location).database}.calls" in refusal(workspace, url)


def test_a_hidden_reference_loses_no_row(workspace, shop, crm, user):
    workspace.connect("shop", user(shop))
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert crm.column("SELECT id FROM calls") == [1]


def test_partitions_and_full_text_indexes_are_no_obstacle(workspace, shop):
    shop.run("""
        CREATE FULLTEXT INDEX words ON customers (name);
        CREATE TABLE events (id INT AUTO_INCREMENT, who INT, PRIMARY KEY (id, who)) COMMENT 'a,\n) b'
            PARTITION BY HASH (who) PARTITIONS 2;
        INSERT INTO events (who) VALUES (1), (2), (2), (3)""")
    before = shop.dump(), shop.rows("SHOW CREATE TABLE events")
    workspace.connect("shop", shop.location, mapping={"references": [{"table": "events", "column": "who"}]})
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    assert shop.column("SELECT who FROM events") == [1, 1, 1, 3]
    undo(workspace, plan)
    assert (shop.dump(), shop.rows("SHOW CREATE TABLE events")) == before


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_column_that_the_server_would_stamp_keeps_its_value(workspace, shop, key):
    shop.run(f"""
        CREATE TABLE visits (id INT {key}, customer_id INT, FOREIGN KEY (customer_id) REFERENCES customers (id));
        INSERT INTO visits VALUES (1, 2), (2, 2)""")
    for table in ("customers", "orders", "visits"):
        shop.run(f"""ALTER TABLE {table} ADD placed TIMESTAMP(6) NOT NULL DEFAULT '2020-01-01'
            ON UPDATE CURRENT_TIMESTAMP(6)""")
    with round_trip(workspace, shop, merges((1, 2), take={"phone": 2})) as plan:
        assert {change.stamped for change in workspace.changes(plan.id).items} == {()}
        for table in ("customers", "orders", "visits"):
            assert not shop.rows(f"SELECT id FROM {table} WHERE placed > '2021-01-01'")


@pytest.mark.parametrize(("column", "asked"), [("joined", ["collision"]), ("updated_at", [])])
def test_colliding_rows_differ_by_a_stamp_unless_it_is_a_modification_time(workspace, shop, column, asked):
    shop.run(f"""
        CREATE TABLE clubs (customer_id INT, club VARCHAR(9), {column} DATETIME ON UPDATE CURRENT_TIMESTAMP,
            PRIMARY KEY (customer_id, club), FOREIGN KEY (customer_id) REFERENCES customers (id));
        INSERT INTO clubs VALUES (1, 'wine', '2024-01-01'), (2, 'wine', '2019-01-01')""")
    workspace.connect("shop", shop.location)
    assert kinds(workspace.propose("shop", merges((1, 2)))) == asked


def test_an_undo_keeps_a_stamp_from_a_later_edit(workspace, shop):
    shop.run("ALTER TABLE orders ADD placed DATETIME DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP")
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    shop.run("UPDATE orders SET total_cents = 5, placed = '2022-02-02' WHERE id = 20")
    undo(workspace, plan)
    assert shop.rows("SELECT id, YEAR(placed) FROM orders WHERE customer_id = 2") == [(20, 2022), (21, 2020)]


def test_a_binary_default_is_read_and_given_to_a_restored_row(workspace, shop):
    shop.run("CREATE TABLE unrelated (mark BINARY(2) DEFAULT 0x0fa9)")
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    shop.run("ALTER TABLE customers ADD mark VARBINARY(12) DEFAULT 0xff005c270a0d1a2c0aa9")
    undo(workspace, plan)
    assert shop.column("SELECT HEX(mark) FROM customers WHERE id = 2") == ["FF005C270A0D1A2C0AA9"]


@pytest.mark.parametrize(
    "mode", ["ANSI", "ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,TRADITIONAL"]
)
def test_the_default_sql_mode_plays_no_part(workspace, shop, set_global, mode):
    shop.run("ALTER TABLE customers ADD note CHAR(9); UPDATE customers SET note = x'5c2722' WHERE id = 2")
    set_global(sql_mode=mode)
    with round_trip(workspace, shop, merges((1, 2)), value="take"):
        assert shop.column("SELECT HEX(note) FROM customers WHERE id = 1") == ["5C2722"]


VALUES = {
    "DECIMAL(65, 30)": "12345678901234567890123456789012345.123456789012345678901234567891",
    "FLOAT": "1234567.875",
    "DOUBLE": "0.30000000000000004e0",
    "BIGINT UNSIGNED": "18446744073709551615",
    "INT(5) ZEROFILL": "7",
    "TINYINT(1)": "2",
    "BIT(9)": "b'100000001'",
    "DATE": "'0000-00-00'",
    "DATETIME(6)": "'2024-00-00 01:02:03.000004'",
    "TIMESTAMP(3) NULL": "'2024-03-31 02:30:00.001'",
    "TIMESTAMP NULL": "'0000-00-00 00:00:00'",
    "TIME": "'-838:59:59'",
    "YEAR": "0",
    "JSON": """'{"n": 12345678901234567890, "s": "é"}'""",
    "ENUM('2', '1', 'a%''b')": "'1'",
    "ENUM('x')": "'no such member'",
    "SET('a', 'b')": "'a,b'",
    "BINARY(4)": "x'00ff'",
    "BLOB": "x'ff005c27'",
    "VARCHAR(9)": r"'\\ %s 😀 '",
    "VARCHAR(9) CHARACTER SET latin1": "'Zoë€'",
    "POINT": "POINT(0.1, 2)",
    "INT INVISIBLE": "9",
}


@pytest.mark.parametrize("taken", [True, False])
def test_values_go_to_the_survivor_and_back_exactly(workspace, shop, taken):
    columns = [f"v{n}" for n in range(len(VALUES))]
    shop.run(f"""
        ALTER TABLE customers {", ".join(f"ADD {c} {kind}" for c, kind in zip(columns, VALUES, strict=True))};
        SET sql_mode = '', time_zone = '+05:45';
        UPDATE customers SET {", ".join(map("{} = {}".format, columns, VALUES.values()))} WHERE id = 2""")
    query = f"SELECT v1 + 0e0, v12 + 0, {', '.join(columns)} FROM customers WHERE id = "
    before, values = shop.dump(), shop.rows(f"{query}2")
    workspace.connect("shop", shop.location, scope="database")
    plan = workspace.propose("shop", merges((1, 2), take=dict.fromkeys(columns if taken else (), 2)))
    apply(workspace, plan := decide(workspace, plan, value="keep"))
    assert (shop.rows(f"{query}1") == values) is taken
    undo(workspace, plan)
    assert (shop.dump(), shop.rows(f"{query}2")) == (before, values)


def test_values_stay_exact_in_rows_without_a_key(workspace, shop):
    columns = [f"v{n}" for n in range(len(VALUES))]
    shop.run(f"""
        CREATE TABLE visits (customer_id INT, page INT, FOREIGN KEY (customer_id) REFERENCES customers (id),
            {", ".join(map("{} {}".format, columns, VALUES))});
        INSERT INTO visits (customer_id, page) VALUES {", ".join(f"(1, {n}), (2, {n})" for n in range(20))}, (2, 99);
        SET sql_mode = '';
        UPDATE visits SET {", ".join(map("{} = {}".format, columns, VALUES.values()))}""")
    query = f"SELECT customer_id, page, v1 + 0e0, v12 + 0, {', '.join(columns)} FROM visits"
    before = shop.rows(query)
    with round_trip(workspace, shop, merges((1, 2))):
        assert set(shop.rows(query)) == {(1, *row[1:]) for row in before}
    assert shop.rows(query) == before


@pytest.mark.parametrize(("key", "tag"), [("tag", "JOSE"), ("tag(3)", "Joshua")])
def test_the_server_judges_collisions(workspace, shop, key, tag):
    shop.run(f"""
        CREATE TABLE tags (id INT PRIMARY KEY, customer_id INT, tag VARCHAR(9), UNIQUE (customer_id, {key}),
            FOREIGN KEY (customer_id) REFERENCES customers (id));
        INSERT INTO tags VALUES (1, 1, 'José'), (2, 2, '{tag}'), (3, 2, 'other')""")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["collision"]
    apply(workspace, decide(workspace, plan, collision="keep"))
    assert shop.rows("SELECT id, customer_id FROM tags") == [(1, 1), (3, 1)]


def test_text_keys_are_matched_as_the_foreign_key_matches_them(workspace, shop):
    shop.run("""
        DROP TABLE orders, customers;
        CREATE TABLE customers (id VARCHAR(9) PRIMARY KEY, name TEXT, email TEXT);
        CREATE TABLE orders (id INT PRIMARY KEY, customer_id VARCHAR(9),
            FOREIGN KEY (customer_id) REFERENCES customers (id) ON DELETE CASCADE);
        INSERT INTO customers SELECT id, 'Ada Lind', 'ada@example.com'
            FROM (SELECT '12' id UNION SELECT '12abc' UNION SELECT 'José' UNION SELECT 'k') ids;
        INSERT INTO orders VALUES (1, '12'), (2, '12abc'), (3, 'JOSE')""")
    before = shop.dump()
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges(("k", 12, "José"))))
    assert shop.rows("SELECT * FROM orders") == [(1, "k"), (2, "12abc"), (3, "k")]
    undo(workspace, plan)
    assert shop.dump() == before


def test_a_key_on_a_prefix_sees_rows_that_were_not_copied(workspace, shop):
    shop.run("""
        ALTER TABLE customers ADD handle TEXT, ADD UNIQUE one_handle (handle(20));
        UPDATE customers SET handle = 'ines' WHERE id = 2""")
    workspace.connect("shop", shop.location, mapping={"fields": {"handle": "keep"}})
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    shop.run("UPDATE customers SET handle = 'INES' WHERE id = 3")
    assert names(evidence(workspace.undo(plan.id)), "one_handle")


def test_a_default_flag_can_be_a_bit(workspace, shop):
    shop.run("""
        CREATE TABLE addresses (id INT PRIMARY KEY, customer_id INT, street TEXT, is_default BIT(1) NOT NULL,
            FOREIGN KEY (customer_id) REFERENCES customers (id));
        INSERT INTO addresses VALUES (1, 1, 'a', 1), (2, 1, 'b', 0), (3, 2, 'c', 1)""")
    before = shop.dump()
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    assert shop.column("SELECT id FROM addresses WHERE is_default") == [1]
    undo(workspace, plan)
    assert shop.dump() == before
