import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal.shop.embedding import Embedding


@pytest.mark.parametrize(
    ("form", "text", "before", "after"),
    [
        ("path", "$[*]", '[ 2,22 , "2",[2]]', '[ 1,22 , "1",[2]]'),
        ("path", "$.to.id", '{"id":2, "to": {"id" :2,"n":2.0e0}}', '{"id":2, "to": {"id" :1,"n":2.0e0}}'),
        ("path", "$.*~", '{"2": 2, "12": {"2": 0}}', '{"1": 2, "12": {"2": 0}}'),
        ("path", '$."a b".*', '{"a b": {"x": 2, "2": "\\u00e9"}}', '{"a b": {"x": 1, "2": "\\u00e9"}}'),
        ("path", "$[*]", "[2, 3", "[2, 3"),
        ("delimiter", ",", ",12, 2 ,20,", ",12, 1 ,20,"),
        ("delimiter", ",", "{2,3}", "{1,3}"),
        ("delimiter", "|", b"\xff|2", b"\xff|1"),
        ("pattern", "users,{key}", "users,2 users,21 oldusers,2", "users,1 users,21 oldusers,2"),
        ("pattern", "gid://shop/Patron/{key}", '{"a":"gid://shop/Patron/2"}', '{"a":"gid://shop/Patron/1"}'),
    ],
)  # fmt: skip
def test_only_the_key_is_replaced(form, text, before, after):
    assert Embedding(form, text).replaced(before, {"2": "1"}) == after


def test_an_object_is_never_given_one_name_twice():
    with pytest.raises(ValueError, match="an entry for each"):
        Embedding("path", "$.*~").replaced('{"1": 5, "2": 7}', {"2": "1"})


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.text('2{}[],:"\\', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["ids", "x", '"']), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(JSON, max_size=4), JSON, st.sampled_from([None, 1]))
def test_a_json_parser_sees_the_keys_replaced_and_nothing_else(ids, other, indent):
    text = json.dumps({"x": other, "ids": ids}, indent=indent)
    expected = [1 if type(item) is int and item == 2 else "1" if item == "2" else item for item in ids]
    replaced = Embedding("path", "$.ids[*]").replaced(text, {"2": "1"})
    assert replaced == json.dumps({"x": other, "ids": expected}, indent=indent)
