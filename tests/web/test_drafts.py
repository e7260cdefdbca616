"""Drafts in the ledger, and pages that follow it."""

from contextlib import closing
from datetime import timedelta

import psycopg
import pytest
from playwright.sync_api import expect

from rehearsal import Workspace
from rehearsal.kata import Kata
from rehearsal.shop.sample import WITH_ORDERS
from support import shops, traces
from support.browser import Api, heading, press, served, stop_the_clock


def save(api, name, value, customers=(), **about):
    change = {"name": name, "value": value, "customers": customers}
    api.write("/drafts", {"changes": [change]}, topic="choices", **about)


def kept(api, **about):
    return dict(api.read("/drafts", topic="choices", **about)["entries"])


def test_a_draft_changes_alone_and_comes_back_exactly(api, workspace, lite):
    workspace.connect("shop", lite.location)
    odd = {"keep": {"$int": str(2**53 + 1)}, "note": "Müller \0"}
    versions = {api.read("/overview")["drafts"]}
    for name, value in (("a", 1), ("b\0" * 3000, odd), ("c", False), ("a", None)):
        save(api, name, value, source="shop")
        versions.add(api.read("/overview")["drafts"])
    assert kept(api, source="shop") == {"b\0" * 3000: odd, "c": False}
    assert (kept(api), len(versions)) == ({}, 5)


def test_a_plan_shares_its_drafts_with_its_revisions_only(api, workspace, lite):
    workspace.connect("shop", lite.location)
    plan, other = (workspace.propose("shop", shops.merges((3, 4))) for _ in range(2))
    save(api, "conflict", "same", plan=plan.id)
    assert kept(api, plan=workspace.refresh(plan.id).id) == {"conflict": "same"}
    assert kept(api, plan=other.id) == {}


def test_erasing_and_pruning_delete_drafts(api, workspace, make_shop):
    workspace.connect("shop", make_shop([(1, "Ada Quist", None, None), (2, "Bo Lund", None, None)]))
    save(api, "by key", {"keep": 1}, [1, 2], source="shop")
    save(api, "by name", {"reasons": ["Rang Ada Quist"]}, source="shop")
    save(api, "other", {"keep": 2}, [2], source="shop")
    assert workspace.erase("shop", 1, by="Reviewer").drafts_deleted == 2
    assert not any(b"Quist" in path.read_bytes() for path in workspace.home.glob("ledger.*"))
    workspace.prune(timedelta(days=1))
    assert list(kept(api, source="shop")) == ["other"]
    workspace.prune(timedelta(0))
    assert kept(api, source="shop") == {}


def test_on_a_shared_ledger_each_role_has_its_own_drafts(team, lite):
    team["alice"].connect("shop", lite.location)
    for role in ("alice", "hermes"):
        with served(team.home(role), team.url(role)) as server, closing(Api(server)) as api:
            assert kept(api, source="shop") == {}
            for value in ("first", role):
                save(api, "x\0" * 3000, value, [1], source="shop")
            assert list(kept(api, source="shop").values()) == [role]
    forged = "INSERT INTO drafts VALUES ('alice', '', '', '', '\"a\"', '1', '[]', '')"
    for role, statement in (("hermes", forged), ("bob", forged), ("hermes", "DELETE FROM drafts")):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            team.sql(role, statement)
    assert team["bob"].erase("shop", 1, by="Bob").drafts_deleted == 2


def test_a_choice_that_could_not_be_saved_is_said_to_be_so_and_outlives_a_reload(
    page, server, api, workspace
):
    source = workspace.sample().name
    page.goto(f"{server.link}#/customers")
    tick = page.get_by_label("Select customer 3", exact=True)
    failing = {"POST"}
    page.route(
        "**/api/drafts?*",
        lambda route: route.abort() if route.request.method in failing else route.continue_(),
    )
    tick.check()
    expect(page.get_by_text("in this tab only")).to_be_visible()
    page.reload()
    expect(tick).to_be_checked()
    expect(page.get_by_text("in this tab only")).to_be_visible()
    failing.clear()
    expect(page.get_by_text("in this tab only")).to_have_count(0)
    assert api.read("/drafts", topic="ticked customers", source=source)["entries"] == [["3", 3]]


