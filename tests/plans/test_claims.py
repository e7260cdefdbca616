"""Claims go through the same life as merges."""

import json

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.ledger import tables
from rehearsal.plans import status
from support.guests import GUESTS, KEY_VALUE, KEY_VALUE_MAPPING, claims, owners
from support.shops import Shop, apply, decide, evidence, kinds, merges, names, round_trip, undo

PERSON = {"by": "reviewer", "reason": "checked"}


@pytest.fixture
def guests(workspace, tmp_path):
    shop = Shop("sqlite", tmp_path / "shop.sqlite").run(GUESTS)
    workspace.connect("shop", shop.location)
    return shop


@pytest.mark.parametrize("scope", ["database", "touched"])
def test_a_claim_changes_only_the_owner_and_is_undone_exactly(workspace, empty, scope):
    before = empty.run(GUESTS).dump()
    workspace.connect("shop", empty.location, scope=scope)
    plan = workspace.propose("shop", claims((1, 100, "101"), (3, 103)))
    assert (plan.merges, plan.claims, plan.before) == (0, 2, plan.after)
    assert plan.summary == "Gives 3 guest orders to 2 customers."
    assert {change.changed for change in workspace.changes(plan.id).items} == {("customer_id",)}
    assert empty.dump() == before
    assert apply(workspace, plan).claims == 2
    assert owners(empty) == {100: 1, 101: 1, 103: 3}
    undo(workspace, plan, merges=[3])
    assert (owners(empty), workspace.plan(plan.id).status) == ({100: 1, 101: 1}, "applied")
    assert [claim.undone for claim in workspace.claims(plan.id).items] == [False, True]
    undo(workspace, plan)
    assert (empty.dump(), workspace.plan(plan.id).status) == (before, "undone")


@pytest.mark.parametrize(
    ("customer", "order", "cause"),
    [
        (3, 104, "name is not"),
        (5, 105, "also that of customer 4"),
        (6, 106, "placeholder"),
        (7, 107, "closed or deleted"),
        (1, 108, "email is not"),
        (3, 102, "that of customer 2"),
        (1, 109, "No email"),
    ],
)
def test_a_doubtful_order_waits_for_a_person(workspace, guests, customer, order, cause):
    plan = workspace.propose("shop", claims((customer, order)))
    [conflict] = plan.conflicts
    assert (plan.status, conflict.kind) == ("needs_review", "claim")
    assert cause in conflict.message
    with Workspace(workspace.home, face="tool") as model, pytest.raises(RehearsalError) as refusal:
        model.resolve(plan.id, {conflict.id: "attach"}, **PERSON)
    assert refusal.value.code == "person_required"
    left = decide(workspace, plan, claim="leave")
    assert left.status == "empty"
    apply(workspace, workspace.resolve(left.id, {conflict.id: "attach"}, **PERSON))
    assert owners(guests) == {order: customer}


def test_leaving_one_order_keeps_the_rest_and_the_answer_lapses_with_what_was_seen(workspace, guests):
    plan = decide(workspace, workspace.propose("shop", claims((3, 103, 104))), claim="leave")
    assert [claim.orders for claim in workspace.claims(plan.id).items] == [(103,)]
    plan = workspace.refresh(plan.id)
    assert plan.status == "ready"
    guests.run("UPDATE orders SET billing_name = 'Nadia Haddad' WHERE id = 104")
    assert kinds(workspace.refresh(plan.id)) == ["claim"]


@pytest.mark.parametrize(
    ("proposal", "code", "named"),
    [
        (claims((1, 31)), "order_has_owner", "31"),
        (claims((1, 10)), "order_has_owner", "10"),
        (claims((1, 999)), "unknown_order", "999"),
        (claims((99, 100)), "unknown_customer", "99"),
        (claims((1, 100), (3, 100)), "invalid_proposal", "100"),
        (claims((1, 100, "0100")), "invalid_proposal", "100"),
        (claims((1,)), "invalid_proposal", "claims.0.orders"),
        (claims((1, True)), "invalid_proposal", "claims.0.orders.0"),
        ({"claims": []}, "invalid_proposal", "claims"),
        ({"claims": [{"customer": 1, "order": 100}]}, "invalid_proposal", "claims.0.order"),
        (claims((1, *range(50_001))), "too_large", "50,000"),
        (claims((2, 102)) | merges((1, 2), reassign=False), "invalid_proposal", "2"),
    ],
)
def test_a_claim_that_cannot_be_is_refused_by_name(workspace, guests, proposal, code, named):
    with pytest.raises(RehearsalError) as refusal:
        workspace.propose("shop", proposal)
    assert refusal.value.code == code
    assert names(refusal.value.message, named)


