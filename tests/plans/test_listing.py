import shutil
from typing import get_args

import pytest

from rehearsal import RehearsalError
from rehearsal.models import Status
from support.shops import apply, merges, undo


@pytest.fixture
def busy(workspace, lite, tmp_path):
    """A workspace with two databases, one of them under two names, and plans in most states."""
    workspace.connect("other", shutil.copy(lite.location, tmp_path / "other.sqlite"))
    workspace.connect("shop", lite.location, scope="touched")
    workspace.connect("alias", lite.location)
    workspace.propose("other", merges((1, 2)))
    overtaken = workspace.propose("shop", merges((6, 7)))
    apply(workspace, undone := workspace.propose("shop", merges((1, 2))))
    undo(workspace, undone)
    apply(workspace, applied := workspace.propose("shop", merges((6, 7))))
    workspace.plan(overtaken.id)
    workspace.undo(applied.id)
    workspace.refresh(workspace.propose("shop", merges((3, 4))).id)
    workspace.propose("alias", merges((1, 2)))
    workspace.propose("shop", merges((1, 2), reassign=False))
    return workspace


@pytest.mark.parametrize(
    "change",
    [
        lambda workspace: None,
        lambda workspace: workspace.configure("alias", scope="touched"),
        lambda workspace: workspace.remove("shop"),
        lambda workspace: [workspace.remove(source.name) for source in workspace.sources()],
    ],
    ids=["as proposed", "reconfigured", "one name removed", "all removed"],
)
def test_a_list_and_each_filter_agree_with_the_plans_themselves(busy, change):
    change(busy)
    listed = [(summary.id, summary.status) for summary in busy.plans().items]
    assert listed == [(id, busy.plan(id).status) for id, _ in listed]
    assert {"applied", "undone", "superseded", "stale"} <= {status for _, status in listed}
    for wanted in [*([status] for status in get_args(Status)), ["applied", "ready"], []]:
        page = busy.plans(status=wanted)
        expected = [id for id, status in listed if status in wanted]
        assert ([summary.id for summary in page.items], page.total) == (expected, len(expected))


def test_a_page_counts_all_the_plans_of_its_database(busy):
    everything = [summary for summary in busy.plans().items if summary.source != "other"]
    page = busy.plans("alias", offset=2, limit=3)
    assert (list(page.items), page.total, page.offset) == (everything[2:5], len(everything), 2)


def test_a_plan_is_found_by_any_prefix_of_its_id_and_by_nothing_else(workspace):
    plan = workspace.propose(workspace.sample().name, merges((1, 2)))
    assert {workspace.plan(f" {plan.id[:n].upper()}").id for n in range(1, 13)} == {plan.id}
    for typed in ("", "%", "_", plan.id + "0", "g"):
        with pytest.raises(RehearsalError, match="no plan"):
            workspace.plan(typed)
