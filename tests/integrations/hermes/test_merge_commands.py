import re
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from rehearsal.integrations.hermes.host import Host
from rehearsal.shop import sample
from support.cli import interrupt
from support.guests import GUESTS, owners
from support.newer_hermes import NewerHermes
from support.shops import Shop

EVERYONE = list(range(1, 11))


@pytest.fixture
def shop(workspace, tmp_path):
    sample.create(tmp_path / "shop.db")
    workspace.connect("shop", tmp_path / "shop.db")
    return tmp_path / "shop.db"


@pytest.fixture
def ready(workspace, shop):
    return workspace.propose("shop", sample.LAST_PAIR)


@pytest.fixture
def no_picker(monkeypatch):
    monkeypatch.delattr(NewerHermes, "ask_choice")


def second_steps(reply):
    return re.findall(r"^  (/rehearsal .* confirm \w+)$", reply, re.MULTILINE)


def test_the_picker_decides_applies_and_undoes(host, workspace, shop, customers):
    plan = workspace.propose("shop", sample.WITH_ORDERS)
    host.slash(f"/rehearsal resolve {plan.id} 3:4 --by Ann O'Neil --reason rang them both", "different")
    question, labels = host.questions[-1]
    assert labels == ["Cancel", "same", "different"] and "dpark@example.net" in question
    plan = workspace.plan(workspace.plan(plan.id).successor)
    assert [(d.by, d.reason, d.face) for d in plan.decisions] == [("Ann O'Neil", "rang them both", "hermes")]

    assert "Applied" in host.slash(f"/rehearsal apply {plan.id}", "Apply to shop")
    assert plan.digest in host.questions[-1][0]
    assert customers(shop) == [1, 3, 4, 5, 7, 8, 9, 10]
    host.slash(f"/rehearsal undo {plan.id}", "Apply to shop")
    assert customers(shop) == EVERYONE


@pytest.mark.parametrize(
    "pick", ["Cancel", None, RuntimeError("gone")], ids=["cancel", "time-out", "failure"]
)
def test_a_picker_that_gives_no_yes_writes_nothing(host, workspace, shop, ready, tmp_path, pick):
    undecided = workspace.propose("shop", sample.WITH_ORDERS)
    sample.create(tmp_path / "other.db")
    before = shop.read_bytes(), list(workspace.audit())
    for line in (
        f"apply {ready.id}",
        f"apply {ready.id} confirm {ready.digest}",
        f"resolve {undecided.id} 3:4",
        f"resolve {undecided.id} 3:4 same",
        f"resolve {undecided.id} --all same",
        f"resolve {undecided.id} --set-aside",
        "add other.db",
    ):
        assert host.slash(f"/rehearsal {line}", pick) == "Not confirmed. Nothing was changed."
    assert (shop.read_bytes(), list(workspace.audit())) == before


@pytest.mark.parametrize("surface", ["telegram", "acp", "api_server", "", None, RuntimeError("lost")])
def test_commands_are_refused_off_the_local_surfaces(host, shop, ready, customers, surface):
    host.surface = surface
    for line in (
        f"/rehearsal apply {ready.id}",
        f"/rehearsal review {ready.id}",
        "/rehearsal list",
        "/kata enable",
    ):
        assert "works only in" in host.slash(line, "Apply to shop")
    assert (host.questions, customers(shop)) == ([], EVERYONE)


@pytest.mark.parametrize(
    ("variables", "cli", "gateway", "surface"),
    [
        ("", object(), None, "cli"),
        ("HERMES_GATEWAY_SESSION HERMES_INTERACTIVE", None, None, "tui"),
        ("HERMES_GATEWAY_SESSION HERMES_INTERACTIVE _HERMES_GATEWAY", None, "imported", "tui"),
        ("HERMES_GATEWAY_SESSION HERMES_INTERACTIVE _HERMES_GATEWAY", None, "running", "messaging"),
        ("_HERMES_GATEWAY", None, None, "messaging"),
        ("HERMES_INTERACTIVE", None, None, ""),
    ],
)
def test_an_older_hosts_surface_is_told_from_its_signs(monkeypatch, variables, cli, gateway, surface):
    for name in ("HERMES_GATEWAY_SESSION", "HERMES_INTERACTIVE", "_HERMES_GATEWAY"):
        monkeypatch.setenv(name, "1" if name in variables.split() else "")
    if gateway:
        module = SimpleNamespace(_gateway_runner_ref=lambda: object() if gateway == "running" else None)
        monkeypatch.setitem(sys.modules, "gateway.run", module)
    assert Host(SimpleNamespace(_manager=SimpleNamespace(_cli_ref=cli))).surface() == surface


