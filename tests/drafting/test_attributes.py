"""Key/value tables: a customer's attributes are settled as their columns are, and orders may live in them."""

import json

import pytest

from rehearsal import RehearsalError
from support.shops import apply, decide, evidence, kinds, merges, undo

BLOG = """
CREATE TABLE members (id INTEGER PRIMARY KEY, email VARCHAR(80));
CREATE TABLE membermeta (id INTEGER PRIMARY KEY, member_id INTEGER NOT NULL, meta_key VARCHAR(80), meta_value TEXT);
CREATE TABLE posts (id INTEGER PRIMARY KEY, kind VARCHAR(20));
CREATE TABLE postmeta (id INTEGER PRIMARY KEY, post_id INTEGER NOT NULL, meta_key VARCHAR(80), meta_value TEXT);
INSERT INTO members VALUES (1, 'ines@example.com'), (2, 'Ines@Example.com'), (3, 'omar@example.com');
INSERT INTO membermeta VALUES
    (1, 1, 'first_name', 'Ines'), (2, 1, 'last_name', 'Duarte'), (3, 1, 'phone', '+1 415 555 0110'),
    (4, 2, 'first_name', 'Ines'), (5, 2, 'last_name', 'Duarte'), (6, 2, 'phone', '(415) 555-0110'),
    (7, 3, 'first_name', 'Omar'), (8, 3, 'last_name', 'Haddad');
INSERT INTO posts VALUES (10, 'order'), (20, 'order'), (30, 'order'), (40, 'product'), (50, 'order');
INSERT INTO postmeta VALUES
    (1, 10, 'buyer', '1'), (2, 10, 'total', '12.00'), (3, 10, 'currency', 'EUR'),
    (4, 20, 'buyer', '2'), (5, 20, 'total', '34.50'), (6, 20, 'currency', 'GBP'),
    (7, 30, 'buyer', '3'), (8, 30, 'total', '8.00'), (9, 30, 'currency', 'EUR'),
    (10, 40, 'stock', '2'), (11, 40, 'total', '999'), (12, 50, 'buyer', '2b@example.com');
"""
MAPPING = {
    "customers": {
        "table": "members",
        "name": ["membermeta[first_name]", "membermeta[last_name]"],
        "phone": "membermeta[phone]",
    },
    "orders": {
        "table": "posts",
        "where": {"kind": "order"},
        "customer": "postmeta[buyer]",
        "total": "postmeta[total]",
        "currency": "postmeta[currency]",
    },
    "references": [
        {"table": "membermeta", "column": "member_id"},
        {"table": "postmeta", "column": "post_id", "parent": "posts"},
    ],
    "attributes": [
        {"table": "membermeta", "key": "meta_key", "value": "meta_value", "many": "tag*"},
        {"table": "postmeta", "key": "meta_key", "value": "meta_value"},
    ],
}


@pytest.fixture
def blog(empty):
    return empty.run(BLOG)


def give(shop, *attributes):
    values = ", ".join(
        f"({100 + n}, {who}, '{key}', '{value}')" for n, (who, key, value) in enumerate(attributes)
    )
    shop.run(f"INSERT INTO membermeta VALUES {values}")


def connect(workspace, shop, customers=(), scope=None, **more):
    mapping = MAPPING | more | {"customers": MAPPING["customers"] | dict(customers)}
    workspace.connect("shop", shop.location, mapping=mapping, scope=scope)


def held(shop, key, who=1):
    return shop.column(f"SELECT meta_value FROM membermeta WHERE member_id = {who} AND meta_key = '{key}'")


def all_that_is_shown(workspace, plan):
    pages = workspace.changes(plan.id), workspace.discarded(plan.id), workspace.customers("shop")
    return json.dumps([plan.model_dump(mode="json"), *(page.model_dump(mode="json") for page in pages)])


@pytest.mark.parametrize("scope", ["database", "touched"])
def test_orders_in_key_value_rows_move_and_their_revenue_is_checked(workspace, blog, scope):
    connect(workspace, blog, scope=scope)
    before = blog.dump()
    plan = workspace.propose("shop", merges((1, 2)))
    revenue = {item.currency: item.amount for item in plan.after.revenue}
    if plan.after.whole_shop:
        assert (plan.before.orders, revenue) == (4, {"EUR": "20.00", "GBP": "34.50"})
    else:
        assert (plan.before.orders, revenue) == (2, {"EUR": "12.00", "GBP": "34.50"})
    [merge] = workspace.merges(plan.id).items
    assert (merge.label, merge.orders_moved) == ("Ines Duarte", 1)
    assert any("orders in EUR, GBP" in note.message for note in plan.notes)
    apply(workspace, plan)
    assert blog.rows("SELECT post_id, meta_value FROM postmeta WHERE meta_key IN ('buyer', 'stock')") == [
        (10, "1"), (20, "1"), (30, "3"), (40, "2"), (50, "2b@example.com"),
    ]  # fmt: skip
    assert blog.column("SELECT id FROM membermeta") == [1, 2, 3, 7, 8]
    undo(workspace, plan)
    assert blog.dump() == before


