import json

import pytest

from rehearsal.kata.mining.examples import made_up
from support.traces import OWNERS


@pytest.mark.parametrize(
    ("recorded", "example"),
    [
        (["#W9378156", "#W6247578", "#W4776164"], "#W1234567"),
        (["Zoë.Li@shop.test", "Raj.Om@shop.test", "Kim.Wu@shop.test"], "Abc.De@shop.test"),
        (["zoe@shop.test", "zoe@shop.text"], "abc@defg.hijk"),
        ([90417, 88], 12345),
        ([[], ["x9", "y8"]], ["a1"]),
        ([{"name": "Zoe"}], None),
    ],
)
def test_an_example_has_the_form_of_the_recorded_values_and_is_none_of_them(recorded, example):
    assert made_up([{"value": value} for value in recorded]).get("value") == example


def test_a_routines_tool_says_first_what_it_does_and_shows_each_input(approved):
    schema = approved.tool_schema()
    assert schema["description"].startswith('Run search_files on "TODO')
    assert "then read_file, then terminal (wc). " in schema["description"]
    described = schema["parameters"]["properties"]["pattern"]["description"]
    assert "Only the part {pattern} of the pattern of search_files" in described
    assert described.endswith('example: "abc"')
    assert not [owner for owner in OWNERS if f'"{owner}' in json.dumps(schema)]
