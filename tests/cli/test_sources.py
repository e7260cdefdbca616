import json

import pytest

from rehearsal.sources import default_name
from support import servers, shops
from support.cli import confirm, finish


def test_add_names_the_source_after_its_file_and_shows_what_it_detected(cli, shop):
    shown = cli.run("add", shop.name).stdout
    assert 'total = "total_cents"' in shown
    assert [(source["name"], source["location"]) for source in cli.json("list")] == [("shop", str(shop))]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("/data/My Café (copy).sqlite", "My-Cafe-copy"),
        ("postgresql://ann:pass/word@db.example/store?sslmode=require", "store"),
        ("mysql://ann:secret@db.example", "shop"),
        ("sqlite:///data/live.db", "live"),
    ],
)
def test_a_default_name_needs_no_quoting_and_holds_no_credentials(source, name):
    assert default_name(source) == name


def test_a_missing_file_is_refused_and_not_created(cli, tmp_path):
    assert "missing.sqlite" in cli.run("add", "missing.sqlite", status=1).stderr
    assert not (tmp_path / "missing.sqlite").exists()


def test_configure_relinks_a_moved_file_and_remove_disconnects_it(cli, workspace, shop):
    moved = shop.rename(shop.with_name("moved.sqlite"))
    source = cli.json("configure", "shop", "--source", moved, "--scope", "touched")
    assert (source["location"], source["scope"]) == (str(moved), "touched")
    cli.run("remove", "shop")
    assert workspace.sources() == []
    assert moved.exists()


def test_inspect_shows_totals_and_a_page_of_candidates(cli, workspace):
    shown = cli.run("inspect", "shop", "--limit", 2).stdout
    assert "71,973" in shown
    assert "Showing 1 to 2 of" in shown
    assert "rehearsal inspect shop --offset 2" in shown


def test_inspect_cuts_long_lists_and_counts_the_facts_unless_asked_for_all(cli, workspace, sql):
    for number in range(30):
        sql(
            f"CREATE TABLE extra_{number:02} (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES customers (id))"
        )
    brief, full = (cli.run("inspect", "shop", *more).stdout for more in ((), ("--full",)))
    found = cli.json("inspect", "shop")
    assert f"and {len(found['references']) - 10} more" in brief and "rehearsal inspect shop --full" in brief
    assert f"{sum(fact['basis'] == 'guessed' for fact in found['facts'])} guessed" in brief
    assert "Check these guesses: customers." in brief
    assert all(reference in full for reference in found["references"])
    assert all(fact["subject"] in full and fact["why"][:40] in full for fact in found["facts"])


def test_the_found_sheet_can_be_proposed(cli, workspace):
    assert "likely  1, 2" in cli.run("find", "shop").stdout
    sheet = cli.run("find", "shop", "--csv").stdout
    assert json.loads(cli.process("propose", "shop", "-", "--json", input=sheet).stdout)["merges"] == 3
    assert cli.json("propose", "shop", "--found")["merges"] == 3


def test_allow_effects_shows_the_triggers_and_asks_at_a_terminal(cli, shop, sql):
    sql("CREATE TRIGGER watcher AFTER UPDATE ON orders BEGIN SELECT 'watching'; END")
    assert "--allow-effects" in cli.run("add", shop, status=1).stderr
    assert "terminal" in cli.run("add", shop, "--allow-effects", input="accept\n", status=1).stderr
    assert cli.json("list") == []
    child = cli.terminal("add", shop, "--allow-effects")
    shown = confirm(child)
    assert "writes nothing" in shown and "SELECT 'watching'" in shown
    # Which stage is drawn depends on timing, but a spinner always hides the cursor.
    assert "\x1b[?25l" in shown and "\x1b[?25l" in finish(child)
    assert "watcher on orders" in cli.run("inspect", "shop").stdout


def test_add_says_that_a_password_in_the_url_ends_with_the_command_on_postgresql(cli):
    with servers.shared("postgresql").database() as url:
        shops.Shop("postgresql", url).run(shops.PLAIN)
        assert "password" not in cli.run("add", url, "--name", "shop").stderr
        done = cli.run("add", url.replace("@", ":hunter2@"), "--name", "shop")
    assert "rehearsal configure shop --password-env VARIABLE" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


def test_a_total_is_shown_without_the_padding_of_its_column_on_postgresql(cli):
    with servers.shared("postgresql").database() as url:
        shop = shops.Shop("postgresql", url).run(shops.PLAIN)
        shop.run("ALTER TABLE orders ADD grand_total DECIMAL(26, 8) DEFAULT 0")
        shop.run("UPDATE orders SET grand_total = 1200.5 WHERE id = (SELECT min(id) FROM orders)")
        cli.run("add", url, "--name", "shop")
        assert "1,200.50" in cli.run("inspect", "shop").stdout.split()