def test_a_mapping_that_would_rewrite_a_total_is_blocked(workspace, blog):
    blog.run("UPDATE postmeta SET meta_value = '2' WHERE id = 8")
    wrong = {"table": "postmeta", "column": "meta_value", "where": {"meta_key": "total"}}
    connect(workspace, blog, references=[*MAPPING["references"], wrong])
    plan = workspace.propose("shop", merges((1, 2)))
    assert {check.name for check in plan.checks if not check.passed} == {"orders_survive", "totals_equal"}


def test_customers_are_found_listed_and_compared_by_their_attributes(workspace, blog):
    blog.run("UPDATE members SET email = 'duarte@example.org' WHERE id = 2")
    connect(workspace, blog)
    [candidate] = workspace.candidates("shop").items
    assert [(c.key, c.label, c.orders) for c in candidate.customers] == [
        (1, "Ines Duarte", 1),
        (2, "Ines Duarte", 1),
    ]
    assert candidate.customers[1].values["membermeta[phone]"] == "(415) 555-0110"
    [conflict] = [c for c in workspace.propose("shop", merges((1, 3))).conflicts if c.kind == "identity"]
    assert "different names" in conflict.message


@pytest.mark.parametrize(
    ("choice", "ends", "lost"), [("keep", "40", ["60"]), ("take", "60", ["40"]), ("sum", "100", [])]
)
def test_a_balance_is_asked_about_and_stays_one_row(workspace, blog, choice, ends, lost):
    give(blog, (1, "wallet", "40"), (2, "wallet", "60"))
    connect(workspace, blog)
    before = blog.dump()
    plan = workspace.propose("shop", merges((1, 2)))
    assert [(c.kind, c.columns) for c in plan.conflicts] == [("value", ("membermeta[wallet]",))]
    plan = decide(workspace, plan, value=choice)
    discarded = workspace.discarded(plan.id).items
    assert [item.value for item in discarded if item.column == "membermeta[wallet]"] == lost
    apply(workspace, plan)
    assert held(blog, "wallet") == [ends]
    undo(workspace, plan)
    assert blog.dump() == before


@pytest.mark.sqlite_is_enough
def test_equal_numbers_under_an_unknown_key_are_not_halved_unasked(workspace, blog):
    give(blog, (1, "pisteet", "50"), (2, "pisteet", "50"))
    connect(workspace, blog)
    apply(workspace, decide(workspace, workspace.propose("shop", merges((1, 2))), value="sum"))
    assert held(blog, "pisteet") == ["100"]


@pytest.mark.sqlite_is_enough
def test_what_only_the_removed_customer_has_comes_along(workspace, blog):
    give(blog, (2, "shoe", "wide"), (1, "bio", ""), (2, "bio", "Hello"), (1, "tags", "a"), (2, "tags", "b"))
    connect(workspace, blog)
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert [held(blog, key) for key in ("shoe", "bio", "tags")] == [["wide"], ["Hello"], ["a", "b"]]


@pytest.mark.sqlite_is_enough
def test_a_group_is_taken_whole_and_the_answer_can_be_saved(workspace, blog):
    give(blog, (1, "ship_street", "1 Old Road"), (1, "ship_flat", "B"), (2, "ship_street", "2 New Road"))
    connect(workspace, blog, {"together": [["membermeta[ship_*]"]]})
    before = blog.dump()
    [conflict] = (plan := workspace.propose("shop", merges((1, 2)))).conflicts
    plan = workspace.resolve(plan.id, {conflict.id: "take"}, by="reviewer", reason="newer", save=True)
    apply(workspace, plan)
    assert (held(blog, "ship_street"), held(blog, "ship_flat")) == (["2 New Road"], [])
    undo(workspace, plan)
    assert blog.dump() == before
    assert workspace.propose("shop", merges((1, 2))).status == "ready"


@pytest.mark.sqlite_is_enough
@pytest.mark.parametrize("key", ["site_2_capabilities", "is_admin", "oikeudet", "tags"])
@pytest.mark.parametrize("fields", [{}, {"membermeta[*]": "take"}])
def test_an_administrators_role_never_slips_across(workspace, blog, key, fields):
    give(blog, (2, key, "1" if key == "is_admin" else 'a:1:{s:13:"administrator";b:1;}'))
    connect(workspace, blog, fields=fields)
    plan = workspace.propose("shop", merges((1, 2)))
    assert "access" in kinds(plan)
    apply(workspace, decide(workspace, plan, access="drop", value="take"))
    assert held(blog, key) == []


def test_secrets_are_masked_and_never_move_unasked(workspace, blog):
    give(blog, (2, "session_tokens", "HUSH1"), (2, "avain", "HUSH2"), (1, "avain", "HUSH3"))
    connect(workspace, blog, {"secret": "membermeta[av*]"}, fields={"membermeta[avain]": "keep"})
    plan = workspace.propose("shop", merges((1, 2)))
    assert [conflict.columns for conflict in plan.conflicts] == [("membermeta[session_tokens]",)]
    assert "HUSH" not in all_that_is_shown(workspace, plan)
    apply(workspace, decide(workspace, plan, value="keep"))
    assert (held(blog, "session_tokens"), held(blog, "avain")) == ([], ["HUSH3"])


