"""References with no foreign key, found from the rows."""

import pytest

from rehearsal import RehearsalError
from support.shops import Shop, apply, decide, kinds, merges, names, round_trip

HIGH_KEYS = """
CREATE TABLE patrons (id INTEGER PRIMARY KEY, name TEXT, email TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, patron_id INTEGER REFERENCES patrons, total INTEGER);
INSERT INTO patrons VALUES (521, 'Ada', 'a@example.com'), (522, 'Ada', 'a@example.com'), (530, 'Bo', 'b@example.com');
INSERT INTO orders VALUES (1, 522, 5);
CREATE TABLE t (n INTEGER PRIMARY KEY, c {type});
"""


def high_keys(tmp_path, type, *cells):
    rows = ", ".join(f"({n}, {cell!r})" for n, cell in enumerate(cells, 1))
    return Shop("sqlite", tmp_path / "high.sqlite").run(
        f"{HIGH_KEYS.format(type=type)} INSERT INTO t VALUES {rows}"
    )


@pytest.mark.parametrize(
    "cell",
    [
        "[{}, 9]",
        '{{"a": {{"b": [{}]}}, "n": 3}}',
        '{{"{}": true}}',
        "{};530",
        "gid://shop/Patron/{}",
        "patrons,{}",
    ],
)
def test_a_key_inside_a_cell_is_found_whatever_the_column_is_called(workspace, tmp_path, cell):
    cell = cell.replace(", 9", ", 530")
    shop = high_keys(tmp_path, "TEXT", cell.format(522), cell.format(530))
    with round_trip(workspace, shop, merges((521, 522)), reference="follow"):
        assert shop.rows("SELECT * FROM t") == [(1, cell.format(521)), (2, cell.format(530))]


def test_a_column_of_keys_is_found_whatever_it_is_called_and_asked_about_once(workspace, tmp_path):
    shop = high_keys(tmp_path, "INTEGER", 522, 530)
    with round_trip(workspace, shop, merges((521, 522)), reference="ignore"):
        assert shop.column("SELECT c FROM t") == [522, 530]
    assert workspace.propose("shop", merges((521, 522))).status == "ready"


def test_numbers_that_only_sometimes_are_keys_raise_no_question(workspace, tmp_path):
    workspace.connect("shop", high_keys(tmp_path, "INTEGER", 522, 990, 1450, 75).location)
    assert workspace.propose("shop", merges((521, 522))).status == "ready"


def test_small_quantities_are_not_taken_for_keys(workspace, lite):
    lite.run(
        "CREATE TABLE stock (sku TEXT, quantity INTEGER, position INTEGER);"
        "INSERT INTO stock VALUES ('a', 1, 1), ('b', 2, 2), ('c', 3, 3)"
    )
    with round_trip(workspace, lite, merges((1, 2))):
        assert lite.column("SELECT quantity FROM stock") == [1, 2, 3]


@pytest.mark.parametrize("column", ["billtocustomerid", "cstmr_id", "besitzer_nr"])
def test_a_run_together_abbreviated_or_foreign_name_is_asked_about(workspace, lite, column):
    lite.run(
        f"CREATE TABLE bills (label TEXT, {column} INTEGER); INSERT INTO bills VALUES ('a', 2), ('b', 3)"
    )
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.rows("SELECT * FROM bills") == [("a", 1), ("b", 3)]


def test_an_abbreviated_reference_follows_a_dropped_row(workspace, lite):
    lite.run(
        """CREATE TABLE addresses (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, line TEXT,
            UNIQUE (customer_id, line));
        CREATE TABLE parcels (label TEXT, addr_id INTEGER);
        INSERT INTO addresses VALUES (8, 1, '1 Elm St'), (9, 2, '1 Elm St'); INSERT INTO parcels VALUES ('p', 9)"""
    )
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.rows("SELECT * FROM parcels") == [("p", 8)]