@pytest.mark.parametrize(
    ("change", "afterwards"),
    [
        ("UPDATE orders SET customer_id = 3 WHERE id = 100", "ready"),
        ("UPDATE orders SET email = 'other@example.com' WHERE id = 100", "needs_review"),
        (
            "INSERT INTO customers (id, name, email) VALUES (8, 'Rui Duarte', 'ines@example.com')",
            "needs_review",
        ),
    ],
    ids=["owner", "email", "newcomer"],
)
def test_a_change_to_what_a_claim_rests_on_stops_it(workspace, empty, change, afterwards):
    workspace.connect("shop", empty.run(GUESTS).location, scope="touched")
    plan = workspace.propose("shop", claims((1, 100, 101)))
    before = empty.run(change).dump()
    with pytest.raises(RehearsalError) as refusal:
        workspace.apply(plan.id, digest=plan.digest, by="reviewer")
    assert (refusal.value.code, empty.dump()) == ("stale_plan", before)
    plan = workspace.refresh(plan.id)
    assert plan.status == afterwards
    if afterwards == "ready":
        assert "have an owner now" in plan.notes[0].message
        apply(workspace, plan)
        assert owners(empty) == {100: 3, 101: 1}


def test_a_claim_for_a_removed_customer_goes_to_the_kept_one(workspace, empty):
    proposal = merges((1, 2)) | claims((2, 102), (1, 100), (3, 103))
    with round_trip(workspace, empty.run(GUESTS), proposal, identity="same") as plan:
        assert owners(empty) == {100: 1, 102: 1, 103: 3}
        assert [(one.keep, one.orders_moved) for one in workspace.merges(plan.id).items] == [(1, 1)]
        assert [(one.customer, one.with_merge) for one in workspace.claims(plan.id).items] == [
            (1, True),
            (3, False),
        ]
        assert (
            plan.summary
            == "Merges 2 customers into 1 and moves 1 order. Gives 3 guest orders to 2 customers."
        )
        undo(workspace, plan, merges=[2])
        assert owners(empty) == {103: 3}


def test_a_claim_outlives_the_splitting_of_its_merge_but_not_its_dropping(workspace, guests):
    proposal = merges((1, 2)) | claims((2, 102), (3, 103))
    dropped = workspace.drop(workspace.propose("shop", proposal).id, [1], **PERSON)
    assert [claim.customer for claim in workspace.claims(dropped.id).items] == [3]
    assert workspace.drop(dropped.id, [3], **PERSON).status == "empty"
    apply(workspace, decide(workspace, workspace.propose("shop", proposal), identity="different"))
    assert owners(guests) == {102: 2, 103: 3}


@pytest.mark.parametrize("proposal", [claims((1, 100), (3, 103)), merges((1, 2)) | claims((3, 103))])
@pytest.mark.parametrize("marked_first", [True, False])
def test_a_mark_of_different_people_does_not_hinder_their_claims(workspace, guests, proposal, marked_first):
    if marked_first:
        workspace.mark_different("shop", 1, 3, **PERSON)
    plan = decide(workspace, workspace.propose("shop", proposal), identity="same", value="keep")
    if not marked_first:
        workspace.mark_different("shop", 1, 3, **PERSON)
    apply(workspace, workspace.plan(plan.id))
    assert owners(guests)[103] == 3


def test_an_email_that_only_the_merged_customers_share_raises_no_question(workspace, guests):
    assert "claim" not in kinds(workspace.propose("shop", merges((4, 5)) | claims((4, 105))))


def test_setting_aside_leaves_the_plain_claims(workspace, guests):
    plan = workspace.propose("shop", claims((1, 100), (5, 105)))
    apply(workspace, workspace.set_aside(plan.id, **PERSON))
    assert owners(guests) == {100: 1}


def test_a_merge_mentions_the_guest_orders_that_it_leaves(workspace, empty):
    workspace.connect("shop", empty.run(GUESTS).location)
    plan = workspace.propose("shop", merges((1, 2)) | claims((1, 101)))
    [note] = [note for note in plan.notes if "Unclaimed" in note.message]
    assert (note.merge, "orders 100, 102." in note.message) == (1, True)


def test_an_order_given_to_another_since_is_not_taken_back(workspace, guests):
    plan = workspace.propose("shop", claims((1, 100), (3, 103)))
    apply(workspace, plan)
    guests.run("UPDATE orders SET customer_id = 2 WHERE id = 100")
    reverse = workspace.undo(plan.id)
    assert (reverse.status, names(evidence(reverse), 100, "customer_id")) == ("blocked", True)
    apply(workspace, workspace.set_aside(reverse.id, **PERSON))
    assert owners(guests) == {100: 2}


