"""The main flow in a real Firefox."""

import pytest

from support.firefox import firefox


def titled(start):
    return f"//*[self::h1 or self::h2][starts-with(., '{start}')]"


def button(start):
    return f"//button[starts-with(., '{start}')]"


def apply_plan(browser):
    browser.click("//dialog//label[contains(., 'I approve exactly')]")
    browser.click(f"//dialog{button('Apply')}")


@pytest.mark.full_only
def test_a_shop_is_connected_merged_and_restored_in_firefox(server, make_shop, query, tmp_path):
    shop = make_shop(
        [(key, "Ada Quist", "ada@example.com", city) for key, city in ((1, "Oslo"), (2, "Lima"))]
    )
    original = query(shop, "SELECT * FROM customers")
    with firefox(tmp_path / "profile") as browser:
        browser.send("Navigate", url=f"{server.link}#/connect")
        browser.fill("//input[@name='location']", shop.as_uri())
        browser.click(button("Connect and detect"))
        browser.find(titled("Detected mapping"))

        browser.type("gd")
        browser.click("//input[@aria-label='Use the city of customer 1']")
        browser.type("2x")
        browser.send("Refresh")
        browser.find("//strong[. = 'Keep #2']")
        browser.type("r")
        browser.click(button("Apply…"))
        browser.fill("//dialog//input[@name='name']", "Reviewer")
        browser.click(button("Continue"))
        apply_plan(browser)
        browser.find(titled("Applied"))
        assert query(shop, "SELECT id, city FROM customers") == [(2, "Oslo")]

        browser.click(button("Rehearse an undo"))
        browser.click(button("Apply…"))
        browser.find("//dialog")
        browser.send("Back")
        browser.find("//div[@class='app'][not(dialog)]")
        browser.click(button("Apply…"))
        apply_plan(browser)
        browser.find(titled("Undo applied"))
        assert query(shop, "SELECT * FROM customers") == original
        browser.type("ga")
        browser.find("//summary[contains(., 'Undo applied')]")
