"""A merge's card, and that the kept customer ends as the card said."""

import random

import pytest

from rehearsal import RehearsalError
from rehearsal.models import CardChoices
from support import shops
from support.effort import FULL
from support.shops import apply, merges, undo

WHY = {"by": "reviewer", "reason": "looked"}
SHOP = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name VARCHAR(40), email VARCHAR(40), city VARCHAR(40), credit INTEGER, tags VARCHAR(40),
    since VARCHAR(10)
);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total_cents INTEGER);
"""
ROWS = """
INSERT INTO customers VALUES
    (1, 'Erin Rogers', 'erin@exmaple.com', NULL, 0, NULL, '2021-01-01'),
    (2, 'Erin Rogers', 'erin@example.com', 'Leeds', 0, NULL, '2020-01-01'),
    (3, 'Erin Rogers', 'erin@example.com', 'York', 0, NULL, '2022-01-01'),
    (4, 'Erin Rogers', NULL, 'York', 0, NULL, '2019-01-01');
INSERT INTO orders VALUES (10, 1, 100), (20, 2, 200), (40, 4, 400);
"""
MAPPING = {"columns": {"credit": "amount", "tags": "list"}, "fields": {"since": "min"}}


@pytest.fixture
def erin(workspace, tmp_path):
    shop = shops.Shop("sqlite", tmp_path / "erin.sqlite").run(SHOP + ROWS)
    workspace.connect("shop", shop.location, mapping=MAPPING)
    return shop


def field(card, column):
    return next(one for one in card.fields if column in one.columns)


def shown(card, column):
    one = field(card, column)
    return next((option.values[column] for option in one.options if option.id == one.selected), "nothing")


def accepted(card, **wanted):
    """The card as it stands, or with these values picked."""
    picks = {one.id: one.selected for one in card.fields if one.selected}
    for column, value in wanted.items():
        one = field(card, column)
        picks[one.id] = next(option.id for option in one.options if option.values[column] == value)
    leave_out = [member.key for member in card.members if member.left_out]
    return CardChoices(merge=card.merge, leave_out=leave_out, picks=picks, evidence=card.evidence)


def accept(workspace, plan, leave_out=(), **wanted):
    card = workspace.card(plan.id, 1, leave_out=leave_out)
    return workspace.resolve(plan.id, {}, cards=[accepted(card, **wanted)], **WHY)


def test_one_card_settles_a_merge_with_the_commonest_values(workspace, empty):
    before = empty.run(SHOP + ROWS).dump()
    workspace.connect("shop", empty.location, mapping=MAPPING)
    plan = workspace.propose("shop", merges((1, 2, 3, 4)))
    card = workspace.card(plan.id, 3)
    assert len(plan.conflicts) > 5
    assert [shown(card, name) for name in ("email", "city", "since")] == [
        "erin@example.com",
        "York",
        "2019-01-01",
    ]
    ready = accept(workspace, plan)
    assert {(one.column, one.after) for one in workspace.replaced(ready.id).items} == {
        ("email", "erin@example.com"),
        ("city", "York"),
        ("since", "2019-01-01"),
    }
    apply(workspace, ready)
    assert empty.rows("SELECT id, email, city FROM customers") == [(1, "erin@example.com", "York")]
    undo(workspace, ready)
    assert empty.dump() == before


def test_leaving_a_member_out_changes_the_suggestions_and_is_remembered(workspace, erin):
    plan = workspace.propose("shop", merges((1, 2, 3, 4)))
    card = workspace.card(plan.id, 1, leave_out=[4])
    assert (shown(card, "city"), shown(card, "since")) == ("Leeds", "nothing")
    apply(workspace, accept(workspace, plan, [4]))
    assert erin.rows("SELECT id, city, since FROM customers") == [
        (1, "Leeds", "2020-01-01"),
        (4, "York", "2019-01-01"),
    ]
    assert [pair.customers for pair in workspace.pairs("shop")] == [(1, 4)]


def test_a_pick_of_the_kept_customers_own_value_outranks_a_later_policy(workspace, erin):
    plan = accept(
        workspace, workspace.propose("shop", merges((1, 2, 3, 4))), email="erin@exmaple.com", city=None
    )
    assert [one.column for one in workspace.replaced(plan.id).items] == ["since"]
    workspace.configure("shop", mapping={"fields": {"email": "take", "city": "fill", "since": "min"}})
    apply(workspace, workspace.refresh(plan.id))
    assert erin.rows("SELECT email, city FROM customers") == [("erin@exmaple.com", None)]


def test_a_pick_outlives_its_donor_leaving_but_not_a_value_that_nobody_saw(workspace, erin):
    plan = accept(workspace, workspace.propose("shop", merges((1, 2, 3, 4))))
    plan = workspace.resolve(plan.id, {"1:2": "different"}, **WHY)
    assert (plan.status, shown(workspace.card(plan.id, 1), "email")) == ("ready", "erin@example.com")
    erin.run("UPDATE customers SET email = 'new@example.com' WHERE id = 4")
    fresh = workspace.refresh(plan.id)
    assert (fresh.status, field(workspace.card(fresh.id, 1), "email").open) == ("needs_review", True)
    assert any("email that reviewer picked" in note.message for note in fresh.notes)


def test_a_value_that_was_taken_from_someone_who_is_left_out_is_picked_again(workspace, erin):
    plan = accept(workspace, workspace.propose("shop", merges((1, 2, 3, 4))), city="Leeds")
    apply(workspace, accept(workspace, plan, [2]))
    assert erin.rows("SELECT id, city FROM customers") == [(1, "York"), (2, "Leeds")]


def test_a_take_from_someone_who_is_left_out_is_not_promised(workspace, erin):
    erin.run("UPDATE customers SET credit = CASE id WHEN 1 THEN 1 ELSE 50 END")
    plan = workspace.propose("shop", {"merges": [{"keep": 1, "remove": [2, 3], "take": {"credit": 2}}]})
    assert shown(workspace.card(plan.id, 1), "credit") == 50
    assert shown(workspace.card(plan.id, 1, leave_out=[2]), "credit") == "nothing"


def test_choices_are_refused_once_the_card_has_changed(workspace, erin):
    plan = workspace.propose("shop", merges((1, 2, 3, 4)))
    choices = accepted(workspace.card(plan.id, 1))
    erin.run("UPDATE customers SET city = 'Hull' WHERE id = 2")
    with pytest.raises(RehearsalError) as refusal:
        workspace.resolve(workspace.refresh(plan.id).id, {}, cards=[choices], **WHY)
    assert refusal.value.code == "card_changed"


def test_no_balance_closure_or_other_accounts_login_is_suggested(workspace, erin):
    erin.run(
        "ALTER TABLE customers ADD deleted_at TEXT; ALTER TABLE customers ADD password_hash TEXT;"
        "ALTER TABLE customers ADD is_staff INTEGER;"
        "UPDATE customers SET credit = 5, deleted_at = '2024-01-01', password_hash = 'hunter2', is_staff = 1;"
        "UPDATE customers SET credit = 1, deleted_at = NULL, password_hash = 'swordfish', is_staff = 0 WHERE id = 1"
    )
    card = workspace.card(workspace.propose("shop", merges((1, 2, 3))).id, 1)
    assert [shown(card, name) for name in ("credit", "deleted_at", "email")] == [
        "nothing",
        "nothing",
        "erin@exmaple.com",
    ]
    assert [option.values["credit"] for option in field(card, "credit").options] == [1, 5, 11]
    password = field(card, "password_hash")
    assert (password.selected, "hunter2" in card.model_dump_json()) == (password.options[0].id, False)
    assert (field(card, "is_staff").pickable, {one.kind for one in card.questions}) == (False, {"access"})


def test_a_secret_that_only_a_removed_customer_has_is_not_suggested(workspace, lite):
    lite.run(
        """ALTER TABLE customers ADD reset_token TEXT; UPDATE customers SET reset_token = 'r' WHERE id = 2;
        CREATE TABLE meta (customer_id REFERENCES customers, meta_key TEXT, meta_value TEXT);
        INSERT INTO meta VALUES (2, 'totp_key', 'k')"""
    )
    workspace.connect("shop", lite.location)
    card = workspace.card(workspace.propose("shop", merges((1, 2))).id, 1)
    assert [field(card, name).selected for name in ("reset_token", "meta[totp_key]")] == [None, None]


@pytest.mark.parametrize(
    "choices",
    [
        [{"merge": 1, "leave_out": [1]}],
        [{"merge": 1, "picks": {"customers:nothing": "x"}}],
        [{"merge": 1, "picks": {"customers:city": "x"}}],
        [{"merge": 1}, {"merge": 2}],
    ],
)
def test_choices_that_no_card_offers_change_nothing(workspace, erin, choices):
    plan = workspace.propose("shop", merges((1, 2, 3, 4)))
    with pytest.raises(RehearsalError) as refusal:
        workspace.resolve(plan.id, {}, cards=[CardChoices(**one) for one in choices], **WHY)
    assert (refusal.value.code, workspace.plans().total) == ("invalid_answer", 1)


def test_a_preview_counts_the_merges_that_a_saved_answer_would_change_unasked(workspace, lite):
    lite.run("ALTER TABLE customers ADD tier TEXT; UPDATE customers SET tier = 't' || id")
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    events = len(list(workspace.audit()))
    once, always = (workspace.preview(plan.id, {"value:2:tier": "take"}, save=save) for save in (False, True))
    assert (once.merges_changed, once.unasked, once.saves) == (1, 0, "")
    assert (always.merges_changed, always.unasked, always.conflicts_settled) == (2, 1, 2)
    assert [(one.merge, one.before, one.after) for one in always.values] == [(6, "t6", "t7"), (1, "t1", "t2")]
    assert (len(list(workspace.audit())), "fields" in workspace.sources()[0].mapping) == (events, False)


@pytest.mark.parametrize("seed", range(10 if FULL else 2))
def test_whatever_is_picked_in_whatever_order_the_customer_ends_as_the_card_said(workspace, tmp_path, seed):
    dice = random.Random(seed)
    values = [
        ["Al Roy", "Al Roy", "Al Ray", None], ["a@example.com", "b@example.com", None], ["Hull", "York", "", None],
        [0, 0, 5, 7, None], ["a,b", "b,c", None], ["2020-01-01", "2021-01-01", None],
    ]  # fmt: skip
    rows = [(key, *map(dice.choice, values)) for key in range(160)]
    shop = shops.Shop("sqlite", tmp_path / "shop.sqlite").run(SHOP)
    shop.run(f"INSERT INTO customers VALUES {', '.join(map(repr, rows)).replace('None', 'NULL')}")
    groups = [range(start, start + 4) for start in range(0, 160, 4)]
    policies = dice.choice([{}, {"city": "fill"}, {"credit": "sum", "email": "take"}]) if seed else {}
    workspace.connect("shop", shop.location, mapping={**MAPPING, "fields": {"since": "min", **policies}})
    proposal = merges(*groups)
    for merge in dice.sample(proposal["merges"], 10):
        merge["take"] = {dice.choice(["city", "email", "credit"]): dice.choice(merge["remove"])}
    plan, said = workspace.propose("shop", proposal), {}
    for turn in range(8):
        cards = []
        for merge in workspace.merges(plan.id).items:
            if turn < 3 or merge.open_conflicts:
                gone = [key for key in merge.remove[1:] if turn < 3 and dice.random() < 0.15]
                card, picks = workspace.card(plan.id, merge.keep, leave_out=gone), {}
                said[merge.keep] = {}
                for one in card.fields:
                    free = one.pickable and (dice.random() < 0.3 or (one.open and not one.selected))
                    option = (
                        dice.choice(one.options)
                        if free
                        else next((o for o in one.options if o.id == one.selected), None)
                    )
                    if option and not any(set(one.columns) & set(asked.columns) for asked in card.questions):
                        picks[one.id] = option.id
                        said[merge.keep] |= option.values
                answers = {asked.id: "keep" for asked in card.questions}
                cards.append(CardChoices(merge=merge.keep, leave_out=gone, picks=picks, answers=answers))
        if cards:
            plan = workspace.resolve(plan.id, {}, cards=cards, **WHY)
    apply(workspace, plan)
    for keep, expected in said.items():
        assert shop.rows(f"SELECT {', '.join(expected)} FROM customers WHERE id = {keep}") == [
            tuple(expected.values())
        ], (keep, expected)


def test_attributes_in_another_table_are_fields_of_the_card(workspace, erin):
    erin.run(
        "CREATE TABLE meta (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES customers (id), k TEXT, v TEXT);"
        "INSERT INTO meta (owner, k, v) VALUES (1, 'size', 'S'), (2, 'size', 'M'), (3, 'size', 'L'), (4, 'size', 'L'),"
        "(1, 'gift_card', '5'), (2, 'gift_card', '7'), (1, 'tel', '020 7946 0001'), (2, 'tel', '020 7946 0999')"
    )
    mapping = MAPPING | {"attributes": [{"table": "meta", "key": "k", "value": "v"}]}
    mapping |= {"customers": {"phone": "meta[tel]"}, "columns": {"meta[gift*]": "amount"}}
    workspace.configure("shop", mapping=mapping)
    plan = workspace.propose("shop", merges((1, 2, 3, 4)))
    card = workspace.card(plan.id, 1)
    assert [shown(card, name) for name in ("meta[size]", "meta[gift_card]")] == ["L", "nothing"]
    assert field(card, "meta[tel]").held["2"] == {"meta[tel]": "020 7946 0999"}
    ready = accept(workspace, plan, **{"meta[gift_card]": "12"})
    replaced = {(one.column, one.before, one.after) for one in workspace.replaced(ready.id).items}
    assert replaced > {("meta[size]", "S", "L"), ("meta[gift_card]", "5", "12")}
    apply(workspace, ready)
    assert erin.rows("SELECT owner, v FROM meta") == [(1, "020 7946 0001"), (1, "12"), (1, "L")]


@pytest.fixture
def in_rows(workspace, tmp_path):
    """Customers whose name and phone are key/value rows, and whose town is in a one-to-one table."""
    shop = shops.Shop("sqlite", tmp_path / "rows.sqlite").run("""
        CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total INTEGER);
        CREATE TABLE meta (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES customers (id), k TEXT, v TEXT);
        CREATE TABLE homes (owner INTEGER PRIMARY KEY REFERENCES customers (id), town TEXT);
        INSERT INTO customers VALUES (1, 'e@example.com'), (2, 'e@example.com'), (3, 'e@example.com'), (4, 'x@a.org');
        INSERT INTO meta (owner, k, v) VALUES
            (1, 'name', 'Erin Rogers'), (2, 'name', 'ERIN ROGERS'), (2, 'tel', '020 7946 0999'), (3, 'tel', '');
        INSERT INTO homes VALUES (1, 'York'), (2, 'York');
    """)
    about = {"name": "meta[name]", "phone": "meta[tel]", "address": "homes.town"}
    attributes = [{"table": "meta", "key": "k", "value": "v"}, {"table": "homes"}]
    mapping = {"customers": about, "attributes": attributes}
    workspace.connect("shop", shop.location, mapping=mapping)
    return shop, mapping


def held(card, column):
    return [values[column] for values in field(card, column).held.values()]


@pytest.mark.parametrize(
    ("merge", "take", "names", "phones"),
    [
        ((1, 2), {}, ["Erin Rogers", "ERIN ROGERS"], [None, "020 7946 0999"]),
        ((1, 2), {"meta[name]": 2}, ["Erin Rogers", "ERIN ROGERS"], [None, "020 7946 0999"]),
        ((3, 1, 2), {}, [None, "Erin Rogers", "ERIN ROGERS"], ["", None, "020 7946 0999"]),
        ((2, 4), {}, ["ERIN ROGERS", None], ["020 7946 0999", None]),
    ],
)
def test_a_card_shows_the_details_in_other_tables_and_what_they_become(
    workspace, in_rows, merge, take, names, phones
):
    shop, _ = in_rows
    plan = workspace.propose("shop", {"merges": [{"keep": merge[0], "remove": merge[1:], "take": take}]})
    card = workspace.card(plan.id, merge[0])
    assert (held(card, "meta[name]"), held(card, "meta[tel]")) == (names, phones)
    said = [(key, shown(card, f"meta[{key}]")) for key in ("name", "tel")]
    apply(
        workspace, workspace.resolve(plan.id, {}, cards=[accepted(card)], **WHY) if plan.conflicts else plan
    )
    assert shop.rows(f"SELECT k, v FROM meta WHERE owner = {merge[0]} ORDER BY k") == said


def test_a_detail_that_rests_on_a_member_who_is_left_out_is_not_promised(workspace, in_rows):
    plan = workspace.propose("shop", merges((1, 2, 3)))
    assert shown(workspace.card(plan.id, 1), "homes.town") == "York"
    card = workspace.card(plan.id, 1, leave_out=[2])
    assert (shown(card, "meta[name]"), shown(card, "meta[tel]")) == ("Erin Rogers", "nothing")


def test_a_detail_in_another_table_is_masked_once_it_is_secret(workspace, in_rows):
    _, mapping = in_rows
    plan = workspace.propose("shop", merges((1, 2)))
    mapping["customers"] |= {"phone": [], "address": [], "secret": ["meta[tel]", "homes.town"]}
    workspace.configure("shop", mapping=mapping)
    card = workspace.card(plan.id, 1)
    assert held(card, "meta[tel]") == [None, "(secret)"]
    assert "7946" not in card.model_dump_json() and "York" not in card.model_dump_json()


def test_choices_are_refused_once_a_detail_in_another_table_has_changed(workspace, in_rows):
    shop, _ = in_rows
    plan = workspace.propose("shop", merges((1, 2)))
    choices = accepted(workspace.card(plan.id, 1))
    shop.run("UPDATE meta SET v = '020 7946 0123' WHERE owner = 2 AND k = 'tel'")
    with pytest.raises(RehearsalError, match="has changed"):
        workspace.resolve(workspace.refresh(plan.id).id, {}, cards=[choices], **WHY)


def test_a_pick_holds_beside_a_take_of_an_attribute(workspace, erin):
    erin.run(
        """CREATE TABLE meta (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, name, content);
        INSERT INTO meta VALUES (1, 1, 'colour', 'red'), (2, 2, 'colour', 'blue')"""
    )
    attributes = [{"table": "meta", "key": "name", "value": "content"}]
    workspace.configure("shop", mapping={**MAPPING, "attributes": attributes})
    plan = workspace.propose("shop", merges((1, 2), take={"meta[colour]": 2}))
    apply(workspace, accept(workspace, plan, email="erin@example.com"))
    assert erin.column("SELECT email FROM customers WHERE id = 1") == ["erin@example.com"]
    assert erin.column("SELECT content FROM meta") == ["blue"]
