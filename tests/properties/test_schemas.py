"""On generated schemas, an application does what its plan showed, and an undo puts everything back."""

from collections import Counter

import pytest
from hypothesis import given, note
from hypothesis import strategies as st

from support import oracle, shops, trials
from support.effort import FULL
from support.schemas import Design


@pytest.mark.parametrize("dialect", shops.DIALECTS)
def test_a_plan_does_what_it_showed_and_can_be_undone(dialect):
    reached = Counter()

    @trials.examples(20 if dialect == "sqlite" else 4)
    @given(st.randoms(use_true_random=False))
    def run(random):
        with trials.fresh(dialect) as (workspace, shop):
            reached.update(set(merge_and_undo(workspace, shop, random, note)))

    run()
    # A generator whose plans were all blocked would prove nothing.
    assert reached["undone"] > reached["proposed"] / 2, reached
    if dialect == "sqlite" or FULL:
        assert reached["dropped a row"] and reached["decided collision"] and reached["undone in part"], (
            reached
        )


def merge_and_undo(workspace, shop, random, note):
    design = Design(shop, random)
    scope = random.choice(["touched", "database"])
    note("\n".join([*design.script, f"{design.mapping}", scope]))
    workspace.connect("shop", shop.location, mapping=design.mapping, scope=scope)
    return round_trip(workspace, design, note)


def round_trip(workspace, design, note, gone=()):
    """Merge, perhaps merge the survivors too, and undo it all. Yields what it reaches."""
    about, random, proposal = design.map, design.random, design.proposal(gone)
    note(f"{proposal}")

    def snapshot():
        return oracle.Snapshot(design.shop, about.links, [table.name for table in design.tables])

    before = snapshot()
    plan, asked = trials.settle(workspace, workspace.propose("shop", proposal), random)
    yield "proposed"
    for decision in plan.decisions:
        note(f"{decision.conflict}: {decision.choice} ({decision.reason})")
    oracle.assert_same(before, snapshot())
    if plan.status == "empty":
        return

    shops.apply(workspace, plan)
    after = snapshot()
    oracle.assert_merged(workspace, plan, about, before, after)
    oracle.assert_drops_were_asked(workspace, plan, about, asked, after)
    yield from (f"decided {decision.kind}" for decision in plan.decisions)
    yield from ("dropped a row" for table in plan.tables if table.deleted and table.table != about.customers)

    merges = workspace.merges(plan.id).items
    if len(after.rows[about.customers]) > 1 and design.chance(20):
        yield from round_trip(workspace, design, note, {*gone, *(key for m in merges for key in m.remove)})
        yield "merged again"
    # Under a new key 'K1' and 'k1' become one value, and rows that differed only in that may then collide.
    if not gone and "NOCASE" not in design.customers.types[about.key] and design.chance(25):
        design.reuse(key := random.choice(random.choice(merges).remove))
        note(f"{key} is reused")
        after, reverse = snapshot(), shops.decide(workspace, workspace.undo(plan.id), key_reused="new_key")
        shops.apply(workspace, reverse)
        oracle.assert_as_shown(workspace, reverse, after, restored := snapshot())
        oracle.assert_same_but_for_keys(about, before, restored)
        yield from ("undone", "undone under a new key")
        return

    for merge in random.sample(merges, len(merges))[1:]:
        part = workspace.undo(plan.id, merges=[merge.keep])
        note(f"undo {merge.keep}: {part.status} {shops.evidence(part)}")
        # Two merges that met in a row may have to be undone together.
        if part.status != "blocked":
            shops.apply(workspace, part)
            earlier, after = after, snapshot()
            oracle.assert_as_shown(workspace, part, earlier, after)
            oracle.assert_orders_survive(about, before, after)
            oracle.assert_no_new_orphan(before, after)
            assert workspace.plan(plan.id).status == "applied"
            yield "undone in part"
    shops.apply(workspace, rest := workspace.undo(plan.id))
    restored = snapshot()
    oracle.assert_as_shown(workspace, rest, after, restored)
    oracle.assert_same(before, restored)
    assert workspace.plan(plan.id).status == "undone"
    yield "undone"