def test_without_a_picker_the_digest_must_be_shown_and_then_typed(host, no_picker, shop, ready, customers):
    (step,) = second_steps(host.slash(f"/rehearsal apply {ready.id} confirm {ready.digest}"))
    for wrong in ("0" * 12, ready.digest[:11]):
        assert "not the digest" in host.slash(f"/rehearsal apply {ready.id} confirm {wrong}")
    assert customers(shop) == EVERYONE
    assert "Applied" in host.slash(step)
    assert 8 not in customers(shop)

    (step,) = second_steps(host.slash(f"/rehearsal undo {ready.id}"))
    assert 8 not in customers(shop)
    host.slash(step)
    assert customers(shop) == EVERYONE


def test_a_change_between_the_two_steps_stops_the_second(host, no_picker, shop, ready, customers):
    (step,) = second_steps(host.slash(f"/rehearsal apply {ready.id}"))
    sample.place_order(shop, 8)
    assert f"/rehearsal refresh {ready.id}" in host.slash(step)
    assert customers(shop) == EVERYONE
    assert "/rehearsal apply" in host.slash(f"/rehearsal refresh {ready.id}")


@pytest.mark.parametrize(
    ("how", "merges"),
    [
        ("", 3),
        ("3:4 different", 2),
        ("--all same --kind identity", 3),
        ("--set-aside", 2),
        ("--reason it's so", 3),
    ],
)
def test_each_way_to_resolve_has_a_second_step_that_works(host, no_picker, workspace, shop, how, merges):
    plan = workspace.propose("shop", sample.WITH_ORDERS)
    steps = second_steps(host.slash(f"/rehearsal resolve {plan.id} {how}"))
    assert workspace.plan(plan.id).status == "needs_review"
    host.slash(steps[0])
    newer = workspace.plan(workspace.plan(plan.id).successor)
    assert (newer.status, newer.merges) == ("ready", merges)


def test_an_answer_to_be_saved_is_first_shown_with_what_it_changes(host, workspace, shop):
    with closing(sqlite3.connect(shop)) as connection, connection:
        connection.executescript(
            "ALTER TABLE customers ADD nickname TEXT; UPDATE customers SET nickname = 'n' || id"
        )
    plan = workspace.propose("shop", sample.LAST_PAIR)
    host.slash(f"/rehearsal resolve {plan.id} --all keep --save", "Cancel")
    assert 'nickname = "keep"' in host.questions[-1][0]
    assert workspace.plan(plan.id).status == "needs_review"


def test_each_command_that_a_long_review_suggests_works(host, workspace, shop):
    with closing(sqlite3.connect(shop)) as connection, connection:
        connection.execute("ALTER TABLE customers ADD COLUMN nickname TEXT")
        rows = [(n, f"Ann {n // 2}", f"a{n // 2}@example.com", f"n{n}") for n in range(100, 220)]
        connection.executemany("INSERT INTO customers (id, name, email, nickname) VALUES (?, ?, ?, ?)", rows)
    proposal = {"merges": [{"keep": n, "remove": [n + 1]} for n in range(100, 220, 2)]}
    shown = host.slash(f"/rehearsal review {workspace.propose('shop', proposal).id}")
    page = host.slash(re.search("All of them: (.*conflicts)", shown)[1])
    assert "Showing 51 to 60 of 60" in host.slash(re.search("More: (.*)", page)[1])
    bulk = re.search("in bulk: (.*)", shown)[1].replace("CHOICE", "keep --save")
    assert "/rehearsal apply" in host.slash(bulk, "Answer keep to all")
    assert workspace.propose("shop", proposal).status == "ready"


def test_other_commands_point_to_recover_until_it_has_run(host, workspace, ready):
    interrupt(workspace.home, ready)
    assert "interrupted: /rehearsal recover" in host.slash("/rehearsal list")
    assert f"Plan {ready.id} for shop: applied" in host.slash("/rehearsal recover")
    assert "interrupted" not in host.slash("/rehearsal list")


def test_a_plan_that_is_not_ready_is_never_offered(host, workspace, shop):
    plan = workspace.propose("shop", sample.DELETION_ONLY)
    assert "Only a ready plan" in host.slash(f"/rehearsal apply {plan.id}", "Apply to shop")
    assert host.questions == []


