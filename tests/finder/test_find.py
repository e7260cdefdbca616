import csv
import io
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rehearsal import RehearsalError, Workspace, on_progress
from rehearsal.files.proposals import read_proposal
from rehearsal.finder import cache, find
from rehearsal.finder.shop_rows import Findable
from rehearsal.matching.search import search
from support import shops

PLAIN_GROUPS = [("likely", (1, 2, 5)), ("likely", (6, 7)), ("review", (3, 4))]


def groups(workspace):
    return [(group.tier, group.customers) for group in workspace.find("shop")]


def searches(action):
    """How many searches an action runs."""
    stages = []
    with on_progress(stages.append):
        action()
    return stages.count("Looking for duplicates")


def rows_of(sheet):
    return list(csv.DictReader(io.StringIO(sheet)))


@pytest.fixture
def plain(workspace, lite):
    workspace.connect("shop", lite.location)
    return lite


@pytest.fixture
def connect(workspace, tmp_path):
    def made(script, **options):
        shop = shops.Shop("sqlite", tmp_path / "made.sqlite").run(script)
        workspace.connect("shop", shop.location, **options)
        return shop

    return made


def test_a_group_shows_its_evidence_and_whom_to_keep(workspace, shop):
    workspace.connect("shop", shop.location)
    assert groups(workspace) == PLAIN_GROUPS
    ines, _, omar = workspace.find("shop")
    assert (ines.keep, ines.why) == (2, "has the most orders (2)")
    assert (omar.keep, omar.why) == (3, "has the lowest key")
    assert [(e.field, e.verdict, e.values) for e in omar.evidence] == [
        ("name", "same", ("Omar Haddad", "Omar Haddad")),
        ("email", "different", ("omar@example.com", "o.haddad@example.org")),
        ("phone", "different", ("+1 212 555 0120", "+1 312 555 0130")),
    ]


def test_each_state_of_a_source_is_searched_once(workspace, shop):
    workspace.connect("shop", shop.location)
    assert searches(lambda: workspace.find("shop")) == 1
    with Workspace(workspace.home) as other:
        assert searches(lambda: (other.candidates("shop", offset=1), other.found_sheet("shop"))) == 0
    shop.run("UPDATE customers SET email = 'omar@example.com' WHERE id = 4")
    assert ("likely", (3, 4)) in groups(workspace)
    shop.run("INSERT INTO orders VALUES (60, 6, 1), (61, 6, 1)")
    assert workspace.find("shop")[2].keep == 6


def test_the_shop_can_write_while_pairs_are_being_compared(workspace, plain, monkeypatch):
    def search_then_write(*arguments, **options):
        matches = search(*arguments, **options)
        plain.run("DELETE FROM customers WHERE id = 5")
        return matches

    monkeypatch.setattr(find, "search", search_then_write)
    assert groups(workspace) == PLAIN_GROUPS
    assert groups(workspace)[0] == ("likely", (1, 2))


def test_callers_at_the_same_time_share_one_search(workspace, plain):
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(searches, [lambda: workspace.find("shop")] * 3)) == 1


@pytest.mark.parametrize("damage", [lambda text: text[:-9], lambda text: "", lambda text: "[1]\n"])
def test_damaged_results_are_computed_again(workspace, plain, damage):
    workspace.find("shop")
    [path] = workspace.home.glob("found/*/*")
    path.write_text(damage(path.read_text()))
    assert groups(workspace) == PLAIN_GROUPS


def test_only_keys_are_stored_and_a_killed_searchs_files_go(workspace, plain):
    workspace.find("shop")
    [path] = workspace.home.glob("found/*/*")
    assert "example" not in path.read_text()
    path.with_name("left.tsv").write_text("ines duarte")
    plain.run("DELETE FROM customers WHERE id = 5")
    workspace.find("shop")
    assert list(workspace.home.glob("found/*/*")) == [path]


