"""Refusing a proposal takes no more work than finding its first fault."""

import json

import pytest

from rehearsal import RehearsalError
from rehearsal.agent import tools
from rehearsal.proposal import parse


class Untouchable(dict):
    """A merge that no refusal should get as far as."""

    def get(self, *_):
        raise AssertionError("The proposal was read past its first fault.")


FAULTS = [
    ({"keep": 1, "remove": 2}, "merges.0.remove"),
    ({"keep": 1, "remove": [None] * 100_000}, "merges.0.remove.0: should be a whole number or text)"),
    ({"keep": 1, "remove": [1]}, "more than once"),
    ({"keep": 1, "remove": [2], **dict.fromkeys(map(str, range(3000)))}, "over 2,000 fields"),
    ({"keep": 1, "remove": [2], "take": dict.fromkeys(map(str, range(3000)))}, "over 2,000 fields"),
    ({"keep": 1, "remove": ["x" * 2**20] * 99}, "16 MiB"),
    ({"keep": 10**5000, "remove": [2]}, "unreadable"),
]


@pytest.mark.parametrize(("merge", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_python_and_a_model_are_both_stopped_at_the_first_fault(tmp_path, merge, cause):
    merges = [merge, Untouchable()]
    with pytest.raises(RehearsalError) as refusal:
        parse({"merges": merges})
    assert cause in refusal.value.message
    answer = tools.call(
        tmp_path, "rehearsal_propose", {"database": "shop", "merges": merges}, prefix="rehearsal"
    )
    assert cause in json.dumps(json.loads(answer))
