"""The queue of duplicates: finding a group in it, and rehearsing exactly what was chosen."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from support import shops
from support.browser import give_name, give_reason, heading, press, serious_findings

GIVEN = "Ada Bruno Chiara Dmitri Esther Farid Greta Hiro Imogen Jonas Keiko Lars".split()  # noqa: SIM905
FAMILY = "Zeller Young Xavier Walsh Vogel Ueda Tanner Sousa Rogers Quist Patel Olsen".split()  # noqa: SIM905
CITIES = ("Oslo", "Lima", "Pune")


def run(path, script):
    with closing(sqlite3.connect(path)) as shop:
        shop.executescript(script)


@pytest.fixture
def twelve(workspace, make_shop):
    """Person n has the keys 10n and 10n + 1, in two cities. The first also has 12."""
    path = make_shop(
        (10 * n + twin, f"{given} {family}", f"{given}{n}@example.com", CITIES[twin])
        for n, (given, family) in enumerate(zip(GIVEN, FAMILY, strict=True), 1)
        for twin in range(3 if n == 1 else 2)
    )
    workspace.connect("shop", path)
    return path


def groups(api, **query):
    page = api.read("/queue", source="shop", **{"limit": 50, **query})
    return {tuple(item["group"]["customers"]): item["id"] for item in page["items"]}


def choose(api, members, choices):
    group = groups(api)[members]
    changes = [
        {"name": f"{group} {part}", "value": {"customers": members, "part": part, "choice": choice}}
        for part, choice in choices.items()
    ]
    api.write("/drafts", {"changes": changes}, topic="queue", source="shop")


def rehearsed(api, workspace, which):
    return workspace.plan(api.write("/queue/rehearse", {"which": which}, source="shop")["plan"])


def merges(workspace, plan):
    return {merge.keep: merge.remove for merge in workspace.merges(plan.id).items}


def test_the_queue_is_searched_filtered_and_sorted_and_finds_a_groups_page(api, twelve):
    assert list(groups(api, search="Rogers, Imogen")) == list(groups(api, search="#91")) == [(90, 91)]
    assert next(iter(groups(api, order="largest"))) == (10, 11, 12)
    assert list(groups(api, order="doubtful")) == list(groups(api))[::-1]
    choose(api, (20, 21), {"mark": "skipped"})
    assert (list(groups(api, show="skipped")), len(groups(api, show="open"))) == ([(20, 21)], 11)
    last = groups(api)[120, 121]
    assert list(groups(api, order="name", group=last, limit=5)) == [(110, 111), (120, 121)]


def test_all_likely_is_rehearsed_with_each_survivor_value_and_skip(api, workspace, twelve):
    choose(api, (10, 11, 12), {"keep": 11, "take city": 12})
    choose(api, (20, 21), {"take city": 20})
    choose(api, (30, 31), {"mark": "skipped"})
    plan = rehearsed(api, workspace, "likely")
    found = merges(workspace, plan)
    assert (found[11], found[20], 30 in found, len(found)) == ((10, 12), (21,), False, 11)
    assert {11, 20}.isdisjoint(conflict.merge for conflict in plan.conflicts)
    assert [(take.merge, take.after) for take in plan.takes if take.before != take.after] == [(11, "Pune")]


def test_choices_follow_a_group_that_changes_and_nobody_is_selected_unseen(api, workspace, twelve):
    choose(api, (10, 11, 12), {"mark": "selected", "keep": 12, "take city": 11})
    choose(api, (20, 21), {"mark": "selected", "keep": 21})
    choose(api, (30, 31), {"mark": "skipped"})
    api.write("/queue/apart", {"these": [10], "those": [11, 12], "by": "Jo", "reason": "son"}, source="shop")
    run(twelve, "INSERT INTO customers SELECT id + 1, name, email, city FROM customers WHERE id IN (21, 31)")
    refused = api.finished("POST", "/queue/rehearse", {"which": "selected"}, source="shop")
    assert refused.json()["error"]["code"] == "queue_changed"

    plan = rehearsed(api, workspace, "selected")
    assert (merges(workspace, plan), [take.donor for take in plan.takes]) == ({12: (11,)}, [11])
    everything = merges(workspace, rehearsed(api, workspace, "likely"))
    assert (everything[21], 30 in everything) == ((20, 22), False)


def test_only_what_a_plan_can_take_is_offered_or_sent(api, workspace, twelve):
    run(twelve, "ALTER TABLE customers ADD is_staff INTEGER DEFAULT 0; ALTER TABLE customers ADD zip TEXT")
    choose(api, (20, 21), {"take email": 21, "take dropped": 21, "take city": 21})
    customers = {"email": [], "secret": "email", "together": [["city", "zip"]]}
    workspace.configure("shop", mapping={"customers": customers})
    pickable = api.write("/customers/read", {"keys": [20, 21]}, source="shop")["pickable"]
    assert pickable == {"name": ["name"], "city": ["city", "zip"], "zip": ["city", "zip"]}
    plan = rehearsed(api, workspace, groups(api)[20, 21])
    assert {take.column for take in plan.takes} - {"zip"} == {"city"}


def test_a_marked_pair_that_is_edited_to_look_alike_returns_with_its_mark(api, workspace, make_shop):
    path = make_shop([(1, "Ada Quist", "ada@example.com", "Oslo"), (2, "Ada Quist", "q@example.org", "Oslo")])
    workspace.connect("shop", path)
    workspace.mark_different("shop", 1, 2, by="Jo", reason="Cousins")
    assert api.read("/pairs", source="shop")["items"][0]["labels"] == ["Ada Quist"] * 2
    run(path, "UPDATE customers SET email = 'ada@example.com'")
    [item] = api.read("/queue", source="shop")["items"]
    assert (item["group"]["tier"], item["marked"][0]["reason"]) == ("review", "Cousins")


def in_hand(page, name):
    expect(page.locator(".in-hand h2")).to_have_text(name)


def test_choices_and_the_place_survive_a_reload_another_tab_and_another_view(page, server, workspace, twelve):
    page.goto(f"{server.link}#/duplicates?order=key")
    in_hand(page, "Ada Zeller")
    page.get_by_label("Use the city of customer 10").check()
    page.keyboard.type("3x")
    other = page.context.new_page()
    other.goto(page.url)
    in_hand(other, "Ada Zeller")
    other.keyboard.type("jx")
    expect(page.get_by_text("2 merges selected")).to_be_visible()
    other.close()

    page.keyboard.type("j" * 10)
    in_hand(page, "Keiko Patel")
    page.keyboard.type("jx")
    page.reload()
    in_hand(page, "Lars Olsen")
    page.get_by_role("link", name="Plans").click()
    expect(heading(page, "No plans yet")).to_be_visible()
    page.keyboard.type("gd")
    in_hand(page, "Lars Olsen")
    expect(page.get_by_text("3 selected, 0 skipped, 9 to review")).to_be_visible()

    shops.apply(
        workspace, workspace.propose("shop", {"merges": [{"keep": 20, "remove": [21], "take": {"city": 20}}]})
    )
    expect(page.get_by_text("2 merges selected")).to_be_visible()
    in_hand(page, "Lars Olsen")
    page.keyboard.type("rr")
    expect(heading(page, "Merges 5 customers into 2")).to_be_visible()
    plan, _applied = workspace.plans().items
    assert merges(workspace, plan) == {12: (10, 11), 120: (121,)}
    assert [(take.donor, take.after) for take in workspace.plan(plan.id).takes] == [(10, "Oslo")]


def test_keys_do_nothing_to_a_page_that_is_being_left_and_no_group_is_passed_over(page, server, twelve):
    page.goto(f"{server.link}#/duplicates?order=key&show=open")
    in_hand(page, "Ada Zeller")
    held = []
    page.route("**/api/queue?*", lambda route: held.append(route), times=1)
    page.keyboard.type("sjs]jxs")
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    in_hand(page, "Keiko Patel")
    expect(page.get_by_text("0 selected, 2 skipped")).to_be_visible()


def test_on_a_phone_a_group_is_shown_by_a_tap_and_loses_the_customer_who_is_ticked(page, server, twelve):
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(f"{server.link}#/duplicates?order=key")
    page.get_by_role("button", name=re.compile("Ada Zeller")).click()
    expect(page.locator(".in-hand table")).to_be_in_viewport()
    press(page, "Different people")
    give_name(page)
    page.get_by_label("Ada Zeller #11").check()
    assert serious_findings(page) == []
    give_reason(page)
    expect(page.get_by_label("Select customers 10, 12")).to_be_visible()


def test_compare_shows_the_values_of_now_and_forgets_a_customer_who_has_gone(page, server, twelve):
    page.goto(f"{server.link}#/customers")
    for key in (10, 20, 30):
        page.get_by_label(f"Select customer {key}", exact=True).check()
    page.reload()
    expect(page.get_by_text("3 customers selected")).to_be_visible()
    run(twelve, "UPDATE customers SET city = 'Bergen' WHERE id = 10; DELETE FROM customers WHERE id = 30")
    press(page, "Compare")
    expect(page.get_by_role("dialog")).to_contain_text("Bergen")
    expect(heading(page, "Merge 2 customers")).to_be_visible()
