"""An undo takes nothing from a later merge without saying so."""

import pytest

from support.shops import Shop, apply, decide, evidence, kinds, merges, names, undo

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name, email, phone, credit INTEGER, gone BOOLEAN);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total_cents INTEGER);
INSERT INTO customers (id, name, email) VALUES
    (1, 'Ines Duarte', 'ines@example.com'), (2, 'Ines Duarte', 'ines@example.com'),
    (3, 'Ines Duarte', 'ines@example.com'), (4, 'Ines Duarte', 'ines@example.com');
INSERT INTO orders VALUES (10, 1, 100);
"""


@pytest.fixture
def merged(workspace, tmp_path):
    """Applies each merge as a plan of its own, and returns the shop, its rows before them, and the plans."""

    def make(sql, *groups, removal="delete"):
        shop = Shop("sqlite", tmp_path / "shop.sqlite").run(SHOP + sql)
        fields, before, plans = {"phone": "fill", "credit": "sum"}, shop.dump(), []
        mapping = {"customers": {"deleted": "gone", "removal": removal}, "fields": fields}
        workspace.connect("shop", shop.location, mapping=mapping)
        for group in groups:
            plans.append(decide(workspace, workspace.propose("shop", merges(group)), collision="sum"))
            apply(workspace, plans[-1])
        return shop, before, plans

    return make


@pytest.mark.parametrize(
    "sql",
    [
        """CREATE TABLE courses (customer_id REFERENCES customers, course, PRIMARY KEY (customer_id, course));
        INSERT INTO courses VALUES (2, 'pottery'), (3, 'pottery')""",
        """CREATE TABLE wallets (id INTEGER PRIMARY KEY, customer_id UNIQUE REFERENCES customers, balance INTEGER);
        INSERT INTO wallets VALUES (7, 2, 5), (8, 3, 900)""",
        "UPDATE customers SET phone = '+1 415 555 0110' WHERE id > 1",
    ],
)
def test_what_a_later_merge_kept_in_place_of_anothers_is_asked_about(workspace, merged, sql):
    shop, before, (first, second) = merged(sql, (1, 2), (1, 3))
    assert kinds(workspace.undo(first.id)) == ["later_reference"]
    undo(workspace, second)
    undo(workspace, first)
    assert shop.dump() == before


def test_a_restored_row_never_refers_to_a_newcomer_with_a_merged_customers_key(workspace, merged):
    shop, _, (first, _) = merged(
        """CREATE TABLE delegates (
            customer_id REFERENCES customers, delegate_id REFERENCES customers, PRIMARY KEY (customer_id, delegate_id)
        );
        INSERT INTO delegates VALUES (1, 4), (2, 4)""",
        (1, 2),
        (3, 4),
    )
    shop.run("INSERT INTO customers (id, name) VALUES (4, 'A Stranger')")
    assert names(evidence(workspace.undo(first.id)), "delegates", "merged into 3")


def test_a_kept_customer_who_was_merged_and_marked_since_blocks_the_undo(workspace, merged):
    shop, before, (first, second) = merged("UPDATE customers SET credit = 50", (1, 2), (3, 1), removal="mark")
    assert names(evidence(workspace.undo(first.id)), "merged into 3")
    undo(workspace, second)
    undo(workspace, first)
    assert shop.dump() == before
