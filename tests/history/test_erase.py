"""An erasure reaches the person who was meant, and nothing else."""

import shutil
from pathlib import Path

import pytest

from rehearsal import RehearsalError
from rehearsal.history.mentions import Mentions
from rehearsal.shop.mapping import Customers
from support.shops import PLAIN, Shop, apply, merges, undo

UUIDS = ("0b9e6c1a-52f3-4c7d-9e10-aaaaaaaaaaa1", "0b9e6c1a-52f3-4c7d-9e10-bbbbbbbbbbb2")


def stored(workspace):
    return b"".join(path.read_bytes() for path in workspace.home.rglob("*") if path.is_file()).lower()


def reasons(workspace):
    return [event.reason for event in workspace.audit() if event.reason]


@pytest.fixture
def merged(workspace, lite):
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    return plan


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Likely duplicates, ticket 4411", False),
        ("like Lisa said", False),
        ("mike@example.com and ke@example.com.au", False),
        ("order 994155550110, or call 212 555 0110", False),
        ("born 1985-02-011", False),
        ("asked KE LI.", True),
        ("Li, Ke rang", True),
        ("Ké Li’s sister", True),
        ("wrote to <Ke@Example.com>.", True),
        ("rang (415) 555-0110 3 times", True),
        ("on 555 0110", True),
        ("born 1985-02-01", True),
    ],
)
def test_only_a_whole_name_address_or_number_is_a_mention(text, named):
    mentions = Mentions()
    row = {"name": "Ke Li", "email": "ke@example.com", "phone": "+1 415 555 0110", "born": "1985-02-01"}
    mentions.learn(Customers(name="name", email="email", phone="phone", birth_date="born"), row)
    assert mentions.found_in(text) == named


def test_an_unrelated_plan_and_its_reason_stay(workspace, lite):
    lite.run("UPDATE customers SET name = 'Ke Li' WHERE id IN (1, 2)")
    workspace.connect("shop", lite.location)
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    other = workspace.propose("shop", merges((6, 7), reason="Likely duplicates, ticket 4411"))
    workspace.erase("shop", 2, by="Kim")
    assert workspace.plan(other.id).status == "ready"
    assert workspace.merges(other.id).items[0].reason == "Likely duplicates, ticket 4411"


def test_an_open_plan_that_only_names_them_loses_the_reason_and_no_work(workspace, merged):
    first = workspace.propose("shop", merges((3, 4)))
    plan = workspace.resolve(first.id, {"3:4": "same"}, by="Dana", reason="Ines Duarte says so")
    done = workspace.erase("shop", 2, by="Kim")
    assert (done.deleted, done.redacted) == ((), (merged.id, plan.id))
    assert b"duarte" not in stored(workspace)
    with pytest.raises(RehearsalError, match="stale"):
        apply(workspace, plan)
    apply(workspace, workspace.refresh(plan.id))


@pytest.mark.parametrize("name", ["other", "shop"], ids=["connected", "an earlier holder of the name"])
def test_another_database_is_not_touched(workspace, lite, tmp_path, name):
    other = Shop("sqlite", tmp_path / "other.sqlite").run(PLAIN)
    if name == "shop":
        other.run("UPDATE customers SET name = 'Ada Quist', email = 'ada@example.org', phone = NULL")
    workspace.connect(name, other.location)
    theirs = workspace.propose(name, merges((1, 2)))
    workspace.apply(theirs.id, digest=theirs.digest, by="Dana", reason="Ines Duarte asked")
    if name == "shop":
        workspace.remove("shop")
    workspace.connect("shop", lite.location)
    ours = workspace.propose("shop", merges((1, 2)))
    assert workspace.erase("shop", 2, by="Kim").deleted == (ours.id,)
    assert reasons(workspace) == ["Ines Duarte asked"]
    workspace.connect("other", other.location)
    undo(workspace, theirs)


@pytest.mark.parametrize("reachable", [True, False])
@pytest.mark.parametrize("typed", ["02", "+2", "001"])
def test_a_number_is_found_however_it_is_typed(workspace, lite, merged, typed, reachable):
    if not reachable:
        Path(lite.location).unlink()
    assert set(workspace.erase("shop", typed, by="Kim").customers) == {1, 2}
    assert b"duarte" not in stored(workspace)


