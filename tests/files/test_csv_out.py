import csv
import io
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rehearsal.files.csv_out import Verbatim, csv_text, unguarded


def written(value):
    return list(csv.reader(io.StringIO(csv_text(["a", "b"], [[value, 1]]), newline="")))[1][0]


@pytest.mark.parametrize("text", ["=1+1", "+44 20", "-x", "@SUM(A1)", "\td", "  =1", "'quoted", "＝1"])
def test_text_that_could_be_a_formula_gets_an_apostrophe(text):
    assert written(text) == f"'{text}"


def test_headers_are_neutralised_too():
    assert csv_text(["=evil()"], []) == "'=evil()\n"


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (-5, "-5"),
        (Decimal("-1.50"), "-1.50"),
        (None, ""),
        ('a,"b"\nc', 'a,"b"\nc'),
        (Verbatim("007"), "'007"),
    ],
)
def test_other_values_are_written_as_they_are(value, cell):
    assert written(value) == cell


def test_control_characters_cannot_reach_a_terminal():
    assert written("a\x1b[2Jb\r=1") == "a\\x1b[2Jb\\r=1"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(",;|\t\n\"' =+-@d", max_size=8))
@example("d;=2+2")
@example('d;"=2+2')
@example("d\n=2+2")
def test_no_cell_is_a_formula_whichever_separator_opens_the_file(text):
    saved = csv_text(["a", "b"], [[text, text], ["plain", text]])
    for separator in ",;|\t":
        rows = csv.reader(io.StringIO(saved, newline=""), delimiter=separator)
        assert [cell for row in rows for cell in row if cell.lstrip(" ").startswith(tuple("=+-@"))] == []
    assert unguarded(written(text)) == text
