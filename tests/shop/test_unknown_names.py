"""Shops whose names say nothing to an English reader, or say the wrong thing."""

import pytest

from support.shops import TABLES, kinds, merges, round_trip

OWNER = "customer_id INTEGER REFERENCES customers (id)"
TOKEN = "9f86d081884c7d659a2feaa0c55ad015"
CROWD = """WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 140)
INSERT INTO customers (id) SELECT i FROM n;"""


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [
        ("musteri_id", 2, 1),
        ("kdnr", 2, 1),
        ("uid", 2, 1),
        ("c1", "3/2/", "3/1/"),
        ("customer_path", "3.2", "3.1"),
        ("idcliente", 2, 1),
        ("customer_ids", "2 3", "1 3"),
        ("customer_ids", "---\n- 2\n- 3\n", "---\n- 1\n- 3\n"),
        ("c1", "/admin/customers/2/edit", "/admin/customers/1/edit"),
    ],
)
def test_a_single_key_is_asked_about(workspace, lite, column, before, after):
    stored = f"'{before}'" if isinstance(before, str) else before
    lite.run(f"CREATE TABLE t1 ({column}); INSERT INTO t1 VALUES ({stored})")
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.column("SELECT * FROM t1") == [after]


def test_a_list_of_keys_in_someone_elses_row_is_asked_about(workspace, lite):
    lite.run(f"CREATE TABLE t1 ({OWNER}, gedeeld_met); INSERT INTO t1 VALUES (3, '[2,4]')")
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.rows("SELECT * FROM t1") == [(3, "[1,4]")]


def test_a_type_under_any_name_narrows_the_question(workspace, lite):
    lite.run("CREATE TABLE t1 (rodzaj, obiekt); INSERT INTO t1 VALUES ('klient', 2), ('produkt', 2)")
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.rows("SELECT * FROM t1") == [("klient", 1), ("produkt", 2)]


@pytest.mark.parametrize(("kept", "removed"), [("ALFKI", "ANATR"), ("cus_01HA", "cus_01HB")])
def test_text_keys_are_found_by_their_values(workspace, lite, kept, removed):
    lite.run(
        f"""DROP TABLE orders; DROP TABLE customers; {TABLES.replace("id INTEGER", "id TEXT")}
        INSERT INTO customers (id, email) VALUES ('{kept}', 'ann@example.com'), ('{removed}', 'ann@example.com');
        CREATE TABLE t1 (c1, c2, c3);
        INSERT INTO t1 VALUES ('{removed}', 'customers,{removed}', '{removed},{kept}')"""
    )
    with round_trip(workspace, lite, merges((kept, removed)), reference="follow"):
        assert lite.rows("SELECT * FROM t1") == [(kept, f"customers,{kept}", f"{kept},{kept}")]


def test_a_reference_to_another_unique_column_is_found_by_its_values(workspace, lite):
    lite.run(
        """ALTER TABLE customers ADD c1; UPDATE customers SET c1 = 'K-' || id; CREATE UNIQUE INDEX i ON customers (c1);
        CREATE TABLE t1 (wer); INSERT INTO t1 VALUES ('K-2')"""
    )
    with round_trip(workspace, lite, merges((1, 2)), reference="follow", value="keep"):
        assert lite.column("SELECT * FROM t1") == ["K-1"]


def test_quantities_of_order_lines_are_not_taken_for_customers(workspace, lite):
    lite.run("CREATE TABLE t1 (o REFERENCES orders, menge); INSERT INTO t1 VALUES (10, 1), (20, 2), (30, 3)")
    workspace.connect("shop", lite.location)
    assert workspace.propose("shop", merges((1, 2))).status == "ready"


@pytest.mark.parametrize(
    "column", ["coupons_redeemed", "tegoed", "gift_codes", "times_used", "verified_purchases", "license_keys"]
)
def test_a_count_that_is_named_like_a_flag_or_a_code_is_not_halved(workspace, lite, column):
    lite.run(f"CREATE TABLE t1 ({OWNER} UNIQUE, {column} INTEGER); INSERT INTO t1 VALUES (1, 1), (2, 1)")
    with round_trip(workspace, lite, merges((1, 2)), collision="sum"):
        assert lite.rows("SELECT * FROM t1") == [(1, 2)]


