import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from support.traces import OWNERS, line, messages, on_disk, record, triage

LINES = [line(triage(owner)) for owner in OWNERS]
TEXT = "\n".join(LINES)


@pytest.fixture
def load(kata, tmp_path):
    def run(content):
        (path := tmp_path / "history").write_bytes(content.encode() if isinstance(content, str) else content)
        return kata.import_history(path)

    return run


@pytest.fixture
def state(tmp_path):
    """The columns of Hermes's database that Kata reads."""

    def make(parents, work=triage):
        with closing(sqlite3.connect(path := tmp_path / "state.db")) as database, database:
            database.executescript(
                "CREATE TABLE sessions (id, parent_session_id);"
                "CREATE TABLE messages"
                " (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_call_id)"
            )
            database.executemany("INSERT INTO sessions VALUES (?, ?)", parents.items())
            for session in parents:
                for m in messages(work(session)):
                    row = [
                        session,
                        m["role"],
                        m["content"],
                        json.dumps(m.get("tool_calls")),
                        m.get("tool_call_id"),
                    ]
                    database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", row)
        return path

    return make


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TEXT.encode(), mtime=0),
        TEXT.encode("utf-16"),
        "\r\n\r\n".join(LINES).encode("utf-8-sig"),
        "\n".join(json.dumps({"messages": messages(triage(owner))}) for owner in OWNERS),
    ],
    ids=["gzip", "utf-16", "windows", "no ids"],
)
def test_a_history_is_read_however_it_was_saved(kata, load, content):
    imported = load(content)
    assert (imported.conversations, imported.calls, imported.bad_lines) == (3, 9, ())
    assert len(kata.discover()) == 1


def test_nothing_is_imported_twice(kata, load):
    load(TEXT)
    again = load(TEXT + "\n" + line(triage("dev")))
    assert (again.conversations, again.already_known, kata.status().calls) == (1, 3, 12)


def test_a_conversation_that_went_on_adds_only_its_new_turns(load):
    load(line(triage("ana"), id="c"))
    assert load(line(triage("ana"), triage("ben"), id="c")).calls == 3


def test_bad_lines_are_reported_by_number_and_the_rest_is_kept(load):
    bad = [
        b"{",
        b"[]",
        b'{"messages": [1]}',
        b"\xff",
        b'{"messages": [{"role": "assistant", "tool_calls": [{}]}]}',
    ]
    imported = load(b"\n".join([LINES[0].encode(), b"", *bad, LINES[1].encode()]))
    assert [problem.line for problem in imported.bad_lines] == [3, 4, 5, 6, 7]
    assert imported.conversations == 2


@pytest.mark.parametrize(
    "content",
    ["keep,remove\n1,2", gzip.compress(TEXT.encode())[:-20], b"SQLite format 3\0 and no more"],
    ids=["csv", "cut gzip", "cut database"],
)
def test_an_unreadable_file_imports_nothing(kata, load, refused, content):
    with refused("history_unreadable"):
        load(content)
    assert kata.status().calls == 0


@pytest.mark.parametrize("name", ["missing.jsonl", ".", "~nobody-of-this-name/history"])
def test_a_path_that_is_no_file_is_refused(kata, refused, name):
    with refused("history_unreadable"):
        kata.import_history(name)


def test_a_call_under_an_unknown_role_is_reported(load):
    imported = load(TEXT.replace('"assistant"', '"Assistant"', 1))
    assert [(bad.line, "'Assistant'" in bad.problem) for bad in imported.bad_lines] == [(1, True)]


def test_a_call_with_no_result_did_not_succeed(kata, load):
    unanswered = ([m for m in messages(triage(o)) if m["role"] != "tool"] for o in OWNERS)
    assert load("\n".join(json.dumps({"messages": made}) for made in unanswered)).calls == 9
    assert kata.discover() == []


@pytest.mark.parametrize(
    "wrap",
    [
        dict,
        lambda call: {"calls": [call]},
        lambda call: {"calls": call},
        lambda call: {"calls": json.dumps([call])},
    ],
    ids=["single", "batch of one", "batch as an object", "batch as text"],
)
def test_a_bridged_call_has_its_real_name(learn, wrap):
    def bridged(owner):
        return [
            ("tool_call", wrap({"name": t, "arguments": given}), result) for t, given, result in triage(owner)
        ]

    [found] = learn(map(bridged, OWNERS))
    assert found.tools == ["search_files", "read_file", "terminal"]


def test_an_import_is_masked(load, home):
    assert load(line([("terminal", {"command": "mysql -pswordfish"}, "used swordfish")])).calls == 1
    assert "swordfish" not in on_disk(home)


def test_a_tool_of_hermess_own_loop_is_not_learned_from_its_database(kata, state):
    def work(owner):
        return [*triage(owner), ("session_search", {"query": f"src/{owner}.py"}, {"results": []})]

    kata.import_history(state(dict.fromkeys(OWNERS), work))
    assert [found.tools for found in kata.discover()] == [["search_files", "read_file", "terminal"]]


def test_a_hermes_database_is_read_and_left_as_it_was(kata, state):
    before = (path := state(dict.fromkeys(OWNERS))).read_bytes()
    assert kata.import_history(path).calls == 9
    assert len(kata.discover()) == 1
    assert path.read_bytes() == before


def test_a_session_and_its_children_are_one_conversation(kata, state):
    assert kata.import_history(state({"ana": None, "ben": "ana", "chi": "ben"})).calls == 9
    assert kata.discover() == []


def test_a_session_that_was_recorded_live_is_not_imported(kata, state):
    kata.enable()
    record(kata, "ana", triage("ana"))
    assert kata.import_history(state(dict.fromkeys(OWNERS))).already_known == 1
