"""Proposals, decisions, the shop's own writes, applications, crashes, recoveries and undos, in any order."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from support import faults, oracle, shops, trials
from support.trials import MAP

TABLES = ["customers", "addresses", "orders", "notes"]


@pytest.mark.sqlite_is_enough
@pytest.mark.parametrize("scope", ["touched", pytest.param("database", marks=pytest.mark.full_only)])
@pytest.mark.parametrize("dialect", shops.DIALECTS)
def test_the_promises_hold_in_any_order_of_events(dialect, scope):
    reached = Counter()
    settings = trials.examples(2, shrink=False, stateful_step_count=50)
    run_state_machine_as_test(lambda: Life(dialect, scope, reached), settings=settings)
    assert all(reached[end] for end in ("merge applied", "undo applied", "stale_plan", "recovered")), reached


@dataclass
class Known:
    """What the test knows of a plan, without asking the ledger."""

    plan: object
    rehearsed_on: object
    moment: int
    """How many writes, and decisions about pairs, came before its rehearsal."""
    written: bool = False
    before: object = None
    undone: set = field(default_factory=set)


class Life(RuleBasedStateMachine):
    def __init__(self, dialect, scope, reached):
        super().__init__()
        self.cleanup, self.scope, self.reached = ExitStack(), scope, reached
        self.workspace, self.shop = self.cleanup.enter_context(trials.fresh(dialect))
        self.watched = self.cleanup.enter_context(faults.applier(self.workspace.home))
        self.shop.run(trials.SHOP)
        self.workspace.connect(
            "shop", self.shop.location, scope=scope, mapping={"fields": {"last_login": "keep"}}
        )
        self.now = self.snapshot()
        self.known, self.events, self.serial = {}, [], count(100)
        self.unsettled = None
        self.note = note

    def teardown(self):
        self.cleanup.close()

    def snapshot(self):
        return oracle.Snapshot(self.shop, MAP.links, TABLES)

    @initialize(random=st.randoms(use_true_random=True))
    def seed(self, random):
        self.random = random

    # Hypothesis turns rules off at random, and a run without one of these would get nowhere.
    @rule()
    def step(self):
        ready, undecided = self.open("ready"), self.open("needs_review", "blocked")
        moves = {
            self.propose: 1 if ready or undecided else 4,
            self.outside: 3,
            self.resolve: 6 * bool(undecided),
            self.apply: 6 * bool(ready),
            self.undo: 3 * bool(self.undoable()),
            self.recover: 8 if self.unsettled else 0.3,
            self.refresh: bool(ready),
            self.apply_any: bool(self.known),
        }
        (move,) = self.random.choices(list(moves), list(moves.values()))
        self.note(move.__name__)
        move()

    @invariant()
    def only_the_shop_and_applications_write(self):
        oracle.assert_same(self.now, self.snapshot())
        assert not any(map(self.now.orphans, MAP.links))

    @invariant()
    def every_status_is_true(self):
        for summary in self.workspace.plans(limit=1000).items:
            known = self.known[summary.id]
            if known is self.unsettled:
                assert summary.status in ("applying", "uncertain")
            elif self.unsettled and self.unsettled.plan.reverses == summary.id:
                assert summary.status == "applied"
            elif known.written:
                assert summary.status == ("undone" if len(known.undone) == summary.merges else "applied")
            else:
                assert summary.status not in ("applying", "uncertain", "applied", "undone")
            assert summary.digest == known.plan.digest

    # Plans

    def open(self, *statuses):
        return [self.known[plan.id] for plan in self.workspace.plans(status=statuses).items]

    def latest(self, some):
        return some[0] if self.random.random() < 0.7 else self.random.choice(some)

    def add(self, plan):
        self.note(f"  {plan.id} {plan.kind} {plan.status} {self.groups(plan)} {shops.evidence(plan)}")
        assert all(
            check.passed for check in plan.checks if check.name in ("changes_explained", "orders_survive")
        )
        self.known[plan.id] = Known(plan, self.now, len(self.events))

    def groups(self, plan):
        return {merge.keep: merge.remove for merge in self.workspace.merges(plan.id).items}

    def propose(self):
        keys = sorted(row["id"] for row in self.now.rows["customers"])
        keys = self.random.sample(keys, min(len(keys), self.random.choice([2, 2, 3, 4, 5])))
        groups = [group for group in ([keys[:2], keys[2:]] if len(keys) > 3 else [keys]) if len(group) > 1]
        if groups:
            proposal = shops.merges(*groups)
            if self.random.random() < 0.3:
                proposal["merges"][0]["take"] = {self.random.choice(["email", "last_login"]): groups[0][1]}
            self.add(self.workspace.propose("shop", proposal))

    def resolve(self):
        plan, signed = (
            self.latest(self.open("needs_review", "blocked")).plan,
            {"by": "reviewer", "reason": "ok"},
        )
        if not plan.conflicts:
            self.add(self.workspace.set_aside(plan.id, **signed))
            return
        answers = trials.answers(self.random, plan.conflicts)
        self.events += ["pair"] * ("different" in answers.values())
        self.add(self.workspace.resolve(plan.id, answers, **signed))

    def refresh(self):
        self.add(self.workspace.refresh(self.latest(self.open("ready", "stale")).plan.id))

    def undoable(self):
        applied = (known for known in self.open("applied") if known.plan.kind == "merge")
        return [known for known in applied if not self.unsettled]

    def undo(self):
        merged = self.latest(self.undoable())
        left = [keep for keep in self.groups(merged.plan) if keep not in merged.undone]
        chosen = self.random.sample(left, self.random.randint(1, len(left)))
        self.add(plan := self.workspace.undo(merged.plan.id, merges=chosen))
        since = self.events[self.events.index(merged.plan.id) + 1 :]
        if set(since) <= {"order", "shipment", "login", "note", "pair"}:
            # Only a `take` makes a login's time something to restore.
            assert plan.status == "ready" or "last_login" in shops.evidence(plan), shops.evidence(plan)

    # Applying

    def apply_any(self):
        self.apply(self.random.choice(list(self.known.values())))

    def apply(self, known=None):
        known = known or self.latest(self.open("ready"))
        plan, random, before = known.plan, self.random, self.now
        listed = next(p.status for p in self.workspace.plans(limit=1000).items if p.id == plan.id)
        fault = faults.Fault("crash", random.choice([10**6, random.randrange(2, 16)]), lambda s: s.writes)
        outcome = self.watched(plan, fault)
        self.note(f"  {plan.id}: {outcome}, {fault}")
        self.reached[outcome] += 1
        faults.assert_told_truly(outcome, fault.committed)
        since = set(self.events[known.moment :])
        harmless = {"newcomer"} if (self.scope, plan.kind) == ("touched", "merge") else set()
        if listed != "ready" or self.unsettled:
            assert not fault.committed
        elif not fault.struck and since <= harmless:
            assert outcome == "applied"
        if self.workspace.interrupted() and not self.unsettled:
            assert fault.struck
            self.unsettled = known
        if not fault.committed:
            return
        assert not known.written
        if self.scope == "database":
            oracle.assert_same(known.rehearsed_on, before)
        known.written, known.before, self.now = True, before, self.snapshot()
        self.events.append(plan.id)
        self.reached[f"{plan.kind} applied"] += 1
        self.check(known, before, self.now)

    def check(self, known, before, after):
        plan = known.plan
        if plan.kind == "merge":
            logins = {row["id"]: row["last_login"] for row in before.rows["customers"]}
            for change in oracle.changes(self.workspace, plan):
                # In the `touched` scope a login since the rehearsal neither stops the plan nor is overwritten.
                if change.table == "customers" and change.after and "last_login" not in change.changed:
                    (row,) = (row for row in after.rows["customers"] if row["id"] == change.after["id"])
                    assert row["last_login"] == logins[row["id"]]
            oracle.assert_merged(self.workspace, plan, MAP, before, after)
            return
        oracle.assert_as_shown(self.workspace, plan, before, after)
        oracle.assert_orders_survive(MAP, before, after)
        merged, groups = self.known[plan.reverses], self.groups(plan)
        assert merged.written and merged.undone.isdisjoint(groups)
        merged.undone |= groups.keys()
        removed = {key for remove in groups.values() for key in remove}
        assert len(after.rows["customers"]) == len(before.rows["customers"]) + len(removed)
        # A customer may return under a new key, so they are compared without it.
        old, new = (owners(side) for side in (merged.before, after))
        for order in merged.before.rows["orders"]:
            if order["customer_id"] in removed:
                assert new[order["id"]] == old[order["id"]], order

    def recover(self):
        known, found = self.unsettled, self.workspace.recover()
        assert len(found) == bool(known)
        if not known:
            return
        self.note(f"  {found[0].status} {found[0].rows}")
        if found[0].status == "uncertain":
            assert self.events[known.moment :] not in ([], [known.plan.id])
            finding = "applied" if known.written else "not_applied"
            self.workspace.settle(known.plan.id, finding, by="reviewer", reason="looked")
        else:
            assert found[0].status == ("applied" if known.written else "ready")
        self.reached["uncertain" if found[0].status == "uncertain" else "recovered"] += 1
        self.unsettled = None

    # The shop's own application

    def outside(self):
        n, pick = next(self.serial), self.random.choice
        customer, order = (
            pick(sorted(row["id"] for row in self.now.rows[t])) for t in ("customers", "orders")
        )
        # As SQLite does, it hands out the highest key plus one, which may be a removed row's.
        free, address = (max(row["id"] for row in self.now.rows[t]) + 1 for t in ("customers", "addresses"))
        writes = {
            "order": f"INSERT INTO orders VALUES ({n}, {customer}, NULL, {n}, 'paid')",
            "shipment": f"UPDATE orders SET status = 'shipped {n}' WHERE id = {order}",
            "login": f"UPDATE customers SET last_login = '2025 {n}' WHERE id IN ({customer}, {customer + 1})",
            "note": f"INSERT INTO notes VALUES ({customer}, 'called')",
            "credit": f"UPDATE customers SET credit = {n} WHERE id = {customer}",
            "transfer": f"UPDATE orders SET customer_id = {customer} WHERE id = {order}",
            "newcomer": f"INSERT INTO customers VALUES ({free}, 'Guest {n}', 'guest{n}@example.com', 0, NULL)",
            "address": f"INSERT INTO addresses VALUES ({address}, {customer}, 'no. {n}', '{n} Oak Street')",
        }
        self.events.append(event := pick(list(writes)))
        self.note(f"  {writes[event]}")
        self.shop.run(writes[event])
        self.now = self.snapshot()


def owners(snapshot):
    customers = {row["id"]: row | {"id": None} for row in snapshot.rows["customers"]}
    return {order["id"]: customers[order["customer_id"]] for order in snapshot.rows["orders"]}
