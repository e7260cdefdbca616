"""Guest orders in a real browser."""

from playwright.sync_api import expect

from support.browser import apply_plan, give_name, give_reason, heading, press, serious_findings
from support.guests import GUESTS, owners
from support.shops import PLAIN, Shop


def test_guest_orders_are_selected_decided_applied_and_undone(page, server, workspace, tmp_path):
    shop = Shop("sqlite", tmp_path / "shop.sqlite").run(GUESTS)
    shop.run("UPDATE orders SET billing_name = '<img src=x onerror=alert(1)>' WHERE id = 104")
    workspace.connect("shop", shop.location)
    page.goto(f"{server.link}#/customers")
    press(page, "Guest orders")
    page.get_by_label("Select all orders for customer 3").check()
    page.get_by_label("Select order 101").check()
    page.reload()
    expect(page.get_by_text("3 orders selected")).to_be_visible()
    expect(page.get_by_role("cell", name="<img src=x")).to_be_visible()
    assert serious_findings(page) == []

    press(page, "Rehearse the selection")
    expect(heading(page, "Gives 3 guest orders to 2 customers")).to_be_visible()
    expect(page.get_by_text("Guest orders 103, 104 for #3")).to_be_visible()
    assert serious_findings(page) == []
    page.get_by_role("radio", name="Leave").check()
    press(page, "Accept")
    page.get_by_role("button", name="Record").click()
    give_name(page)
    give_reason(page)
    expect(heading(page, "Gives 2 guest orders to 2 customers")).to_be_visible()
    apply_plan(page)
    expect(heading(page, "Applied")).to_be_visible()
    assert owners(shop) == {101: 1, 103: 3}

    press(page, "Undo this one")
    expect(heading(page, "Takes 1 guest order back from 1 customer")).to_be_visible()
    apply_plan(page)
    expect(heading(page, "Undo applied")).to_be_visible()
    assert owners(shop) == {101: 1}

    page.goto(f"{server.link}#/guests")
    expect(page.get_by_label("Select order 103")).not_to_be_checked()
    press(page, "Rehearse all plain matches")
    expect(heading(page, "Gives 3 guest orders to 3 customers")).to_be_visible()


def test_a_shop_without_an_orders_email_and_a_wrong_claim_are_explained(api, workspace, tmp_path):
    workspace.connect("shop", Shop("sqlite", tmp_path / "shop.sqlite").run(PLAIN).location)
    assert api.read("/guest-orders", source="shop") == {
        "items": [],
        "total": 0,
        "offset": 0,
        "has_email": False,
    }
    refused = api.finished(
        "POST", "/guest-orders/claim", {"claims": [{"customer": 1, "orders": [30]}]}, source="shop"
    )
    assert "order_has_owner" in refused.text
