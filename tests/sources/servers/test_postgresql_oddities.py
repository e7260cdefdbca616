"""Databases that PostgreSQL allows and few people plan: each merges, or is refused by name before approval."""

import pytest
import sqlalchemy as sa

from rehearsal import RehearsalError
from support import servers
from support.shops import PLAIN, Shop, apply, decide, evidence, merges, names, undo

TAGS = "CREATE TABLE tags (customer_id int REFERENCES customers, tag text); INSERT INTO tags VALUES (2, 'a');"
CASCADE = """
    CREATE TABLE notes (id int PRIMARY KEY, customer_id int REFERENCES customers ON DELETE CASCADE);
    INSERT INTO notes VALUES (1, 2);"""
POSITIVE = "ALTER DOMAIN amount ADD CONSTRAINT positive CHECK (VALUE > 0) NOT VALID"


@pytest.fixture
def shop(postgresql):
    return postgresql


def stored(shop):
    """Every row's text as bytes, so that the test's own connection decodes nothing."""
    query = """SELECT convert_to(t::text, current_setting('server_encoding')) FROM "{}" t"""
    return {table: shop.column(query.format(table)) for table in shop.tables()}


def merge_and_undo(workspace, shop, location=None, **options):
    before = stored(shop)
    workspace.connect("shop", location or shop.location, **options)
    apply(workspace, plan := decide(workspace, workspace.propose("shop", merges((1, 2))), value="take"))
    merged = stored(shop)
    assert shop.column("SELECT customer_id FROM orders WHERE id < 30") == [1, 1, 1]
    undo(workspace, plan)
    assert stored(shop) == before
    return merged


def refusal(workspace, location):
    workspace.connect("shop", location)
    with pytest.raises(RehearsalError) as refused:
        workspace.propose("shop", merges((1, 2)))
    assert "is running" not in refused.value.message
    return refused.value.message


def set_for_database(shop, setting):
    shop.run(f"ALTER DATABASE {sa.make_url(shop.location).database} SET {setting}")


@pytest.fixture
def encoded():
    """Makes the plain shop in a database with another encoding."""
    server = servers.shared("postgresql")
    url = server.url("encoded")

    def make(encoding):
        servers.run(server.url("postgres"), f"CREATE DATABASE encoded ENCODING {encoding} TEMPLATE template0")
        return Shop("postgresql", url).run(PLAIN)

    yield make
    server.drop_database(url)


@pytest.mark.parametrize("scope", ["touched", "database"])
def test_sql_ascii_keeps_whatever_bytes_it_holds(workspace, encoded, monkeypatch, scope):
    shop = encoded("SQL_ASCII")
    monkeypatch.setenv("PGCLIENTENCODING", "UTF8")
    shop.run(r"""
        ALTER TABLE customers ADD "straße" text, ADD card text UNIQUE;
        UPDATE customers SET "straße" = E'Z\xfcrich ' || 'Genève', card = E'\xe9' WHERE id = 2;
        UPDATE customers SET name = E'L\xe9na Vogt' WHERE id > 5;
        CREATE TABLE stamps (card text REFERENCES customers (card), notes text[]);
        INSERT INTO stamps VALUES (E'\xe9', ARRAY[E'\xff']);
        DO $$ BEGIN EXECUTE E'ALTER TABLE orders ADD city text DEFAULT ''K\xf6ln'''; END $$""")
    merged = merge_and_undo(workspace, shop, scope=scope)
    assert b"Z\xfcrich Gen\xc3\xa8ve" in merged["customers"][0]
    assert merged["stamps"] == [b"(\xe9,{\xff})"]
    assert workspace.find("shop").likely


def test_a_name_that_is_not_utf_8_is_refused(workspace, encoded):
    shop = encoded(
        "SQL_ASCII"
    ).run(r"""
        DO $$ BEGIN EXECUTE E'CREATE TABLE b\xfccher (a int); ALTER TABLE orders ADD stra\xdfe text'; END $$""")
    with pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", shop.location)
    assert r"b\xfccher, orders.stra\xdfe" in refused.value.message


def test_a_byte_that_means_nothing_in_the_databases_encoding_is_named(workspace, encoded):
    shop = encoded("WIN1252").run(r"ALTER TABLE orders ADD note text; UPDATE orders SET note = E'\x81'")
    assert names(refusal(workspace, shop.location), "orders", "0x81", "WIN1252")


def test_rows_from_before_a_domains_check_move(workspace, shop):
    shop.run(f"""
        CREATE DOMAIN amount AS int; CREATE DOMAIN price AS amount; {TAGS} INSERT INTO tags VALUES (2, 'a');
        ALTER TABLE orders ADD old amount DEFAULT -1, ADD olds amount[]; UPDATE orders SET olds = '{{-1}}';
        ALTER TABLE tags ADD old price DEFAULT -1; {POSITIVE}""")
    merge_and_undo(workspace, shop)