@pytest.mark.sqlite_is_enough
def test_an_attribute_made_secret_later_is_hidden_in_earlier_plans(workspace, blog):
    give(blog, (1, "vihje", "HUSH1"), (2, "vihje", "HUSH2"))
    connect(workspace, blog)
    plan = workspace.propose("shop", merges((1, 2)))
    assert "HUSH" in all_that_is_shown(workspace, plan)
    connect(workspace, blog, {"secret": "membermeta[vihje]"})
    assert "HUSH" not in all_that_is_shown(workspace, workspace.plan(plan.id))


def test_a_cache_is_deleted_for_everyone_by_the_merge_and_by_its_undo(workspace, blog):
    give(blog, (1, "spent", "12"), (2, "spent", "34.5"))
    connect(workspace, blog, columns={"membermeta[spent]": "cache"})
    before = blog.dump()
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    assert held(blog, "spent") == []
    blog.run("INSERT INTO membermeta VALUES (200, 1, 'spent', '46.5')")
    undo(workspace, plan)
    assert blog.dump() == before


@pytest.mark.sqlite_is_enough
def test_an_undo_does_not_leave_a_key_with_two_values(workspace, blog):
    give(blog, (1, "ship_flat", "B"), (2, "ship_street", "2 New Road"))
    connect(workspace, blog, {"together": [["membermeta[ship_*]"]]})
    apply(workspace, plan := decide(workspace, workspace.propose("shop", merges((1, 2))), value="take"))
    blog.run("INSERT INTO membermeta VALUES (200, 1, 'ship_flat', 'C')")
    assert "a new membermeta[ship_flat]" in evidence(workspace.undo(plan.id))


@pytest.mark.sqlite_is_enough
def test_a_proposal_can_take_an_attribute(workspace, blog):
    connect(workspace, blog)
    apply(workspace, workspace.propose("shop", merges((1, 2), take={"MemberMeta[phone]": 2})))
    assert held(blog, "phone") == ["(415) 555-0110"]


@pytest.mark.sqlite_is_enough
def test_an_attribute_of_a_table_that_is_not_one_of_attributes_is_refused(workspace, blog):
    with pytest.raises(RehearsalError, match=r"needs an entry of \[\[attributes\]\] for postmeta"):
        connect(workspace, blog, attributes=MAPPING["attributes"][:1])


@pytest.mark.parametrize(("key", "value"), [("name", "value"), ("avain", "arvo")])
def test_a_key_value_table_is_detected(workspace, lite, key, value):
    lite.run(f"""
        CREATE TABLE extra (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, {key} TEXT, {value} TEXT);
        INSERT INTO extra VALUES (1, 1, 'theme', 'dark'), (2, 1, 'birthday', '1990-01-02'),
            (3, 2, 'theme', 'light'), (4, 2, 'birthday', '1990-01-02'), (5, 2, 'role', 'editor'),
            (6, 3, 'theme', 'dark'), (7, 3, 'birthday', '1971-03-04');
    """)
    assert workspace.connect("shop", lite.location).mapping["customers"]["birth_date"] == ["extra[birthday]"]
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["access", "value"]
    apply(workspace, decide(workspace, plan, access="drop", value="take"))
    assert lite.rows("SELECT * FROM extra WHERE id < 6") == [
        (1, 1, "theme", "light"),
        (2, 1, "birthday", "1990-01-02"),
    ]


@pytest.mark.sqlite_is_enough
def test_an_erasure_knows_a_customer_by_their_attributes(workspace, blog):
    connect(workspace, blog.run("INSERT INTO members VALUES (4, 'omar@example.com')"))
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    other = workspace.propose("shop", merges((3, 4), reason="Ines Duarte rang from 415 555 0110"))
    workspace.erase("shop", 2, by="reviewer")
    assert "Duarte" not in json.dumps(workspace.merges(other.id).model_dump(mode="json"))


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"fields": {"orders.total_cents": "sum"}}, "is not the customers' own"),
        ({"fields": {"orders[x]": "sum"}}, "needs an entry"),
        ({"customers": {"secret": "orders[x]"}}, "needs an entry"),
        ({"columns": {"phone": "cache"}}, "only an attribute"),
        ({"attributes": [{"table": "orders"}]}, "one-to-one"),
        ({"attributes": [{"table": "orders", "key": "id"}]}, "two columns"),
        ({"references": [{"table": "orders", "column": "customer_id", "action": "delete"}]}, "no cache"),
        ({"references": [{"table": "orders", "column": "customer_id", "on": "a"}]}, "`on`, `off`"),
        (
            {"references": [{"table": "orders", "column": "customer_id", "copies": {"total_cents": "id"}}]},
            "a total",
        ),
    ],
)
def test_an_entry_that_could_not_take_effect_is_refused(workspace, lite, mapping, cause):
    with pytest.raises(RehearsalError, match=cause):
        workspace.connect("shop", lite.location, mapping=mapping)
