"""Whichever statement of an application fails, the source is whole and the status is true."""

from collections import Counter
from itertools import cycle
from random import Random

import pytest
from hypothesis import assume, given, note
from hypothesis import strategies as st

from rehearsal.runtime.bulk import paused_gc
from support import faults, oracle, servers, shops, trials
from support.effort import FULL, choose
from support.faults import Fault
from support.schemas import Design


def statements(shop, *, writes=False):
    """Which statements to strike. A fault after the commit costs a new plan, so a quick run leaves the
    ledger's to SQLite."""
    places = ["source", "ledger"] if shop.dialect == "sqlite" or FULL else ["source"]
    return lambda statement: statement.place in places and (statement.writes or not writes)


def test_a_failure_at_each_statement_of_a_merge_and_its_undo(trial):
    workspace, shop = trial
    workspace.connect("shop", shop.run(trials.SHOP).location)
    among, stride = statements(shop), choose(quick=5 if shop.dialect == "sqlite" else 9, full=1)

    def an_error(at):
        return [Fault("error", at * stride, among)]

    ends = sweep(workspace, shop, trials.MAP, shops.merges((1, 2)), an_error)
    assert ends["source_unavailable"] > 40 / stride, ends
    assert shop.dialect != "sqlite" or ends.keys() >= {"ledger_unavailable", "receipt_not_recorded"}, ends


def test_every_kind_of_fault_at_each_write_and_commit(trial):
    workspace, shop = trial
    workspace.connect("shop", shop.run(trials.SHOP).location)
    is_write = statements(shop, writes=True)

    def among(statement):
        """A quick run leaves the other writes to the generated shops."""
        return is_write(statement) and (FULL or statement.sql == "COMMIT")

    def every_kind(at):
        return [Fault(kind, at, among) for kind in faults.KINDS[1:]]

    ends = sweep(workspace, shop, trials.MAP, shops.merges((1, 2)), every_kind)
    assert ends.keys() >= {"interrupted", "outcome_unknown"}, ends
    assert "source_unavailable" in ends or not FULL, ends


@pytest.mark.sqlite_is_enough
@pytest.mark.parametrize("dialect", shops.DIALECTS)
def test_a_fault_at_each_statement_on_generated_shops(dialect):
    stride = choose(quick=3, full=1)

    @trials.examples(1, shrink=False)
    @given(st.randoms(use_true_random=True))
    def run(random):
        with trials.fresh(dialect) as (workspace, shop):
            design = Design(shop, random)
            proposal, scope = design.proposal(), random.choice(["touched", "database"])
            note("\n".join([*design.script, f"{design.mapping}", f"{proposal}", scope]))
            workspace.connect("shop", shop.location, mapping=design.mapping, scope=scope)

            def any_kind(at):
                return [Fault(random.choice(faults.KINDS), at * stride, statements(shop, writes=not FULL))]

            assume(sweep(workspace, shop, design.map, proposal, any_kind))

    run()


def sweep(workspace, shop, about, proposal, faults_at):
    """Merge and undo in turn, striking each one statement later than before, until both run out of statements."""
    with faults.applier(workspace.home) as apply:
        return _sweep(workspace, shop, about, proposal, faults_at, apply)


def _sweep(workspace, shop, about, proposal, faults_at, apply):
    tables, ends, plan = shop.tables(), Counter(), None
    original = before = oracle.Snapshot.of(shop, about)
    waiting = {kind: (fault for at in range(10**6) for fault in faults_at(at)) for kind in ("merge", "undo")}
    for kind in cycle(["merge", "undo"]):
        if kind == "merge":
            plan, _ = trials.settle(workspace, workspace.propose("shop", proposal), Random(0), different=0)
        else:
            plan = workspace.undo(plan.id)
        if plan.status == "empty":
            return ends
        for fault in waiting.get(kind, ()):
            ends[outcome := apply(plan, fault)] += 1
            faults.assert_told_truly(outcome, fault.committed)
            truth = "applied" if fault.committed else "ready"
            if workspace.interrupted():
                assert outcome != "applied", fault
                assert [found.status for found in workspace.recover()] == [truth], fault
            assert workspace.plans(limit=1).items[0].status == truth, fault
            if not fault.struck:
                del waiting[kind]
            if fault.committed:
                break
            oracle.assert_same(before, oracle.Snapshot(shop, tables=tables, odd=about.odd))
        else:
            shops.apply(workspace, plan)
        after = oracle.Snapshot.of(shop, about, tables)
        assert workspace.plan(plan.id).receipt
        assert [e.event for e in workspace.audit(plan=plan.id) if e.plan == plan.id].count("applied") == 1
        if kind == "merge":
            oracle.assert_merged(workspace, plan, about, before, after)
        else:
            oracle.assert_same(original, after)
        before = after
        if not waiting:
            break
    assert not workspace.verify_audit().problems
    return ends


def test_ctrl_c_during_a_read_leaves_the_file_unlocked_at_once(lite):
    workspace, shop = lite
    workspace.connect("shop", shop.run(shops.PLAIN).location)
    plan = workspace.propose("shop", shops.merges((1, 2)))
    fault = Fault("interrupt", 0, lambda s: s.sql.startswith("SELECT") and "rehearsal_stage" in s.sql)
    with faults.applier(workspace.home) as apply, paused_gc():
        assert apply(plan, fault) == "interrupted"
        shop.run("PRAGMA busy_timeout = 0; UPDATE orders SET total_cents = 1")


@pytest.mark.parametrize("dialect", servers.DIALECTS)
def test_ctrl_c_during_a_write_on_a_server_is_an_interruption(dialect):
    with trials.fresh(dialect) as (workspace, shop), faults.applier(workspace.home) as apply:
        workspace.connect("shop", shop.run(shops.PLAIN).location)
        plan = workspace.propose("shop", shops.merges((1, 2)))
        fault = Fault("interrupt", 0, lambda s: s.place == "source" and "UPDATE" in s.sql and "SET" in s.sql)
        assert apply(plan, fault) == "interrupted"
        assert shop.column("SELECT id FROM customers WHERE id = 2") == [2]
