"""What the generative tests share: their settings, a fresh shop for each example, and a random reviewer."""

import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings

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
    """Any choice, though seldom one that ends a merge. Every true reference is declared or mapped already."""
    weights = {"same": 19, "different": different, "follow": 0}
    return {
        c.id: random.choice([choice for choice in c.choices for _ in range(weights.get(choice, 1))])
        for c in conflicts
    }


def settle(workspace, plan, random, different=1):
    """Answer at random and set aside what blocks. Gives a ready or empty plan, and the conflicts answered."""
    asked = []
    for _ in range(50):
        if plan.conflicts:
            asked += plan.conflicts
            plan = workspace.resolve(
                plan.id, answers(random, plan.conflicts, different), by="reviewer", reason="checked"
            )
        elif plan.status == "blocked":
            # The other checks fail only when the product has made a mistake.
            failed = {check.name for check in plan.checks if not check.passed}
            assert failed <= {"operations_run", "references_intact", "rules_allow"}, shops.evidence(plan)
            plan = workspace.set_aside(plan.id, by="reviewer", reason=shops.evidence(plan)[:1000])
        else:
            return plan, asked
    raise AssertionError(f"The questions never end: {plan.conflicts}")
