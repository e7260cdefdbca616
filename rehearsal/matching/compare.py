"""How alike two normalised values are: SAME, CLOSE, LOOSE, DIFFERENT or MISSING."""

import re
from collections.abc import Callable, Mapping, Sequence
from operator import call

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from rehearsal import normalize
from rehearsal.matching.kinds import CLOSE, DIFFERENT, LOOSE, MISSING, SAME, Field, Kind
from rehearsal.matching.names import compare_family, compare_given
from rehearsal.matching.pairs import Texts

Record = Sequence[str]

_NUMBER = re.compile(r"\d+")
_MAILBOX_NOISE = re.compile(r"\+.*|[._-]")
_SHORT_FORMS = dict(
    re.findall(
        r"(\w+)=(\w+)",
        "street=st strasse=st str=st road=rd avenue=ave av=ave lane=ln drive=dr place=pl court=ct square=sq "
        "boulevard=blvd crescent=cres terrace=ter highway=hwy parkway=pkwy circle=cir apartment=apt flat=apt "
        "unit=apt suite=apt ste=apt north=n south=s east=e west=w saint=st mount=mt",
    )
)
_GENERATION_YEARS = 15


class Comparer:
    def __init__(self, fields: Sequence[Field], common_given: Mapping[str, int]) -> None:
        self._common = common_given
        self._others = [_COMPARE[field.kind] for field in fields[3:]]

    def levels(self, a: Texts, b: Texts) -> list[Sequence[int]]:
        """The level of each pair, field by field."""
        levels: list[Sequence[int]] = list(zip(*map(self._name, *a[:3], *b[:3]), strict=True))
        for index, compare in enumerate(self._others, 3):
            values = a[index]
            levels.append(list(map(compare, values, b[index])) if any(values) else [MISSING] * len(values))
        return levels

    def pair(self, a: Record, b: Record) -> tuple[int, ...]:
        return *self._name(*a[:3], *b[:3]), *map(call, self._others, a[3:], b[3:])

    def _name(
        self, given_a: str, middle_a: str, family_a: str, given_b: str, middle_b: str, family_b: str
    ) -> tuple[int, int, int]:
        given, family = compare_given(given_a, given_b, self._common), compare_family(family_a, family_b)
        if given >= DIFFERENT and family >= DIFFERENT:
            given, family = self._swapped(given_a, family_a, given_b, family_b) or (given, family)
        if not middle_a and not middle_b:
            return given, MISSING, family
        if given >= LOOSE or family >= LOOSE:
            # The same words, divided or ordered in another way.
            words_a, words_b = (
                f"{given_a} {middle_a} {family_a}".split(),
                f"{given_b} {middle_b} {family_b}".split(),
            )
            if sorted(words_a) == sorted(words_b) or "".join(words_a) == "".join(words_b):
                return SAME, MISSING, SAME
            if family == DIFFERENT and (family_a in words_b[1:] or family_b in words_a[1:]):
                return given, MISSING, CLOSE
        return given, compare_given(middle_a, middle_b, self._common), family

    def _swapped(self, given_a: str, family_a: str, given_b: str, family_b: str) -> tuple[int, int] | None:
        if given_b and family_b and not (given_a and family_a):
            given_a, family_a, given_b, family_b = given_b, family_b, given_a, family_a
        if given_a and family_a and fuzz.ratio(given_a, family_b) < 60 and fuzz.ratio(family_a, given_b) < 60:
            return None
        given, family = compare_given(given_a, family_b, self._common), compare_family(family_a, given_b)
        if min(given, family) > CLOSE:
            return None
        # With one word in common, nothing shows which it is: a relative is the careful reading.
        return (DIFFERENT, CLOSE) if DIFFERENT in (given, family) else (given, family)


def _exact(a: str, b: str) -> int:
    if not a or not b:
        return MISSING
    return SAME if a == b else DIFFERENT


def _email(a: str, b: str) -> int:
    if not a or not b:
        return MISSING
    level = SAME if a == b else _unequal_emails(a, b)
    return MISSING if level <= CLOSE and normalize.is_placeholder(a) else level


