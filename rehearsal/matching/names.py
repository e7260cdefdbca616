"""Comparing people's names, and telling a misspelt name from a relative's."""

import re
from functools import cache

from rehearsal import normalize
from rehearsal.matching.engine import Engine
from rehearsal.matching.fields import CLOSE, DIFFERENT, LOOSE, MISSING, RIVAL, SAME

# In these languages each syllable is a name by itself, so a small difference is no typo.
_SYLLABIC = re.compile(f"[{normalize.IDEOGRAPHS}\u1ea0-\u1ef9ơư]")
_ESTABLISHED = 8
"""A given name that this many customers have is no typo."""

MACROS = f"""
CREATE MACRO squeezed(text) AS replace(text, ' ', '');
CREATE MACRO first_word(text) AS split_part(text, ' ', 1);
CREATE MACRO words(text) AS string_split(text, ' ');
CREATE MACRO among(some_words, all_words) AS list_has_all(words(all_words), words(some_words));

-- The first tests are cheap, and spare most pairs the last.
CREATE MACRO within_edits(a, b, most) AS CASE
    WHEN abs(strlen(a) - strlen(b)) > most OR jaro_similarity(a, b) < 0.55 THEN false
    WHEN levenshtein(a, b) <= most THEN true
    ELSE jaro_similarity(a, b) > 0.8 AND damerau_levenshtein(a, b) <= most
END;

CREATE MACRO spelling_level(a, b) AS CASE
    WHEN jaro_similarity(a, b) < if(least(strlen(a), strlen(b)) > 5, 0.75, 0.55) THEN {DIFFERENT}
    WHEN greatest(strlen(a), strlen(b)) < 3 THEN {DIFFERENT}
    WHEN within_edits(a, b, if(greatest(strlen(a), strlen(b)) > 7, 2, 1)) THEN {CLOSE}
    WHEN list_sort(string_split(a, '')) = list_sort(string_split(b, '')) THEN {CLOSE}
    WHEN jaro_winkler_similarity(a, b) >= 0.88 THEN {LOOSE}
    WHEN greatest(strlen(a), strlen(b)) > 4 AND within_edits(a, b, 2) THEN {LOOSE}
    ELSE {DIFFERENT}
END;

CREATE MACRO name_level(a, b) AS CASE
    WHEN a IS NULL OR b IS NULL THEN {MISSING}
    WHEN strlen(a) = 1 OR strlen(b) = 1 THEN if(ascii(a) = ascii(b), {LOOSE}, {DIFFERENT})
    WHEN a = b THEN {SAME}
    WHEN a GLOB '[0-9]*' THEN {DIFFERENT}
    WHEN if(contains(a, ' ') OR contains(b, ' '), among(a, b) OR among(b, a) OR squeezed(a) = squeezed(b), false)
        THEN if(squeezed(a) = squeezed(b), {SAME}, {CLOSE})
    ELSE spelling_level(a, b)
END;

CREATE MACRO misspells_one_of(a, names) AS list_max([jaro_similarity(a, name) FOR name IN names]) > 0.92;

-- Daniela and Daniel, or Maria and Mario, are one letter apart and often twins.
CREATE MACRO feminine_of(a, b) AS strlen(b) > 3 AND a = rtrim(b, 'o') || 'a' AND b[-1] IN ('l', 'n', 'o', 'r', 's');
"""


def is_given_name(word: str) -> bool:
    return word in formal_names()


@cache
def formal_names() -> dict[str, str]:
    """Return each given name of the nickname list, with the names that it is short for."""
    from nicknames import NickNamer

    namer = NickNamer()
    short_for = {short: " ".join(sorted(formal)) for short, formal in namer.canonical_lookup.items()}
    return dict.fromkeys(namer.nickname_lookup, "") | short_for


