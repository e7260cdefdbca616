import pytest

from rehearsal.kata import Kata
from support.cli import answer, confirm, finish
from support.traces import OWNERS, Tools, triage, trips, write


@pytest.fixture
def history(tmp_path):
    return write(tmp_path / "history.jsonl", map(triage, OWNERS))


@pytest.fixture
def kata(cli, history):
    with Kata(cli.home) as opened:
        opened.import_history(history)
        opened.discover()
        yield opened


def test_the_demo_goes_from_three_calls_to_one_and_keeps_nothing(cli):
    shown = cli.run("kata", "demo").stdout
    expected = [
        "3 tool calls, 4 model requests",
        "12 of 12 passed",
        "is approved",
        "1 tool call, 2 model requests",
    ]
    assert sorted(expected, key=shown.index) == expected
    assert not cli.home.exists()


def test_recording_is_off_until_it_is_enabled(cli):
    assert "Kata is not recording" in cli.run("kata").stdout
    assert cli.json("kata", "enable")["enabled"] is True
    assert cli.json("kata", "disable")["enabled"] is False


def test_an_import_names_its_bad_lines_and_leads_to_a_card(cli, history):
    history.write_text(history.read_text() + "oops\n")
    assert "Skipped line 4: it is not JSON" in cli.run("kata", "import", history).stdout
    [routine] = cli.json("kata", "list")
    card = cli.run("kata", "review", 1).stdout
    for part in (
        "version 1",
        "3 times in 3 conversations",
        "Held-out fit",
        "Confidence",
        "path = {step 1.matches.0.path}",
        "effect: read (it reads a file)",
        "pattern (string)",
        "search_files, read_file, terminal",
        "Highest effect",
        routine["digest"],
        *(check["name"] for check in routine["checks"]),
    ):
        assert part in card


def test_a_card_says_how_to_declare_an_unclassified_tool(cli, history):
    cli.run("kata", "import", write(history, map(trips, range(3))))
    cli.run("kata")
    assert "kata declare get_booking read" in cli.run("kata", "review", 1).stdout
    assert cli.json("kata", "declare", "get_booking", "read")["declared"] == {"get_booking": "read"}


def test_approval_needs_the_confirmation_typed_at_a_terminal(cli, kata):
    cli.run("kata", "approve", 1, status=1, input=f"approve {kata.routine(1).digest[:8]}\n")
    answer(child := cli.terminal("kata", "approve", 1), "to go ahead", "yes")
    finish(child, status=1)
    assert kata.routine(1).status == "candidate"

    child = cli.terminal("kata", "approve", 1, "as", "triage", "--by", "reviewer")
    assert "Steps and data flow" in confirm(child)
    finish(child)
    assert (kata.routine("triage").status, kata.routine(1).decided_by) == ("approved", "reviewer")


def test_read_ahead_is_offered_approved_on_its_own_and_reported(cli, kata):
    assert "kata approve 1 --read-ahead" in cli.run("kata", "review", 1).stdout
    child = cli.terminal("kata", "approve", 1, "--read-ahead")
    assert "What will be read unasked" in confirm(child)
    finish(child)
    assert len(kata.read_ahead("c", *triage("zed")[0], dispatch=Tools(triage("zed")))) == 2
    assert "reading ahead" in cli.run("kata", "runs").stdout
    assert "Asked again" in cli.run("kata", "savings").stdout


def test_runs_and_savings_show_what_happened(cli, kata):
    kata.approve(1, digest=kata.routine(1).digest, by="reviewer")
    kata.run(1, {"pattern": "zed"}, dispatch=Tools(triage("zed"), read_file="\x1b[2J[red]text"))
    trace = cli.run("kata", "runs").stdout
    assert "wc -l src/zed.py" in trace and "[red]text" in trace and "\x1b" not in trace
    assert "1 of 1" in cli.run("kata", "savings").stdout
    assert cli.json("kata", "retire", 1)["status"] == "retired"


def test_a_rejected_routine_is_listed_only_with_all(cli, kata):
    cli.run("kata", "reject", 1, "--reason", "not needed")
    assert [routine["status"] for routine in cli.json("kata", "list", "--all")] == ["rejected"]
    assert cli.json("kata", "list") == []


def test_forget_erases_the_history(cli, kata):
    assert cli.json("kata", "forget") == {"forgotten": 9}
    assert kata.routines() == []


def test_a_backtest_reports_tools_and_read_ahead(cli, tmp_path):
    path = write(tmp_path / "many.jsonl", (triage(a + b) for a in OWNERS for b in "abcdefghijkl"))
    shown = cli.run("kata", "backtest", path).stdout
    assert "Best choice" in shown and "Always fired" in shown
    assert "Tokens saved" in shown and shown.count("50.00%") == 3


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["review", "9"], 1, "There is no routine"),
        (["import", "missing.jsonl"], 1, "Cannot read"),
        (["approve", "1", "triage"], 2, "approve 1 as triage"),
        (["declare", "terminal", "harmless"], 2, "external"),
    ],
)
def test_a_mistake_is_explained(cli, words, status, message):
    assert message in cli.run("kata", *words, status=status).stderr
