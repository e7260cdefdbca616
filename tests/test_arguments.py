"""A slip in an argument never becomes another request."""

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.kata import Kata
from support.shops import apply, merges


@pytest.mark.parametrize("facade", [Workspace, Kata])
def test_a_mistyped_face_gets_no_rights(facade, tmp_path):
    with pytest.raises(RehearsalError) as refusal:
        facade(tmp_path / "home", face="model")
    assert refusal.value.code == "invalid_face"
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("key", ["16", 16])
def test_a_lone_key_is_one_customer(workspace, lite, key):
    lite.run(
        "UPDATE customers SET id = 16 WHERE id = 6; UPDATE orders SET customer_id = 16 WHERE customer_id = 6"
    )
    workspace.connect("shop", lite.location)
    assert [customer.key for customer in workspace.customers("shop", keys=key).items] == [16]
    proposal = merges((1, 2), (16, 7))
    rest = workspace.drop(workspace.propose("shop", proposal).id, key, by="reviewer", reason="later")
    assert [merge.keep for merge in workspace.merges(rest.id).items] == [1]
    apply(workspace, plan := workspace.propose("shop", proposal))
    assert [merge.keep for merge in workspace.merges(workspace.undo(plan.id, merges=key).id).items] == [16]


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda workspace: workspace.plans(status=["redy"]), "invalid_status"),
        (lambda workspace: workspace.candidates("sample", tier="sure"), "invalid_tier"),
        (lambda workspace: workspace.audit(source="sampel"), "unknown_source"),
    ],
)
def test_a_mistyped_filter_is_refused_and_does_not_read_as_an_answer(workspace, call, code):
    workspace.sample()
    with pytest.raises(RehearsalError) as refusal:
        call(workspace)
    assert refusal.value.code == code
