import pytest

from support.hermes import second_step
from support.newer_hermes import NewerHermes
from support.shops import Shop, apply, merges

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, credit INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total_cents INTEGER);
INSERT INTO customers VALUES
    (1, 'Erin Rogers', 'erin@exmaple.com', 'Leeds', 0),
    (2, 'Erin Rogers', 'erin@example.com', 'York', 0),
    (3, 'Erin Rogers', 'erin@example.com', 'York', 0),
    (4, 'Tom Hale', 'tom@example.com', 'Bath', 5),
    (5, 'Tom Hale', 'hale@example.org', 'Bath', 7);
INSERT INTO orders VALUES (10, 1, 100), (20, 2, 200), (50, 5, 400);
"""


@pytest.fixture
def shop(workspace, tmp_path):
    shop = Shop("sqlite", tmp_path / "shop.sqlite").run(SHOP)
    workspace.connect("shop", shop.location, mapping={"columns": {"credit": "amount"}})
    return shop


@pytest.fixture(params=["picker", "typed digest"])
def resolve(request, host, workspace, monkeypatch):
    """Type `/rehearsal resolve` on the latest plan, and answer. Returns what was shown, and the new plan."""
    if request.param != "picker":
        monkeypatch.delattr(NewerHermes, "ask_choice")

    def run(words, answer):
        shown = host.slash(f"/rehearsal resolve {workspace.plans().items[0].id} {words}", answer)
        if request.param == "picker":
            shown = host.questions[-1][0]
        else:
            word = " --accept " if answer in ("same", "accept") else f" {answer} "
            [step] = (line for line in shown.splitlines() if " confirm " in line and word in line)
            host.slash(second_step(step))
        return shown, workspace.plan(workspace.plans().items[0].id)

    return run


def test_one_answer_settles_all_the_conflicts_of_a_merge_as_its_card_shows(workspace, shop, resolve):
    assert len(workspace.propose("shop", merges((1, 2, 3))).conflicts) > 2
    shown, plan = resolve("--by Ann --reason rang her", "same")
    assert "! city Leeds York York York" in " ".join(shown.split())
    assert {(one.by, one.reason) for one in plan.decisions} == {("Ann", "rang her")}
    apply(workspace, plan)
    assert shop.rows("SELECT email, city FROM customers WHERE id < 4") == [("erin@example.com", "York")]


def test_a_value_is_picked_and_a_member_left_out(workspace, shop, resolve):
    workspace.propose("shop", merges((1, 2, 3)))
    shown, plan = resolve("--leave-out 3 --pick email=#2 city=1", "same")
    assert "! city Leeds York Leeds" in " ".join(shown.split())
    apply(workspace, plan)
    assert shop.rows("SELECT id, email, city FROM customers WHERE id < 4") == [
        (1, "erin@example.com", "Leeds"),
        (3, "erin@example.com", "York"),
    ]


def test_a_balance_is_never_settled_by_accepting_and_is_asked_next(workspace, shop, resolve):
    workspace.propose("shop", merges((4, 5)))
    shown, plan = resolve("", "same")
    assert "asked afterwards" in shown and [one.columns for one in plan.conflicts] == [("credit",)]
    apply(workspace, resolve("", "sum")[1])
    assert shop.rows("SELECT credit FROM customers WHERE id > 3") == [(12,)]


def test_another_merge_is_named_and_found_to_be_two_people(workspace, shop, resolve):
    workspace.propose("shop", merges((1, 2, 3), (4, 5)))
    shown, plan = resolve("--merge 5", "different")
    assert "Tom Hale" in shown and "Erin" not in shown
    assert {one.merge for one in plan.conflicts} == {1}
    assert [pair.customers for pair in workspace.pairs("shop")] == [(4, 5)]


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        ("--pick city", "such as email=4"),
        ("--pick town=1", "These can: email; city"),
        ("--pick city=9", "The choices for city are 1, 2"),
        ("--leave-out 1", "cannot be left out"),
        ("--merge 99", "99"),
        ("1:2 --merge 1", "only one"),
        ("--accept --save", "go with --all"),
    ],
)
def test_a_choice_that_the_card_lacks_is_refused_before_any_question(host, workspace, shop, words, reply):
    plan = workspace.propose("shop", merges((1, 2, 3)))
    assert reply in host.slash(f"/rehearsal resolve {plan.id} {words}", "same")
    assert (host.questions, workspace.plan(plan.id).status) == ([], "needs_review")


def test_a_digest_confirms_only_the_card_that_was_shown(host, workspace, shop, monkeypatch):
    monkeypatch.delattr(NewerHermes, "ask_choice")
    plan = workspace.propose("shop", merges((1, 2, 3)))
    step = second_step(host.slash(f"/rehearsal resolve {plan.id}"))
    assert "Nothing is changed yet" in host.slash(step.replace("--accept", "--pick city=1 --accept"))
    assert workspace.plan(plan.id).status == "needs_review"


def test_a_card_without_fields_says_who_is_left_out(workspace, shop, resolve):
    workspace.propose("shop", merges((1, 2, 3), reassign=False))
    shown, _ = resolve("--leave-out 2", "accept")
    assert "remembered as someone else: 2." in shown
    assert [pair.customers for pair in workspace.pairs("shop")] == [(1, 2)]