def test_a_claim_writes_the_owners_copies_and_the_flags(workspace, empty):
    empty.run(
        """
        CREATE TABLE customers (id INTEGER PRIMARY KEY, email VARCHAR(80), team INTEGER, seal VARCHAR(9));
        CREATE TABLE orders (
            id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, email VARCHAR(80), is_guest BOOLEAN, team INTEGER,
            seal VARCHAR(9), total INTEGER
        );
        CREATE TABLE grid (order_id INTEGER REFERENCES orders (id), customer_id INTEGER REFERENCES customers (id));
        CREATE TABLE parcels (order_id INTEGER REFERENCES orders (id), customer_id INTEGER REFERENCES customers (id));
        INSERT INTO customers VALUES (1, 'ines@example.com', 7, 'abc');
        INSERT INTO orders VALUES (10, 1, 'ines@example.com', false, 7, 'abc', 5),
            (100, 0, 'ines@example.com', true, 0, '', 6), (101, 0, 'omar@example.com', true, 0, '', 7);
        INSERT INTO grid VALUES (10, 1), (100, NULL), (101, NULL);
        INSERT INTO parcels VALUES (100, NULL);
        """
    )
    mapping = {
        "guests": {"also": "grid.customer_id", "set": {"is_guest": False}, "copies": {"team": "team"}},
        "references": [{"table": "orders", "column": "customer_id", "copies": {"seal": "seal"}}],
    }
    with round_trip(workspace, empty, claims((1, 100)), mapping) as plan:
        assert empty.rows("SELECT id, customer_id, is_guest, team, seal FROM orders WHERE id >= 100") == [
            (100, 1, False, 7, "abc"),
            (101, 0, True, 0, ""),
        ]
        assert empty.rows("SELECT * FROM grid") == [(10, 1), (100, 1), (101, None)]
        assert names(plan.notes[-1].message, "parcels.customer_id", "guests.also")


def test_a_claim_is_stale_once_a_value_that_it_copies_has_changed(workspace, guests):
    guests.run("ALTER TABLE customers ADD team INTEGER DEFAULT 1; ALTER TABLE orders ADD team INTEGER")
    mapping = {"fields": {"team": "keep"}, "guests": {"copies": {"team": "team"}}}
    workspace.configure("shop", mapping=mapping, scope="touched")
    plan = workspace.propose("shop", claims((1, 100)))
    guests.run("UPDATE customers SET team = 2")
    assert (plan.status, workspace.plan(plan.id).status) == ("ready", "stale")


def test_nobody_can_be_left_out_of_a_claim(workspace, guests):
    plan = workspace.propose("shop", claims((1, 100)))
    with pytest.raises(RehearsalError, match="Drop it instead"):
        workspace.card(plan.id, 1, leave_out=[1])


def test_an_owner_in_a_key_value_row_is_claimed_too(workspace, empty):
    with round_trip(workspace, empty.run(KEY_VALUE), claims((1, 100, 101)), KEY_VALUE_MAPPING):
        assert empty.rows("SELECT id, content FROM meta WHERE id IN (1, 4, 7, 8)") == [
            (1, "2"), (4, "1"), (7, "0"), (8, "1"),
        ]  # fmt: skip
        assert empty.column("SELECT user_id FROM downloads WHERE post_id = 100") == [1, 1]
    for order, code in {102: "invalid_proposal", 103: "unknown_order", 104: "order_has_owner"}.items():
        with pytest.raises(RehearsalError) as refusal:
            workspace.propose("shop", claims((1, order)))
        assert refusal.value.code == code


def test_an_undo_does_not_rely_on_the_other_guests_orders(workspace, empty):
    workspace.connect("shop", empty.run(KEY_VALUE).location, mapping=KEY_VALUE_MAPPING, scope="touched")
    apply(workspace, plan := workspace.propose("shop", claims((1, 100))))
    reverse = workspace.undo(plan.id)
    empty.run("INSERT INTO meta VALUES (20, 105, 'buyer', '0'); INSERT INTO downloads VALUES (105, 0, 'd')")
    apply(workspace, reverse)
    assert empty.column("SELECT user_id FROM downloads WHERE post_id = 100") == [0, 0]
    assert reverse.before.orders <= 2 or reverse.before.whole_shop


