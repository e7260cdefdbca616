import pytest
import sqlalchemy as sa

from rehearsal import RehearsalError
from support.shops import apply, decide, evidence, kinds, merges, names, undo

NOTHING = "CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';"


@pytest.fixture
def shop(postgresql):
    return postgresql


def texts(shop, *tables):
    return [shop.column(f"SELECT tableoid::regclass || t::text FROM {table} t") for table in tables]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("ALTER TABLE orders ENABLE ROW LEVEL SECURITY", ["row security", "orders", "BYPASSRLS"]),
        ("CREATE RULE soft AS ON DELETE TO customers DO INSTEAD NOTHING", ["rule soft"]),
        (
            f"{NOTHING} CREATE TRIGGER t BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION nothing()",
            ["trigger t"],
        ),
        ("ALTER TABLE orders ADD twice int GENERATED ALWAYS AS (2 * total_cents) STORED", ["orders.twice"]),
        ("CREATE TABLE cards (customer_id int REFERENCES customers ON DELETE CASCADE)", ["SELECT", "cards"]),
        ("CREATE SCHEMA crm; CREATE TABLE crm.calls (who int REFERENCES customers)", ["SELECT", "crm.calls"]),
    ],
)
def test_what_a_rehearsal_cannot_see_is_refused_by_name(workspace, shop, user, script, words):
    url = user(shop)
    shop.run(script)
    with pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", url, allow_inert=True)
    assert refused.value.code == "unsupported_schema"
    assert names(refused.value.message, *words)


def test_views_are_refused_until_they_are_accepted(workspace, shop):
    shop.run("CREATE VIEW v AS TABLE orders; CREATE MATERIALIZED VIEW m AS TABLE orders")
    with pytest.raises(RehearsalError, match="materialized view m; view v"):
        workspace.connect("shop", shop.location)
    workspace.connect("shop", shop.location, allow_inert=True)
    apply(workspace, workspace.propose("shop", merges((1, 2))))