@pytest.mark.parametrize("kind", ["uuid", "text that ignores case"])
def test_a_removed_key_is_found_in_capitals(workspace, empty, kind):
    keys = UUIDS if kind == "uuid" else ("ines-a", "ines-b")
    column = {
        "sqlite": "TEXT COLLATE NOCASE",
        "mysql": "VARCHAR(36)",
        "postgresql": "UUID" if kind == "uuid" else "TEXT COLLATE blind",
    }[empty.dialect]
    if "blind" in column:
        empty.run(
            "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    empty.run(
        f"CREATE TABLE customers (id {column} PRIMARY KEY, name VARCHAR(80), email VARCHAR(80));"
        f"CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id {column} REFERENCES customers (id));"
        + "".join(
            f"INSERT INTO customers VALUES ('{key}', 'Ines Duarte', 'ines@example.com');" for key in keys
        )
    )
    workspace.connect("shop", empty.location)
    apply(workspace, workspace.propose("shop", merges(keys)))
    assert workspace.erase("shop", keys[1].upper(), by="Kim").customers == keys[::-1]
    assert b"duarte" not in stored(workspace)


@pytest.mark.parametrize("name", ["shop", "new"])
@pytest.mark.parametrize("how", ["removed first", "left connected", "deleted from the shop too"])
def test_a_database_that_was_moved_and_added_again_has_its_history_erased(workspace, lite, merged, name, how):
    workspace.mark_different("shop", 1, 3, by="Dana", reason="neighbours")
    moved = shutil.move(lite.location, f"{lite.location}.moved")
    if how != "left connected" or name == "shop":
        workspace.remove("shop")
    if how == "deleted from the shop too":
        Shop("sqlite", moved).run(
            "DELETE FROM orders WHERE customer_id = 1; DELETE FROM customers WHERE id = 1"
        )
    workspace.connect(name, moved)
    assert workspace.erase(name, 2, by="Kim").redacted == (merged.id,)
    assert not [text for text in (b"duarte", b"neighbours") if text in stored(workspace)]
    assert workspace.verify_audit().problems == ()


@pytest.mark.parametrize("dry_run", [True, False])
@pytest.mark.parametrize(
    ("key", "code"), [(99, "unknown_customer"), ("", "unknown_customer"), (6, "nothing_to_erase")]
)
def test_no_match_is_a_refusal(workspace, merged, key, code, dry_run):
    with pytest.raises(RehearsalError) as refusal:
        workspace.erase("shop", key, by="Kim", dry_run=dry_run)
    assert refusal.value.code == code
    assert "erased" not in [event.event for event in workspace.audit()]


def test_a_dry_run_says_what_will_go_and_changes_nothing(workspace, merged):
    reverse, events = workspace.undo(merged.id), list(workspace.audit())
    planned = workspace.erase("shop", 2, by="Kim", dry_run=True)
    assert (planned.deleted, planned.redacted, planned.merges_lost) == ((reverse.id,), (merged.id,), 1)
    assert "Ines Duarte" in planned.names
    assert list(workspace.audit()) == events
    assert workspace.erase("shop", 2, by="Kim") == planned.model_copy(update={"names": ()})
    with pytest.raises(RehearsalError, match="erased already"):
        workspace.erase("shop", 2, by="Kim")


def test_a_merge_that_shares_a_change_with_an_erased_one_is_lost_too(workspace, lite):
    lite.run("CREATE TABLE coupons (id INTEGER PRIMARY KEY, allowed); INSERT INTO coupons VALUES (1, '2,7')")
    mapping = {"references": [{"table": "coupons", "column": "allowed", "delimiter": ","}]}
    workspace.connect("shop", lite.location, mapping=mapping)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    apply(workspace, plan)
    assert workspace.erase("shop", 1, by="reviewer").merges_lost == 2
    with pytest.raises(RehearsalError) as refusal:
        workspace.undo(plan.id, merges=[6])
    assert refusal.value.code == "erased"