def test_a_standing_sum_does_not_fold_equal_numbers_stored_as_text(workspace, lite):
    lite.run(f"CREATE TABLE t1 ({OWNER} UNIQUE, c1 TEXT); INSERT INTO t1 VALUES (1, '50'), (2, '50')")
    mapping = {"references": [{"table": "t1", "column": "customer_id", "collision": "sum"}]}
    with round_trip(workspace, lite, merges((1, 2)), mapping, collision="sum"):
        assert lite.rows("SELECT * FROM t1") == [(1, "100")]


def test_a_flag_is_no_tally_where_each_customer_has_one_order(workspace, lite):
    lite.run(
        """DELETE FROM orders; INSERT INTO orders SELECT id, id, 5 FROM customers;
        ALTER TABLE customers ADD email_verified INTEGER DEFAULT 1"""
    )
    workspace.connect("shop", lite.location)
    assert workspace.propose("shop", merges((1, 2))).status == "ready"


@pytest.mark.parametrize("name", ["Ines", "Ines D."])
def test_a_surname_can_be_taken_into_a_name_that_lacks_it(workspace, lite, name):
    lite.run(f"UPDATE customers SET name = '{name}' WHERE id = 1")
    with round_trip(workspace, lite, merges((1, 5)), identity="same", value="take"):
        assert lite.column("SELECT name FROM customers WHERE id = 1") == ["Ines Duarte"]


def test_two_removed_customers_lists_can_be_joined_where_the_kept_one_has_none(workspace, lite):
    lite.run("ALTER TABLE customers ADD c1; UPDATE customers SET c1 = json_array(id * 11) WHERE id IN (2, 5)")
    with round_trip(workspace, lite, merges((1, 2, 5)), value="join"):
        assert lite.column("SELECT c1 FROM customers WHERE id = 1") == ["[22,55]"]


@pytest.mark.parametrize("mark", ["silindi = 1700000000", "gesperrt = 'J'", "blocked_reason = 'fraud'"])
def test_what_may_close_only_the_kept_customer_is_asked_about(workspace, lite, mark):
    lite.run(f"ALTER TABLE customers ADD {mark.split()[0]}; UPDATE customers SET {mark} WHERE id = 1")
    workspace.connect("shop", lite.location)
    assert kinds(workspace.propose("shop", merges((1, 2)))) == ["value"]


@pytest.mark.parametrize(
    ("columns", "secret", "other"),
    [
        ("oturum_id, bitis", TOKEN, "2999-01-01"),
        ("code, expires_at", "483920", "2020-01-01"),
        ("haslo, login", TOKEN, "ines"),
        ("api_key, label", TOKEN, "till"),
        ("client_secret, label", TOKEN, "till"),
        ("code INTEGER, expires_at", "483920", "2020-01-01"),
        ("clave, navegador", TOKEN, "Mozilla/5.0 (X11; Linux x86_64)"),
    ],
)
def test_a_credential_is_asked_about_and_never_shown(workspace, lite, columns, secret, other):
    lite.run(f"CREATE TABLE t1 ({OWNER}, {columns}); INSERT INTO t1 VALUES (2, '{secret}', '{other}')")
    with round_trip(workspace, lite, merges((1, 2)), access="drop") as plan:
        assert lite.rows("SELECT * FROM t1") == []
        assert secret not in workspace.changes(plan.id).model_dump_json()


def test_a_customers_digest_is_never_shown(workspace, lite):
    lite.run(f"ALTER TABLE customers ADD sifre; UPDATE customers SET sifre = '{TOKEN}' WHERE id = 2")
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["value"]
    assert TOKEN not in plan.model_dump_json()


