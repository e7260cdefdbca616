from support.cli import answer, confirm, finish


def test_with_no_terminal_the_demo_answers_for_itself_on_a_fresh_sample_each_time(cli, workspace, shop):
    untouched = shop.read_bytes()
    assert "answers for itself, on this sample only" in cli.run("demo").stdout
    result = cli.json("demo")
    statuses = {step: plan["status"] for step, plan in result["plans"].items()}
    assert statuses == {"blocked": "blocked", "flagged": "needs_review", "decided": "ready", "stale": "stale"}
    samples = [source.name for source in workspace.sources() if source.sample]
    assert [workspace.inspect(name).totals.customers for name in samples] == [8, 8]
    assert shop.read_bytes() == untouched


def test_at_a_terminal_the_person_decides_and_confirms(cli, workspace):
    child = cli.terminal("demo")
    answer(child, "Press Enter", "")
    assert "blocked" in answer(child, "Press Enter", "")
    assert "dpark@example.net" in answer(child, "[different]", "")
    confirm(child)
    assert "every cent is intact" in answer(child, "Press Enter", "")
    assert "Refused" in finish(child)
    [plan] = workspace.plans(status=["applied"]).items
    assert [(d.choice, d.terminal) for d in workspace.plan(plan.id).decisions] == [("different", True)]
