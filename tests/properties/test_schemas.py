"""On generated schemas, an application does what its plan showed, and an undo puts everything back."""

from collections import Counter

import pytest
from hypothesis import given, note
from hypothesis import strategies as st

from support import oracle, shops, trials
from support.schemas import Design


@pytest.mark.parametrize("dialect", shops.DIALECTS)
def test_a_plan_does_what_it_showed_and_can_be_undone(dialect):
    reached = Counter()

    @trials.examples(80 if dialect == "sqlite" else 15)
    @given(st.randoms(use_true_random=False))
    def run(random):
        with trials.fresh(dialect) as (workspace, shop):
            reached.update(set(merge_and_undo(workspace, shop, random, note)))

    run()
    # A generator whose plans were all blocked would prove nothing.
    assert reached["undone"] > reached["proposed"] / 2, reached
    assert reached["dropped a row"] and reached["decided collision"] and reached["undone in part"], reached


def merge_and_undo(workspace, shop, random, note):
    """Yields what it reaches."""
    design = Design(shop, random)
    about, proposal, scope = design.map, design.proposal(), random.choice(["touched", "database"])
    note("\n".join([*design.script, f"{design.mapping}", f"{proposal}", scope]))

    def snapshot():
        return oracle.Snapshot(shop, about.links, [table.name for table in design.tables])

    before = snapshot()
    workspace.connect("shop", shop.location, mapping=design.mapping, scope=scope)
    plan, asked = trials.settle(workspace, workspace.propose("shop", proposal), random)
    yield "proposed"
    for reason in {decision.reason for decision in plan.decisions if decision.kind == "drop"}:
        note(reason)
    note(f"{[(decision.conflict, decision.choice) for decision in plan.decisions]}")
    oracle.assert_same(before, snapshot())
    if plan.status == "empty":
        return

    shops.apply(workspace, plan)
    after = snapshot()
    oracle.assert_merged(workspace, plan, about, before, after)
    oracle.assert_drops_were_asked(workspace, plan, about, asked, after)
    yield from (f"decided {decision.kind}" for decision in plan.decisions)
    yield from ("dropped a row" for table in plan.tables if table.deleted and table.table != about.customers)

    keeps = [merge.keep for merge in workspace.merges(plan.id).items]
    for keep in random.sample(keeps, len(keeps))[: random.choice(range(len(keeps)))]:
        part = workspace.undo(plan.id, merges=[keep])
        note(f"undo {keep}: {part.status} {shops.evidence(part)}")
        if part.status == "blocked":
            # Two merges that met in one row can only be undone together.
            assert len({m for change in oracle.changes(workspace, plan) for m in change.merges}) > 1
            yield "a part is blocked"
            continue
        shops.apply(workspace, part)
        earlier, after = after, snapshot()
        oracle.assert_as_shown(workspace, part, earlier, after)
        oracle.assert_orders_survive(about, before, after)
        oracle.assert_no_new_orphan(before, after)
        assert workspace.plan(plan.id).status == "applied"
        yield "undone in part"
    rest = workspace.undo(plan.id)
    shops.apply(workspace, rest)
    restored = snapshot()
    oracle.assert_as_shown(workspace, rest, after, restored)
    oracle.assert_same(before, restored)
    assert workspace.plan(plan.id).status == "undone"
    yield "undone"
