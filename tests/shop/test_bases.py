"""Each part of the mapping says how it is known, and a person can overrule it."""

import pytest

from rehearsal import RehearsalError
from support.shops import decide, merges


def bases(workspace):
    return {(fact.subject, fact.value): fact.basis for fact in workspace.inspect("shop").facts}


def test_each_fact_has_its_basis(workspace, lite):
    lite.run(
        """ALTER TABLE customers ADD n INTEGER; ALTER TABLE customers ADD city TEXT;
        UPDATE customers SET n = (SELECT count(*) FROM orders WHERE customer_id = customers.id), city = id"""
    )
    workspace.connect("shop", lite.location, mapping={"fields": {"n": "sum"}})
    plan = workspace.propose("shop", merges((1, 2)))
    workspace.resolve(plan.id, {plan.conflicts[0].id: "keep"}, by="reviewer", reason="checked", save=True)
    assert bases(workspace).items() >= {
        (("references.orders.customer_id", "follow"), "declared"),
        (("columns.n", "amount"), "measured"),
        (("customers.email", "email"), "guessed"),
        (("fields.n", "sum"), "given"),
        (("fields.city", "keep"), "saved"),
    }


def test_the_mapping_overrules_a_guessed_secret_and_a_guessed_policy(workspace, lite):
    lite.run(
        """ALTER TABLE customers ADD map_pin TEXT; ALTER TABLE customers ADD created_at TEXT;
        UPDATE customers SET map_pin = 'red', created_at = '2020-01-0' || id"""
    )
    workspace.connect("shop", lite.location)
    assert workspace.customers("shop").items[0].values["map_pin"] == "(secret)"
    workspace.configure(
        "shop", mapping={"customers": {"not_secret": "map_pin"}, "fields": {"created_at": "ask"}}
    )
    assert workspace.customers("shop").items[0].values["map_pin"] == "red"
    assert [conflict.columns for conflict in workspace.propose("shop", merges((1, 2))).conflicts] == [
        ("created_at",)
    ]


def test_a_password_hash_is_secret_whatever_its_column_is_called(workspace, lite):
    lite.run(f"ALTER TABLE customers ADD c7 TEXT; UPDATE customers SET c7 = '$2y$10${'a' * 40}' || id")
    workspace.connect("shop", lite.location)
    assert workspace.customers("shop").items[0].values["c7"] == "(secret)"


@pytest.mark.parametrize("name", ["shop", "again"])
def test_connecting_again_keeps_the_mapping_the_secrets_and_the_rules(workspace, lite, tmp_path, name):
    pack = tmp_path / "pack.py"
    pack.write_text(
        "from rehearsal.rules import Rule\n\nclass Quiet(Rule):\n    name = 'quiet'\n    version = '1'\n\n"
        "    def check(self, merge):\n        return []\n"
    )
    mapping = {"customers": {"secret": "phone"}, "fields": {"name": "must_match"}}
    first = workspace.connect("shop", lite.location, mapping=mapping, rules=pack)
    plan = workspace.propose("shop", merges((1, 5)))
    second = workspace.connect(name, lite.location)
    assert (second.mapping, second.rules) == (first.mapping, first.rules)
    assert workspace.plan(plan.id).status == plan.status
    assert workspace.connect(name, lite.location, mapping={"fields": {"name": "keep"}}).mapping["customers"][
        "secret"
    ] == ["phone"]


def test_an_empty_mapping_drops_nothing(workspace, lite):
    source = workspace.connect("shop", lite.location, mapping={"customers": {"secret": "phone"}})
    with pytest.raises(RehearsalError, match="empty"):
        workspace.configure("shop", mapping={})
    assert workspace.sources() == [source]


def test_a_new_column_is_detected_without_connecting_again(workspace, lite):
    workspace.connect("shop", lite.location)
    lite.run("ALTER TABLE customers ADD api_token TEXT; UPDATE customers SET api_token = 't' || id")
    plan = workspace.propose("shop", merges((1, 2)))
    assert [side.values for side in plan.conflicts[0].sides] == [{"api_token": "(secret)"}] * 2
    assert decide(workspace, plan, value="keep").status == "ready"


@pytest.mark.parametrize("money", [("credit_cents", "credit_currency"), ("balance", "currency")])
def test_an_amount_is_summed_only_within_one_currency(workspace, lite, money):
    def choices(pair):
        conflicts = workspace.propose("shop", merges(pair)).conflicts
        return {c.columns: c.choices for c in conflicts if c.kind == "value"}[money]

    amount, currency = money
    lite.run(
        f"""ALTER TABLE customers ADD {amount} INTEGER; ALTER TABLE customers ADD {currency} TEXT;
        ALTER TABLE orders ADD total_currency TEXT DEFAULT 'USD';
        UPDATE customers SET {amount} = 500 + id, {currency} = iif(id = 1, 'USD', 'JPY')"""
    )
    assert workspace.connect("shop", lite.location).mapping["orders"]["currency"] == "total_currency"
    assert (choices((1, 2)), choices((3, 4))) == (("keep", "take"), ("keep", "take", "sum"))