@pytest.mark.parametrize(("kind", "key"), [("owner_type", "owner_ref"), ("genre", "objet_id")])
def test_beside_a_type_column_only_the_matching_type_is_asked_about(workspace, lite, kind, key):
    lite.run(
        f"CREATE TABLE notes ({kind} TEXT, {key} INTEGER); INSERT INTO notes VALUES ('Customer', 2), ('Product', 2)"
    )
    with round_trip(workspace, lite, merges((1, 2)), reference="follow") as plan:
        assert len(plan.decisions) == 1
        assert lite.rows("SELECT * FROM notes") == [("Customer", 1), ("Product", 2)]


def test_a_column_mapped_with_a_condition_is_settled(workspace, lite):
    lite.run("CREATE TABLE notes (k INTEGER, customer_ref INTEGER); INSERT INTO notes VALUES (1, 2), (2, 2)")
    mapping = {"references": [{"table": "notes", "column": "customer_ref", "where": {"k": 1}}]}
    with round_trip(workspace, lite, merges((1, 2)), mapping):
        assert lite.rows("SELECT * FROM notes") == [(1, 1), (2, 2)]


def test_rows_that_arrive_after_connecting_are_measured_too(workspace, tmp_path):
    shop = high_keys(tmp_path, "INTEGER", 0).run("DELETE FROM t")
    workspace.connect("shop", shop.location)
    shop.run("INSERT INTO t VALUES (1, 522), (2, 530)")
    assert kinds(workspace.propose("shop", merges((521, 522)))) == ["reference"]


TWO_KINDS_OF_PEOPLE = """
CREATE TABLE accounts (id INTEGER PRIMARY KEY, username TEXT, email TEXT);
CREATE TABLE admin_users (id INTEGER PRIMARY KEY, username TEXT, email TEXT);
CREATE TABLE customer_summary (customer_id INTEGER PRIMARY KEY, account_id INTEGER, email TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, adjustments_total INTEGER, total INTEGER);
INSERT INTO accounts VALUES (1, 'eve', 'e@example.com'), (2, 'eve', 'e@example.com'), (3, 'al', 'a@example.com');
INSERT INTO customer_summary VALUES (2, 3, 'a@example.com'), (3, 1, 'e@example.com');
INSERT INTO orders VALUES (70, 2, 0, 9), (71, 3, 0, 4);
"""


def test_orders_whose_values_fit_two_tables_move_only_after_one_question(workspace, tmp_path):
    shop = Shop("sqlite", tmp_path / "two.sqlite").run(TWO_KINDS_OF_PEOPLE)
    mapping = workspace.connect("shop", shop.location).mapping
    assert (mapping["customers"]["table"], mapping["orders"]["total"]) == ("accounts", "total")
    plan = workspace.propose("shop", merges((1, 2)))
    [conflict] = [conflict for conflict in plan.conflicts if conflict.table == "orders"]
    assert plan.status == "needs_review" and names(conflict.message, "orders.customer_id", "customer_summary")
    assert decide(workspace, plan, reference="follow").status == "ready"
    apply(workspace, workspace.propose("shop", merges((1, 2))))


def test_the_totals_check_says_when_it_adds_up_only_zeros(workspace, lite):
    workspace.connect("shop", lite.run("UPDATE orders SET total_cents = 0").location)
    [check] = [
        check for check in workspace.propose("shop", merges((1, 2))).checks if check.name == "totals_equal"
    ]
    assert check.passed and names(check.summary, "total_cents", "zero")


@pytest.mark.parametrize(
    "entry", [{"path": "ids"}, {"pattern": "customers"}, {"path": "$", "delimiter": ","}]
)
def test_a_faulty_embedded_reference_is_refused(workspace, lite, entry):
    with pytest.raises(RehearsalError, match=next(iter(entry))) as refusal:
        workspace.connect(
            "shop", lite.location, mapping={"references": [{"table": "customers", "column": "name", **entry}]}
        )
    assert refusal.value.code == "invalid_mapping"
