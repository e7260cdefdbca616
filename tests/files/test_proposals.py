import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal.errors import RehearsalError
from rehearsal.files.csv_out import csv_text
from rehearsal.files.proposals import MAX_PROPOSAL_BYTES, read_proposal

TWO_MERGES = {"merges": [{"keep": 1, "remove": [2, 7]}, {"keep": 12, "remove": ["é3"]}]}
SHEET = "keep,remove\n1,2\n12,é3\n1,7\n"


def refusal(data, name="merges.csv"):
    with pytest.raises(RehearsalError) as caught:
        read_proposal(data if isinstance(data, bytes) else data.encode(), name)
    return caught.value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_sheet_reads_the_same_however_it_was_saved(encoding, delimiter, newline):
    data = SHEET.replace(",", delimiter).replace("\n", newline).encode(encoding)
    assert read_proposal(data, "merges.csv") == TWO_MERGES


@pytest.mark.parametrize(
    "text",
    [
        'sep=;\nDuplicates, "March\n\n;;\n Remove ;Notes;KEEP\n2;a, b;1\n;;\né3;;12,0\n7;;1.0\n',
        "keep,remove\n1,2; 7\nkeep,remove\n12.00,é3\n1,2\n",
        'keep, remove,,\n"1", "2"\n1,7,,\n12,é3',
        "keep,remove\n1E+00,2\n1.20E+01,é3\n１,7\n",
        f"```csv\n{SHEET}```\n",
        "keep,remove,merge\n1,2,yes\n1,7,TRUE\n4,5,no\n4,6,\n12,é3,x\n",
        "Keep?,Remove,Merge?\n1,2,yes\n1,7,y\n4,5,no\n12,é3,x\n",
        "keep,remove,MERGE (y/n),same email,merge notes\n1,2,y,no,\n1,7,y,yes,ok\n4,5,n,,\n12,é3,y,no,\n",
        "keep,keep_name,remove,remove name,why_keep,orders\n1,Al,2,Al,older,0\n1,,7,,,3\n12,,é3,,,1\n",
        SHEET + ",\n" * 300_000,
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_a_sheet_reads_the_same_however_it_was_edited(text):
    assert read_proposal(text.encode(), "-") == TWO_MERGES


@pytest.mark.parametrize(
    ("cell", "key"), [("007", "007"), ("'12.0", "12.0"), ('"=""007"""', "007"), ("-3", -3), ("1e5", "1e5")]
)
def test_only_plain_integers_become_numbers(cell, key):
    assert read_proposal(f"keep,remove\n{cell},2".encode(), "-")["merges"][0]["keep"] == key


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("key", ["é", "ÄÖÜ", "Ã Åsa", "€5", "“½”", "Søren"])
def test_a_very_short_sheet_keeps_its_accents(encoding, key):
    data = f"keep,remove\r\n0,{key}\r\n".encode(encoding)
    assert read_proposal(data, "-") == {"merges": [{"keep": 0, "remove": [key]}]}


def test_notes_in_another_encoding_do_not_keep_the_keys_from_being_read():
    data = "keep,remove,メモ\n1,2,同じ人、電話\n".encode("cp932")
    assert read_proposal(data, "-") == {"merges": [{"keep": 1, "remove": [2]}]}


def test_the_reader_undoes_the_writers_neutralising():
    text = csv_text(["keep", "remove", "reason"], [["=a", "'b", "+same phone"]])
    assert read_proposal(text.encode(), "-") == {
        "merges": [{"keep": "=a", "remove": ["'b"], "reason": "+same phone"}]
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("1,2\n", "no header row"),
        ("keep,remove\n", "no row asks"),
        ("keep,remove\n1,2\n\n3,\n", "line 4: keep is '3', but remove is empty"),
        ("keep,remove\n1,2,7\n", "more cells than the header"),
        ("keep,remove,remove\n1,2,7\n", "two columns are named remove"),
        ("keep,remove,take\n1,2,email\n", "as JSON"),
        ("keep,remove,merge\n1,2,maybe\n", "yes or no"),
        ("keep,remove\n1.23457E+17,2\n", "rounded"),
        ("keep,remove\n1.2E+03,2\n", "rounded"),
        ('keep,remove\n1,"2,345"\n', "thousands"),
        ("keep,remove\n1,2.000\n", "thousands"),
        ('keep,remove,note\n1,2,"open\n3,4,\n', "line 2 is not valid CSV"),
        (b"PK\x03\x04...", "workbook"),
        (b"keep,remove\n1,\x002", "binary"),
        (SHEET.encode("utf-16-le"), "byte order mark. Save it as plain UTF-8"),
        ('{"merges": [], "merges": []}', "'merges' appears twice"),
        ('{"merges": [{"keep": NaN}]}', "NaN is not"),
        ('{"merges": [{"keep": 1e999}]}', "1e999 is not"),
        ('{"merges": [{"keep": ' + "9" * 5000 + "}]}", "is not a number"),
        ('{"merges":\n[1,]}', "line 2"),
        ("{“merges”: []}", "curly"),
        ('[{"keep": 1}]', "one object"),
        ("[" * 100_000, "nested"),
        ('{"merges": [' + "[]," * 400_000, "more lists and objects"),
        ('{"merges": [{"keep": 1.5}]}', "1.5 is not"),
        ("keep,remvoe\n1,2\n", "it has 'keep', 'remvoe'"),
        ("keep,remove,Mrege\n1,2,\n", "'Mrege' looks like merge"),
        ("keep,remove,Don't merge\n1,2,yes\n", "looks like merge"),
        ("keep,remove,OK to merge?\n1,2,no\n", "'OK to merge?' looks like merge"),
        ("keep,remove,merge,Merge (final)\n1,2,yes,no\n", "'Merge (final)' holds yes or no"),
        ("keep,remove,Approved\n1,2,no\n3,4,maybe\n", "'Approved' holds yes or no"),
        ("keep,remove,Zusammenführen\n1,2,x\n3,4\n", "'Zusammenführen' holds yes or no"),
        ("keep,remove,decision\n1,2,merge\n3,4,two people\n", "'decision' holds yes or no"),
        ("keep,remove,status\n1,2,ok\n3,4,Rejected\n", "'status' holds yes or no"),
        ("keep,remove,\n1,2,no\n", "column 3, which has no heading, holds"),
        ("keep,remove,Remove 2\n1,2,7\n", "'Remove 2' looks like a second remove"),
        ("keep,remove,reasons\n1,2,same\n", "'reasons' looks like reason"),
        ("keep,remove,Take email\n1,2,2\n", "Delete the column 'Take email'"),
        ("keep,remove,re-assign\n1,2,0\n", "cannot carry reassign"),
        (b"\xd0\xcf\x11\xe0...", "(.xls"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_bad_proposal_is_refused_with_its_cause(data, cause):
    error = refusal(data)
    assert error.code == "invalid_proposal"
    assert "merges.csv" in error.message
    assert cause in error.message


@pytest.mark.parametrize(
    ("start", "unit", "times"),
    [
        (b"", b" ", MAX_PROPOSAL_BYTES + 1),
        (b"keep,remove\n", b"1,2\n", 200_001),
        (b"keep,remove\n1,2", b",", 3_000_000),
    ],
)
def test_a_proposal_over_a_limit_is_refused(start, unit, times):
    assert refusal(start + unit * times).code == "too_large"


def test_json_keeps_every_digit_of_a_key_written_with_a_fraction():
    data = '{"merges": [{"keep": 9007199254740993.0, "remove": ["02"]}]}'.encode("utf-16")
    assert read_proposal(data, "-") == {"merges": [{"keep": 9007199254740993, "remove": ["02"]}]}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([b"", b"keep,remove\n", b'{"merges":', b"\xff\xfe"]), st.binary(max_size=40))
def test_any_bytes_give_a_proposal_or_a_refusal(start, rest):
    try:
        assert isinstance(read_proposal(start + rest, "-"), dict)
    except RehearsalError as error:
        assert error.code == "invalid_proposal"
