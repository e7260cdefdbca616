"""Random key/value rows, policies and answers. The expectations are worked out from the rows alone."""

from collections import Counter
from random import Random

import pytest

from support.effort import choose
from support.shops import apply, merges, undo

VALUES = {
    "colour": ["red", "blue", "", None],
    "street": ["1 Old Road", "2 New Road", ""],
    "flat": ["A", "B"],
    "points": ["5", "7", "0"],
    "capabilities": ["customer", "administrator"],
    "api_token": ["HUSH1", "HUSH2"],
    "tag": ["a", "b", "c"],
}
GROUPS = (1, 2, 5), (7, 6)


def held(shop):
    return shop.rows("SELECT customer_id, name, value FROM extra")


@pytest.mark.parametrize("seed", range(choose(quick=6, full=60)))
def test_no_attribute_is_lost_unseen_doubled_or_given_to_a_stranger(workspace, lite, seed):
    random = Random(seed)
    rows = [
        f"({who}, '{key}', {'NULL' if (value := random.choice(values)) is None else repr(value)})"
        for who in range(1, 8)
        for key, values in VALUES.items()
        for _ in range(random.choice([0, 0, 1, 1, 1, 1, 1, 2]))
    ]
    lite.run(f"""
        CREATE TABLE extra (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, name TEXT, value TEXT);
        INSERT INTO extra (customer_id, name, value) VALUES {", ".join(rows)};
    """)
    policy = random.choice(["ask", "ask", "keep", "take", "fill"])
    mapping = {
        "attributes": [{"table": "extra", "key": "name", "value": "value", "many": "tag"}],
        "customers": {"address": [], "together": [["extra[street]", "extra[flat]"]]},
        "fields": {f"extra[{key}]": policy for key in random.sample(["colour", "capabilities", "points"], 2)},
    }
    workspace.connect("shop", lite.location, mapping=mapping)
    dump, before = lite.dump(), held(lite)
    plan, granted = workspace.propose("shop", merges(*GROUPS)), set()
    while plan.conflicts:
        answers, taken = {}, set()
        for conflict in plan.conflicts:
            choice = random.choice(conflict.choices)
            answers[conflict.id] = "keep" if choice == "take" and conflict.columns in taken else choice
            taken |= {conflict.columns} if choice == "take" else set()
        granted |= {conflict.merge for conflict in plan.conflicts if answers[conflict.id] == "grant"}
        plan = workspace.resolve(plan.id, answers, by="reviewer", reason="at random")
    discarded = workspace.discarded(plan.id, limit=500)
    assert "HUSH" not in plan.model_dump_json() + discarded.model_dump_json()
    assert "HUSH" not in workspace.changes(plan.id, limit=500).model_dump_json()
    apply(workspace, plan)
    after = held(lite)
    assert [row for row in after if row[0] in (3, 4)] == [row for row in before if row[0] in (3, 4)]
    for group in GROUPS:
        keep = group[0]
        for key in VALUES:
            was = [(who, value) for who, name, value in before if who in group and name == key]
            now = [value for who, name, value in after if who == keep and name == key]
            lost = [
                item.value for item in discarded.items if (item.merge, item.column) == (keep, f"extra[{key}]")
            ]
            if key == "tag":
                assert sorted(now) == sorted(value for _, value in was)
                continue
            assert len(now) <= max(Counter(who for who, _ in was).values(), default=0)
            if key == "capabilities" and keep not in granted:
                assert now == [value for who, value in was if who == keep]
            elif key == "points" and now and not {*now} <= {value for _, value in was}:
                assert int(now[0]) <= sum(int(value) for _, value in was)
            elif key not in ("api_token", "points"):
                assert {value for _, value in was if value} <= {*now, *lost}
    for keep, *_ in random.sample(GROUPS, 2):
        undo(workspace, plan, merges=[keep])
    assert lite.dump() == dump
