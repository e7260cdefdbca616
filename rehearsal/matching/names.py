"""Taking names apart, and telling a misspelt name from a relative's."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from rapidfuzz.distance import OSA, JaroWinkler

from rehearsal import normalize
from rehearsal.matching.kinds import CLOSE, DIFFERENT, LOOSE, MISSING, SAME

Name = tuple[str, str, str, str]
"""Given, middle, family and generation."""

_GENERATIONS = {"jr": "2", "jnr": "2", "junior": "2", "ii": "2", "sr": "1", "snr": "1", "iii": "3", "iv": "4"}
_TITLES = frozenset(
    "mr mrs ms miss mx dr prof sir rev herr frau mme mlle sra phd md esq the inc ltd llc gmbh plc corp".split()  # noqa: SIM905
)
_NO_NAME = re.compile(
    r"((guest|unknown|anonymous|deleted|redacted|test|null|none|no ?name|n a|walk ?in|cash|customer|user)\b ?)+"
    r"[\d ]*"
)
_NOT_NAME_WORDS = _TITLES | _GENERATIONS.keys()
_FAMILY_FIRST = re.compile("[\u3400-\u9fff\uac00-\ud7a3]{2,4}")
_UNLIKE = 0.55
_NONE = frozenset[str]()
_SPELLINGS = (
    ("ph", "f"),
    ("^geo", "je"),
    ("ce$", "se"),
    ("ch?|q", "k"),
    ("eigh|e[aey]$|ie$|y", "i"),
    ("(?<=.)h|(?<=..)e$", ""),
    ("z", "s"),
    ("w", "v"),
    ("ou", "u"),
    (r"(.)\1", r"\1"),
)


def split_whole(value: object) -> Name:
    written = normalize.plain(value)
    if "," in written:
        # The comma of "Tom Holt, Jr." does not turn the name round.
        turned = not _NOT_NAME_WORDS.issuperset(normalize.text(written.partition(",")[2]).split())
        written = written if turned else written.replace(",", " ")
        words, generation = split_part(normalize.name(written))
    elif not written.isascii() and _FAMILY_FIRST.fullmatch(written):
        words, generation = split_part(written[1:] + written[0])
    else:
        words, generation = split_part(written)
    given, _, rest = words.partition(" ")
    middle, _, family = rest.rpartition(" ")
    return given, middle, family, generation


def split_part(value: object) -> tuple[str, str]:
    """The words of a name without its titles, and its generation."""
    written = normalize.text(value)[:100]
    if _NO_NAME.fullmatch(written):
        return "", ""
    words = written.split()
    if len(words) < 2 or _NOT_NAME_WORDS.isdisjoint(words):
        return written, ""
    generations = [_GENERATIONS[word] for word in words if word in _GENERATIONS]
    return " ".join(word for word in words if word not in _NOT_NAME_WORDS), "".join(generations[-1:])


def generation(value: object) -> str:
    return _GENERATIONS.get(normalize.text(value), "")


def is_given_name(word: str) -> bool:
    return word in _formal_names()


@cache
def _formal_names() -> dict[str, frozenset[str]]:
    """Each known given name, with the names that it is short for."""
    from nicknames import NickNamer

    namer = NickNamer()
    known = dict.fromkeys(namer.nickname_lookup, _NONE)
    return known | {short: frozenset(formal) for short, formal in namer.canonical_lookup.items()}


def compare_given(a: str, b: str, common: Mapping[str, int]) -> int:
    """`common` counts the given names that a shop has many of, which shows them to be no typos."""
    if not a or not b:
        return MISSING
    if a == b:
        return SAME if len(a) > 1 else LOOSE
    if " " in a or " " in b:
        return _compare_given_names(a, b, common)
    if len(a) == 1 or len(b) == 1:
        return LOOSE if _initials(a) & _initials(b) else DIFFERENT
    formal = _formal_names()
    formal_a, formal_b = formal.get(a, _NONE), formal.get(b, _NONE)
    likeness = JaroWinkler.similarity(a, b)
    if likeness > 0.8 and (_feminine(a, b) or _feminine(b, a)):
        return DIFFERENT
    if a in formal_b or b in formal_a:
        return CLOSE
    if not formal_a.isdisjoint(formal_b):
        return LOOSE
    if likeness < _UNLIKE:
        return DIFFERENT
    if likeness > 0.65 and _sound(a) == _sound(b):
        return CLOSE
    rarer, commoner = sorted((common.get(a, 0), common.get(b, 0)))
    if (a in formal and b in formal) or rarer * 10 > commoner:
        return DIFFERENT
    short, long = sorted((a, b), key=len)
    return CLOSE if len(short) > 2 and long.startswith(short) else _spelling(a, b)


def _feminine(a: str, b: str) -> bool:
    """Daniela and Daniel, or Maria and Mario, are one letter apart and often twins."""
    return len(b) > 3 and a == b.removesuffix("o") + "a" and b[-1] in "lnors"


def _initials(name: str) -> set[str]:
    """B is for Bob and Bill too."""
    return {name[0], "b"} if name in ("robert", "william") else {name[0]}


def _compare_given_names(a: str, b: str, common: Mapping[str, int]) -> int:
    joined_a, joined_b = a.replace(" ", ""), b.replace(" ", "")
    if joined_a == joined_b:
        return SAME
    words_a, words_b = a.split(), b.split()
    worst = max(compare_given(x, y, common) for x, y in zip(words_a, words_b, strict=False))
    if worst < DIFFERENT:
        return max(CLOSE, compare_given(words_a[0], words_b[0], common))
    if len(words_a) == len(words_b):
        return CLOSE if sorted(words_a) == sorted(words_b) else DIFFERENT
    if OSA.distance(joined_a, joined_b) == 1:
        return CLOSE
    return LOOSE if a in words_b or b in words_a else DIFFERENT


def compare_family(a: str, b: str) -> int:
    if not a or not b:
        return MISSING
    if a == b:
        return SAME if len(a) > 1 else LOOSE
    if " " in a or " " in b:
        words_a, words_b = set(a.split()), set(b.split())
        a, b = a.replace(" ", ""), b.replace(" ", "")
        if a == b:
            return SAME
        if words_a <= words_b or words_b <= words_a:
            return CLOSE
    if len(a) == 1 or len(b) == 1:
        return LOOSE if a[0] == b[0] else DIFFERENT
    return _spelling(a, b)


def _spelling(a: str, b: str) -> int:
    edits = OSA.distance(a, b)
    if edits > 4:
        return DIFFERENT
    length = max(len(a), len(b))
    if (edits == 1 and length > 2) or (edits == 2 and (length > 7 or sorted(a) == sorted(b))):
        return CLOSE
    return LOOSE if (edits == 2 and length > 4) or JaroWinkler.similarity(a, b) >= 0.88 else DIFFERENT


@lru_cache(maxsize=4096)
def _sound(name: str) -> str:
    for spelling, sound in _SPELLINGS:
        name = re.sub(spelling, sound, name)
    # In a long name, the inner vowels are what transliterations disagree on.
    return name[:1] + re.sub("[aeiou]+(?=.)", "a", name[1:]) if len(name) > 5 else name