def test_a_date_of_change_is_no_expiry(workspace, lite):
    lite.run(
        f"""CREATE TABLE listas ({OWNER}, titulo, token, creado, cambiado);
        INSERT INTO listas VALUES (2, 'Boda', 'a', '2024-01-01', '2024-03-05'),
                                  (3, 'Casa', 'b', '2024-01-07', '2024-01-09')"""
    )
    workspace.connect("shop", lite.location)
    assert workspace.propose("shop", merges((1, 2))).status == "ready"


@pytest.mark.parametrize(("on", "off"), [(1, 0), ("J", "N")])
def test_a_flag_of_unknown_name_that_each_customer_has_once_is_asked_about(workspace, lite, on, off):
    lite.run(
        f"CREATE TABLE t1 ({OWNER}, ort, standard); INSERT INTO t1 VALUES (1, 'a', {on!r}), (2, 'b', {on!r})"
    )
    with round_trip(workspace, lite, merges((1, 2)), collision="keep"):
        assert lite.rows("SELECT * FROM t1") == [(1, "a", on), (1, "b", off)]


def test_a_stray_does_not_hide_a_default_of_unknown_name(workspace, lite):
    lite.run(
        f"""{CROWD} CREATE TABLE t1 ({OWNER}, c1, c2); INSERT INTO t1 VALUES (3, 'stray', 1);
        INSERT INTO t1 SELECT id, 'a' || id, 1 FROM customers;
        INSERT INTO t1 SELECT id, 'b' || id, 0 FROM customers WHERE id > 120"""
    )
    with round_trip(workspace, lite, merges((1, 2))):
        assert lite.rows("SELECT c1, c2 FROM t1 WHERE customer_id = 1") == [("a1", 1), ("a2", 0)]


def test_defaults_go_by_a_kind_of_unknown_name(workspace, lite):
    lite.run(
        f"""CREATE TABLE t1 ({OWNER}, ort, soort, is_default);
        INSERT INTO t1 VALUES (1, 'a', 'post', 1), (2, 'b', 'post', 1), (2, 'c', 'factuur', 1)"""
    )
    with round_trip(workspace, lite, merges((1, 2))):
        assert lite.rows("SELECT ort, is_default FROM t1") == [("a", 1), ("b", 0), ("c", 1)]


@pytest.mark.parametrize("column", ["filial_nr", "filiale"])
def test_a_link_with_no_foreign_key_and_a_stray_is_not_listed_twice(workspace, lite, column):
    lite.run(
        f"""CREATE TABLE filialen (id INTEGER PRIMARY KEY); CREATE TABLE t1 ({OWNER}, {column});
        INSERT INTO t1 VALUES (1, 70), (2, 70), (3, 80), (3, 80)"""
    )
    with round_trip(workspace, lite, merges((1, 2)), collision="keep"):
        assert lite.rows("SELECT * FROM t1") == [(1, 70), (3, 80), (3, 80)]


def test_phones_are_known_by_their_values(workspace, lite):
    lite.run("ALTER TABLE customers RENAME phone TO denwa; UPDATE customers SET denwa = NULL WHERE id = 2")
    workspace.connect("shop", lite.location)
    assert workspace.propose("shop", merges((1, 5))).status == "ready"


def test_the_orders_owner_is_found_under_a_singular_and_asked_about_beside_staff(workspace, lite):
    lite.run(
        """CREATE TABLE kunden (id INTEGER PRIMARY KEY, name, email, phone);
        INSERT INTO kunden SELECT * FROM customers;
        CREATE TABLE bestellungen AS SELECT id, customer_id AS kunde_id FROM orders;
        DROP TABLE orders; ALTER TABLE customers RENAME TO mitarbeiter"""
    )
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.column("SELECT kunde_id FROM bestellungen WHERE id = 20") == [1]


def test_a_named_device_with_a_token_is_a_credential(workspace, lite):
    lite.run(
        f"CREATE TABLE devices ({OWNER}, token, label); INSERT INTO devices VALUES (2, '{TOKEN}', 'Tablet')"
    )
    with round_trip(workspace, lite, merges((1, 2)), access="drop"):
        assert lite.rows("SELECT * FROM devices") == []


