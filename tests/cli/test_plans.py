import json
import re

import pytest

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


def test_the_walk_shows_one_card_for_a_merge_and_ends_as_it_showed(cli, workspace, sql):
    sql("ALTER TABLE customers ADD COLUMN nickname TEXT")
    sql("UPDATE customers SET nickname = CASE id WHEN 2 THEN 'Al' WHEN 3 THEN 'Bo' WHEN 4 THEN 'Bo' END")
    [(email,)] = sql("SELECT email FROM customers WHERE id = 5")
    plan = workspace.propose(
        "shop", {"merges": [{"keep": 1, "remove": [2, 3, 4, 5]}, {"keep": 7, "remove": [9]}]}
    )
    child = cli.terminal("resolve", plan.id, "--reason", "asked them")

    def reply(typed):
        return re.sub(r"\x1b\[[\d;]*m", "", answer(child, "skip or done?", typed))

    assert re.search(r"nickname +NULL +Al +Bo +Bo +Bo", reply("#4"))
    assert re.search(r"nickname +NULL +Al +Bo +NULL +Al", reply("Email"))
    number = re.search(rf"(\d) +{re.escape(email)}", reply("9"))[1]
    for typed in (number, "", "done"):
        answer(child, "skip or done?", typed)
    finish(child, status=3)
    rest = workspace.set_aside(workspace.plans().items[0].id, by="Ann", reason="later")
    workspace.apply(rest.id, digest=rest.digest, by="Ann")
    assert sql("SELECT id, nickname FROM customers WHERE id < 6") == [(1, "Al"), (4, "Bo")]
    assert sql("SELECT email FROM customers WHERE id = 1") == [(email,)]


def test_a_saved_answer_says_first_what_it_would_change(cli, workspace, sql):
    sql("ALTER TABLE customers ADD COLUMN nickname TEXT")
    sql("UPDATE customers SET nickname = 'n' || id")
    plan = workspace.propose("shop", {"merges": [{"keep": 1, "remove": [2]}, {"keep": 5, "remove": [6]}]})
    wide = ("resolve", plan.id, "value:2:nickname", "take", "--save")
    assert (cli.json(*wide, "--dry-run")["unasked"], workspace.plans().total) == (1, 1)
    child = cli.terminal(*wide)
    assert "changes the outcome of 2 merges" in answer(child, "Why?", "the newer one")
    finish(child)


def test_a_decision_is_withdrawn_and_a_plan_discarded(cli, flagged):
    decided = cli.json("resolve", flagged.id, "3:4", "different", "--reason", "two people")
    again = cli.json("resolve", decided["id"], "--withdraw", "3:4", "--reason", "one after all", status=3)
    assert [conflict["id"] for conflict in again["conflicts"]] == ["3:4"]
    assert cli.json("discard", again["id"], "--reason", "starting over")["status"] == "discarded"
    assert "discarded" in cli.run("apply", again["id"], status=1).stderr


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


def test_the_walk_takes_the_word_sum_for_a_balance(cli, workspace, sql):
    sql("ALTER TABLE customers ADD COLUMN points INTEGER")
    sql("UPDATE customers SET points = 10 * id")
    plan = workspace.propose("shop", {"merges": [{"keep": 3, "remove": [4]}]})
    child = cli.terminal("resolve", plan.id, "--reason", "asked them")
    answer(child, "skip or done?", "")
    answer(child, "3, skip or done?", "sum")
    assert "70" in answer(child, "skip or done?", "")
    finish(child)
    assert "sum" in [
        decision.choice for decision in workspace.plan(workspace.plan(plan.id).successor).decisions
    ]


@pytest.mark.parametrize(
    ("settings", "typed"),
    [
        ("", ["#3", "take all"]),
        ("(1, 'dark'), (2, 'light')", ["#3", "take all", "", "keep"]),
        ("(1, 'dark'), (2, 'light')", ["#3", "take", "done"]),
    ],
)
def test_the_walk_keeps_what_was_chosen_on_a_card_however_it_is_left(cli, workspace, sql, settings, typed):
    sql("ALTER TABLE customers ADD COLUMN nickname TEXT")
    sql("UPDATE customers SET nickname = 'n' || id WHERE id != 3")
    details = "name, email, phone"
    sql(f"UPDATE customers SET ({details}) = (SELECT {details} FROM customers WHERE id = 1) WHERE id = 3")
    sql("CREATE TABLE settings (customer_id INTEGER PRIMARY KEY REFERENCES customers (id), theme TEXT)")
    if settings:
        sql(f"INSERT INTO settings VALUES {settings}")
    plan = workspace.propose("shop", {"merges": [{"keep": 1, "remove": [2, 3]}, {"keep": 5, "remove": [6]}]})
    child = cli.terminal("resolve", plan.id, "--reason", "asked them")
    for line in typed:
        answer(child, "skip or done?", line)
    finish(child, status=3 if "done" in typed else 0)
    revised = workspace.plan(plan.id).successor
    assert workspace.merges(revised).items[0].remove == (2,)
    assert "n2" in [one.after for one in workspace.replaced(revised).items]
