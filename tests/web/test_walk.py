"""A person who does things in any order, in two tabs. The database must end as the screen last said.

The oracle knows only what was clicked and what the page's text said. It uses no code of the product.
"""

import random
import time
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import expect

from support import shops
from support.browser import apply_plan, at_rest, give_name, give_reason, heading, press
from support.effort import FULL

FIELDS = ("name", "email", "city", "credit")
READ_CARD = """
(keep) => {
  const card = document.querySelector(`.desk:not([aria-busy]) article[data-merge="${keep}"]`);
  if (!card) return null;
  const keys = [...card.querySelectorAll("thead .who .key")].map((key) => Number(key.textContent.slice(1)));
  const ticked = [...card.querySelectorAll("thead :checked")].map((box) => Number(box.ariaLabel.split(" ")[1]));
  const rows = [...card.querySelectorAll("tbody tr")];
  const result = rows.map((row) => ["th .value", ".outcome"].map((part) => row.querySelector(part).textContent));
  return { keys, ticked, result: Object.fromEntries(result) };
}
"""


@dataclass
class Wish:
    """What the person has chosen in one merge."""

    members: list
    left_out: set = field(default_factory=set)
    values: dict = field(default_factory=dict)
    accepted: bool = False


def text(value):
    return "none" if value is None else str(value)


def make_customers(dice):
    customers, groups = {}, []
    for person in range(7):
        groups.append([person * 10 + n for n in range(dice.randint(2, 4))])
        for key in groups[-1]:
            customers[key] = {
                "name": dice.choice([f"Ann Lee{'abcdefg'[person]}", f"Anne Lee{'abcdefg'[person]}"]),
                "email": dice.choice([f"a{person}@example.com", f"b{person}@example.org", None]),
                "city": dice.choice(["Hull", "York", "Ely", None]),
                "credit": dice.choice([0, 0, 0, 5, 7]),
            }
    return customers, groups


class Person:
    def __init__(self, dice, tabs, customers, groups, refresh):
        self.dice, self.tabs, self.customers, self.refresh = dice, tabs, customers, refresh
        self.page = tabs[0]
        self.wishes = {group[0]: Wish(group) for group in groups}
        self.saved_a_policy = False

    def plan_shown(self):
        return self.page.locator(".crumbs .mono")

    def revising(self, act):
        before = self.plan_shown().inner_text()
        act()
        expect(self.plan_shown()).not_to_have_text(before)
        expect(self.page.get_by_role("dialog")).to_have_count(0)
        self.page.wait_for_function("() => !document.querySelector('.app').working")
        at_rest(self.page)

    def look_at(self, keep):
        """Open a card, and insist that it still shows all that was chosen on it."""
        if len(self.wishes) > 1:
            self.page.get_by_label("Search the merges").fill(f"#{keep}")
            self.page.keyboard.press("Enter")
        return self.read(keep)

    def read(self, keep):
        wish, deadline = self.wishes[keep], time.monotonic() + 20
        while True:
            card = self.page.evaluate(READ_CARD, keep)
            if card and set(wish.members) - set(card["keys"]) | set(card["ticked"]) == wish.left_out:
                # A field in which everyone agrees is folded away.
                own = {name: text(value) for name, value in self.customers[keep].items()}
                card["result"] = own | card["result"]
                if self.is_off(keep) or wish.values.items() <= card["result"].items():
                    return card
            assert time.monotonic() < deadline, (wish, card)
            self.page.wait_for_timeout(20)

    def is_off(self, keep):
        return len(self.wishes[keep].left_out) + 1 == len(self.wishes[keep].members)

    def any_card(self):
        keep = self.dice.choice(list(self.wishes))
        return keep, self.wishes[keep], self.look_at(keep)

    def pick(self):
        keep, wish, card = self.any_card()
        name, key = self.dice.choice(FIELDS), self.dice.choice(card["keys"])
        radio = self.page.get_by_label(f"Use the {name} of customer {key}", exact=True)
        if radio.count():
            radio.click()
            wish.values[name] = text(self.customers[key][name])
            self.read(keep)

    def tick(self):
        keep, wish, card = self.any_card()
        key = self.dice.choice(card["keys"][1:])
        staying = [one for one in card["keys"] if one not in wish.left_out ^ {key}]
        if len(staying) == 1 and sum(not self.is_off(other) for other in self.wishes) < 4:
            return
        self.page.get_by_label(f"Customer {key} is someone else").click()
        wish.left_out ^= {key}
        # A value goes with the last customer who has it. A sum, and what a policy picks, are worked out again.
        worked_out = ("credit", "city") if self.saved_a_policy else ("credit",)
        held = {
            (name, text(self.customers[one][name]))
            for one in staying
            for name in FIELDS
            if name not in worked_out
        }
        wish.values = {
            name: value for name, value in wish.values.items() if (name, value) in held and len(staying) > 1
        }
        wish.accepted = False
        self.read(keep)

    def accept(self, keep=None):
        keep = self.dice.choice(list(self.wishes)) if keep is None else keep
        wish, card = self.wishes[keep], self.look_at(keep)
        button = self.page.get_by_role("article").get_by_role("button", name="Accept")
        if not button.count():
            return
        if card["result"]["credit"] == "Pick one":
            self.dice.choice(self.page.get_by_role("row", name="credit").get_by_role("radio").all()).click()
        result = self.read(keep)["result"]
        button.click()
        expect(self.page.get_by_role("article").locator(".badge").first).to_have_text("Accepted")
        wish.values = {name: value for name, value in result.items() if not value.startswith("By its policy")}
        wish.accepted = True

    def record(self):
        if not any(wish.accepted for wish in self.wishes.values()):
            return
        self.page.get_by_role("button", name="Record…").last.click()
        self.revising(lambda: give_reason(self.page))
        for keep, wish in list(self.wishes.items()):
            if wish.accepted:
                wish.accepted = False
                if self.is_off(keep):
                    del self.wishes[keep]

    def answer_in_bulk(self):
        page = self.page
        if not page.get_by_role("button", name="Answer in bulk…").count():
            return
        press(page, "Answer in bulk…")
        topics = page.get_by_label("Topic").locator("option").all_inner_texts()
        page.get_by_label("Topic").select_option(label=(topic := self.dice.choice(topics)))
        saving = "city" in topic and self.dice.random() < 0.5
        if saving:
            page.get_by_label("Answer the same way in future").check()
        answer = "same" if "Identity" in topic else self.dice.choice(["keep", "take"])
        page.get_by_label("Answer", exact=True).select_option(answer)
        expect(page.locator("dialog [role=status] .notice")).to_be_visible()
        if page.get_by_role("button", name="Answer all").is_disabled():
            press(page, "Cancel")
        else:
            self.revising(lambda: give_reason(page))
            self.saved_a_policy |= saving

    def drop(self):
        if sum(not self.is_off(keep) for keep in self.wishes) > 4:
            keep, _, _ = self.any_card()
            press(self.page, "Drop…")
            self.revising(lambda: give_reason(self.page))
            del self.wishes[keep]

    def reload(self):
        self.page.reload()
        expect(self.plan_shown()).to_be_visible()
        at_rest(self.page)

    def let_another_program_refresh(self):
        self.revising(lambda: (self.refresh(), self.come_back()))

    def come_back(self):
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def change_tab(self):
        plan = self.plan_shown().inner_text()
        self.page.wait_for_function("() => (sessionStorage.getItem('rehearsal.unsent.v1') ?? '[]') === '[]'")
        self.page = self.tabs[self.page is self.tabs[0]]
        # Each tab follows the other by itself. This only spares the wait for its next poll.
        self.come_back()
        at_rest(self.page)
        expect(self.plan_shown()).to_have_text(plan)
        if accepted := sum(wish.accepted for wish in self.wishes.values()):
            expect(self.page.locator(".review-progress")).to_contain_text(f"{accepted} of")
        else:
            expect(self.page.get_by_role("button", name="Record…")).to_have_count(0)

    def finish(self):
        """Accept all that is left, and return each merge's card as the plan that is ready shows it."""
        while not heading(self.page, "Ready to apply").count():
            for keep in list(self.wishes):
                self.accept(keep)
            assert any(wish.accepted for wish in self.wishes.values())
            self.record()
        return {keep: self.look_at(keep) for keep in self.wishes}


