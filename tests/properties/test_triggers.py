"""No misbehaving trigger commits, even if its text gives nothing away."""

import pytest

from rehearsal import RehearsalError
from rehearsal.shop.triggers import reading
from support import shops, trials, triggers

MISDEEDS = (
    "UPDATE stock SET units = units + 1 WHERE id = 1",
    "DELETE FROM stock WHERE id = (SELECT 2)",
    "DELETE FROM log WHERE id = 1",
    "UPDATE log SET customer_id = customer_id + 1",
    "UPDATE {other} SET touched = touched + 1 WHERE id IN (3, 30)",
)
# The merge fires the first two, and only its undo fires the third.
PLACES = (
    ("orders", "UPDATE", "customers"),
    ("customers", "DELETE", "orders"),
    ("customers", "INSERT", "orders"),
)


# Read from its text, this would be a log.
UNDECLARED_INSERT = "INSERT INTO stock SELECT max(id) + 1, 0 FROM stock"


def plant(shop, random, note, misdeeds):
    """Give the shop some harmless triggers and one that is not."""
    for harmless in (triggers.stamp, triggers.log_deletions):
        if random.random() < 0.7:
            harmless(shop)
    table, event, other = random.choice(PLACES)
    if shop.dialect == "postgresql":
        misdeeds = [*misdeeds, "TRUNCATE stock"]
    statement = random.choice(misdeeds).format(other=other)
    options = {"timing": random.choice(("BEFORE", "AFTER")), "behind_function": random.random() < 0.5}
    note(f"{options} {event} ON {table}: {statement}")
    triggers.create(shop, "culprit", table, event, statement, **options)


def attempt(workspace, shop):
    """Try to merge, and return what stopped it."""
    try:
        workspace.connect("shop", shop.location, allow_effects=True)
        plan = shops.decide(workspace, workspace.propose("shop", shops.merges((1, 2))), reference="ignore")
        if plan.status != "ready":
            return shops.evidence(plan)
        workspace.apply(plan.id, digest=plan.digest, by="reviewer")
    except RehearsalError as error:
        return error.message
    return "It was committed."


def blind_to_the_culprit(read):
    def reads(trigger, catalogue):
        return read(trigger._replace(body="") if trigger.name == "culprit" else trigger, catalogue)

    return reads


@pytest.mark.parametrize("screened", [True, False], ids=["read", "unread"])
@pytest.mark.parametrize("dialect", shops.DIALECTS)
def test_a_misbehaving_trigger_is_named_and_nothing_commits(dialect, screened, monkeypatch):
    if not screened:
        monkeypatch.setattr(reading, "read", blind_to_the_culprit(reading.read))

    def trial(random, note):
        with trials.fresh(dialect) as (workspace, empty):
            shop = triggers.stamped_shop(empty)
            plant(shop, random, note, MISDEEDS if screened else (*MISDEEDS, UNDECLARED_INSERT))
            before = shop.dump()
            said = attempt(workspace, shop)
            assert shop.dump() == before, said
            assert shops.names(said, "culprit"), said

    trials.repeat(trial, 2 if screened else 6)


@pytest.mark.parametrize("stray", ["id = 30", "customer_id = 1"])
def test_a_stamp_that_strays_only_after_the_rehearsal_does_not_commit(lite, stray):
    workspace, empty = lite
    shop = triggers.stamped_shop(empty)
    condition = f"id = NEW.id OR ({stray} AND (SELECT count(*) FROM stock) > 2)"
    triggers.create(shop, "culprit", "orders", "UPDATE", f"UPDATE orders SET touched = 1 WHERE {condition}")
    workspace.connect("shop", shop.location, scope="touched", allow_effects=True)
    plan = workspace.propose("shop", shops.merges((1, 2)))
    before = shop.run("INSERT INTO stock VALUES (3, 0)").dump()
    with pytest.raises(RehearsalError) as refused:
        shops.apply(workspace, plan)
    assert shops.names(refused.value, "orders", "culprit") and shop.dump() == before
