import io
import zipfile
from datetime import date

import openpyxl
import pytest

from rehearsal.errors import RehearsalError
from rehearsal.files.proposals import read_proposal

HEADER = ["keep", "remove"]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def archive(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in parts.items():
            zipped.writestr(name, content)
    return file.getvalue()


def edited(data, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as zipped:
        parts = {name: zipped.read(name) for name in zipped.namelist()}
    assert any(old in content for content in parts.values())
    return archive({name: content.replace(old, new) for name, content in parts.items()})


def read(data):
    return [(merge["keep"], merge["remove"]) for merge in read_proposal(data, "merges.xlsx")["merges"]]


def test_the_merges_are_found_under_a_title_and_among_other_sheets():
    rows = [
        ["Duplicates, March"],
        [],
        [None, "Keep", "Remove", "Merge?", "Checked"],
        [None, 1, 2, True, date(2025, 3, 1)],
        [],
        [None, 4, 5, False],
        [None, " 12 ", "007", "yes"],
    ]
    book = workbook(Notes=[["Ask Dana"]], March=rows, February=[HEADER, [8, 9]])
    book["February"].sheet_state = "hidden"
    assert read(saved(book)) == [(1, [2]), (12, ["007"])]


@pytest.mark.parametrize("stored", [b"12.0", b"1.2E1", b"1.2000000000000000E+1"])
def test_a_key_stored_as_a_float_is_the_whole_number(stored):
    data = edited(saved(workbook(A=[HEADER, [12, 2]])), b"<v>12</v>", b"<v>%s</v>" % stored)
    assert read(data) == [(12, [2])]


def test_a_key_is_read_as_shown_with_its_zeros_and_a_formula_by_its_result():
    book = workbook(A=[HEADER, [42, "=1+1"]])
    book["A"]["A2"].number_format = "0000"
    assert read(edited(saved(book), b"</f><v />", b"</f><v>2</v>")) == [("0042", [2])]


def test_no_row_is_lost_to_a_wrong_size_or_a_long_gap():
    book = workbook(A=[HEADER, [1, 2]])
    book["A"]["A90000"], book["A"]["B90000"] = 3, 4
    assert read(edited(saved(book), b"A1:B90000", b"A1:A1")) == [(1, [2]), (3, [4])]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: saved(workbook(A=[HEADER, [1, 2]], B=[HEADER, [3, 4]])), "sheets 'A', 'B' each have"),
        (lambda: saved(workbook(A=[["keep id", "b"], [1, 2]])), "no header row.*'keep id'.*'A'"),
        (lambda: saved(workbook(A=[HEADER, [1, 2], [3]])), "sheet 'A', row 3: keep is '3'"),
        (lambda: saved(workbook(A=[HEADER, [1, 2, "no"]])), "more cells than the header"),
        (lambda: saved(workbook(A=[HEADER, [1234567890123450, 2]])), "rounded"),
        (lambda: saved(workbook(A=[HEADER, [1, 2]]))[:900], "damaged"),
        (lambda: edited(saved(workbook(A=[HEADER, [1, 2]])), b"</sheetData>", b""), "damaged"),
        (lambda: archive({"mimetype": "", "content.xml": ""}), r"\.ods.*Save it as \.xlsx or as CSV"),
        (lambda: archive({"merges.csv": "keep,remove"}), r"no \.xlsx workbook"),
        (lambda: archive({"xl/workbook.xml": "<c/>" * 200_001}), "too large"),
        (lambda: archive({"xl/workbook.xml": " " * (32 * 2**20 + 1)}), "too large"),
    ],
)
def test_a_workbook_that_cannot_be_read_is_refused_with_its_cause(make, cause):
    with pytest.raises(RehearsalError, match=cause):
        read(make())
