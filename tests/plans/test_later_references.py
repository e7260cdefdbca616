"""An undo asks about the references made since the merge to, or from, the rows that it hands back."""

import pytest

from rehearsal import RehearsalError
from support.shops import apply, decide, kinds, merges, names, undo

# Customer 2 has card 7, and wallet 5 with voucher 9 in it. Customer 3 has always paid with that card.
PAYMENTS = """
CREATE TABLE cards (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id));
CREATE TABLE wallets (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id));
CREATE TABLE vouchers (id INTEGER PRIMARY KEY, wallet_id INTEGER REFERENCES wallets (id), cents INTEGER);
CREATE TABLE subscriptions (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id),
    card_id INTEGER REFERENCES cards (id), voucher_id INTEGER REFERENCES vouchers (id)
);
CREATE TABLE invoices (id INTEGER PRIMARY KEY, subscription_id INTEGER REFERENCES subscriptions (id));
CREATE TABLE charges (card_id INTEGER REFERENCES cards (id), cents INTEGER);
CREATE TABLE mandates (id INTEGER PRIMARY KEY, kind VARCHAR(9), means INTEGER);
INSERT INTO cards VALUES (6, 1), (7, 2), (8, 7);
INSERT INTO wallets VALUES (4, 1), (5, 2);
INSERT INTO vouchers VALUES (8, 4, 100), (9, 5, 100);
INSERT INTO subscriptions VALUES (1, 1, 6, NULL), (2, 2, 7, 9), (3, 3, 7, NULL);
INSERT INTO invoices VALUES (1, 2);
INSERT INTO charges VALUES (7, 50), (7, 50);
INSERT INTO mandates VALUES (1, 'card', 7);
"""
MAPPING = {
    "references": [{"table": "mandates", "column": "means", "parent": "cards", "where": {"kind": "card"}}]
}
ON_HER_CARD = "UPDATE subscriptions SET card_id = 7 WHERE id = 1"


def merged(workspace, shop, *groups):
    workspace.connect("shop", shop.run(PAYMENTS).location, mapping=MAPPING, scope="touched")
    plan = workspace.propose("shop", merges((1, 2), *groups))
    apply(workspace, plan)
    return plan


def test_a_subscription_put_on_a_moved_card_is_asked_about(workspace, shop):
    plan = merged(workspace, shop)
    assert workspace.undo(plan.id).status == "ready"
    shop.run(ON_HER_CARD)
    reverse = workspace.undo(plan.id)
    [conflict] = reverse.conflicts
    assert (reverse.status, conflict.kind, conflict.merge) == ("needs_review", "later_reference", 1)
    assert names(conflict.message, "subscriptions id=1", "cards id=7") and "id=3" not in conflict.message
    apply(workspace, decide(workspace, reverse, later_reference="accept"))
    assert shop.rows("SELECT id, customer_id, card_id FROM subscriptions") == [
        (1, 1, 7),
        (2, 2, 7),
        (3, 3, 7),
    ]


@pytest.mark.parametrize(
    ("since", "row", "parent"),
    [
        ("INSERT INTO subscriptions VALUES (4, 1, 7, NULL)", "subscriptions id=4", "cards id=7"),
        ("INSERT INTO subscriptions VALUES (4, 6, 7, NULL)", "subscriptions id=4", "cards id=7"),
        ("UPDATE subscriptions SET voucher_id = 9 WHERE id = 1", "subscriptions id=1", "vouchers id=9"),
        ("UPDATE vouchers SET wallet_id = 5 WHERE id = 8", "vouchers id=8", "wallets id=5"),
        ("INSERT INTO mandates VALUES (2, 'card', 7)", "mandates id=2", "cards id=7"),
        ("INSERT INTO charges VALUES (7, 50)", "charges", "cards id=7"),
        ("UPDATE subscriptions SET card_id = 6 WHERE id = 2", "subscriptions id=2", "cards id=6"),
        ("UPDATE subscriptions SET voucher_id = 8 WHERE id = 2", "subscriptions id=2", "vouchers id=8"),
        ("UPDATE subscriptions SET customer_id = 1 WHERE id = 3", "subscriptions id=3", "customers id=1"),
        (
            "ALTER TABLE customers ADD card_id REFERENCES cards (id); UPDATE customers SET card_id = 7 WHERE id = 1",
            "customers id=1",
            "cards id=7",
        ),
        (
            "CREATE TABLE holds (id INTEGER PRIMARY KEY, card REFERENCES cards (id)); INSERT INTO holds VALUES (1, 7)",
            "holds id=1",
            "cards id=7",
        ),
        ("INSERT INTO cards VALUES (9, 2)", "cards id=9", "customers id=2"),
    ],
)
def test_each_way_of_making_a_reference_is_asked_about(workspace, lite, since, row, parent):
    plan = merged(workspace, lite)
    lite.run(since)
    [conflict] = workspace.undo(plan.id).conflicts
    assert conflict.kind == "later_reference" and names(conflict.message, row, parent)


