import json
import re

import pytest

from support.cli import CONFIRMATION, answer, confirm, finish, interrupt

CUSTOMERS = "SELECT * FROM customers"


def test_apply_writes_after_the_typed_confirmation(cli, workspace, ready, sql):
    child = cli.terminal("apply", ready.id, "--by", "Ann")
    assert ready.digest in confirm(child)
    assert f"rehearsal undo {ready.id}" in finish(child)
    assert len(sql(CUSTOMERS)) == 8
    assert workspace.plan(ready.id).receipt.by == "Ann"


def test_piped_text_is_no_confirmation(cli, ready, sql):
    refused = cli.process("apply", ready.id, "--json", input=f"apply {ready.digest[:8]}\n", status=1)
    assert json.loads(refused.stdout)["error"]["code"] == "terminal_required"
    assert len(sql(CUSTOMERS)) == 10


@pytest.mark.parametrize(("keys", "status"), [("yes\n", 1), ("\x04", 1), ("\x03", 130)])
def test_another_answer_end_of_input_or_ctrl_c_writes_nothing(cli, workspace, ready, keys, status):
    child = cli.terminal("apply", ready.id)
    child.expect(CONFIRMATION)
    child.send(keys)
    finish(child, status)
    assert workspace.plan(ready.id).status == "ready"


def test_an_order_that_arrives_during_the_question_stops_the_plan(cli, ready, sql):
    child = cli.terminal("apply", ready.id)
    child.expect(CONFIRMATION)
    sql("INSERT INTO orders (customer_id, total_cents) VALUES (2, 100)")
    child.sendline(child.match[1])
    finish(child, 1)
    assert len(sql(CUSTOMERS)) == 10


def test_apply_points_out_decisions_made_with_no_terminal(cli, flagged):
    revised = cli.json("resolve", flagged.id, "3:4", "same", "--reason", "trust me", "--by", "Ann")
    child = cli.terminal("apply", revised["id"])
    assert "1 decision made with no terminal attached: 3:4 = same (by Ann" in answer(child, "to stop:", "no")
    finish(child, 1)


def test_undo_of_one_merge_goes_on_to_the_confirmation(cli, applied, sql):
    child = cli.terminal("undo", applied.id, "--merge", 6)
    confirm(child)
    finish(child)
    assert sql("SELECT id FROM customers WHERE id IN (2, 6)") == [(6,)]


def test_undo_without_a_terminal_only_makes_the_plan(cli, applied, sql):
    reverse = cli.json("undo", applied.id)
    assert (reverse["status"], reverse["reverses"]) == ("ready", applied.id)
    assert len(sql(CUSTOMERS)) == 8


def test_a_declined_undo_stays_ready(cli, workspace, applied):
    child = cli.terminal("undo", applied.id)
    answer(child, "to stop:", "no")
    shown = finish(child)
    newest = workspace.plans().items[0]
    assert newest.status == "ready"
    assert f"rehearsal apply {newest.id}" in shown


def test_other_commands_point_to_recover_until_it_has_run(cli, workspace, ready):
    interrupt(cli.home, ready)
    assert "rehearsal recover" in cli.run("list").stderr
    assert f"Plan {ready.id} for shop: applied" in cli.run("recover").stdout
    assert cli.run("list").stderr == ""


def test_an_uncertain_plan_shows_its_rows_and_is_settled_by_the_suggested_command(cli, workspace, ready, sql):
    interrupt(cli.home, ready)
    sql("UPDATE orders SET customer_id = 3 WHERE id = 109")
    shown = cli.run("recover", status=1).stdout
    assert "orders id=109" in shown
    words = re.search("did commit: rehearsal (.*)", shown)[1].split()
    assert cli.json(*words, "--reason", "looked")["status"] == "applied"
