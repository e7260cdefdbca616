"""Two people approve in a real browser, each in an app of their own."""

from playwright.sync_api import expect

from support import shops
from support.browser import heading, press, serious_findings, served


def open_waiting(page, server):
    page.goto(server.link)
    page.get_by_role("link", name="Plans").first.click()
    page.get_by_text("Waiting for you", exact=True).click()


def agree(page, opening, confirming):
    press(page, opening)
    page.get_by_label("I approve exactly the plan with this digest").check()
    page.get_by_role("dialog").get_by_role("button", name=confirming).click()


def test_each_reviewer_finds_what_waits_for_them_and_the_receipt_shows_both(page, team, lite):
    team["alice"].connect("shop", lite.location, approvals=2)
    plan = team["hermes"].propose("shop", shops.merges((1, 2)))
    with served(team.home("alice"), team.url("alice")) as server:
        open_waiting(page, server)
        page.get_by_role("link", name=plan.summary).click()
        expect(heading(page, "Needs 2 approvals")).to_be_visible()
        agree(page, "Approve…", "Approve")
        expect(page.get_by_text("You have approved it.")).to_be_visible()
        assert serious_findings(page) == []
        open_waiting(page, server)
        expect(page.get_by_text("No such plans")).to_be_visible()
    with served(team.home("bob"), team.url("bob")) as server:
        open_waiting(page, server)
        page.get_by_role("link", name=plan.summary).click()
        expect(page.get_by_role("group", name="Approvals")).to_contain_text("alice")
        agree(page, "Approve and apply…", "Apply")
        expect(page.get_by_role("group", name="Receipt")).to_contain_text("alice and bob")
    assert 2 not in lite.column("SELECT id FROM customers")
