import hashlib
import json
from itertools import count

import pytest

from support.traces import line, text, trips


def tasks(fold):
    return (task for task in count() if hashlib.sha256(str(task).encode()).digest()[0] & 1 == fold)


@pytest.fixture
def backtest(kata, tmp_path):
    def run(first, second, **options):
        folds = enumerate((first, second))
        lines = [
            line(turn, task=task)
            for fold, turns in folds
            for turn, task in zip(turns, tasks(fold), strict=False)
        ]
        (path := tmp_path / "history.jsonl").write_text("\n".join(lines))
        return kata.backtest(path, **options)

    return run


WHOLE = [trips(number, bookings=2 + number % 2) for number in range(4)]


def test_every_later_request_that_a_routine_makes_is_saved(kata, backtest):
    result = backtest(WHOLE, WHOLE)
    assert (result.routines, result.requests, result.saved, result.diverged) == ((1, 1), 44, 28, 0)
    assert result.best_choice_percent == result.always_fired_percent == 63.64
    assert (kata.status().calls, kata.routines()) == (0, [])


def test_a_routine_earns_nothing_on_the_half_it_came_from(backtest):
    result = backtest(WHOLE, [])
    assert (result.routines, result.saved) == ((1, 0), 0)


def test_a_loop_may_come_in_any_order_and_parallel_calls_are_one_request(backtest):
    first, second = trips(8, bookings=3), trips(9, bookings=3)
    assert backtest(WHOLE, [[*first[:2], *first[:1:-1]], [*second[:2], second[2:]]]).saved == 4 + 2


@pytest.mark.parametrize(("reads", "not_read"), [((), 1), (("get_*",), 0)])
def test_a_call_that_the_agent_did_not_make_forfeits_the_run(backtest, reads, not_read):
    result = backtest(WHOLE, [trips(9)[:-1]], reads=reads)
    assert (result.saved, result.fired, result.diverged, result.diverged_not_read) == (0, 1, 1, not_read)
    assert result.always_fired_percent < 0


@pytest.mark.parametrize(("reads", "saved"), [((), 1), (("get_*",), 3)])
def test_a_loop_with_a_repeated_item_saves_requests_only_if_it_reads(backtest, reads, saved):
    turn = trips(9)
    turn[1][2]["bookings"] *= 2
    result = backtest(WHOLE, [turn], reads=reads)
    assert (result.saved, result.diverged) == (saved, 0)


def test_a_request_that_failed_is_not_saved(backtest):
    *earlier, (tool, arguments, _) = trips(9)
    assert backtest(WHOLE, [[*earlier, (tool, arguments, "Error: gone")]]).saved == 2


def test_trials_of_one_task_share_a_fold(kata, tmp_path):
    (path := tmp_path / "trials.jsonl").write_text("\n".join(line(trips(n), task=0) for n in range(20)))
    assert kata.backtest(path).saved == 0


READS = ("find_*", "get_*")


def test_read_ahead_is_counted_as_the_docs_say(backtest):
    turn = trips(9)
    result = backtest(WHOLE, [turn], reads=READS).read_ahead
    assert (result.routines, result.reads, result.hits, result.requests_saved) == ((1, 0), 3, 3, 3)

    calls = [len(tool + json.dumps(arguments, separators=(",", ":"))) for tool, arguments, _ in turn]
    pairs = [call + len(text(result)) for call, (_, _, result) in zip(calls, turn, strict=True)]
    opening = 16_000 + len("go")
    skipped = sum(opening + sum(pairs[:n]) + calls[n] for n in (1, 2, 3))
    assert result.tokens_saved == round((skipped - 3 * 40) / 4)


def test_a_read_ahead_that_nobody_needed_costs_tokens(backtest):
    result = backtest(WHOLE, [trips(9)[:1]], reads=READS).read_ahead
    assert (result.hits, result.requests_saved) == (0, 0) and result.tokens_saved < 0 < result.reads


def test_a_write_voids_the_reads_made_before_it(backtest):
    first, *later = trips(9)
    result = backtest(WHOLE, [[first, ("cancel", {}, "ok"), *later]], reads=READS).read_ahead
    assert (result.requests_saved, result.undeclared) == (0, ("cancel",))


def test_a_request_is_saved_only_if_all_its_calls_were_read_ahead(backtest):
    first, second, *bookings = trips(9)
    turn = [first, second, [*bookings, ("get_weather", {}, "rain")]]
    assert backtest(WHOLE, [turn], reads=READS).read_ahead.requests_saved == 1


def test_nothing_is_read_ahead_with_tools_that_nobody_has_declared(backtest):
    result = backtest(WHOLE, WHOLE).read_ahead
    assert result.reads == 0 and "get_booking" in result.undeclared
