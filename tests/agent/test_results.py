import json

from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal.agent.results import MAX_BYTES, error, result

cells = st.none() | st.integers() | st.floats() | st.text(st.characters()).map(lambda text: text * 300)
trees = st.recursive(
    cells,
    lambda inner: (
        st.lists(inner, max_size=4).map(lambda items: items * 20)
        | st.dictionaries(st.text().map(lambda text: text * 100), inner, max_size=4)
    ),
    max_leaves=6,
)


def page(items, total, offset=0):
    return {"total": total, "offset": offset, "items": items}


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(trees)
def test_any_data_fits_and_stays_json(tree):
    text = result({"value": tree}, "Next.")
    assert len(text.encode()) <= MAX_BYTES
    assert json.loads(text, parse_constant=lambda word: 1 / 0)["next"] == "Next."


def test_a_small_result_is_whole_and_claims_no_cut():
    data = {"customers": page([{"key": 1}], 1)}
    answer = json.loads(result(data, "Next."))
    assert answer["data"] == data
    assert "cut" not in answer


def test_a_page_that_was_shortened_continues_where_it_stops():
    items = [{"key": key, "note": "é" * 300} for key in range(40, 140)]
    answer = json.loads(result({"customers": page(items, 140, 40)}, "Next."))
    shown = answer["data"]["customers"]
    assert shown["items"] == items[: len(shown["items"])]
    assert 40 < shown["next_offset"] == 40 + len(shown["items"]) < 140
    assert f"stops after {shown['next_offset']} of 140" in answer["cut"][0]


def test_one_enormous_row_keeps_its_key_and_says_that_it_is_cut():
    row = {"key": 7, "values": {f"column{number}": "x" * 5000 for number in range(1500)}}
    answer = json.loads(result({"customers": page([row], 1)}, "Next."))
    assert answer["data"]["customers"]["items"][0]["key"] == 7
    assert "data.customers.items.0.values is cut from 1500 entries" in answer["cut"]
    assert "long texts" in answer["cut"][-1]


def test_a_long_error_keeps_its_advice():
    text = error("bad", "\x01" * 100_000 + " Try this.")
    assert len(text.encode()) <= MAX_BYTES
    assert json.loads(text)["error"].endswith("Try this.")
