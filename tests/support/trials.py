"""What the generative tests share: their settings, a fresh shop for each example, and a random reviewer."""

import os
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hypothesis import HealthCheck, settings

from rehearsal import Workspace
from support import servers, shops

EFFORT = int(os.environ.get("REHEARSAL_TEST_EFFORT", "1"))
"""Above 1, the tests run that many times the examples, and new ones each time."""


def examples(count, **more):
    return settings(
        max_examples=count * EFFORT,
        derandomize=EFFORT == 1,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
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


def answers(random, conflicts):
    """Any choice, though seldom one that takes a customer out of the merge."""
    weighted = (["same"] * 19 + ["different"] if "different" in c.choices else c.choices for c in conflicts)
    return {c.id: random.choice(choices) for c, choices in zip(conflicts, weighted, strict=True)}


def review(workspace, plan, random):
    """Answer at random until nothing is open. Gives the last plan, and the conflicts that were answered."""
    asked = []
    for _ in range(30):
        if not plan.conflicts:
            return plan, asked
        asked += plan.conflicts
        plan = workspace.resolve(plan.id, answers(random, plan.conflicts), by="reviewer", reason="checked")
    raise AssertionError(f"The questions never end: {plan.conflicts}")
