"""One generated shop, taken through propose, answer, apply and undo, with the oracle watching each step."""

from collections import Counter

from rehearsal.models import Finding
from support import oracle, shops, trials
from support.schemas import Design


class DifferedAfterUndo(AssertionError):
    """An undo was applied, and the shop is not what it was."""


class RoundTrip:
    """`reached` counts what happened, `blocked` has why merges were set aside, and `note` is told the story.

    With `detours` it may also merge the survivors again, undo merge by merge, or give a removed key to a newcomer.
    """

    def __init__(self, workspace, shop, random, note, *, nameless=False, detours=True):
        self.workspace, self.random, self.note, self.detours = workspace, random, note, detours
        self.design = Design(shop, random, nameless=nameless)
        self.about = self.design.map
        self.reached, self.blocked = Counter(), []

    def run(self, source="shop"):
        self.source, scope = source, self.random.choice(["touched", "database"])
        self.note("\n".join([*self.design.script, f"{self.design.mapping}", scope]))
        self.workspace.connect(source, self.design.shop.location, mapping=self.design.mapping, scope=scope)
        self._merge_and_undo(self._snapshot(), gone=set())

    def _snapshot(self):
        return oracle.Snapshot.of(self.design.shop, self.about, [table.name for table in self.design.tables])

    def _merge_and_undo(self, before, gone):
        """Merge some of the customers who are not `gone`, and undo it all."""
        plan, asked = self._propose(gone)
        oracle.assert_same(before, self._snapshot())
        if plan.status == "empty":
            return
        after = self._apply(plan, asked, before)
        if self.detours:
            self._undo_by_detours(plan, before, after, gone)
        else:
            self._undo_the_rest(plan, before, after)
        self.reached["undone"] += 1

    def _undo_by_detours(self, plan, before, after, gone):
        merges, customers = self.workspace.merges(plan.id).items, self.design.customers
        if len(after.rows[customers.name]) > 1 and self.design.chance(20):
            self._merge_and_undo(after, gone | {key for merge in merges for key in merge.remove})
            self.reached["merged again"] += 1
        # Under a new key 'K1' and 'k1' become one value, and rows that differed only in that may then collide.
        if not gone and "NOCASE" not in customers.types[self.about.key] and self.design.chance(25):
            self._undo_under_a_new_key(plan, self.random.choice(self.random.choice(merges).remove), before)
        else:
            for merge in self.random.sample(merges, len(merges))[1:]:
                after = self._undo_one(plan, merge, before, after)
            self._undo_the_rest(plan, before, after)

    def _propose(self, gone):
        proposal = self.design.proposal(gone)
        self.note(f"{proposal}")
        plan = self.workspace.propose(self.source, proposal)
        self.reached.update({"proposed": 1, "merges proposed": len(proposal["merges"])})
        plan, asked = trials.settle(self.workspace, plan, self.random, blocked=self.blocked)
        self.blocked += [Finding(message=c.message, merge=c.merge) for c in asked if c.kind == "irreversible"]
        for decision in plan.decisions:
            self.note(f"{decision.conflict}: {decision.choice} ({decision.reason})")
        return plan, asked

    def _apply(self, plan, asked, before):
        shops.apply(self.workspace, plan)
        after = self._snapshot()
        oracle.assert_merged(self.workspace, plan, self.about, before, after)
        oracle.assert_drops_were_asked(self.workspace, plan, self.about, asked, before, after)
        self.reached["merges applied"] += plan.merges
        self.reached.update(f"decided {decision.kind}" for decision in plan.decisions)
        if any(table.deleted for table in plan.tables if table.table != self.about.customers):
            self.reached["dropped a row"] += 1
        return after

    def _propose_undo(self, plan, **options):
        """One merge can take a reference to a row that another moves, and undoing only the other asks about it."""
        reverse = self.workspace.undo(plan.id, **options)
        return shops.decide(self.workspace, reverse, key_reused="new_key", later_reference="accept")

    def _undo_under_a_new_key(self, plan, key, before):
        self.note(f"{key} is reused")
        self.design.reuse(key)
        after = self._snapshot()
        reverse = self._propose_undo(plan)
        shops.apply(self.workspace, reverse)
        restored = self._snapshot()
        try:
            oracle.assert_same_but_for_keys(self.about, before, restored)
        except AssertionError as difference:
            raise DifferedAfterUndo(difference) from None
        oracle.assert_as_shown(self.workspace, reverse, after, restored)
        self.reached["undone under a new key"] += 1

    def _undo_one(self, plan, merge, before, after):
        part = self._propose_undo(plan, merges=[merge.keep])
        self.note(f"undo {merge.keep}: {part.status} {shops.evidence(part)}")
        # Two merges that met in a row may have to be undone together.
        if part.status == "blocked":
            return after
        shops.apply(self.workspace, part)
        now = self._snapshot()
        oracle.assert_as_shown(self.workspace, part, after, now)
        oracle.assert_orders_survive(self.about, before, now)
        oracle.assert_no_new_orphan(before, now)
        assert self.workspace.plan(plan.id).status == "applied"
        self.reached["undone in part"] += 1
        return now

    def _undo_the_rest(self, plan, before, after):
        rest = self._propose_undo(plan)
        shops.apply(self.workspace, rest)
        restored = self._snapshot()
        try:
            oracle.assert_same(before, restored)
        except AssertionError as difference:
            raise DifferedAfterUndo(difference) from None
        oracle.assert_as_shown(self.workspace, rest, after, restored)
        assert self.workspace.plan(plan.id).status == "undone"