def test_zero_is_an_owner_where_a_customer_has_that_key(workspace, guests):
    guests.run(
        "UPDATE orders SET customer_id = 0 WHERE id = 100; UPDATE orders SET customer_id = 77 WHERE id = 101"
    )
    assert workspace.propose("shop", claims((1, 100))).status == "ready"
    guests.run("INSERT INTO customers (id, name) VALUES (0, 'The first')")
    for order in (100, 101):
        with pytest.raises(RehearsalError, match="these have one"):
            workspace.propose("shop", claims((1, order)))


def test_the_checks_catch_a_claim_that_takes_an_owned_order(workspace, guests, monkeypatch):
    monkeypatch.setattr("rehearsal.sources.guests.GuestReader.is_nobody", lambda *_: True)
    plan = workspace.propose("shop", claims((1, 31)))
    assert (plan.status, names(evidence(plan), 31, "taken from its customer")) == ("blocked", True)


def test_a_claim_needs_its_approvals_and_is_on_record(workspace, guests):
    workspace.configure("shop", approvals=2)
    plan = workspace.propose("shop", {"claims": [{"customer": 5, "orders": [105], "reason": "he called"}]})
    plan = decide(workspace, plan, claim="attach")
    with pytest.raises(RehearsalError, match="approv"):
        workspace.apply(plan.id, digest=plan.digest, by="first")
    workspace.apply(plan.id, digest=plan.digest, by="second")
    [row] = json.loads(workspace.approvals(customer=5))
    assert (row["claimed_orders"], row["proposal_reason"], row["decided_by"]) == (
        [105],
        "he called",
        ["reviewer"],
    )
    assert [event.event for event in workspace.audit(customer=5)][-1] == "applied"
    assert json.loads(workspace.export(plan.id, "report"))["claim_list"][0]["orders"] == [105]
    assert json.loads(workspace.key_map("shop")) == []
    assert not workspace.verify_audit().problems


def test_an_interrupted_claim_is_recovered_and_can_be_undone(workspace, guests, monkeypatch):
    plan = workspace.propose("shop", claims((1, 100)))
    with monkeypatch.context() as patched, pytest.raises(RehearsalError, match="receipt"):
        patched.setattr(status, "mark_applied", lambda *_: 1 / 0)
        apply(workspace, plan)
    assert [one.status for one in workspace.recover()] == ["applied"]
    undo(workspace, plan)
    assert owners(guests) == {}


@pytest.mark.parametrize(("customer", "erased"), [(3, 3), (5, 4)])
def test_erasure_removes_a_claimed_orders_details(workspace, guests, customer, erased):
    order, word = {3: (103, "Haddad"), 5: (105, "vogts@")}[customer]
    proposal = claims((1, 100), (customer, order))
    proposal["claims"][1]["reason"] = f"asked by {word}"
    plan = decide(workspace, workspace.propose("shop", proposal), claim="attach")
    apply(workspace, plan)
    assert workspace.erase("shop", erased, by="officer").merges_lost == 1
    with workspace._context.ledger.read() as connection:
        assert word not in str(connection.execute(tables.bodies.select()).all())
    undo(workspace, plan, merges=[1])
    assert owners(guests) == {order: customer}


@pytest.mark.parametrize(("buyer", "status"), [("Lena Vogt", "ready"), ("Rui Prado", "needs_review")])
def test_the_buyers_name_is_found_by_its_values(workspace, lite, buyer, status):
    lite.run(
        f"""DROP TABLE orders; DELETE FROM customers WHERE id = 6;
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, total, c1 TEXT, c2 TEXT);
        INSERT INTO orders SELECT id, id, 5, email, name FROM customers;
        INSERT INTO orders VALUES (99, NULL, 5, 'lena@example.com', '{buyer}')"""
    )
    workspace.connect("shop", lite.location)
    assert workspace.propose("shop", claims((7, 99))).status == status


def test_an_undo_is_not_refreshed_once_its_claim_has_been_erased(workspace, guests):
    plan = decide(workspace, workspace.propose("shop", claims((5, 105))), claim="attach")
    apply(workspace, plan)
    reverse = workspace.undo(plan.id)
    workspace.erase("shop", 4, by="reviewer")
    with pytest.raises(RehearsalError) as refusal:
        workspace.refresh(reverse.id)
    assert refusal.value.code == "erased"


def test_an_order_that_was_left_stays_so_when_its_doubt_has_gone(workspace, guests):
    plan = decide(workspace, workspace.propose("shop", claims((5, 105), (3, 103))), claim="leave")
    guests.run("UPDATE customers SET email = 'lena@example.com' WHERE id = 4")
    plan = workspace.refresh(workspace.refresh(plan.id).id)
    assert any(names(note.message, "leave", 105) for note in plan.notes)
    apply(workspace, plan)
    assert owners(guests) == {103: 3}
