"""What the generative tests share: their settings, a fresh shop for each example, and a random reviewer."""

import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random

from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from rehearsal import Workspace
from support import servers, shops
from support.effort import EFFORT, FULL
from support.oracle import Link, Map

# Any merge here moves, drops and changes rows: with keys, without, and underneath a dropped one.
SHOP = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name VARCHAR(80), email VARCHAR(80) UNIQUE, credit INTEGER, last_login VARCHAR(20)
);
CREATE TABLE addresses (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    label VARCHAR(20), street VARCHAR(80), UNIQUE (customer_id, label)
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    address_id INTEGER REFERENCES addresses (id) ON DELETE SET NULL, total_cents INTEGER, status VARCHAR(20)
);
CREATE TABLE notes (customer_id INTEGER REFERENCES customers (id), body VARCHAR(80));
""" + "".join(
    f"""
    INSERT INTO customers VALUES ({n}, 'Ines Duarte', 'ines{n}@example.com', {n % 3 * 50}, '2024-01-0{n}');
    INSERT INTO addresses VALUES ({n}, {n}, 'home', '{n % 2} Elm Street');
    INSERT INTO orders VALUES ({n}0, {n}, {n}, {n}99, 'paid'), ({n}1, {n}, NULL, {n}50, 'paid');
    INSERT INTO notes VALUES ({n}, 'called'), ({n}, 'called');
    """
    for n in range(1, 9)
)
MAP = Map(
    "customers",
    "id",
    "orders",
    [Link(table, ("customer_id",), "customers", ("id",)) for table in ("addresses", "orders", "notes")]
    + [Link("orders", ("address_id",), "addresses", ("id",))],
)


def examples(count, *, shrink=True, **more):
    """Shrinking takes minutes, so a quick run does none. An example from one seed has nothing to shrink."""
    return settings(
        max_examples=count * EFFORT,
        derandomize=not FULL,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        phases=[Phase.generate, Phase.shrink] if shrink and FULL else [Phase.generate],
        **more,
    )


def repeat(trial, count):
    """Call `trial(random, note)` with fixed seeds. In a full run Hypothesis steers, and shrinks a failure."""
    if FULL:

        @examples(count)
        @given(st.randoms(use_true_random=False))
        def steered(random):
            trial(random, note)

        steered()
    else:
        for seed in range(count):
            print(f"Seed {seed}")
            trial(Random(seed), print)


@contextmanager
def fresh(dialect):
    """A new workspace and an empty database."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rehearsal-trial-")))
        if dialect == "sqlite":
            location = folder / "shop.sqlite"
        else:
            location = stack.enter_context(servers.shared(dialect).database())
        yield stack.enter_context(Workspace(folder / "home")), shops.Shop(dialect, location)


def answers(random, conflicts, different=1):
    """Any choice on offer, though seldom one that ends a merge."""
    chosen = {}
    for conflict in conflicts:
        choices = _weighted(conflict, different)
        rivals = [
            c
            for c in conflicts
            if (c.kind, c.merge, c.columns) == ("value", conflict.merge, conflict.columns)
        ]
        # A column takes one value.
        if conflict.kind == "value" and any(chosen.get(rival.id) == "take" for rival in rivals):
            choices = [choice for choice in choices if choice != "take"]
        chosen[conflict.id] = random.choice(choices)
    return chosen


def _weighted(conflict, different):
    # A merge that cannot be undone has no place in a round trip.
    if conflict.kind == "irreversible":
        return ["reject"]
    if conflict.kind == "identity" and "different" in conflict.choices:
        return ["same"] * 19 + ["different"] * different
    # Every true reference is declared or mapped already.
    return ["ignore"] if conflict.kind == "reference" else conflict.choices


def settle(workspace, plan, random, different=1, blocked=None):
    """Answer at random and set aside what blocks. Gives a ready or empty plan, and the conflicts answered.

    What the failed checks found against a merge is added to the list `blocked`.
    """
    asked = []
    for _ in range(50):
        if plan.conflicts:
            asked += plan.conflicts
            plan = workspace.resolve(
                plan.id, answers(random, plan.conflicts, different), by="reviewer", reason="checked"
            )
        elif plan.status == "blocked":
            # The other checks fail only when the product has made a mistake.
            failed = [check for check in plan.checks if not check.passed]
            allowed = ("operations_run", "references_intact", "rules_allow")
            assert all(check.name in allowed for check in failed), shops.evidence(plan)
            if blocked is not None:
                blocked += [
                    finding for check in failed for finding in check.evidence if finding.merge is not None
                ]
            plan = workspace.set_aside(plan.id, by="reviewer", reason=shops.evidence(plan)[:1000])
        else:
            return plan, asked
    raise AssertionError(f"The questions never end: {plan.conflicts}")
