import os
import subprocess
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal.paging import paged
from rehearsal.render.report import Report
from rehearsal.render.text import cell, command, safe


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters()))
def test_safe_text_has_no_control_direction_or_line_characters(text):
    assert not {unicodedata.category(char) for char in safe(text)} & {"Cc", "Cf", "Cs", "Zl", "Zp"}


@pytest.mark.parametrize("name", ["José Álvarez", "山田\u3000太郎", "محمد", "O'Neil [VIP]"])
def test_names_in_any_script_are_left_alone(name):
    assert safe(name) == name


def test_values_that_look_alike_are_told_apart():
    values = [None, "NULL", "", " ", "a", "a ", "a\u200b", "a\u3164"]
    assert len({cell(value).strip() for value in values}) == len(values)


def test_a_long_value_says_that_it_was_cut():
    assert cell("x" * 5000).endswith("… (5,000 characters)")


@pytest.mark.parametrize("word", ["a b", "it's", "$(echo no)", "`x`;*", "two\nlines", "é\u202e1", "\udcff"])
def test_a_hinted_word_reaches_the_command_unchanged(word):
    line = command("printf %s", word)
    assert line.isprintable()
    assert subprocess.run(["bash", "-c", line], capture_output=True).stdout == os.fsencode(word)


def test_markup_and_escapes_stay_text_everywhere_on_a_report():
    odd = "[red]x[/] :smile: \x1b[2J"
    shown = Report().heading(odd).line(odd).verbatim(odd).table([[odd]], [odd]).plain()
    assert shown.count(r"[red]x[/] :smile: \x1b[2J") == 5


def test_a_narrow_page_folds_cells_and_leaves_hints_whole():
    shown = Report().table([["name", "z" * 90]]).hint("Next", "review", "a" * 60).plain(width=40)
    assert shown.count("z") == 90
    assert f"Next: rehearsal review {'a' * 60}" in shown.splitlines()


def test_a_row_wraps_between_its_values_and_a_long_line_hangs():
    shown = Report().flow(["name=Ann Lee", "city=New York", "id=1"]).line("* one two three four five", hang=2)
    assert shown.plain(width=22).split("\n") == [
        "name=Ann Lee,",
        "city=New York, id=1",
        "* one two three four",
        "  five",
    ]


def test_a_cut_list_says_how_to_see_more_and_a_whole_one_says_nothing():
    assert Report().cut(paged(range(5), 0, 5), "plans").plain() == ""
    assert Report().cut(paged(range(5), 1, 2), "plans").plain().split("\n") == [
        "  Showing 2 to 3 of 5.",
        "  More: rehearsal plans --offset 3",
    ]
