"""What becomes of the customers' own values: numbers, names, dates, lists, closures and explicit choices."""

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.rules import joins
from support.shops import Shop, apply, decide, kinds, merges, names, round_trip


def with_values(shop, column, *values):
    """Give customers 1, 2 and 5, who are one person, these values in a new column."""
    shop.run(f"ALTER TABLE customers ADD {column}")
    for key, value in zip((1, 2, 5), values, strict=False):
        shop.run(
            f"UPDATE customers SET {column.split()[0]} = {'NULL' if value is None else repr(value)} WHERE id = {key}"
        )
    return shop


def kept(shop, column):
    [value] = shop.column(f"SELECT {column} FROM customers WHERE id = 1")
    return value


def choices(workspace, shop):
    workspace.connect("shop", shop.location)
    return [conflict.choices for conflict in workspace.propose("shop", merges((1, 2))).conflicts]


def crowd(shop, count, name, email):
    rows = ", ".join(f"({100 + n}, {name}, {email}, NULL)".replace("#", str(n)) for n in range(count))
    return shop.run(f"INSERT INTO customers (id, name, email, phone) VALUES {rows}")


@pytest.mark.parametrize(
    ("column", "values", "offered"),
    [
        ("saldo_x INTEGER", (50, 50), [("keep", "take", "sum")]),
        ("c5 INTEGER", (50, 50), [("keep", "take", "sum", "setting")]),
        ("c5 INTEGER", (0, 0), []),
        ("language_id INTEGER", (2, 2), []),
        ("newsletter INTEGER", (1, 1), []),
        ("c5 INTEGER", (1, 0), [("keep", "take")]),
        ("c5 BOOLEAN", (0, 1), [("keep", "take")]),
        ("c5 TEXT", ("12", "30"), [("keep", "take")]),
        ("c5", ("12", "30"), [("keep", "take")]),
        ("c5 TEXT", ("a,b", "c"), [("keep", "take", "join")]),
        ("c5 TEXT", ('["a"]', "[]"), []),
    ],
)
def test_each_kind_of_value_is_offered_the_choices_that_fit_it(workspace, lite, column, values, offered):
    assert choices(workspace, with_values(lite, column, *values)) == offered


def test_a_number_that_counts_every_customers_orders_is_added_up_unasked(workspace, lite):
    crowd(lite, 20, "'Person #'", "'p#@example.com'").run(
        """INSERT INTO orders SELECT id * 10 + n, id, 1 FROM customers, (SELECT 1 n UNION SELECT 2 UNION SELECT 3)
            WHERE id >= 100 AND n <= id % 4;
        ALTER TABLE customers ADD c5 INTEGER;
        UPDATE customers SET c5 = (SELECT count(*) FROM orders WHERE customer_id = customers.id)"""
    )
    with round_trip(workspace, lite, merges((1, 2))):
        assert kept(lite, "c5") == 3


def test_a_model_cannot_settle_equal_numbers_with_a_take(workspace, lite):
    workspace.connect("shop", with_values(lite, "c5 INTEGER", 50, 50).location)
    with Workspace(workspace.home, face="tool") as model:
        assert kinds(model.propose("shop", merges((1, 2), take={"c5": 2}))) == ["value"]


def test_a_part_of_a_name_that_only_the_removed_customer_has_is_asked_about(workspace, tmp_path):
    shop = Shop("sqlite", tmp_path / "names.sqlite").run(
        """CREATE TABLE customers (id INTEGER PRIMARY KEY, first_name, last_name, email);
        CREATE TABLE orders (customer_id REFERENCES customers);
        INSERT INTO customers VALUES (1, 'Ida', NULL, 'i@example.com'), (2, 'Idda', 'Berg', 'i@example.com')"""
    )
    with round_trip(workspace, shop, merges((1, 2)), identity="same", value="take"):
        assert shop.rows("SELECT first_name, last_name FROM customers") == [("Ida", "Berg")]


@pytest.mark.parametrize(
    ("values", "earliest"),
    [
        (("2021-03-01", "2019-12-31 10:00:00"), 1),
        (("13/01/2021", "25/12/2019"), 1),
        (("2020-01-01T01:00:00+02:00", "2020-01-01T00:00:00Z"), 0),
        (("2021-03-01", "0000-00-00 00:00:00"), 0),
    ],
)
def test_the_earliest_joining_date_survives(workspace, lite, values, earliest):
    with round_trip(workspace, with_values(lite, "created_at TEXT", *values), merges((1, 2))):
        assert kept(lite, "created_at") == values[earliest]


def test_joining_dates_whose_order_cannot_be_told_are_asked_about(workspace, lite):
    assert choices(workspace, with_values(lite, "created_at TEXT", "01/02/2020", "02/01/2020")) == [
        ("keep", "take")
    ]


@pytest.mark.parametrize(
    ("values", "joined"),
    [
        (['[1, "a"]', '["a", 1.0, true, {"b": 2}]'], '[1, "a", true, {"b": 2}]'),
        (['{"a":1.10}', '{"a":2,"b":[]}', '{"b":1,"c":null}'], '{"a":1.10,"b":[],"c":null}'),
        (["vip; trade", "trade;new"], "vip; trade; new"),
        (["vip", "new"], "vip,new"),
        (["{a,b}", '{b,"c d"}', "{}"], '{a,b,"c d"}'),
        (["[1]", '{"a": 1}'], None),
        (["a,b", "a;b"], None),
        (["(1,2)", "(3,4)"], None),
        (['a:1:{i:0;s:1:"x";}', "a;b"], None),
    ],
)
def test_collections_of_one_form_are_joined_as_they_were_written(values, joined):
    assert joins.join(values) == joined


