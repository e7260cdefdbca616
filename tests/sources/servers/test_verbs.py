from support.shops import apply, merges, undo


def test_a_merge_is_rehearsed_applied_and_undone(workspace, shop):
    before = shop.dump()
    assert workspace.connect("shop", shop.location).scope == "touched"
    plan = workspace.propose("shop", merges((1, 2, 5), (6, 7)))
    assert shop.dump() == before
    apply(workspace, plan)
    assert shop.column("SELECT id FROM customers") == [1, 3, 4, 6]
    assert shop.rows("SELECT id, customer_id FROM orders") == [
        (10, 1),
        (20, 1),
        (21, 1),
        (30, 3),
        (40, 4),
        (70, 6),
    ]
    undo(workspace, plan)
    assert shop.dump() == before
