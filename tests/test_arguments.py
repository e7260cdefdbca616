"""A slip in an argument never becomes another request."""

import inspect
from datetime import timedelta
from decimal import Decimal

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


_RIGHT = {
    "proposal": merges((1, 2)),
    "answers": {},
    "schemas": {},
    "inputs": {},
    "dispatch": print,
    "older_than": timedelta(days=1),
}


@pytest.mark.parametrize("facade", [Workspace, Kata])
@pytest.mark.parametrize("wrong", [object(), [object()], b"1"], ids=["object", "list", "bytes"])
def test_every_argument_of_every_method_refuses_a_wrong_type_by_name(facade, wrong, tmp_path):
    with facade(tmp_path) as opened:
        methods = inspect.getmembers(opened, inspect.ismethod)
        for method in [
            facade,
            *(m for name, m in methods if not name.startswith(("_", "record_", "read_ahead"))),
        ]:
            parameters = inspect.signature(method).parameters.values()
            required = [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_POSITIONAL]
            right = {name: _RIGHT.get(name, "text") for name in required}
            for parameter in parameters:
                with pytest.raises(RehearsalError, match=f"as `{parameter.name}`, and was given"):
                    if parameter.kind == parameter.VAR_POSITIONAL:
                        method(wrong)
                    else:
                        method(**right | {parameter.name: wrong})


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda workspace: workspace.configure("sample", forget_answers="no"), "invalid_argument"),
        (lambda workspace: workspace.erase("sample", True, by="Kim"), "unknown_customer"),
        (lambda workspace: workspace.approvals(since="2025-01-01"), "invalid_argument"),
        (lambda workspace: workspace.prune(30), "invalid_age"),
        (lambda workspace: workspace.apply("0", digest="0", by=None), "name_required"),
        (lambda workspace: workspace.customers("sample", keys=["\ud800"]), "invalid_text"),
    ],
)
def test_a_value_that_python_would_coerce_is_refused(workspace, call, code):
    workspace.sample()
    with pytest.raises(RehearsalError) as refusal:
        call(workspace)
    assert refusal.value.code == code


def test_keys_may_come_in_any_collection_and_as_a_driver_gives_them(workspace):
    name = workspace.sample().name
    for keys in ({2}, range(2, 3), (key for key in [2]), [Decimal(2)]):
        assert [customer.key for customer in workspace.customers(name, keys=keys).items] == [2]