def test_row_security_turned_on_after_the_rehearsal_stops_the_application(workspace, shop, user):
    workspace.connect("shop", user(shop))
    plan, before = workspace.propose("shop", merges((1, 2))), shop.dump()
    shop.run("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
    with pytest.raises(RehearsalError, match=r"row.* security"):
        apply(workspace, plan)
    assert shop.dump() == before


def test_a_table_that_no_merge_reads_may_be_closed_to_the_user(workspace, shop, user):
    url = user(shop)
    shop.run("CREATE TABLE salaries (id int); ALTER TABLE salaries ENABLE ROW LEVEL SECURITY")
    workspace.connect("shop", url)
    assert apply(workspace, workspace.propose("shop", merges((1, 2)))).merges == 1


def test_other_schemas_partitions_and_heirs_are_followed(workspace, shop):
    shop.run("""
        CREATE SCHEMA "Old.CRM";
        CREATE TABLE "Old.CRM".orders (who int REFERENCES customers ON DELETE CASCADE);
        CREATE TABLE events (who int REFERENCES customers ON DELETE CASCADE, what text) PARTITION BY LIST (who);
        CREATE TABLE events_one PARTITION OF events FOR VALUES IN (1);
        CREATE TABLE events_rest PARTITION OF events DEFAULT PARTITION BY LIST (what);
        CREATE TABLE events_a PARTITION OF events_rest FOR VALUES IN ('a');
        CREATE TABLE events_b PARTITION OF events_rest DEFAULT;
        CREATE TABLE archive () INHERITS (orders);
        INSERT INTO "Old.CRM".orders VALUES (2); INSERT INTO archive VALUES (20, 2, 7);
        INSERT INTO events VALUES (1, 'a'), (2, 'a'), (3, 'b'), (2, 'b'), (2, 'b')""")
    tables = ('"Old.CRM".orders', "events", "orders")
    before = texts(shop, *tables)
    workspace.connect("shop", shop.location, mapping={"orders": {"table": "orders"}})
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    assert shop.column('SELECT who FROM "Old.CRM".orders') == [1]
    assert shop.column("SELECT what FROM events_one") == ["a", "a", "b", "b"]
    assert shop.rows("SELECT * FROM orders WHERE id = 20") == [(20, 1, 7), (20, 1, 3450)]
    undo(workspace, plan)
    assert texts(shop, *tables) == before


def test_a_shop_in_its_own_schema_with_partitioned_tables_and_uuid_keys(workspace, shop):
    one, two = (f"00000000-0000-4000-8000-00000000000{n}" for n in (1, 2))
    shop.run(f"""
        DROP TABLE orders, customers; CREATE SCHEMA sales; SET search_path = sales;
        CREATE TABLE customers (id uuid PRIMARY KEY, name text, email text) PARTITION BY HASH (id);
        CREATE TABLE c0 PARTITION OF customers FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE c1 PARTITION OF customers FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE orders (id int, day date, total numeric(8, 2), PRIMARY KEY (id, day),
            customer_id uuid REFERENCES customers ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED)
            PARTITION BY RANGE (day);
        CREATE TABLE o PARTITION OF orders DEFAULT;
        INSERT INTO customers VALUES ('{one}', 'Ada Lind', 'a@example.com'), ('{two}', 'Ada Lind', 'a@example.com');
        INSERT INTO orders VALUES (1, '2024-01-01', 0.10, '{two}'), (2, '2024-01-02', 0.20, '{two}')""")
    before = texts(shop, "sales.customers", "sales.orders")
    workspace.connect("shop", shop.location)
    with pytest.raises(RehearsalError, match="no customer"):
        workspace.propose("shop", merges((one, "not a uuid")))
    apply(workspace, plan := workspace.propose("shop", merges((one, two))))
    assert shop.column("SELECT customer_id::text FROM sales.orders") == [one, one]
    undo(workspace, plan)
    assert texts(shop, "sales.customers", "sales.orders") == before


VALUES = {
    "numeric": "123456789012345678901234567890.1234567890",
    "numeric(6, 2)": "NaN",
    "real": "1234567.9",
    "float8": "0.30000000000000004",
    "money": "-1234.56",
    "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    "jsonb": '{"n": 0.12345678901234567890123, "z": null}',
    "json": '{"a":  1, "a": 2}',
    "text[]": r'{"a,b",NULL,"NULL","q\"\\"}',
    "int[]": "[0:1][2:3]={{1,2},{3,4}}",
    "char(2)[]": "{a,bc}",
    "timestamptz": "2024-03-31 02:30:00.000001+05:45",
    "timestamp(0)": "infinity",
    "timetz": "01:02:03-08",
    "date": "0044-03-15 BC",
    "interval": "-1 mon 2 days -00:00:03",
    "bytea": r"\x00ff5c",
    "char(5)": "a ",
    "varchar(9)": r"\N %s 😀 ",
    "bit(3)": "101",
    "boolean": "false",
    "inet": "192.0.2.1",
    "int4range": "[1,5)",
    "point": "(0.1,2)",
    "tsvector": "a:1 b:2",
    "mood": "so-so",
    "positive": "5",
    "pair": "(1,)",
    "citext": "MiXed",
}


def test_values_go_to_the_survivor_and_back_exactly(workspace, shop):
    database = sa.make_url(shop.location).database
    shop.run(f"""
        ALTER DATABASE {database} SET TimeZone = 'Asia/Kathmandu'; ALTER DATABASE {database} SET DateStyle = 'SQL, DMY';
        CREATE TYPE mood AS ENUM ('so-so'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE TYPE pair AS (a int, b text); CREATE EXTENSION citext""")
    for n, (kind, value) in enumerate(VALUES.items()):
        shop.run(f"ALTER TABLE customers ADD v{n} {kind}; UPDATE customers SET v{n} = '{value}' WHERE id = 2")
    columns = [f"v{n}" for n in range(len(VALUES))]
    query = f"SELECT ROW({', '.join(columns)})::text FROM customers WHERE id = "
    before, values = texts(shop, "customers"), shop.column(f"{query}2")
    workspace.connect("shop", shop.location, scope="database")
    apply(workspace, plan := workspace.propose("shop", merges((1, 2), take=dict.fromkeys(columns, 2))))
    assert shop.column(f"{query}1") == values
    undo(workspace, plan)
    assert texts(shop, "customers") == before


@pytest.mark.parametrize(
    "rule",
    [
        "CREATE UNIQUE INDEX u ON tags (customer_id, lower(tag))",
        "CREATE UNIQUE INDEX u ON tags (customer_id) WHERE tag ILIKE 'v%'",
        "CREATE UNIQUE INDEX u ON tags (customer_id, note) NULLS NOT DISTINCT",
        "ALTER TABLE tags ADD UNIQUE (customer_id, span) DEFERRABLE INITIALLY DEFERRED",
        "CREATE EXTENSION btree_gist; ALTER TABLE tags ADD EXCLUDE USING gist (customer_id WITH =, span WITH &&)",
        "CREATE EXTENSION citext; ALTER TABLE tags ALTER tag TYPE citext, ADD UNIQUE (customer_id, tag)",
    ],
)
def test_the_server_judges_collisions(workspace, shop, rule):
    shop.run(f"""
        CREATE TABLE tags (id serial PRIMARY KEY, customer_id int REFERENCES customers, tag text, note text,
            span int4range);
        INSERT INTO tags VALUES (1, 1, 'VIP', NULL, '[1,5)'), (2, 2, 'vip', NULL, '[1,5)'), (3, 2, 'x', 'n', '[7,9)');
        {rule}""")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["collision"]
    apply(workspace, decide(workspace, plan, collision="keep"))
    assert shop.rows("SELECT id, customer_id FROM tags") == [(1, 1), (3, 1)]


def test_an_expression_index_sees_rows_that_were_not_copied(workspace, shop):
    shop.run("""
        ALTER TABLE customers ADD handle text; UPDATE customers SET handle = 'ines' WHERE id = 2;
        CREATE UNIQUE INDEX one_handle ON customers (lower(handle))""")
    workspace.connect("shop", shop.location, mapping={"fields": {"handle": "keep"}})
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    shop.run("UPDATE customers SET handle = 'INES' WHERE id = 3")
    assert names(evidence(workspace.undo(plan.id)), "one_handle")


def test_identity_keys_return_and_no_sequence_moves(workspace, shop):
    shop.run("""
        ALTER TABLE customers ALTER id ADD GENERATED ALWAYS AS IDENTITY (START 100);
        ALTER TABLE orders ADD number serial""")
    before = shop.dump(), shop.rows("SELECT * FROM pg_sequences")
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    undo(workspace, plan)
    assert (shop.dump(), shop.rows("SELECT * FROM pg_sequences")) == before