def test_removing_a_customer_whom_a_domain_would_not_take_back_needs_a_decision(workspace, shop):
    shop.run(f"CREATE DOMAIN amount AS int; ALTER TABLE customers ADD size amount DEFAULT -1; {POSITIVE}")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert plan.status == "needs_review"
    assert names(plan.conflicts, "positive")


def test_a_survivor_cannot_take_a_value_that_its_domain_now_refuses(workspace, shop):
    shop.run(f"""
        CREATE DOMAIN amount AS int; ALTER TABLE customers ADD size amount;
        UPDATE customers SET size = -1 WHERE id = 2; {POSITIVE}""")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2), take={"size": 2}))
    assert plan.status == "blocked"
    assert names(evidence(plan), "customers", "positive")


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("regclass", "'orders'"),
        ("regclass", "987654321"),
        ("regclass", "0"),
        ("regclass[]", "'{orders,987654321}'"),
        ("regproc", "'abs(int)'::regprocedure"),
        ("regoper", "'+(int,int)'::regoperator"),
    ],
)
def test_a_column_that_names_a_catalogue_object_is_kept(workspace, shop, kind, value):
    shop.run(f"""
        ALTER TABLE customers ADD about {kind}; ALTER TABLE orders ADD about {kind};
        UPDATE customers SET about = {value} WHERE id = 2; UPDATE orders SET about = {value}""")
    merge_and_undo(workspace, shop)


@pytest.mark.parametrize(
    ("script", "table"),
    [
        (f"{TAGS} CREATE PUBLICATION feed FOR ALL TABLES", "tags"),
        (
            "ALTER TABLE customers REPLICA IDENTITY NOTHING; CREATE PUBLICATION feed FOR TABLE customers",
            "customers",
        ),
        (
            """CREATE TABLE visits (customer_id int REFERENCES customers) PARTITION BY LIST (customer_id);
            CREATE TABLE visits_rest PARTITION OF visits DEFAULT; INSERT INTO visits VALUES (2);
            CREATE PUBLICATION feed FOR TABLE visits WITH (publish_via_partition_root)""",
            "visits_rest",
        ),
    ],
)
def test_a_published_table_without_a_replica_identity_is_named(workspace, shop, user, script, table):
    reader = user(shop.run(script), "SELECT")
    assert names(refusal(workspace, reader), table, "feed", "replica identity")


def test_a_row_filter_outside_the_replica_identity_is_named(workspace, shop):
    if int(shop.column("SHOW server_version_num")[0]) < 150_000:
        pytest.skip("row filters came with PostgreSQL 15")
    shop.run("CREATE PUBLICATION feed FOR TABLE orders WHERE (total_cents > 0)")
    assert names(refusal(workspace, shop.location), "orders", "replica identity")


@pytest.mark.parametrize(
    "script",
    [
        "ALTER TABLE tags REPLICA IDENTITY FULL; CREATE PUBLICATION feed FOR ALL TABLES",
        "CREATE PUBLICATION feed FOR ALL TABLES WITH (publish = 'insert')",
        "UPDATE tags SET customer_id = 3; CREATE PUBLICATION feed FOR ALL TABLES",
    ],
)
def test_a_publication_that_forbids_no_write_of_the_plan_is_no_obstacle(workspace, shop, script):
    merge_and_undo(workspace, shop.run(TAGS + script))


def test_without_row_counts_a_cascade_could_go_unseen_so_the_merge_is_refused(workspace, shop, user):
    set_for_database(shop.run(CASCADE), "track_counts = off")
    assert names(refusal(workspace, user(shop)), "customers", "track_counts")


def test_row_counts_turned_off_after_the_rehearsal_stop_the_application(workspace, shop, user):
    workspace.connect("shop", user(shop.run(CASCADE)))
    plan, before = workspace.propose("shop", merges((1, 2))), shop.dump()
    set_for_database(shop, "track_counts = off")
    with pytest.raises(RehearsalError, match="track_counts"):
        apply(workspace, plan)
    assert shop.dump() == before


def test_row_counts_are_not_needed_where_no_key_has_an_action(workspace, shop, user):
    set_for_database(shop, "track_counts = off")
    merge_and_undo(workspace, shop, user(shop))


def test_a_time_limit_for_the_whole_database_does_not_stop_a_merge(workspace, shop):
    shop.run("""
        CREATE FUNCTION slow() RETURNS bool LANGUAGE sql AS 'SELECT pg_sleep(0.6) IS NOT NULL';
        ALTER TABLE orders ADD CHECK (id <> 20 OR customer_id <> 1 OR slow()) NOT VALID""")
    set_for_database(shop, "statement_timeout = 500")
    merge_and_undo(workspace, shop)
