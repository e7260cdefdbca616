"""A database's file as people paste it, and the files that they mistake for one."""

import gzip
import random
from pathlib import Path

import pytest

from rehearsal import RehearsalError
from rehearsal.sources import default_name, open_database


@pytest.mark.parametrize("form", ['"{path}"', " '{path}' ", "“{path}”", "{uri}", '"{uri}"', "{path}\n"])
def test_a_path_may_be_quoted_or_a_file_url(lite, form):
    path = Path(lite.location).rename(Path(lite.location).with_name("my shöp.sqlite"))
    pasted = form.format(path=path, uri=path.as_uri())
    assert (open_database(pasted).location, default_name(pasted)) == (str(path), "my-shop")


@pytest.mark.parametrize(
    ("content", "called"),
    [
        (b"id,name,email\r\n1,Ada,ada@example.com\r\n", "is a CSV file"),
        ("id\tname\n1\tZoë\n".encode("utf-16"), "is a CSV file"),
        (b"PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\nCREATE TABLE a (b, c);\n", "is a SQL dump"),
        (b"--\n-- PostgreSQL database dump\n--\n\nSET lock_timeout = 0;\n", "is a SQL dump"),
        (b"PGDMP\x01\x0e\x00" * 9, "is a PostgreSQL dump"),
        (gzip.compress(b"CREATE TABLE a (b);"), "is compressed"),
        (random.Random(0).randbytes(4096), "not encrypted"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_database_is_called_what_it_is(workspace, tmp_path, content, called):
    path = tmp_path / "shop.db"
    path.write_bytes(content)
    with pytest.raises(RehearsalError, match=called) as refused:
        workspace.connect("shop", path)
    assert (refused.value.code, path.read_bytes()) == ("not_a_database", content)
