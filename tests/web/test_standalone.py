"""The app in a real browser, used as a person would use it."""

import json
import re

import pytest
from playwright.sync_api import expect

from rehearsal import Workspace
from rehearsal.kata import Kata
from rehearsal.sources.sample import WITH_ORDERS
from support.browser import apply_plan, give_name, heading, press, serious_findings

EVERYTHING = "SELECT * FROM customers JOIN orders ON customer_id = customers.id ORDER BY orders.id"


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
    expect(page.locator(".conflict mark")).not_to_have_count(0)
    page.get_by_role("radio", name="Different people").check()
    press(page, "Record decisions")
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
    press(page, "Next: a stale plan")
    press(page, "Simulate a new order")
    expect(page.get_by_text("An order has just arrived")).to_be_visible()
    apply_plan(page)
    expect(heading(page, "Out of date")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("orders")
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
    page.get_by_label("Reason").fill("A slip")
    page.keyboard.press("Enter")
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
    expect(heading(page, "Are these the same person?")).to_be_visible()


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
    page.reload()
    page.locator("summary", has_text="Completed").click()
    expect(page.get_by_text('{"path":"src/shipping.py"}')).to_be_visible()
    expect(page.locator(".stat", has_text="Tool calls saved").locator(".figure")).to_have_text("1")
    press(page, "Retire…")
    press(page, "Retire")
    expect(heading(page, "Retired")).to_be_visible()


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
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        assert serious_findings(page) == [], view