def test_erasing_a_customer_deletes_the_stored_results(workspace, plain):
    workspace.find("shop")
    workspace.erase("shop", 3, by="reviewer")
    assert not list(workspace.home.glob("found/*"))


@pytest.mark.sqlite_is_enough
def test_a_pair_marked_different_is_gone_until_it_is_withdrawn(workspace, shop):
    workspace.connect("shop", shop.location)
    workspace.find("shop")
    for pair in ((7, 6), (3, 4)):
        workspace.mark_different("shop", *pair, by="reviewer", reason="asked them")
    assert groups(workspace) == PLAIN_GROUPS[:1]
    workspace.withdraw_different("shop", 6, 7, by="reviewer", reason="a mistake")
    assert groups(workspace) == PLAIN_GROUPS[:2]


@pytest.mark.sqlite_is_enough
def test_the_likely_groups_can_be_rehearsed_and_applied(workspace, shop):
    workspace.connect("shop", shop.location)
    shops.apply(workspace, workspace.propose_found("shop"))
    assert shop.column("SELECT id FROM customers") == [2, 3, 4, 7]
    with pytest.raises(RehearsalError, match=r"pairs to review \(1\)") as caught:
        workspace.propose_found("shop")
    assert caught.value.code == "nothing_found"


def test_more_likely_groups_than_a_proposal_holds_are_refused(workspace, plain, monkeypatch):
    monkeypatch.setattr(find, "MAX_MERGES", 1)
    with pytest.raises(RehearsalError, match="in parts") as caught:
        workspace.propose_found("shop")
    assert caught.value.code == "too_large"


def test_a_shop_without_customers_has_no_groups(workspace, empty):
    workspace.connect("shop", empty.run(shops.TABLES).location)
    assert workspace.find("shop") == []
    assert rows_of(workspace.found_sheet("shop")) == []


def test_many_customers_may_have_no_name(workspace, connect):
    guests = ", ".join(f"({n}, NULL, 'visitor{n}@example.com', NULL)" for n in range(100, 120))
    named = ", ".join(f"({n}, 'Lena', NULL, NULL)" for n in range(120, 130))
    connect(f"{shops.PLAIN} INSERT INTO customers VALUES {guests}, {named}")
    assert [group for group in groups(workspace) if group[0] == "likely"] == PLAIN_GROUPS[:2]


def test_groups_read_the_same_across_pages_and_as_data(workspace, plain, monkeypatch):
    monkeypatch.setattr(cache, "PAGE", 2)
    results = workspace.find("shop")
    assert [group.evidence[0].values[0] for group in results] == ["Ines Duarte", "Lena Vogt", "Omar Haddad"]
    assert results[::-2] == [results[-1], results[0]]
    assert pickle.loads(pickle.dumps(results[2])) == results[2]
    assert results[1].model_dump(mode="json")["evidence"][1]["verdict"] == "same"


@pytest.mark.parametrize(
    ("column", "values", "why"),
    [
        ("last_login", ("NULL", "'2024-05-01'"), "has an active login that has been used"),
        ("is_guest", (1, 0), "has an active login"),
        ("password", ("'!h2Rk0Zq7'", "'pbkdf2_sha256$1$a$b'"), "has an active login"),
        ("is_active", (0, 1), "has the only account that is not closed"),
    ],
)
def test_an_active_login_counts_for_more_than_orders(workspace, connect, column, values, why):
    connect(
        f"""{shops.PLAIN} ALTER TABLE customers ADD COLUMN {column};
        UPDATE customers SET {column} = CASE id WHEN 6 THEN {values[1]} ELSE {values[0]} END"""
    )
    lena = workspace.find("shop")[1]
    assert (lena.keep, lena.why) == (6, why)


