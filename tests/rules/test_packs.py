import runpy
from pathlib import Path

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.rules import Rule, testing
from support.shops import PLAIN, Shop, apply, decide, evidence, kinds, merges

EXAMPLE = Path(__file__).parents[2] / "examples" / "shop_rules.py"
ASKS = """
from rehearsal.rules import Rule

class Asks(Rule):
    name = "asks"

    def check(self, merge):
        yield self.review("is worth a look", merge.remove[0])
"""


@pytest.fixture
def shop(tmp_path):
    cards = (
        "CREATE TABLE cards (customer_id REFERENCES customers, number); INSERT INTO cards VALUES (7, '4111')"
    )
    return Shop("sqlite", tmp_path / "shop.sqlite").run(PLAIN + cards)


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "home") as opened:
        yield opened


def rule(check, **attributes):
    return type("Made", (Rule,), {"name": "made", "check": check, **attributes})()


@pytest.mark.sqlite_is_enough
def test_the_example_pack_forbids_and_asks(workspace, shop):
    workspace.connect("shop", shop.run("INSERT INTO orders VALUES (22, 2, 100000)").location, rules=EXAMPLE)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    assert (plan.status, kinds(plan)) == ("blocked", ["large-accounts"])
    assert evidence(plan) == "Customer 7: has a stored card (forbidden by no-stored-cards)"
    apply(
        workspace,
        decide(
            workspace, workspace.drop(plan.id, [7], by="r", reason="card"), **{"large-accounts": "accept"}
        ),
    )


def test_a_rule_is_tested_without_a_database():
    large = runpy.run_path(str(EXAMPLE))["LargeAccounts"](cents=10)
    small, big = testing.customer(1), testing.customer(2, orders=[{"total_cents": 10}])
    assert [(flag.forbids, flag.customers) for flag in testing.check(large, small, big)] == [(False, (2,))]
    assert testing.check(large, big, small) == []


@pytest.mark.sqlite_is_enough
def test_rejecting_takes_only_the_flagged_customer_out(workspace, shop, tmp_path):
    (tmp_path / "pack.py").write_text(ASKS)
    workspace.connect("shop", shop.location, rules=[tmp_path / "pack.py"])
    plan = workspace.propose("shop", merges((1, 2, 5)))
    assert plan.conflicts[0].choices == ("accept", "reject")
    revised = workspace.resolve(plan.id, {plan.conflicts[0].id: "reject"}, by="r", reason="no")
    assert [merge.remove for merge in workspace.merges(revised.id).items] == [(5,)]


@pytest.mark.sqlite_is_enough
def test_a_pack_is_found_by_its_entry_point(workspace, shop, tmp_path, monkeypatch):
    (info := tmp_path / "site" / "acme-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[rehearsal.rules]\nacme = acme_pack\n")
    (info.parent / "acme_pack.py").write_text(ASKS)
    monkeypatch.syspath_prepend(info.parent)
    workspace.connect("shop", shop.location, rules=["acme"])
    assert kinds(workspace.propose("shop", merges((1, 2)))) == ["asks"]


@pytest.mark.parametrize(
    "spoil", [Path.unlink, lambda path: path.write_text("def broken("), lambda path: path.write_text("")]
)
@pytest.mark.sqlite_is_enough
def test_a_pack_that_is_missing_or_broken_blocks(workspace, shop, tmp_path, spoil):
    (pack := tmp_path / "pack.py").write_text(ASKS)
    workspace.connect("shop", shop.location, rules=pack)
    ready = decide(workspace, workspace.propose("shop", merges((1, 2))), asks="accept")
    spoil(pack)
    assert "pack.py" in evidence(workspace.propose("shop", merges((1, 2))))
    with pytest.raises(RehearsalError, match="rules"):
        apply(workspace, ready)


@pytest.mark.parametrize(
    "check",
    [
        lambda self, merge: 1 / 0,
        lambda self, merge: ["not a flag"],
        lambda self, merge: merge.keep.related("crads"),
        lambda self, merge: merge.keep.orders[0].__setitem__("id", 1),
        lambda self, merge: merge.keep.__setitem__("email", ""),
    ],
)
@pytest.mark.sqlite_is_enough
def test_a_rule_that_fails_blocks(workspace, shop, check):
    workspace.connect("shop", shop.location)
    with Workspace(workspace.home, rules=[rule(check)]) as program:
        assert "The rule made failed" in evidence(program.propose("shop", merges((1, 2))))


@pytest.mark.sqlite_is_enough
def test_a_rule_never_sees_a_secret(workspace, shop):
    workspace.connect("shop", shop.location)
    tells = rule(lambda self, merge: [self.review(merge.remove[0].related("cards")[0]["number"])])
    with Workspace(workspace.home, rules=[tells]) as program:
        assert program.propose("shop", merges((6, 7))).conflicts[0].message.endswith("(secret)")


@pytest.mark.sqlite_is_enough
def test_a_plan_needs_the_rules_that_it_was_rehearsed_with(workspace, shop):
    workspace.connect("shop", shop.location)
    first, second = (Workspace(workspace.home, rules=[rule(lambda *_: None, version=n)]) for n in (1, 2))
    with first, second:
        plan = first.propose("shop", merges((3, 4)))
        assert second.propose("shop", merges((3, 4))).digest != plan.digest
        assert [each.plan(plan.id).status for each in (second, workspace, first)] == [
            "stale",
            "stale",
            "needs_review",
        ]
        with pytest.raises(RehearsalError, match="made@1"):
            decide(workspace, plan, identity="same")
        assert "without made@1" in workspace.refresh(plan.id).notes[0].message
