import pytest

from rehearsal.kata.routine.results import failure, to_text
from support.traces import OWNERS, Tools, triage

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nOSError: disk full'
FAILURES = [
    {"success": False, "message": "disk full"},
    {"ok": False},
    {"isError": True, "content": [{"type": "text", "text": "disk full"}]},
    {"status": "error", "job": 7},
    {"status": "FAILED", "reason": "disk full"},
    {"errors": [{"message": "disk full"}], "data": None},
    {"error": "disk full"},
    {"returncode": 1},
    {"exitCode": -9},
    {"statusCode": 500, "body": ""},
    {"title": "Not Found", "status": 404},
    {"code": "invalid_id", "message": "Invalid", "data": {"status": 404}},
]
DATA = [
    {"id": 7, "status": "failed", "total": "9.50"},
    {"status": "ok", "data": {"status": "error", "success": False}},
    {"path": "/missing", "status": 404},
    {"content": TRACEBACK},
    {"content": '{"success": false}'},
    {"success": True, "errors": [], "error": None, "isError": False, "exitCode": 0},
    {"errors": 3, "warnings": 1},
    [{"ok": False}],
    f"The log ends with:\n{TRACEBACK}",
    "errors.py\nmain.py",
    "ERROR_CODES = {}",
    "<returncode>0</returncode>",
    "{'error': ",
    "",
]


def forms(result):
    return [to_text(result), str(result), to_text({"result": to_text(result)})]


@pytest.mark.parametrize(
    "result", [*FAILURES, "ERROR: x", "error: x", "KeyError: 'x'", TRACEBACK, "<returncode>1</returncode>"]
)
def test_a_result_that_reports_a_failure_is_one(result):
    assert all(map(failure, forms(result)))


@pytest.mark.parametrize("result", DATA)
def test_data_about_a_failure_is_not_one(result):
    assert not any(map(failure, forms(result)))


def test_no_step_runs_after_a_reported_failure(kata, approved):
    tools = Tools(triage("zed"), read_file=FAILURES[0])
    run = kata.run("triage", {"pattern": "zed"}, dispatch=tools)
    assert (run.status, tools.names) == ("failed", ["search_files", "read_file"])
    assert "disk full" in run.message


def test_nothing_is_learnt_from_a_call_that_reported_a_failure(learn):
    [found] = learn([*turn[:2], (*turn[2][:2], {"ok": False})] for turn in map(triage, OWNERS))
    assert found.tools == ["search_files", "read_file"]