def test_a_join_lists_only_the_entry_that_lost_a_clash(workspace, shop):
    kind = "jsonb" if shop.dialect == "postgresql" else "JSON"
    with_values(shop, f"extra {kind}", '{"a": 1}', '{"a": 2, "b": 3}')
    with round_trip(workspace, shop, merges((1, 2)), {"fields": {"extra": "join"}}) as plan:
        lost = [
            (item.value, item.instead)
            for item in workspace.discarded(plan.id).items
            if item.column == "extra"
        ]
        assert lost == [('{"a": 2}', '{"a": 1, "b": 3}')]


@pytest.mark.parametrize("policy", ["take", "max", "sum"])
def test_taking_the_kept_customers_own_value_outranks_a_policy(workspace, lite, policy):
    with round_trip(
        workspace,
        with_values(lite, "c5 INTEGER", 3, 8),
        merges((1, 2), take={"c5": 1}),
        {"fields": {"c5": policy}},
    ):
        assert kept(lite, "c5") == 3


def test_an_answer_outranks_the_policy_that_it_saves(workspace, lite):
    workspace.connect("shop", with_values(lite, "c5 TEXT", "a", "b", "c").location)
    plan = workspace.propose("shop", merges((1, 2, 5)))
    plan = workspace.resolve(plan.id, {"value:5:c5": "take"}, by="reviewer", reason="checked", save=True)
    apply(workspace, workspace.refresh(plan.id))
    assert kept(lite, "c5") == "c"


def test_two_takes_of_different_values_are_refused(workspace, lite):
    workspace.connect("shop", with_values(lite, "c5 TEXT", "a", "b", "c").location)
    plan = workspace.propose("shop", merges((1, 2, 5)))
    with pytest.raises(RehearsalError, match="whose values differ"):
        decide(workspace, plan, value="take")
    plan = workspace.resolve(plan.id, {"value:2:c5": "take"}, by="reviewer", reason="checked")
    with pytest.raises(RehearsalError, match="whose values differ"):
        decide(workspace, plan, value="take")
    assert decide(workspace, plan, value="keep").status == "ready"


@pytest.mark.parametrize(
    ("column", "closed", "live"),
    [
        ("deleted_at TEXT", "2024-02-02", None),
        ("deleted_at TEXT", "2024-02-02", "0000-00-00 00:00:00"),
        ("is_active INTEGER", 0, 1),
        ("status TEXT", "banned", "active"),
    ],
)
def test_no_policy_merges_a_live_customer_into_a_closed_one(workspace, lite, column, closed, live):
    name = column.split()[0]
    with round_trip(
        workspace,
        with_values(lite, column, closed, live),
        merges((1, 2)),
        {"fields": {name: "keep"}},
        value="take",
    ):
        assert kept(lite, name) == live


def test_a_date_that_only_the_kept_customer_has_may_be_a_closure_in_any_language(workspace, lite):
    assert choices(workspace, with_values(lite, "gesperrt_am TEXT", "2024-02-02")) == [("keep", "take")]


def test_a_contact_that_a_crowd_shares_ties_nobody(workspace, shop):
    workspace.connect("shop", crowd(shop, 12, "'Diner'", "'orders@delivery.example'").location)
    [conflict] = workspace.propose("shop", merges((100, 101), (1, 2))).conflicts
    assert conflict.id == "100:101" and names(conflict.message, "many customers")


def test_a_crowd_within_one_merge_is_noticed_without_measuring_again(workspace, lite):
    workspace.connect("shop", crowd(lite, 30, "'Person #'", "'p#@example.com'").location)
    lite.run("UPDATE customers SET name = 'Diner', email = 'orders@delivery.example' WHERE id >= 100")
    assert set(kinds(workspace.propose("shop", merges(tuple(range(100, 112)))))) == {"identity"}


@pytest.mark.parametrize(
    ("first", "second", "asked"),
    [
        ("Trần Thúy", "Trần Thủy", True),
        ("Trần Thanh", "Trần Thành", True),
        ("Trần Thúy", "Tran Thuy", False),
        ("Trần Hòa", "Trần Hoà", False),
        ("Sävström", "Såvström", True),
        ("Müller", "Muller", False),
        ("Jérôme", "Jérome", False),
    ],
)
def test_names_differ_where_their_marks_are_letters(workspace, lite, first, second, asked):
    lite.run(f"UPDATE customers SET name = CASE id WHEN 1 THEN '{first}' ELSE '{second}' END")
    assert bool(choices(workspace, lite)) == asked


@pytest.mark.parametrize(("ours", "theirs"), [("12,50", "12,50"), ("$12.50", "$12.50"), ("12,50", "50,12")])
def test_an_amount_written_for_people_is_neither_halved_nor_joined(workspace, lite, ours, theirs):
    lite.run(
        f"ALTER TABLE customers ADD c1 TEXT DEFAULT '{ours}'; UPDATE customers SET c1 = '{theirs}' WHERE id = 2"
    )
    workspace.connect("shop", lite.location)
    (conflict,) = workspace.propose("shop", merges((1, 2))).conflicts
    assert conflict.kind == "value"
    assert not {"sum", "join"} & set(conflict.choices)
