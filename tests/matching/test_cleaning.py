from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal import normalize
from rehearsal.matching import cleaning
from rehearsal.packed import SEPARATOR, pack

VALUES = st.one_of(
    st.none(), st.text(max_size=12), st.text(" aB'-,\n王é", max_size=8), st.integers(), st.floats()
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=6))
def test_a_column_is_normalised_exactly_as_the_rules_normalise_its_values(values):
    [column] = pack(list(enumerate(values))).columns
    assert cleaning.words(column).split(SEPARATOR) == list(map(normalize.text, values))
