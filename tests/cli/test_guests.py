import json

import pytest

from rehearsal import Workspace
from support.cli import answer, finish
from support.guests import GUESTS, claims, owners
from support.shops import PLAIN, Shop, apply


@pytest.fixture
def guests(cli, tmp_path):
    shop = Shop("sqlite", tmp_path / "guests.sqlite").run(GUESTS)
    cli.run("add", shop.location, "--name", "shop")
    return shop


def test_guest_orders_are_listed_and_the_plain_ones_proposed(cli, guests):
    guests.run("UPDATE orders SET billing_name = 'Sami\x1b[2J' WHERE id = 104")
    shown = cli.run("guest-orders", "shop", "--limit", 3).stdout
    assert "5 customers of shop" in shown and "? order 104: Its name is not" in shown and "\x1b" not in shown
    assert "rehearsal guest-orders shop --offset 3" in shown
    assert json.loads(cli.run("guest-orders", "shop", "--json").stdout)["items"][0]["orders"] == [100, 101]
    assert "--guest-orders" in cli.run("propose", "shop", "--found", "--doubtful", status=2).stderr
    assert "Open conflicts (3)" in cli.run("propose", "shop", "--guest-orders", "--doubtful", status=3).stdout
    plan = json.loads(cli.run("propose", "shop", "--guest-orders", "--json").stdout)
    review = cli.run("review", plan["id"]).stdout
    assert "Claims (3)" in review and "100, 101" in review and "Merges (" not in review
    assert "guest orders" in cli.run("plans").stdout
    with Workspace(cli.home) as workspace:
        apply(workspace, workspace.plan(plan["id"]))
    assert owners(guests) == {100: 1, 101: 1, 102: 2, 103: 3}
    assert "Takes 2 guest orders back from 1 customer" in cli.run("undo", plan["id"], "--merge", 1).stdout


def test_a_claim_from_a_file_is_decided_by_its_id(cli, guests):
    plan = json.loads(
        cli.run("propose", "shop", "-", "--json", input=json.dumps(claims((5, 105))), status=3).stdout
    )
    assert (
        "ready"
        in cli.run("resolve", plan["id"], plan["conflicts"][0]["id"], "attach", "--reason", "rang").stdout
    )


def test_the_walk_asks_about_each_doubtful_claim(cli, guests):
    plan = cli.json("propose", "shop", "--guest-orders", "--doubtful", status=3)
    child = cli.terminal("resolve", plan["id"], "--reason", "looked")
    assert "Sami Haddad" in answer(child, "attach, leave, skip or done?", "leave")
    answer(child, "attach, leave, skip or done?", "attach")
    answer(child, "attach, leave, skip or done?", "leave")
    assert "Gives 5 guest orders to 4 customers" in finish(child)


def test_a_shop_whose_orders_have_no_email_says_so(cli, tmp_path):
    cli.run("add", Shop("sqlite", tmp_path / "plain.sqlite").run(PLAIN).location)
    assert "No email is known" in cli.run("guest-orders", "plain").stdout