def test_an_import_of_katas_history_shows_by_itself(page, server, home, tmp_path):
    page.goto(f"{server.link}#/routines")
    expect(page.get_by_text("0 calls recorded")).to_be_visible()
    with Kata(home) as kata:
        calls = kata.import_history(traces.write(tmp_path / "history.jsonl", [traces.triage("ann")])).calls
    expect(page.get_by_text(f"{calls} calls recorded in 1 conversation")).to_be_visible()


def test_a_view_follows_the_ledger_behind_a_dialog_which_back_closes(page, server, workspace):
    source = workspace.sample().name
    page.goto(f"{server.link}#/database")
    page.get_by_text("Guessed from a name").click()
    press(page, "Disconnect")
    workspace.mark_different(source, 7, 8, by="Someone", reason="Mother and daughter")
    expect(page.get_by_text("Mother and daughter")).to_be_visible()
    expect(page.locator("details[open]")).to_contain_text("Guessed from a name")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(heading(page, "Detected mapping")).to_be_visible()

    page.get_by_role("link", name="Audit trail").click()
    expect(heading(page, "Audit trail")).to_be_visible()
    press(page, "Keyboard shortcuts")
    press(page, "Close")
    page.go_back()
    expect(heading(page, "Detected mapping")).to_be_visible()


def test_back_and_keys_work_before_a_closed_dialog_has_left_the_page(page, server, workspace):
    workspace.sample()
    page.goto(f"{server.link}#/database")
    page.get_by_role("link", name="Audit trail").click()
    expect(heading(page, "Audit trail")).to_be_visible()
    # A browser tells of the closing with its next frame, which is late on a busy machine.
    page.evaluate("addEventListener('close', (event) => event.stopPropagation(), true)")
    press(page, "Keyboard shortcuts")
    press(page, "Close")
    page.keyboard.press("?")
    press(page, "Close")
    page.go_back()
    expect(heading(page, "Detected mapping")).to_be_visible()


def test_what_follows_a_dialog_does_not_wait_for_the_browser_to_tell_of_its_closing(page, server, workspace):
    workspace.sample()
    page.goto(f"{server.link}#/database")
    page.evaluate("addEventListener('close', (event) => event.stopPropagation(), true)")
    press(page, "Disconnect")
    page.get_by_role("dialog").get_by_role("button", name="Disconnect").click()
    expect(page).to_have_url(f"{server.origin}/#/")
    expect(heading(page, "Try the sample shop")).to_be_visible()


def test_a_click_is_not_lost_to_an_answer_that_comes_between_its_press_and_release(page, server):
    held = []
    stop_the_clock(page)
    page.route("**/api/overview", lambda route: held.append(route), times=1)
    page.goto(server.link)
    page.get_by_role("link", name="Plans").hover()
    page.mouse.down()
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    while page.evaluate("unanswered"):
        page.wait_for_timeout(20)
    page.mouse.up()
    page.clock.resume()
    expect(heading(page, "No plans yet")).to_be_visible()


def test_a_view_that_is_being_left_takes_no_clicks(page, server):
    held = []
    stop_the_clock(page)
    page.goto(server.link)
    expect(heading(page, "Try the sample shop")).to_be_visible()
    page.route("**/api/overview", lambda route: held.append(route), times=1)
    page.keyboard.type("gp")
    page.get_by_role("link", name="Connect a database").click(force=True)
    page.clock.resume()
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(heading(page, "No plans yet")).to_be_visible()


def test_a_dialog_does_not_open_over_a_view_that_was_gone_to_meanwhile(page, server, workspace):
    workspace.sample()
    page.goto(f"{server.link}#/database")
    held = []
    page.route("**/api/profiles", lambda route: held.append(route))
    press(page, "Change")
    page.get_by_role("link", name="Plans").click()
    expect(heading(page, "No plans yet")).to_be_visible()
    held[0].continue_()
    page.wait_for_function("() => !document.querySelector('.app').working")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_an_agents_plan_is_announced_only_until_someone_decides_it(page, server, home, workspace):
    source = workspace.sample().name
    page.goto(f"{server.link}#/plans")
    expect(heading(page, "No plans yet")).to_be_visible()
    with Workspace(home, face="tool") as agent:
        plan = agent.propose(source, WITH_ORDERS)
    expect(page.get_by_text("An agent proposed a plan")).to_be_visible()
    decided = shops.decide(workspace, plan, identity="different")
    expect(page.get_by_text(decided.id[:8])).to_be_visible()
    expect(page.get_by_text("An agent proposed a plan")).to_have_count(0)
