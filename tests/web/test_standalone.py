"""The app in a real browser, used as a person would use it."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from rehearsal import Workspace
from rehearsal.kata import Kata
from rehearsal.shop.sample import LAST_PAIR, WITH_ORDERS
from support.browser import (
    apply_plan,
    give_name,
    give_reason,
    heading,
    press,
    serious_findings,
    stop_the_clock,
)

EVERYTHING = "SELECT * FROM customers JOIN orders ON customer_id = customers.id ORDER BY orders.id"


def test_the_walkthrough_starts_in_a_fresh_sample_if_this_one_is_merged_already(page, server, workspace):
    plan = workspace.propose(workspace.sample().name, {"merges": [{"keep": 1, "remove": [2]}]})
    workspace.apply(plan.id, digest=plan.digest, by="reviewer")
    page.goto(server.link)
    page.get_by_role("link", name="Walkthrough").first.click()
    press(page, "Start: try deletion only")
    expect(heading(page, "Blocked")).to_be_visible()
    assert workspace.plans().items[0].source == "sample-2"


def test_the_walkthrough_and_an_undo(page, server, workspace, query):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.link)
    press(page, "Open the sample shop")
    press(page, "Start: try deletion only")
    shop = workspace.sources()[0].location
    original = query(shop, EVERYTHING)
    expect(heading(page, "Blocked")).to_be_visible()
    expect(page.get_by_text("Scripted, not a model's work")).to_be_visible()
    expect(page.locator(".findings").first).to_contain_text("109")

    press(page, "Next: move the orders")
    expect(page.locator(".merge mark")).not_to_have_count(0)
    page.get_by_label("is someone else").check()
    press(page, "Accept: do not merge")
    press(page, "Record…")
    give_name(page)
    page.get_by_label("Reason").fill("Two people")
    press(page, "Record and rehearse")
    expect(heading(page, "Ready to apply")).to_be_visible()
    assert query(shop, EVERYTHING) == original

    apply_plan(page)
    expect(page.get_by_role("group", name="Receipt")).to_contain_text("Reviewer")
    assert [key for (key,) in query(shop, "SELECT id FROM customers")] == [1, 3, 4, 5, 7, 8, 9, 10]
    applied = page.url

    press(page, "Rehearse an undo")
    apply_plan(page)
    expect(heading(page, "Undo applied")).to_be_visible()
    assert query(shop, EVERYTHING) == original

    page.goto(applied)
    expect(page.get_by_role("region", name="Walkthrough")).to_contain_text("applied and then undone")
    press(page, "Next: a stale plan")
    press(page, "Simulate a new order")
    expect(page.get_by_text("An order has just arrived")).to_be_visible()
    expect(heading(page, "Out of date")).to_be_visible()
    expect(page.locator(".reasons")).to_contain_text("orders")
    assert query(shop, "SELECT count(*) FROM customers") == [(10,)]
    press(page, "Rehearse again")
    expect(heading(page, "Ready to apply")).to_be_visible()
    assert all(url.startswith(server.origin) for url in requested)


def test_a_shop_of_huge_keys_and_markup_is_merged_from_the_keyboard(page, server, make_shop, query):
    first, second = 2**53 + 1, 2**53 + 3
    name = "<img src=x onerror=alert(1)> Ada Byron"
    shop = make_shop(
        [(first, name, "ada@example.com", "Oslo\u202e"), (second, name, "ada@example.com", "Lima")]
    )
    page.goto(f"{server.link}#/connect")
    page.get_by_label("File or address").fill(f"{shop}.missing")
    press(page, "Connect and detect")
    expect(page.get_by_role("alert")).to_contain_text("missing")
    page.get_by_label("File or address").fill(str(shop))
    press(page, "Connect and detect")
    expect(heading(page, "Detected mapping")).to_be_visible()

    page.keyboard.type("gd")
    expect(heading(page, name)).to_be_visible()
    expect(page.get_by_role("table")).to_contain_text("OsloU+202E")
    page.keyboard.type("2")
    page.get_by_label(f"Use the city of customer {first}").check()
    page.keyboard.type("xr")
    expect(page.get_by_role("group", name="Values taken")).to_contain_text("Oslo")
    assert page.locator("main img").count() == 0
    apply_plan(page, first_decision=True)
    expect(heading(page, "Applied")).to_be_visible()
    assert query(shop, "SELECT id, city FROM customers") == [(second, "Oslo\u202e")]


def test_a_pair_marked_different_leaves_the_queue_until_that_is_withdrawn(page, server, workspace):
    source = workspace.sample().name
    page.goto(server.link)
    page.get_by_role("button", name=re.compile("Freya")).click()
    press(page, "Different people")
    give_name(page)
    page.get_by_label("Reason").fill("Mother and daughter")
    press(page, "Mark as different")
    expect(page.get_by_role("button", name=re.compile("Freya"))).to_have_count(0)
    assert [pair.customers for pair in workspace.pairs(source)] == [(7, 8)]

    page.get_by_role("link", name="Database").click()
    press(page, "Withdraw")
    give_reason(page)
    expect(page.get_by_text("Mother and daughter")).to_have_count(0)
    assert workspace.pairs(source) == []


def test_a_plan_that_an_agent_proposes_appears_by_itself(page, server, home, workspace):
    source = workspace.sample().name
    page.goto(f"{server.link}#/plans")
    expect(heading(page, "No plans yet")).to_be_visible()
    with Workspace(home, face="tool") as agent:
        plan = agent.propose(source, WITH_ORDERS)
    expect(page.get_by_role("link", name=plan.summary)).to_contain_text("Agent")
    page.get_by_role("link", name="Review it").click()
    expect(page.get_by_text("Are these the same person?")).to_be_visible()


def test_groups_that_share_a_customer_are_not_selected_together(page, server, workspace, make_shop):
    workspace.connect("shop", make_shop([(key, "Ada Byron", None, None) for key in (1, 2, 3)]))
    assert len(workspace.find("shop")) > 1
    page.goto(server.link)
    page.get_by_label("Select every group").check()
    page.keyboard.type("j")
    expect(page.get_by_text("is in a group that you have selected")).to_be_visible()
    press(page, "Rehearse the selection")
    expect(heading(page, "Merges 2 customers into 1")).to_be_visible()


def test_a_mapping_is_corrected_by_picking_columns(page, server, workspace, make_shop):
    workspace.connect("shop", make_shop([(1, "Ada", "ada@example.com", "Oslo")]))
    page.goto(f"{server.link}#/database")
    press(page, "Correct it")
    press(page, "Remove email from Email")
    page.get_by_label("Add a column to Never shown").select_option("email")
    page.get_by_text("When two customers' values differ").click()
    page.get_by_label("city", exact=True).select_option("fill")
    assert serious_findings(page) == []
    press(page, "Save")
    expect(page.get_by_text("When values differ")).to_be_visible()
    mapping = workspace.sources()[0].mapping
    assert (mapping["customers"]["email"], mapping["customers"]["secret"]) == ([], ["email"])
    assert mapping["fields"] == {"city": "fill"}


def test_a_guess_is_shown_with_its_basis_and_can_be_overruled(page, server, workspace, lite):
    lite.run("ALTER TABLE customers ADD map_pin TEXT; ALTER TABLE customers ADD created_at TEXT")
    workspace.connect("shop", lite.location)
    page.goto(f"{server.link}#/database")
    page.get_by_text("Guessed from a name").click()
    expect(page.get_by_role("listitem").filter(has_text="customers.secret")).to_contain_text("map_pin")
    assert serious_findings(page) == []
    press(page, "Correct it")
    press(page, "Remove map_pin from Never shown")
    page.get_by_text("When two customers' values differ").click()
    page.get_by_label("created_at", exact=True).select_option(label="Ask me")
    press(page, "Save")
    expect(page.get_by_text("No secret columns")).to_be_visible()
    assert workspace.sources()[0].mapping["fields"] == {"created_at": "ask"}


def test_erasing_shows_what_will_go_before_it_asks(page, server, workspace, make_shop):
    workspace.connect("shop", make_shop([(key, "Ada Quist", "ada@example.com", "Oslo") for key in (1, 2)]))
    plan = workspace.propose("shop", {"merges": [{"keep": 1, "remove": [2]}]})
    page.goto(f"{server.link}#/database")
    press(page, "Erase a customer")
    give_name(page)
    page.get_by_label("The customer's key").fill("9")
    press(page, "Show what will go")
    expect(page.get_by_role("alert")).to_contain_text("nothing was erased")
    page.get_by_label("The customer's key").fill("02")
    press(page, "Show what will go")
    expect(page.get_by_role("dialog")).to_contain_text(plan.id)
    assert (serious_findings(page), workspace.plans().total) == ([], 1)
    page.get_by_label("to confirm").fill("erase")
    page.get_by_role("button", name="Erase", exact=True).click()
    expect(heading(page, "Audit trail")).to_be_visible()
    assert workspace.plans().total == 0


def test_a_database_that_has_moved_is_linked_again(page, server, workspace, make_shop):
    shop = make_shop([(1, "Ada", "ada@example.com", "Oslo")])
    workspace.connect("shop", shop)
    moved = shop.rename(shop.with_name("moved.sqlite"))
    page.goto(f"{server.link}#/database")
    expect(page.get_by_role("alert")).to_contain_text("There is no file")
    press(page, "Change the settings")
    page.get_by_label("File or address").fill(str(moved))
    press(page, "Save")
    expect(heading(page, "Detected mapping")).to_be_visible()


def test_a_shop_that_is_not_detected_is_connected_from_the_mapping_offered(page, server, tmp_path):
    path = tmp_path / "odd.sqlite"
    with closing(sqlite3.connect(path)) as shop:
        shop.executescript(
            "CREATE TABLE a (id INTEGER PRIMARY KEY); CREATE TABLE b (id INTEGER PRIMARY KEY, customer_id)"
        )
    page.goto(f"{server.link}#/connect")
    page.get_by_label("File or address").fill(str(path))
    press(page, "Connect and detect")
    expect(page.get_by_role("alert")).to_contain_text("Its tables are a, b. Put the right names")
    editor = page.get_by_label("Mapping", exact=True)
    editor.fill(editor.input_value().replace('"customers"', '"a"').replace('"orders"', '"b"'))
    press(page, "Connect and detect")
    expect(heading(page, "Detected mapping")).to_be_visible()


def test_triggers_are_shown_and_accepted_before_a_shop_is_connected(page, server, workspace, lite):
    lite.run("CREATE TRIGGER watcher AFTER UPDATE ON orders BEGIN SELECT '<b>watching</b>'; END")
    page.goto(f"{server.link}#/connect")
    page.get_by_label("File or address").fill(lite.location)
    press(page, "Connect and detect")
    page.get_by_label("Accept triggers and generated columns").check()
    press(page, "Connect and detect")
    page.get_by_text("1 trigger writes nothing").click()
    expect(page.get_by_role("dialog")).to_contain_text("SELECT '<b>watching</b>'")
    assert workspace.sources() == []
    press(page, "Accept")
    expect(heading(page, "Accepted effects")).to_be_visible()

    lite.run("CREATE TRIGGER late AFTER DELETE ON customers BEGIN SELECT 1; END")
    page.reload()
    press(page, "Change the settings")
    press(page, "Save")
    press(page, "Accept")
    expect(page.get_by_text("Each of 2 triggers writes nothing")).to_be_visible()


def test_an_interrupted_application_is_recovered_and_then_settled(page, server, home, workspace):
    source = workspace.sample()
    plan = workspace.propose(source.name, LAST_PAIR)
    page.goto(f"{server.link}#/plans/{plan.id}")
    with closing(sqlite3.connect(home / "ledger.sqlite", isolation_level=None)) as ledger:
        ledger.execute(
            "CREATE TRIGGER t BEFORE UPDATE OF receipt ON plans BEGIN SELECT RAISE(ABORT, 'full'); END"
        )
        apply_plan(page, first_decision=True)
        expect(page.get_by_role("alert")).to_contain_text("Use the notice at the top of the page")
        ledger.execute("DROP TRIGGER t")
    with closing(sqlite3.connect(source.location)) as shop, shop:
        shop.execute("UPDATE orders SET customer_id = 1 WHERE customer_id = 7")
    press(page, "Recover")
    press(page, "Close")
    press(page, "Settle…")
    page.get_by_label("Finding").select_option("applied")
    give_reason(page)
    expect(heading(page, "Applied")).to_be_visible()
    expect(page.get_by_text("application was interrupted")).to_have_count(0)


def test_a_view_gets_its_answer_although_the_poll_has_asked_since(page, server, workspace):
    held = []
    stop_the_clock(page)
    page.goto(server.link)
    expect(heading(page, "Try the sample shop")).to_be_visible()
    workspace.sample()
    page.route("**/api/overview", lambda route: held.append(route))
    page.keyboard.type("gb")
    while len(held) < 2:
        page.clock.run_for(2000)
    held[0].continue_()
    expect(heading(page, "Detected mapping")).to_be_visible()


def look_up(tool, arguments):
    return json.dumps({"path": f"src/{arguments['pattern']}.py"} if tool == "search_files" else {"lines": 3})


@pytest.fixture
def kata(home):
    """With a history in which a search was three times followed by reading what it found."""
    with Kata(home) as opened:
        opened.enable()
        for word in ("billing", "cart", "search"):
            for tool, given in (
                ("search_files", {"pattern": word}),
                ("read_file", {"path": f"src/{word}.py"}),
            ):
                call = {"tool": tool, "arguments": given, "result": look_up(tool, given)}
                opened.record_call(conversation=word, turn="1", request=tool, **call)
        opened.flush()
        yield opened


def test_a_routine_is_found_approved_traced_and_retired(page, server, kata):
    page.goto(f"{server.link}#/routines")
    press(page, "Look for routines")
    page.get_by_role("link", name="Candidate").click()
    press(page, "Approve…")
    give_name(page)
    page.get_by_label("I approve exactly").check()
    page.keyboard.press("Enter")
    expect(heading(page, "Approved")).to_be_visible()
    (routine,) = kata.routines("approved")
    assert routine.decided_by == "Reviewer"

    kata.run(routine.id, {"pattern": "shipping"}, dispatch=look_up)
    page.locator("summary", has_text="Completed").click()
    expect(page.get_by_text('{"path":"src/shipping.py"}')).to_be_visible()
    expect(page.locator(".stat", has_text="Tool calls saved").locator(".figure")).to_have_text("1")
    press(page, "Retire…")
    press(page, "Retire")
    expect(heading(page, "Retired")).to_be_visible()
    press(page, "Approve…")
    page.get_by_label("I approve exactly").check()
    page.keyboard.press("Enter")
    expect(heading(page, "Approved")).to_be_visible()


def test_read_ahead_is_approved_measured_and_stopped(page, server, kata):
    kata.discover()
    page.goto(f"{server.link}#/routines/1")
    press(page, "Read ahead…")
    give_name(page)
    expect(page.get_by_role("dialog").get_by_text("read_file")).to_be_visible()
    page.get_by_label("I approve these reads").check()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Reads ahead")).to_be_visible()

    search = "search_files", {"pattern": "shipping"}
    kata.read_ahead("c", *search, look_up(*search), dispatch=look_up)
    page.reload()
    expect(page.locator(".stat", has_text="Reads made ahead").locator(".figure")).to_have_text("1")
    press(page, "Stop reading ahead…")
    press(page, "Stop")
    expect(page.get_by_text("Pays ahead")).to_be_visible()
    assert (kata.routine(1).status, kata.routine(1).read_ahead) == ("approved", False)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 380)])
def test_every_view_opens_by_its_link_fits_and_passes_axe(page, server, workspace, kata, scheme, width):
    plan = workspace.propose(workspace.sample().name, WITH_ORDERS).id
    kata.discover()
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(server.origin)
    assert serious_findings(page) == []
    page.goto(server.link)
    views = ["welcome", "connect", "walkthrough", "duplicates", "customers", "database", "plans", "audit"]
    views += ["routines", "routines/1", f"plans/{plan}", f"plans/{plan}?tab=changes"]
    for view in views:
        page.goto("about:blank")
        page.goto(f"{server.origin}/#/{view}")
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        expect(page.locator(".skeleton, .empty[role=alert]")).to_have_count(0)
        assert serious_findings(page) == [], view
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
