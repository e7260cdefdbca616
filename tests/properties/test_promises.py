"""On generated shops and proposals: rehearsals write nothing, orders survive, plans are fixed and apply once."""

import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from rehearsal import RehearsalError
from support import oracle, shops, trials
from support.schemas import Design


@pytest.mark.sqlite_is_enough
@pytest.mark.parametrize("dialect", shops.DIALECTS)
def test_only_the_last_ready_plan_writes_and_only_once(dialect):
    reached = Counter()

    def trial(random, note):
        with trials.fresh(dialect) as (workspace, shop):
            reached.update(set(propose_and_apply(workspace, shop, random, note)))

    trials.repeat(trial, 8 if dialect == "sqlite" else 3)
    assert reached["applied"] and reached["needs_review"], reached


def propose_and_apply(workspace, shop, random, note):
    """Yields each status that it reaches."""
    design = Design(shop, random)
    about, proposal, scope = design.map, design.proposal(), random.choice(["touched", "database"])
    for merge in proposal["merges"]:
        merge["reassign"] = not design.chance(20)
    note("\n".join([*design.script, f"{design.mapping}", f"{proposal}", scope]))
    before, stored = oracle.Snapshot.of(shop, about), on_disk(shop)
    workspace.connect("shop", shop.location, mapping=design.mapping, scope=scope)
    plan, earlier = workspace.propose("shop", proposal), []
    while plan.status not in ("ready", "empty"):
        yield plan.status
        assert plan.status == ("needs_review" if all(check.passed for check in plan.checks) else "blocked")
        in_ledger(workspace, "UPDATE plans SET readiness = 'ready', open_conflicts = 0 WHERE id = ?", plan)
        assert refusal(workspace, plan) == "not_ready"
        earlier.append((plan, oracle.changes(workspace, plan)))
        if plan.conflicts:
            some = plan.conflicts[: random.choice([1, 99, 99])]
            plan = workspace.resolve(plan.id, trials.answers(random, some), by="reviewer", reason="checked")
        else:
            plan = workspace.set_aside(plan.id, by="reviewer", reason="later")
        assert len(earlier) < 100

    assert len({old.digest for old, _ in earlier} | {plan.digest}) == len(earlier) + 1
    for old, changes in earlier:
        now = workspace.plan(old.id)
        assert (now.digest, now.checks, now.conflicts) == (old.digest, old.checks, old.conflicts)
        assert (now.status, oracle.changes(workspace, old)) == ("superseded", changes)
        assert refusal(workspace, old) == "superseded"
        assert refusal(workspace, plan, old.digest) == "digest_mismatch"
    in_ledger(workspace, "UPDATE plan_bodies SET body = body || ' ' WHERE plan = ?", plan)
    assert refusal(workspace, plan) == "plan_edited"
    in_ledger(workspace, "UPDATE plan_bodies SET body = rtrim(body) WHERE plan = ?", plan)
    assert on_disk(shop) == stored
    oracle.assert_same(before, oracle.Snapshot.of(shop, about))
    if plan.status == "empty":
        assert refusal(workspace, plan) == "not_ready"
        return

    shops.apply(workspace, plan)
    assert refusal(workspace, plan) == "already_applied"
    after = oracle.Snapshot.of(shop, about)
    oracle.assert_merged(workspace, plan, about, before, after)
    assert (plan.before.orders, revenue(plan.before)) == (plan.after.orders, revenue(plan.after))
    if plan.after.whole_shop:
        orders, sums = after.rows[about.orders], Counter()
        for order in orders:
            sums[order.get("currency")] += Decimal(str(order["total"] or 0))
        assert (plan.after.orders, plan.after.customers) == (len(orders), len(after.rows[about.customers]))
        assert revenue(plan.after) == {currency: amount for currency, amount in sums.items() if amount}
    yield "applied"


def revenue(totals):
    return {item.currency: Decimal(item.amount) for item in totals.revenue if Decimal(item.amount)}


def refusal(workspace, plan, digest=None):
    with pytest.raises(RehearsalError) as raised:
        workspace.apply(plan.id, digest=digest or plan.digest, by="reviewer")
    return raised.value.code


def in_ledger(workspace, statement, plan):
    with closing(sqlite3.connect(workspace.home / "ledger.sqlite")) as connection, connection:
        assert connection.execute(statement, (plan.id,)).rowcount == 1


def on_disk(shop):
    """A reader of a WAL database may leave an empty log beside it."""
    paths = (
        [Path(shop.location + end) for end in ("", "-wal", "-journal")] if shop.dialect == "sqlite" else []
    )
    return [path.read_bytes() if path.exists() else b"" for path in paths]
