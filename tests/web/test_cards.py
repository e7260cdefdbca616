"""Reviewing a plan merge by merge, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from support import shops
from support.browser import apply_plan, at_rest, give_name, give_reason, heading, press, serious_findings

WHY = {"by": "Kim", "reason": "looked"}
SHOP = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name VARCHAR(40), email VARCHAR(40), phone VARCHAR(40), city VARCHAR(40)
);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total DOUBLE PRECISION);
INSERT INTO customers VALUES
    (1, 'Erin Rogers', 'erin@exmaple.com', NULL, NULL), (2, 'Erin Rogers', 'erin@example.com', NULL, 'York'),
    (3, 'Erin Rogers', 'erin@example.com', NULL, 'York'), (4, 'Erin Rogers', 'rogers@example.org', NULL, 'Bath'),
    (5, 'Jo Müller', 'jo@example.com', '+1 415 555 0110', 'Hull'), (6, 'Jo Müller', 'jm@example.org', NULL, 'Ely'),
    (7, 'Al Roy', 'al@example.com', NULL, 'Rye'), (8, 'Al Roy', 'roy@example.org', NULL, 'Deal');
INSERT INTO orders VALUES (1, 2, 0.30000000000000004), (2, 4, 10), (3, 6, 20), (4, 8, 30);
"""
PROPOSAL = shops.merges((1, 2, 3, 4), (5, 6), (7, 8))
EVERYONE = "SELECT id, email, city FROM customers"


@pytest.fixture
def shop(tmp_path):
    return shops.Shop("sqlite", tmp_path / "shop.sqlite").run(SHOP)


@pytest.fixture
def plan(workspace, shop):
    workspace.connect("shop", shop.location)
    return workspace.propose("shop", PROPOSAL)


def open_plan(page, server, plan, query=""):
    page.goto(f"{server.link}#/plans/{plan.id}{query}")
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    at_rest(page)


def in_hand(page, name):
    expect(page.locator(".desk:not([aria-busy]) h2")).to_have_text(name)


def settled(workspace, plan):
    return shops.decide(workspace, plan, identity="same", value="take" if plan.merges == 1 else "keep")


@pytest.mark.parametrize(
    "empty", [pytest.param("sqlite", marks=pytest.mark.full_only), "postgresql"], indirect=True
)
def test_a_plan_is_reviewed_with_one_key_for_each_merge(page, server, workspace, empty):
    workspace.connect("shop", empty.run(SHOP).location)
    open_plan(page, server, workspace.propose("shop", PROPOSAL))
    expect(heading(page, "3 merges need your review")).to_be_visible()
    expect(page.locator(".stat", has_text="Revenue")).to_contain_text("60.30 becomes 60.30")
    page.keyboard.type("4")
    expect(page.get_by_text("#4 will be left out")).to_be_visible()
    page.keyboard.type("yj")
    page.get_by_label("Use the city of customer 8").check()
    page.keyboard.type("yky")
    expect(page.get_by_text("3 of 3 accepted")).to_be_visible()
    page.keyboard.type("s")
    give_name(page)
    give_reason(page)
    press(page, "Apply…")
    expect(page.get_by_role("dialog")).to_contain_text("3 values of the kept customers will be replaced")
    press(page, "Cancel")
    apply_plan(page)
    expect(heading(page, "Applied")).to_be_visible()
    assert empty.rows(EVERYONE) == [
        (1, "erin@example.com", "York"),
        (4, "rogers@example.org", "Bath"),
        (5, "jo@example.com", "Hull"),
        (7, "al@example.com", "Deal"),
    ]


def test_a_bulk_answer_says_what_it_changes_and_overrides_no_tick(page, server, workspace, shop, plan):
    open_plan(page, server, plan, "?at=5")
    page.get_by_label("Customer 6 is someone else").check()
    press(page, "Answer in bulk…")
    give_name(page)
    page.get_by_label("Answer", exact=True).select_option("same")
    expect(page.get_by_role("dialog")).to_contain_text("This settles 6 conflicts")
    give_reason(page)
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("link", name=plan.id[:8])).to_be_visible()
    expect(page.get_by_label("Customer 6 is someone else")).to_be_checked()

    press(page, "Answer in bulk…")
    page.get_by_label("Topic").select_option(label="Value: city (5 conflicts)")
    page.get_by_label("Answer", exact=True).select_option("take")
    expect(page.get_by_role("dialog")).to_contain_text("changes the outcome of 1 merge.")
    page.get_by_label("Answer the same way in future").check()
    expect(page.get_by_role("dialog")).to_contain_text(
        "2 of them would change only because the answer is saved"
    )
    assert serious_findings(page) == []
    assert [
        conflict.id
        for conflict in workspace.plan(workspace.plan(plan.id).successor).conflicts
        if conflict.kind == "identity"
    ] == ["5:6"]


