import csv
import json
import sqlite3
from contextlib import closing

from support.cli import confirm, finish


def test_audit_prints_json_lines_and_filters_them(cli, applied):
    events = [json.loads(line) for line in cli.run("audit", "--plan", applied.id[:5]).stdout.splitlines()]
    assert {event["plan"] for event in events} == {applied.id}
    assert cli.json("audit", "--last", 2) == events[-2:]
    assert cli.json("audit", "--until", "2001-01-01") == []


def test_verify_fails_once_an_event_is_edited(cli, applied):
    assert cli.json("audit", "--verify")["intact"]
    with closing(sqlite3.connect(cli.home / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE audit_events SET body = replace(body, 'tester', 'nobody')")
    assert "was edited" in cli.run("audit", "--verify", status=1).stdout


def test_approvals_give_one_csv_row_a_merge(cli, applied):
    rows = list(csv.DictReader(cli.run("audit", "--approvals", "--csv").stdout.splitlines()))
    assert [row["digest"] for row in rows] == [applied.digest] * 2


def test_export_prints_what_the_library_gives(cli, workspace, applied):
    assert cli.json("export", "diff", applied.id) == json.loads(workspace.export(applied.id, "diff"))


def test_export_writes_a_private_file_and_never_replaces_one(cli, workspace, applied, tmp_path):
    cli.run("export", "key-map", "shop", "-o", "keys.csv")
    refused = cli.json("export", "report", applied.id, "-o", "keys.csv", status=1)
    assert refused["error"]["code"] == "file_exists"
    assert (tmp_path / "keys.csv").read_text() == workspace.key_map("shop", format="csv")
    assert (tmp_path / "keys.csv").stat().st_mode & 0o077 == 0


def test_prune_keeps_young_plans_unless_told(cli, flagged):
    assert cli.json("prune") == {"pruned": 0}
    assert cli.json("prune", "--older-than", 0) == {"pruned": 1}


def test_erase_needs_a_typed_confirmation(cli, workspace, applied):
    cli.run("erase", "shop", 2, input="erase 2\n", status=1)
    assert not workspace.plan(applied.id).erased
    child = cli.terminal("erase", "shop", "02")
    shown = confirm(child)
    assert workspace.customers("shop", keys=[1]).items[0].label in shown
    assert f"Plans to redact: {applied.id}" in shown
    finish(child)
    assert workspace.plan(applied.id).erased


def test_erase_refuses_an_unknown_key_before_it_asks(cli, applied):
    assert "nothing was erased" in finish(cli.terminal("erase", "shop", 99), status=1)