@pytest.mark.parametrize("seed", range(12 if FULL else 1))
def test_the_database_ends_as_the_screen_last_said(page, server, workspace, tmp_path, seed):
    dice = random.Random(seed)
    customers, groups = make_customers(dice)
    rows = ", ".join(repr((key, *row.values())) for key, row in customers.items()).replace("None", "NULL")
    shop = shops.Shop("sqlite", tmp_path / "shop.sqlite").run(
        f"""
        CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, credit INTEGER);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id));
        INSERT INTO customers VALUES {rows};
        INSERT INTO orders SELECT id, id FROM customers;
        """
    )
    workspace.connect("shop", shop.location)
    link = f"{server.link}#/plans/{workspace.propose('shop', shops.merges(*groups)).id}?tab=merges&show=all"
    page.goto(link)
    press(page, "Discard…")
    give_name(page)
    press(page, "Cancel")
    second, errors = page.context.new_page(), []
    second.on("pageerror", lambda error: errors.append(error.stack))
    second.goto(link)
    expect(second.get_by_role("article")).to_be_visible()

    person = Person(
        dice, [page, second], customers, groups, lambda: workspace.refresh(workspace.plans().items[0].id)
    )
    weights = {
        "pick": 4,
        "tick": 3,
        "accept": 3,
        "change_tab": 2,
        "reload": 1,
        "answer_in_bulk": 1,
        "record": 1,
    }
    steps = [name for name, times in weights.items() for _ in range(times)] + [
        "drop",
        "let_another_program_refresh",
    ]
    steps *= 3 if FULL else 1
    for step in dice.sample(steps, len(steps)):
        getattr(person, step)()
    cards = person.finish()
    apply_plan(person.page)
    expect(heading(person.page, "Applied")).to_be_visible()

    owners = {key: key for key in customers} | {
        key: keep for keep, card in cards.items() for key in card["keys"]
    }
    expected = {key: {name: text(value) for name, value in customers[key].items()} for key in owners.values()}
    expected |= {keep: card["result"] for keep, card in cards.items()}
    stored = {
        key: dict(zip(FIELDS, map(text, row), strict=True))
        for key, *row in shop.rows("SELECT * FROM customers")
    }
    assert (stored, dict(shop.rows("SELECT * FROM orders")), errors) == (expected, owners, [])