def test_a_plan_is_not_applied_while_a_card_shows_something_else(page, server, api, workspace, shop, plan):
    ready = settled(workspace, plan)
    open_plan(page, server, ready, "?tab=merges&at=7")
    page.get_by_label("Use the city of customer 8").check()
    expect(heading(page, "Your choices in 1 merge are not recorded")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Use the city of customer 8")).to_be_checked()
    expect(page.get_by_role("button", name="Apply…")).to_have_count(0)
    refusal = api.finished("POST", f"/plans/{ready.id}/apply", {"digest": ready.digest, "by": "Kim"})
    assert refusal.json()["error"]["code"] == "choices_not_recorded"
    press(page, "Reset")
    expect(heading(page, "Ready to apply")).to_be_visible()


def test_a_card_that_changes_is_no_longer_accepted_and_keeps_its_picks(page, server, workspace, shop, plan):
    open_plan(page, server, plan, "?at=7")
    page.get_by_label("Use the city of customer 8").check()
    page.keyboard.type("y")
    expect(page.get_by_text("1 of 3 accepted")).to_be_visible()
    shop.run("UPDATE customers SET email = 'other@example.org' WHERE id = 8")
    workspace.refresh(plan.id)
    expect(page.get_by_role("article")).to_contain_text("Changed since you accepted it")
    expect(page.get_by_text("0 of 3 accepted")).to_be_visible()
    expect(page.get_by_label("Use the city of customer 8")).to_be_checked()


def test_no_key_acts_on_a_card_that_is_off_screen_or_loading(page, server, plan):
    page.set_viewport_size({"width": 1280, "height": 520})
    open_plan(page, server, plan)
    page.keyboard.type("y")
    expect(page.get_by_role("article")).to_be_in_viewport(ratio=0.8)
    held = []
    page.route("**/cards", lambda route: held.append(route))
    page.keyboard.type("2yyy")
    page.get_by_role("button", name="Accept: same person").press("Enter")
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(page.get_by_text("#2 will be left out")).to_be_visible()
    expect(page.get_by_text("0 of 3 accepted")).to_be_visible()


def test_merges_are_searched_sorted_and_keep_their_place(page, server, plan):
    open_plan(page, server, plan)
    search = page.get_by_label("Search the merges")
    for text, name in [
        ("#8", "Al Roy"),
        ("mueller", "Jo Müller"),
        ("Rogers, Erin", "Erin Rogers"),
        ("(415) 555-0110", "Jo Müller"),
    ]:
        search.fill(text)
        search.press("Enter")
        in_hand(page, name)
    search.fill("")
    page.get_by_label("Sort by").select_option("name")
    expect(page.get_by_role("list", name="Merges").locator(".clip")).to_have_text(
        ["Al Roy", "Erin Rogers", "Jo Müller"]
    )
    page.get_by_role("button", name="Al Roy").click()
    page.get_by_role("link", name="Plans").first.click()
    page.get_by_role("link", name=plan.summary).click()
    in_hand(page, "Al Roy")


def test_a_search_that_is_being_typed_outlives_a_revision_of_the_plan(page, server, workspace, plan):
    open_plan(page, server, plan)
    page.get_by_label("Search the merges").fill("Al")
    revision = workspace.refresh(plan.id)
    expect(page.locator(".crumbs")).to_contain_text(revision.id[:8])
    page.keyboard.type(" Roy\n")
    in_hand(page, "Al Roy")
    expect(page.get_by_label("Search the merges")).to_have_value("Al Roy")


def test_decisions_show_names_and_values_and_can_be_withdrawn(page, server, workspace, plan):
    decided = workspace.resolve(plan.id, {"5:6": "different", "value:8:city": "take"}, **WHY)
    open_plan(page, server, decided, "?tab=decisions")
    rows = page.get_by_role("listitem").filter(has_text="looked")
    expect(rows).to_contain_text(
        [re.compile(r"Chose the city · Al Roy #7.*Deal\s*not\s*Rye"), "Different people · Jo Müller #5"]
    )
    rows.last.get_by_role("button", name="Withdraw…").click()
    give_name(page)
    give_reason(page)
    expect(heading(page, "3 merges need your review")).to_be_visible()
    assert workspace.pairs("shop") == []
    press(page, "Discard…")
    give_reason(page)
    expect(heading(page, "Discarded")).to_be_visible()


def test_an_open_confirmation_and_the_page_follow_what_others_do(page, server, workspace, plan):
    ready = settled(workspace, plan)
    open_plan(page, server, ready)
    press(page, "Apply…")
    give_name(page)
    shops.apply(workspace, ready)
    expect(page.get_by_role("dialog")).to_contain_text("This plan has changed meanwhile: Applied")
    expect(page.get_by_role("button", name="Apply 3 merges")).to_be_disabled()
    press(page, "Cancel")
    shops.undo(workspace, ready, merges=[5])
    expect(heading(page, "Applied, and partly undone")).to_be_visible()


@pytest.mark.parametrize(
    ("scheme", "width"), [pytest.param("light", 1280, marks=pytest.mark.full_only), ("dark", 380)]
)
def test_every_kind_of_question_has_a_place_fits_and_passes_axe(page, server, workspace, shop, scheme, width):
    shop.run(
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, buyer INTEGER); INSERT INTO notes VALUES (1, 2);"
        "ALTER TABLE customers ADD is_staff INTEGER; UPDATE customers SET is_staff = id = 2;"
        "ALTER TABLE customers ADD credit INTEGER; UPDATE customers SET credit = 5 WHERE id < 3"
    )
    mapping = {"references": [{"table": "notes", "column": "buyer", "action": "ask"}]}
    workspace.connect("shop", shop.location, mapping=mapping)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    open_plan(page, server, workspace.propose("shop", shops.merges((1, 2, 3, 4))))
    page.get_by_role("radio", name="Yes, follow it").check()
    press(page, "Accept")
    press(page, "Accept: same person")
    expect(page.get_by_role("alert")).to_have_text("2 choices are still yours to make.")
    page.get_by_label("credit: Add them up").check()
    page.get_by_role("radio", name="Drop").check()
    page.get_by_label("Customer 4 is someone else").check()
    expect(page.get_by_text("#4 will be left out")).to_be_visible()
    assert serious_findings(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    press(page, "Accept: same person")
    press(page, "Record…")
    give_name(page)
    expect(page.get_by_role("dialog")).to_contain_text("Saved to the mapping")
    give_reason(page)
    apply_plan(page)
    expect(heading(page, "Applied")).to_be_visible()
    assert shop.rows("SELECT credit, is_staff FROM customers JOIN notes ON buyer = customers.id") == [(10, 0)]


def test_a_card_names_an_attribute_by_its_key_and_shows_revenue_without_padding(
    page, server, workspace, shop
):
    shop.run(
        """CREATE TABLE meta (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, k TEXT, v TEXT);
        INSERT INTO meta VALUES (1, 7, 'firm', 'Acme'), (2, 8, 'firm', 'Ax'), (3, 7, 'city', 'A'), (4, 8, 'city', 'B');
        ALTER TABLE orders ADD paid TEXT DEFAULT '12.50000000'"""
    )
    mapping = {"attributes": [{"table": "meta", "key": "k", "value": "v"}], "orders": {"total": "paid"}}
    workspace.connect("shop", shop.location, mapping=mapping)
    open_plan(page, server, workspace.propose("shop", shops.merges((7, 8))))
    for name in ("firm", "city", "meta[city]"):
        expect(page.get_by_label(f"Use the {name} of customer 8")).to_be_visible()
    expect(page.locator(".stat", has_text="Revenue")).to_contain_text(
        re.compile(r"50\.00 becomes 50\.00(?!0)")
    )