def compare_given(engine: Engine) -> None:
    """Make the table `given_levels` for the given names of the `paired` records."""
    from jellyfish import metaphone

    engine.run(
        "CREATE OR REPLACE TABLE given_pairs AS "
        "SELECT DISTINCT coalesce(given_a, '') AS a, coalesce(given_b, '') AS b FROM paired"
    )
    names = [name for (name,) in engine.run("SELECT DISTINCT unnest([a, b]) FROM given_pairs WHERE a <> b")]
    formal = formal_names() if names else {}
    engine.create(
        "given_names",
        {
            "name": names,
            "sound": map(metaphone, names),
            "known": (name in formal for name in names),
            "formal": (formal.get(name, "") for name in names),
        },
    )
    engine.run(
        f"""
        CREATE OR REPLACE TABLE given_levels AS
        WITH facts AS MATERIALIZED (
            SELECT name, sound, known::BOOLEAN AS known, words(nullif(formal, '')) AS formal, coalesce(n, 1) AS n
            FROM given_names LEFT JOIN counted_given ON k = hash(name) >> 32
        )
        SELECT a, b, CASE
            WHEN a = '' OR b = '' THEN {MISSING}
            WHEN a = b AND strlen(a) > 1 THEN {SAME}
            WHEN strlen(a) = 1 OR strlen(b) = 1 THEN if(ascii(a) = ascii(b), {LOOSE}, {DIFFERENT})
            WHEN list_contains(x.formal, b) OR list_contains(y.formal, a)
                THEN if(feminine_of(a, b) OR feminine_of(b, a), {RIVAL}, {CLOSE})
            WHEN list_has_any(x.formal, y.formal) THEN {LOOSE}
            WHEN squeezed(a) = squeezed(b) THEN {SAME}
            WHEN contains(a || b, ' ') AND (among(a, b) OR among(b, a))
                THEN if(first_word(a) = first_word(b), {CLOSE}, {LOOSE})
            WHEN NOT x.known AND jaro_similarity(a, b) < 0.85 AND misspells_one_of(a, y.formal) THEN {LOOSE}
            WHEN NOT y.known AND jaro_similarity(a, b) < 0.85 AND misspells_one_of(b, x.formal) THEN {LOOSE}
            WHEN jaro_similarity(a, b) < 0.55 THEN {DIFFERENT}
            WHEN feminine_of(a, b) OR feminine_of(b, a) THEN {RIVAL}
            -- Catherine and Katherine are one name. Tim and Tom only have one phonetic code.
            WHEN x.sound = y.sound AND a[-4:] = b[-4:] THEN {CLOSE}
            WHEN (x.known AND y.known) OR least(x.n, y.n) >= greatest({_ESTABLISHED}, greatest(x.n, y.n) / 10)
                THEN if(x.sound = y.sound OR within_edits(a, b, 2), {RIVAL}, {DIFFERENT})
            WHEN x.sound = y.sound AND least(strlen(a), strlen(b)) > 4 THEN {CLOSE}
            WHEN least(strlen(a), strlen(b)) > 2 AND (starts_with(a, b) OR starts_with(b, a)) THEN {CLOSE}
            -- A typo seldom changes how a name starts. A twin's rhyming name does, and is not much rarer.
            WHEN ascii(a) <> ascii(b) AND a[:2] <> reverse(b[:2]) AND greatest(x.n, y.n) < 30 * least(x.n, y.n)
                THEN if(within_edits(a, b, 2), {RIVAL}, {DIFFERENT})
            ELSE spelling_level(a, b)
        END AS level
        FROM given_pairs LEFT JOIN facts x ON x.name = a LEFT JOIN facts y ON y.name = b
        """
    )


def compare_written(engine: Engine) -> None:
    """Make the table `written_apart`: the names that transliteration would make too alike, as 张伟 and 张薇."""
    pairs = engine.run("SELECT DISTINCT written_a, written_b FROM paired WHERE written_a <> written_b")
    apart = [pair for pair in pairs if _written_apart(*pair)]
    engine.create("written_apart", {"written_a": (a for a, _ in apart), "written_b": (b for _, b in apart)})


def _written_apart(a: str, b: str) -> bool:
    words_a, words_b = set(normalize.text(a).split()), set(normalize.text(b).split())
    if words_a == words_b:
        return not normalize.same_name(a, b)
    return bool(_SYLLABIC.search(a) and _SYLLABIC.search(b) and words_a - words_b and words_b - words_a)