def test_a_number_that_looks_like_a_year_is_not_taken_for_a_date(workspace, lite):
    lite.run("ALTER TABLE customers ADD minutes_to_date INTEGER DEFAULT 2000")
    with round_trip(workspace, lite, merges((1, 2)), value="sum"):
        assert lite.column("SELECT minutes_to_date FROM customers WHERE id = 1") == [4000]


def test_a_tree_of_another_table_is_not_taken_for_customers(workspace, lite):
    lite.run(
        """CREATE TABLE categories (id INTEGER PRIMARY KEY, parent_id INTEGER, parent_path TEXT);
        INSERT INTO categories VALUES (1, NULL, '1/'), (2, 1, '1/2/'), (3, 2, '1/2/3/')"""
    )
    workspace.connect("shop", lite.location)
    assert workspace.propose("shop", merges((1, 2))).status == "ready"


def test_a_path_of_the_customers_own_tree_is_asked_about(workspace, lite):
    lite.run("ALTER TABLE customers ADD ancestry TEXT; UPDATE customers SET ancestry = '4/2' WHERE id = 3")
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.column("SELECT ancestry FROM customers WHERE id = 3") == ["4/1"]


@pytest.mark.parametrize(
    ("cell", "other"),
    [
        ('{"type": "customer", "id": KEY}', '{"type": "product", "id": 2}'),
        ('{"id":"KEY","type":"customers"}', '{"id":"2","type":"products"}'),
        ('{"customer_id": KEY, "cantidad": 2}', '{"customer_id": 3, "cantidad": 1}'),
        ("gid://shop/Customer/KEY", "gid://shop/Product/2 gid://shop/Product/3"),
    ],
)
def test_other_numbers_beside_an_embedded_customer_stay(workspace, lite, cell, other):
    lite.run(
        f"CREATE TABLE t1 (n, c1); INSERT INTO t1 VALUES (70, '{cell.replace('KEY', '2')}'), (71, '{other}')"
    )
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.rows("SELECT * FROM t1") == [(70, cell.replace("KEY", "1")), (71, other)]


@pytest.mark.parametrize(
    ("table", "decided", "left"), [("kunde_gruppe", {"collision": "keep"}, 1), ("besuche", {}, 2)]
)
def test_a_dated_row_is_a_link_only_in_a_table_named_for_its_ends(workspace, lite, table, decided, left):
    lite.run(
        f"""CREATE TABLE gruppen (id INTEGER PRIMARY KEY); INSERT INTO gruppen VALUES (70);
        CREATE TABLE {table} ({OWNER}, g INTEGER REFERENCES gruppen, angelegt TEXT);
        INSERT INTO {table} VALUES (1, 70, '2020-01-01'), (2, 70, '2021-01-01')"""
    )
    with round_trip(workspace, lite, merges((1, 2)), **decided):
        assert len(lite.rows(f"SELECT * FROM {table}")) == left


def test_a_tag_in_a_table_with_no_key_is_not_listed_twice(workspace, lite):
    lite.run(
        f"CREATE TABLE customer_tags ({OWNER}, tag TEXT); INSERT INTO customer_tags VALUES (1, 'a'), (2, 'a')"
    )
    with round_trip(workspace, lite, merges((1, 2)), collision="keep"):
        assert lite.rows("SELECT * FROM customer_tags") == [(1, "a")]


def test_an_amount_is_preferred_to_the_total_of_adjustments(workspace, lite):
    lite.run(
        "ALTER TABLE orders RENAME total_cents TO order_amount; ALTER TABLE orders ADD adjustments_total INT"
    )
    assert workspace.connect("shop", lite.location).mapping["orders"]["total"] == "order_amount"


def test_the_one_to_keep_has_the_login_that_the_customer_refers_to(workspace, lite):
    lite.run(
        """CREATE TABLE users (id INTEGER PRIMARY KEY, password TEXT); INSERT INTO users VALUES (90, 'x');
        ALTER TABLE customers ADD user_id INTEGER REFERENCES users; UPDATE customers SET user_id = 90 WHERE id = 6"""
    )
    workspace.connect("shop", lite.location)
    assert [group.keep for group in workspace.find("shop") if 6 in group.customers] == [6]
