import json

from rehearsal.shop import sample
from support.cli import answer, finish


def test_a_plan_that_is_not_ready_exits_with_3_and_says_why(cli, workspace, tmp_path):
    (tmp_path / "proposal.json").write_text(json.dumps(sample.DELETION_ONLY))
    shown = cli.run("propose", "shop", "proposal.json", status=3).stdout
    assert "FAIL" in shown
    assert "109" in shown
    assert [plan["status"] for plan in cli.json("plans", "--status", "blocked")["items"]] == ["blocked"]


def test_review_takes_a_prefix_and_ends_with_the_next_command(cli, flagged):
    shown = cli.run("review", flagged.id[:5]).stdout
    assert flagged.digest in shown
    assert shown.endswith(f"rehearsal resolve {flagged.id} 3:4\n")


def test_review_pages_and_filters_row_changes(cli, flagged):
    page = cli.json(
        "review", flagged.id, "--show", "changes", "--table", "orders", "--customer", 2, "--offset", 1
    )
    assert (page["total"], [change["row"] for change in page["items"]]) == (2, ["id=111"])


def test_an_answer_without_a_terminal_needs_a_choice_and_a_reason(cli, workspace, flagged):
    assert "same|different" in cli.run("resolve", flagged.id, "3:4", status=2).stderr
    assert "--reason" in cli.run("resolve", flagged.id, "3:4", "different", status=2).stderr
    revised = cli.json("resolve", flagged.id, "3:4", "different", "--reason", "two people")
    [decision] = revised["decisions"]
    assert (revised["status"], decision["terminal"]) == ("ready", False)
    assert decision["by"] == next(workspace.audit()).account


def test_a_bulk_answer_can_be_saved(cli, workspace, sql):
    sql("ALTER TABLE customers ADD COLUMN nickname TEXT")
    sql("UPDATE customers SET nickname = 'n' || id")
    proposal = {"merges": [{"keep": 1, "remove": [2]}, {"keep": 5, "remove": [6]}]}
    plan = workspace.propose("shop", proposal)
    assert len(plan.conflicts) == 2
    cli.run("resolve", plan.id, "--column", "nickname", "--choice", "keep", "--reason", "older", "--save")
    assert workspace.propose("shop", proposal).status == "ready"


def test_merges_can_be_dropped_or_set_aside(cli, flagged):
    dropped = cli.json("resolve", flagged.id, "--drop", 6, "--reason", "unsure", status=3)
    rest = cli.json("resolve", dropped["id"], "--set-aside", "--reason", "later")
    assert (dropped["merges"], rest["merges"], rest["status"]) == (2, 1, "ready")


def test_the_walk_makes_one_plan_from_all_its_answers(cli, workspace):
    merges = [{"keep": keep, "remove": [keep + 2]} for keep in (1, 2, 5, 6)]
    plan = workspace.propose("shop", {"merges": merges})
    child = cli.terminal("resolve", plan.id, "--by", "Ann")
    for typed in ("maybe", "skip", "different", "Same  all"):
        answer(child, "skip or done?", typed)
    answer(child, "Why?", "")
    answer(child, "Why?", "asked them")
    finish(child, status=3)
    assert workspace.plans().total == 2
    revised = workspace.plan(workspace.plan(plan.id).successor)
    assert [conflict.id for conflict in revised.conflicts] == ["1:3"]
    assert {(d.conflict, d.choice, d.by, d.reason, d.terminal) for d in revised.decisions} == {
        (pair, choice, "Ann", "asked them", True)
        for pair, choice in [("2:4", "different"), ("5:7", "same"), ("6:8", "same")]
    }


def test_the_walk_asks_nothing_more_about_someone_who_left_the_merge(cli, workspace, sql):
    sql("ALTER TABLE customers ADD COLUMN nickname TEXT")
    sql("UPDATE customers SET nickname = 'n' || id")
    plan = workspace.propose("shop", {"merges": [{"keep": 1, "remove": [2]}, {"keep": 3, "remove": [4]}]})
    child = cli.terminal("resolve", plan.id, "--reason", "asked them")
    answer(child, "same, different, skip or done?", "different")
    assert "n2" in answer(child, "keep, take, skip or done?", "keep")
    assert "n4" not in finish(child)


def test_a_stale_plan_says_what_changed_and_can_be_refreshed(cli, ready, sql):
    sql("INSERT INTO orders (customer_id, total_cents) VALUES (2, 100)")
    refusal = cli.run("apply", ready.id, status=1).stderr
    assert "orders" in refusal
    assert f"rehearsal refresh {ready.id}" in refusal
    assert cli.json("refresh", ready.id)["status"] == "ready"


def test_pairs_are_marked_listed_and_withdrawn(cli, workspace):
    cli.run("pairs", "shop", "--mark", 4, 3, "--reason", "father and son")
    assert "father and son" in cli.run("pairs").stdout
    assert cli.json("pairs", "shop", "--withdraw", 3, 4, "--reason", "a mistake") == []