@pytest.mark.parametrize(
    "since",
    [
        "INSERT INTO subscriptions VALUES (4, 1, 6, 8); INSERT INTO charges VALUES (6, 50)",
        "INSERT INTO invoices VALUES (2, 3)",
        "INSERT INTO mandates VALUES (2, 'bank', 7)",
        "UPDATE vouchers SET cents = 0",
        "UPDATE subscriptions SET card_id = NULL; DELETE FROM charges",
        "UPDATE subscriptions SET card_id = 8 WHERE id = 2",
    ],
)
def test_what_ties_neither_customer_to_the_other_is_not_asked_about(workspace, lite, since):
    plan = merged(workspace, lite)
    lite.run(since)
    undo(workspace, plan)


def test_a_reference_made_after_the_undo_was_planned_makes_it_stale(workspace, shop):
    plan = merged(workspace, shop)
    for since in (
        "UPDATE subscriptions SET voucher_id = 9 WHERE id = 1",
        "INSERT INTO mandates VALUES (2, 'card', 7)",
        "INSERT INTO mandates VALUES (3, 'card', 7)",
    ):
        reverse = decide(workspace, workspace.undo(plan.id), later_reference="accept")
        before = shop.run(since).dump()
        with pytest.raises(RehearsalError) as refusal:
            apply(workspace, reverse)
        assert (refusal.value.code, shop.dump()) == ("stale_plan", before)
        assert kinds(workspace.refresh(reverse.id)) == ["later_reference"]


def test_rejecting_leaves_that_merge_in_place_and_undoes_the_rest(workspace, lite):
    plan = merged(workspace, lite, (6, 7))
    lite.run(ON_HER_CARD)
    apply(workspace, decide(workspace, workspace.undo(plan.id), later_reference="reject"))
    assert lite.rows("SELECT * FROM cards") == [(6, 1), (7, 1), (8, 7)]


def test_correcting_the_reference_in_the_shop_ends_the_question(workspace, lite):
    plan = merged(workspace, lite)
    lite.run(ON_HER_CARD)
    reverse = workspace.undo(plan.id)
    lite.run("UPDATE subscriptions SET card_id = 6 WHERE id = 1")
    apply(workspace, workspace.refresh(reverse.id))


def test_an_old_reference_between_two_merges_is_not_asked_about_in_either_undo(workspace, lite):
    lite.run(PAYMENTS + "INSERT INTO subscriptions VALUES (4, 7, 7, 9), (5, 1, 7, NULL)")
    before = lite.dump()
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    apply(workspace, plan)
    undo(workspace, plan, merges=[2])
    undo(workspace, plan)
    assert lite.dump() == before


def test_a_later_reference_with_no_foreign_key_is_asked_about_too(workspace, lite):
    lite.run(
        """CREATE TABLE cards (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, label TEXT);
        CREATE TABLE subscriptions (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, card_id INTEGER);
        INSERT INTO cards VALUES (77, 2, 'blue'); INSERT INTO subscriptions VALUES (1, 1, NULL), (2, 2, 77)"""
    )
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    assert workspace.undo(plan.id).status == "ready"
    lite.run("UPDATE subscriptions SET card_id = 77 WHERE id = 1")
    assert [conflict.kind for conflict in workspace.undo(plan.id).conflicts] == ["later_reference"]


def test_a_reference_with_no_foreign_key_that_the_undo_puts_back_is_not_asked_about(workspace, lite):
    lite.run(
        """CREATE TABLE addresses (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, street TEXT);
        INSERT INTO addresses VALUES (77, 2, 'Elm'); ALTER TABLE customers ADD default_address_id INTEGER;
        UPDATE customers SET default_address_id = 77 WHERE id = 2"""
    )
    before = lite.dump()
    workspace.connect("shop", lite.location)
    plan = decide(workspace, workspace.propose("shop", merges((1, 2))), value="take")
    apply(workspace, plan)
    assert lite.column("SELECT id FROM customers WHERE default_address_id = 77") == [1]
    undo(workspace, plan)
    assert lite.dump() == before


def test_a_reference_with_no_foreign_key_is_not_said_to_be_later_for_certain(workspace, lite):
    lite.run(
        """CREATE TABLE payments (id INTEGER PRIMARY KEY, order_id INTEGER, customer_id REFERENCES customers);
        INSERT INTO payments VALUES (1, 20, 1)"""
    )
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    [conflict] = workspace.undo(plan.id).conflicts
    assert conflict.message.startswith("Perhaps only since the merge")