def test_an_address_in_a_child_table_ties_two_namesakes(workspace, shop):
    shop.run(
        """CREATE TABLE addresses (
            id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), street VARCHAR(80)
        );
        INSERT INTO addresses VALUES (1, 3, '80 Canal Row'), (2, 3, '3 Mill Lane'), (3, 4, '3 Mill Ln')"""
    )
    workspace.connect("shop", shop.location)
    omar = workspace.find("shop")[2]
    assert (omar.tier, omar.customers) == ("likely", (3, 4))
    assert (omar.evidence[-1].verdict, omar.evidence[-1].values) == (
        "same",
        ("80 Canal Row | 3 Mill Lane", "3 Mill Ln"),
    )


def test_a_mapping_names_columns_that_nothing_else_gives_away(workspace, connect):
    connect(
        f"""{shops.PLAIN} CREATE TABLE extras (owner INTEGER REFERENCES customers (id), v TEXT);
        INSERT INTO extras VALUES (3, '020 7946 0018'), (4, '+44 20 7946 0018')""",
        mapping={"customers": {"phone": ["phone", "extras.v"]}},
    )
    assert ("likely", (3, 4)) in groups(workspace)


def test_a_secret_column_is_neither_compared_nor_shown(workspace, connect):
    connect(shops.PLAIN, mapping={"customers": {"secret": ["phone"]}})
    assert groups(workspace) == PLAIN_GROUPS
    assert "555" not in workspace.found_sheet("shop")


def test_a_secret_id_number_is_compared_and_never_shown(workspace, connect):
    connect(
        f"""{shops.PLAIN} ALTER TABLE customers ADD COLUMN ssn TEXT;
        UPDATE customers SET ssn = CASE id WHEN 3 THEN '521-44-9087' WHEN 4 THEN '521449087' END"""
    )
    omar = workspace.find("shop")[1]
    assert (omar.tier, omar.evidence[-1].values) == ("likely", ("(secret)", "(secret)"))
    assert "9087" not in workspace.found_sheet("shop")


def test_the_sheet_proposes_the_likely_groups_and_what_a_person_switches_on(workspace, plain):
    plain.run("INSERT INTO customers VALUES (0, 'Paulo Duarte', NULL, '415 555 0110')")
    sheet = workspace.found_sheet("shop")
    assert read_proposal(sheet.encode(), "-") == {
        "merges": [{"keep": 2, "remove": [1, 5]}, {"keep": 7, "remove": [6]}]
    }
    assert [row["keep"] for row in rows_of(sheet) if row["remove"] == "0"] == ["2"]
    assert "name same: Lena Vogt | email same: LENA@example.com / lena@example.com" in sheet
    edited = read_proposal(sheet.replace(",no,", ",yes,").replace(",", ";").encode("utf-16"), "-")
    assert workspace.propose("shop", edited).merges == 3


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("TEXT", ("'007'", "'7'")),
        ("TEXT", ("'=1+1'", "'1 2'")),
        ("TEXT", ("'MAR1'", "'12.0'")),
        ("INTEGER", (-4, 2**62 + 1)),
        ("BLOB", ("x'00ff'", "x'1e05'")),
    ],
)
def test_any_keys_survive_the_sheet_and_being_marked_different(workspace, connect, kind, keys):
    twins = ", ".join(f"({key}, '=Lena Vogt', 'lena@example.com')" for key in keys)
    connect(
        f"""CREATE TABLE customers (id {kind} PRIMARY KEY, name TEXT, email TEXT);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id {kind} REFERENCES customers (id));
        INSERT INTO customers VALUES {twins}"""
    )
    [group], sheet = workspace.find("shop"), workspace.found_sheet("shop")
    [row] = rows_of(sheet)
    assert not any(cell.startswith("=") for cell in row.values())
    assert workspace.propose("shop", read_proposal(sheet.encode(), "-")).status == "ready"
    workspace.mark_different("shop", *group.customers, by="reviewer", reason="asked them")
    assert groups(workspace) == []