@pytest.mark.parametrize(
    ("file", "typed"),
    [
        ("My  Shop/it's live.db", "My  Shop/it's live.db"),
        ("My Shop/a --b.db", '"My Shop/a --b.db"'),
        ("My Shop/shop.db", "“My Shop/shop.db”"),
        ("My Shop/shop.db", r"My\ Shop/shop.db"),
        (r"C:\new data\shop.db", r"C:\new data\shop.db"),
    ],
)
def test_a_path_is_taken_as_people_type_it(host, workspace, tmp_path, file, typed):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    sample.create(tmp_path / file)
    (tmp_path / "my mapping.toml").write_text('[customers]\nsecret = ["phone"]\n')
    host.slash(f"/rehearsal add {typed} --mapping my mapping.toml --name live", "Connect")
    (source,) = workspace.sources()
    assert (source.name, source.location) == ("live", str((tmp_path / file).resolve()))
    assert "phone" in source.mapping["customers"]["secret"]


def test_a_profile_is_named_and_its_steps_follow_the_application(host, workspace, tmp_path):
    sample.create(tmp_path / "shop.db")
    (tmp_path / "my till.toml").write_text(
        '[profile]\nafterwards = "Flush it"\n[customers]\ntable = "customers"'
    )
    assert "Profile: my till" in host.slash("/rehearsal add shop.db --profile my till.toml", "Connect")
    plan = workspace.propose("shop", sample.LAST_PAIR)
    assert "* Flush it" in host.slash(f"/rehearsal apply {plan.id}", "Apply to shop")


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("", "/rehearsal recover"),
        ("aply 1", "There is no command /rehearsal aply"),
        ("\x1b[2J", r"\x1b[2J"),
        ("apply", "Usage: /rehearsal apply PLAN"),
        ("apply 1 --yes", "Usage: /rehearsal apply PLAN"),
        ("add shop.db --name", "Usage: /rehearsal add PATH"),
        ("add missing.db", "missing.db"),
        ("add ~nobody-here/a\0b", "a"),
        ("add postgresql://me:hunter2@localhost/shop", "--password-env"),
        ("add postgresql://me@localhost/shop;PWD=hunter2", "--password-env"),
        ("add me:hunter2@localhost/shop", "--password-env"),
        ("review nothing", "`/rehearsal list`"),
        ("propose shop", "Give either"),
        ("propose shop --found --doubtful", "goes with --guest-orders"),
        ("propose shop missing.json", "Cannot read"),
        ("propose shop a\0b", "Cannot read"),
        ("recover", "nothing to recover"),
        ("list", "/rehearsal add PATH"),
        ("add " + "x" * 20_000, "Shorten it"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_mistake_gets_a_plain_reply(host, line, reply):
    answer = host.slash(f"/rehearsal {line}", "Connect")
    assert reply in answer
    assert "\x1b" not in answer and "hunter2" not in answer


def test_each_profile_has_its_own_workspace(host, shop, tmp_path):
    assert "shop  sqlite" in host.slash("/rehearsal list")
    host.home = tmp_path / "another profile"
    assert "No database" in host.slash("/rehearsal list")


def test_every_suggested_command_is_a_slash_command(host, ready):
    shown = host.slash(f"/rehearsal refresh {ready.id}")
    assert "Read it all: /rehearsal review" in shown
    assert ": rehearsal " not in shown


@pytest.mark.parametrize(
    "line",
    [
        "/rehearsal add postgresql://me:hunter2@db.invalid/shop --no-such-option",
        "/rehearsal add mysql://me:a/b hunter2@db.invalid/shop",
        "/rehearsal add postgresql://db.invalid/shop?user=me&PASSWORD=hunter2",
        "/rehearsal add host=db.invalid password=hunter2",
        "/rehearsal connect postgresql://me:hunter2@db.invalid/shop",
        "/kata import postgresql://me:hunter2@db.invalid/shop",
    ],
)
@pytest.mark.parametrize("surface", ["tui", "telegram"])
def test_a_typed_password_gets_a_warning_whatever_else_is_wrong(host, line, surface):
    host.surface = surface
    reply = host.slash(line, "Cancel")
    assert ".hermes_history" in reply and "change the password" in reply
    assert "hunter2" not in reply and host.questions == []


def test_a_port_or_a_passwords_variable_is_not_taken_for_a_password(host):
    host.slash("/rehearsal add postgresql://db.invalid:5432/shop?user=me@corp --password-env PWD", "Cancel")
    assert len(host.questions) == 1


def test_an_isolated_plugin_that_is_not_told_the_folder_asks_for_a_full_path(host, monkeypatch):
    monkeypatch.setenv("HERMES_PLUGIN_HOST_PROCESS", "1")
    monkeypatch.delattr(type(host), "session_cwd")
    sample.create(host.cwd / "shop.db")
    assert "Give the full path" in host.slash("/rehearsal add shop.db", "Connect")
    assert "Connected shop" in host.slash(f"/rehearsal add {host.cwd / 'shop.db'}", "Connect")


def test_the_commands_use_the_ledger_in_the_environment_as_its_role(
    host, team, tmp_path, monkeypatch, customers
):
    sample.create(shop := tmp_path / "shop.db")
    monkeypatch.setenv("REHEARSAL_LEDGER", team.url("alice"))
    assert "2 different people" in host.slash(f"/rehearsal add {shop} --approvals 2", "Connect")
    plan = team["hermes"].propose("shop", sample.LAST_PAIR)
    assert "alice" in host.slash(f"/rehearsal approve {plan.id}", "Approve")
    for role, answer in (("hermes", "does not let the role hermes"), ("bob", "Approved by alice and bob")):
        assert customers(shop) == EVERYONE
        monkeypatch.setenv("REHEARSAL_LEDGER", team.url(role))
        assert answer in host.slash(f"/rehearsal apply {plan.id}", "Apply to shop")


def test_add_shows_the_triggers_and_binds_the_confirmation_to_them(host, workspace, tmp_path, no_picker):
    sample.create(path := tmp_path / "stamped.db")

    def create(name):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(f"CREATE TRIGGER {name} AFTER UPDATE ON orders BEGIN SELECT 1; END")

    create("early")
    [first] = second_steps(host.slash(f"/rehearsal add {path} --allow-effects"))
    create("late")
    again = host.slash(first)
    assert "CREATE TRIGGER late" in again and workspace.sources() == []
    assert "Connected" in host.slash(*second_steps(again))
    assert workspace.sources()[0].allow_effects


def test_guest_orders_are_listed_claimed_and_undone(host, workspace, tmp_path):
    shop = Shop("sqlite", tmp_path / "guests.sqlite").run(GUESTS)
    workspace.connect("shop", shop.location)
    assert "/rehearsal propose shop --guest-orders --doubtful" in host.slash("/rehearsal guest-orders shop")
    assert "Gives 4 guest orders to 3 customers" in host.slash("/rehearsal propose shop --guest-orders")
    (tmp_path / "my claims.json").write_text('{"claims": [{"customer": 5, "orders": [105]}]}')
    host.slash("/rehearsal propose shop my claims.json")
    host.slash(f"/rehearsal resolve {workspace.plans().items[0].id}", "attach")
    plan = workspace.plans().items[0]
    host.slash(f"/rehearsal apply {plan.id}", "Apply to shop")
    assert owners(shop) == {105: 5} and "Claims (1)" in host.questions[-1][0]
    host.slash(f"/rehearsal undo {plan.id} 5", "Apply to shop")
    assert owners(shop) == {}


def test_the_found_groups_are_proposed_and_one_is_undone_as_at_a_terminal(
    host, no_picker, workspace, shop, customers
):
    apply = re.search(r"/rehearsal apply \w+", host.slash("/rehearsal propose shop --found"))[0]
    host.slash(*second_steps(host.slash(apply)))
    gone = set(EVERYONE) - set(customers(shop))
    host.slash(*second_steps(host.slash(f"/rehearsal undo {apply.split()[-1]} --merge 1")))
    assert set(EVERYONE) - set(customers(shop)) == gone - {2} != gone


def test_a_decision_is_withdrawn_a_merge_dropped_and_a_plan_discarded(host, workspace, shop):
    def latest():
        return workspace.plan(workspace.plans().items[0].id)

    plan = workspace.propose("shop", sample.WITH_ORDERS)
    plan = workspace.resolve(plan.id, {"3:4": "different"}, by="Ann", reason="rang them")
    assert "Made: 3:4" in host.slash(f"/rehearsal resolve {plan.id} --withdraw 1:2")
    assert "only one" in host.slash(f"/rehearsal resolve {plan.id} --withdraw 3:4 --drop 1")
    for command in (f"resolve {plan.id} --withdraw 3:4", f"resolve {plan.id} --drop 1", f"discard {plan.id}"):
        host.slash(f"/rehearsal {command}", "Cancel")
        assert (latest().id, latest().status) == (plan.id, "ready")

    host.slash(f"/rehearsal resolve {plan.id} --withdraw 3:4", "Withdraw it")
    assert ([conflict.id for conflict in latest().conflicts], workspace.pairs("shop")) == (["3:4"], [])
    host.slash(f"/rehearsal resolve {latest().id} --drop 4", "Take it out")
    assert (latest().status, latest().merges) == ("ready", 2)
    assert "Discarded" in host.slash(f"/rehearsal discard {latest().id}", "Discard")
    assert latest().status == "discarded"


def test_a_command_of_the_terminal_is_pointed_to(host):
    assert "hermes rehearsal --help" in host.slash("/rehearsal find shop")
    assert "hermes rehearsal kata --help" in host.slash("/kata backtest")
