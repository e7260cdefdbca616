import pytest

from rehearsal.errors import RehearsalError
from rehearsal.files.mappings import read_mapping


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_mapping_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "shop.toml"
    path.write_bytes('[customers]\r\nname = "Prénom"\r\n'.encode(encoding))
    assert read_mapping(path) == {"customers": {"name": "Prénom"}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("\ntable = Customer", "line 2"),
        ("a = " + "[" * 5000, "nested"),
        ("#" * 2**21, "1 MiB"),
    ],
    ids=["missing", "malformed", "deep", "large"],
)
def test_a_bad_mapping_is_refused_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "shop.toml"
    if content:
        path.write_text(content)
    with pytest.raises(RehearsalError, match=cause) as caught:
        read_mapping(path)
    assert caught.value.code == "invalid_mapping"