def test_text_that_is_not_utf8_far_into_a_table_hides_no_customer(workspace, connect):
    connect(
        """
        CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id));
        INSERT INTO customers WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500)
        SELECT i, NULL, NULL FROM n;
        UPDATE customers SET name = 'Mira Holt', email = 'mira@example.com' WHERE id IN (1000, 1001, 2500);
        UPDATE customers SET name = CAST(x'52656ee9' AS TEXT) WHERE id = 1500;
        """
    )
    assert groups(workspace) == [("likely", (1000, 1001, 2500))]


@pytest.mark.parametrize(
    ("column", "live", "gone"),
    [("deleted_at DATE", "NULL", "CURRENT_DATE"), ("is_deleted BOOLEAN", "false", "true")],
)
def test_a_deleted_customer_is_not_offered(workspace, shop, column, live, gone):
    name = column.split()[0]
    shop.run(
        f"""ALTER TABLE customers ADD COLUMN {column};
        UPDATE customers SET {name} = CASE WHEN id IN (2, 7) THEN {gone} ELSE {live} END"""
    )
    workspace.connect("shop", shop.location)
    assert groups(workspace) == [("likely", (1, 5)), ("review", (3, 4))]


def test_a_closed_customer_is_not_the_one_to_keep_whatever_else_they_have(workspace, connect):
    connect(
        f"""{shops.PLAIN} ALTER TABLE customers ADD COLUMN status TEXT; ALTER TABLE customers ADD COLUMN last_login;
        UPDATE customers SET status = 'active';
        UPDATE customers SET status = 'banned', last_login = '2024-05-01' WHERE id = 7"""
    )
    lena = workspace.find("shop")[1]
    assert (lena.keep, lena.why) == (6, "has the only account that is not closed")


def test_the_one_to_keep_has_the_login_when_that_is_a_row_of_another_table(workspace, connect):
    connect(
        f"""{shops.PLAIN} CREATE TABLE shop_users (
            id INTEGER PRIMARY KEY, customer_id INTEGER UNIQUE REFERENCES customers (id), username TEXT, password TEXT
        );
        INSERT INTO shop_users VALUES (1, 6, 'lena', '$2y$10$abcdefghijklmnopqrstuv')"""
    )
    lena = workspace.find("shop")[1]
    assert (lena.keep, lena.why) == (6, "has an active login")


def test_customers_of_two_tenants_are_not_likely(workspace, connect):
    connect(
        f"{shops.PLAIN} ALTER TABLE customers ADD COLUMN realm; UPDATE customers SET realm = 1 + (id IN (5, 7))",
        mapping={"customers": {"tenant": "realm"}},
    )
    found = groups(workspace)
    assert [customers for tier, customers in found if tier == "likely"] == [(1, 2)]
    assert ("review", (6, 7)) in found


def test_a_column_that_the_mapping_denies_its_role_is_not_compared(workspace, connect):
    connect(shops.PLAIN, mapping={"customers": {"email": []}})
    assert "email" not in {item.field for group in workspace.find("shop") for item in group.evidence}


def test_an_unchanged_server_is_not_read_again_for_each_page(workspace, shop, monkeypatch):
    workspace.connect("shop", shop.location)
    if shop.dialect == "mysql":
        time.sleep(2)  # It tells the time of a write to the second.
    workspace.candidates("shop", limit=1)
    readings = []
    fingerprint = Findable.fingerprint
    monkeypatch.setattr(Findable, "fingerprint", lambda *given: readings.append(1) or fingerprint(*given))
    # Any write on the server, its own housekeeping included, costs one reading. So only most pages are free.
    assert searches(lambda: [workspace.candidates("shop", offset=n % 3, limit=1) for n in range(6)]) == 0
    assert len(readings) < 6
    shop.run("UPDATE customers SET email = 'omar@example.com' WHERE id = 4")
    assert ("likely", (3, 4)) in groups(workspace)