def _unequal_emails(a: str, b: str) -> int:
    box_a, _, domain_a = a.partition("@")
    box_b, _, domain_b = b.partition("@")
    if ("+" in a or "+" in b) and domain_a == domain_b and box_a.partition("+")[0] == box_b.partition("+")[0]:
        # Two tags on one mailbox can be two people's.
        return LOOSE if "+" in a and "+" in b else SAME
    if OSA.distance(a, b) > (4 if len(a) > 22 else 2):
        return LOOSE if box_a == box_b else DIFFERENT
    if domain_a == domain_b and _MAILBOX_NOISE.sub("", box_a) == _MAILBOX_NOISE.sub("", box_b):
        return SAME if domain_a == "gmail.com" else LOOSE
    # Namesakes' addresses differ by a number, and counting that as a typo would count the name twice.
    return CLOSE if sorted(normalize.phone(a)) == sorted(normalize.phone(b)) else LOOSE


def _phone(a: str, b: str) -> int:
    if not a or not b:
        return MISSING
    if a[-6:] == b[-6:]:
        short, long = (a, b) if len(a) < len(b) else (b, a)
        if long.endswith(short.lstrip("0")) or (len(a) != len(b) and a[-9:] == b[-9:]):
            return MISSING if normalize.is_placeholder(a) else SAME
    # Neighbouring numbers are a family plan or an office as often as a typo.
    return LOOSE if OSA.distance(a[-10:], b[-10:]) == 1 else DIFFERENT


def _birth(a: str, b: str) -> int:
    if not a or not b:
        return MISSING
    if a == b:
        return SAME
    if len(a) != 8 or len(b) != 8:
        return LOOSE if a.startswith(b) or b.startswith(a) else DIFFERENT
    edits = OSA.distance(a, b)
    years = int(a[:4]) - int(b[:4])
    if (edits == 1 and abs(years) < _GENERATION_YEARS) or a == b[:4] + b[6:] + b[4:6]:
        return CLOSE
    near = abs(years) <= 2 and abs(years * 12 + int(a[4:6]) - int(b[4:6])) <= 13
    return LOOSE if edits == 1 or near or a[4:] == b[4:] else DIFFERENT


def _number(a: str, b: str) -> int:
    if not a or not b or normalize.is_placeholder(a) or normalize.is_placeholder(b):
        return MISSING
    if a.lstrip("0") == b.lstrip("0"):
        return SAME
    edits = OSA.distance(a, b)
    return DIFFERENT if edits > 2 or len(a) < 6 else CLOSE if edits == 1 else LOOSE


def _street(a: str, b: str) -> int:
    if not a or not b:
        return MISSING
    if a == b:
        return SAME if len(a) > 4 else LOOSE
    if fuzz.ratio(a, b) < 55 and a.partition(" ")[0] not in b and b.partition(" ")[0] not in a:
        return DIFFERENT
    a, b = (" ".join([_SHORT_FORMS.get(word, word) for word in street.split()]) for street in (a, b))
    joined_a, joined_b = a.replace(" ", ""), b.replace(" ", "")
    if joined_a == joined_b:
        return SAME
    likeness = fuzz.ratio(joined_a, joined_b)
    if likeness < 85 and min(len(a), len(b)) > 8:
        likeness = max(likeness, fuzz.token_set_ratio(a, b, score_cutoff=70))
    if likeness < 70:
        return DIFFERENT
    numbers_a, numbers_b = _NUMBER.findall(a), _NUMBER.findall(b)
    one_house = not numbers_a or not numbers_b or numbers_a[0] in numbers_b or numbers_b[0] in numbers_a
    return CLOSE if likeness >= 85 and one_house else LOOSE


def _postcode(a: str, b: str) -> int:
    if not a or not b:
        return MISSING
    if a == b or a.lstrip("0") == b.lstrip("0") or (a[:5] == b[:5] and {len(a), len(b)} == {5, 9}):
        return SAME
    return CLOSE if OSA.distance(a, b) == 1 else DIFFERENT


def _words(a: str, b: str) -> int:
    if not a or not b:
        return MISSING
    if a == b:
        return SAME
    edits = OSA.distance(a, b)
    return CLOSE if edits <= 2 and edits * 3 <= max(len(a), len(b)) and not a.isdigit() else DIFFERENT


_COMPARE: dict[Kind, Callable[[str, str], int]] = {
    Kind.GENERATION: _exact,
    Kind.GENDER: _exact,
    Kind.BIRTH: _birth,
    Kind.EMAIL: _email,
    Kind.PHONE: _phone,
    Kind.ID: _number,
    Kind.NUMBER: _number,
    Kind.STREET: _street,
    Kind.POSTCODE: _postcode,
    Kind.CITY: _words,
    Kind.REGION: _words,
    Kind.OTHER: _words,
}
