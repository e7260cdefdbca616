"""On generated schemas, an application does what its plan showed, and an undo puts everything back."""

from collections import Counter
from random import Random

import pytest

from support import shops, trials
from support.effort import FULL
from support.round_trips import RoundTrip


def round_trips(dialect, count, *, nameless):
    reached = Counter()

    def trial(random, note):
        with trials.fresh(dialect) as (workspace, shop):
            trip = RoundTrip(workspace, shop, random, note, nameless=nameless)
            trip.run()
            reached.update(trip.reached)

    trials.repeat(trial, count)
    # A generator whose plans were all blocked would prove nothing.
    assert reached["undone"] > reached["proposed"] / 2, reached
    return reached


@pytest.mark.parametrize("dialect", shops.DIALECTS)
def test_a_plan_does_what_it_showed_and_can_be_undone(dialect):
    reached = round_trips(dialect, 15 if dialect == "sqlite" else 3, nameless=False)
    if dialect == "sqlite" or FULL:
        assert all(reached[end] for end in ("dropped a row", "decided collision", "undone in part")), reached


@pytest.mark.sqlite_is_enough
@pytest.mark.parametrize("dialect", shops.DIALECTS)
def test_the_same_holds_when_no_name_has_a_meaning(dialect):
    round_trips(dialect, 6 if dialect == "sqlite" else 4, nameless=True)


def test_a_postgresql_detour_writes_no_row_for_its_generated_column_alone():
    with trials.fresh("postgresql") as (workspace, shop):
        trip = RoundTrip(workspace, shop, Random(8998), print, detours=False)
        trip.run()
    assert trip.reached["undone"] == 1
