import csv
import re
import shlex

import pytest

from support import shops, teams
from support.cli import Cli, confirm, finish


def test_the_how_to_leads_from_an_empty_postgresql_to_a_two_person_merge(tmp_path):
    steps = teams.HOW_TO.partition("\n## Approvals")[0]
    create, *lines = "".join(re.findall(r"```sh\n(.*?)```", steps, re.DOTALL)).splitlines()
    with teams.team(tmp_path, empty=True) as team, team.server.database() as url:
        shop = shops.Shop("postgresql", url).run(shops.PLAIN)
        words = shlex.split(create)
        Cli(team.home(teams.OWNER)).run(words[1], team.url(teams.OWNER), *words[3:])
        team.administer(teams.GRANTS)
        role = plan = ""
        for line in lines:
            if line.startswith("export "):
                role = re.search(r"//(\w+)@", line)[1]
                continue
            line = line.replace("postgresql://db.example.com/shop", f"{url} --name shop").replace(
                "PLAN", plan
            )
            cli, words = Cli(team.home(role)), shlex.split(line)[1:]
            if words[0] in ("approve", "apply"):
                assert len(shop.rows("SELECT id FROM customers")) == 7
                child = cli.terminal(*words, "--ledger", team.url(role))
                confirm(child)
                output = finish(child)
            else:
                output = cli.run(*words, REHEARSAL_LEDGER=team.url(role)).stdout
            assert teams.PASSWORD not in output
            plan = "".join(one.id for one in team["carol"].plans().items)
            assert plan in output or words[-1] == "--verify"
        assert shop.column("SELECT id FROM customers") == [2, 3, 4, 7]
    assert {row["approvers"] for row in csv.DictReader(output.splitlines())} == {"alice; bob"}


def test_a_workspace_moves_and_hints_then_name_the_ledger_without_its_password(cli, ready, team):
    assert cli.json("move-ledger", status=1)["error"]["code"] == "invalid_ledger"
    assert "intact" in cli.run("move-ledger", "--ledger", team.url(teams.OWNER)).stdout
    shown = cli.run("--ledger", team.url("bob"), "review", ready.id).stdout
    assert f"rehearsal --ledger {teams.without_password(team.url('bob'))} apply {ready.id}" in shown


@pytest.mark.full_only
def test_the_demo_runs_on_a_shared_ledger(cli, team):
    cli.run("demo", REHEARSAL_LEDGER=team.url("alice"))
    assert team["carol"].plans(status=["applied"]).total == 1
    assert not (cli.home / "ledger.sqlite").exists()
