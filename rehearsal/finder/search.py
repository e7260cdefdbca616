"""Searching a shop's customers for what a person typed.

The values are compared here and not in SQL, because the databases do not agree on accents and know no phone formats.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain

from rehearsal import cells, digests, normalize
from rehearsal.errors import RehearsalError
from rehearsal.finder.shop_rows import Findable
from rehearsal.models import Key
from rehearsal.packed import Packed
from rehearsal.shop.details import Kind
from rehearsal.shop.mapping import ROLES
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader
from rehearsal.sources.base import Session

_LONGEST = 200
_TERM = re.compile(r"(?<![^\s,;])\+?\(?\d(?:[\s()./‐-―-]{0,3}\d){4,}(?![^\s,;])|[^\s,;]+")
_NUMBER = re.compile(r"[\d\s()+./‐-―-]+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_SHORTEST_PHONE = 7


def customers(shop: Shop, session: Session, text: str) -> list[Key]:
    """Return the keys of the customers that every term of `text` fits, in order. No secret is searched.

    `#181` is a key alone. Any other term is a key, or part of a name, a contact or an address.
    """
    # Text that is copied from a page or an address book often has marks of direction around it.
    visible = " ".join("".join(char for char in text if unicodedata.category(char) != "Cf").split())
    if len(text) > _LONGEST or not visible.isprintable():
        raise RehearsalError("invalid_search", f"Search for up to {_LONGEST} printable characters.")
    if visible.startswith("#") and (rows := reader.customers(shop, reader.Reader(session), [visible[1:]])):
        return [shop.key_of(row) for row in rows.values()]
    terms = [_Term(typed) for typed in _TERM.findall(visible) or [visible]]
    found: list[dict[str, None]] = [{} for _ in terms]
    for batch, phones in _batches(shop, session):
        for key, *values in batch.rows():
            details = _spellings(" ".join(values))
            for term, keys in zip(terms, found, strict=True):
                if term.fits(key, details) or (term.digits and any(term.dials(values[n]) for n in phones)):
                    keys[key] = None
    return [cells.as_key(digests.restore(key)) for key in found[0] if all(key in keys for keys in found)]


class _Term:
    """A word of a search, or a number with all its groups of digits."""

    def __init__(self, typed: str) -> None:
        self._typed = typed
        key = typed.removeprefix("#")
        self._keys = {key, digests.canonical(key)}
        self._words = [_wanted(word) for word in typed.split()]
        self.digits = normalize.phone(typed).lstrip("0") if _NUMBER.fullmatch(typed) else ""

    def fits(self, key: str, details: str) -> bool:
        if key in self._keys:
            return True
        return all(any(spelling in details for spelling in word) for word in self._words)

    def dials(self, phone: str) -> bool:
        """Whether this is part of that phone number, or all of it with a country code or a trunk prefix."""
        stored = normalize.phone(phone).lstrip("0")
        if self.digits in stored:
            return True
        if len(stored) < _SHORTEST_PHONE or stored[-6:] != self.digits[-6:]:
            return False
        return self.digits.endswith(stored) or normalize.same_phone(self._typed, phone)


def _wanted(word: str) -> list[str]:
    """Return the spellings of a typed word, any of which will do."""
    lower = unicodedata.normalize("NFC", word).casefold()
    # Without its punctuation `#18` would fit any 18, and in Latin letters 王伟 would fit 王薇.
    is_latin = all("LATIN" in unicodedata.name(char, "") for char in lower if char.isalpha())
    if not is_latin or word.startswith("#") or not any(map(str.isalnum, word)):
        return [lower]
    return list(filter(None, {lower, normalize.text(lower), normalize.text(lower.translate(_UMLAUTS))}))


def _spellings(details: str) -> str:
    """Return a customer's details as written and in plain letters, a line each: Müller, Muller and Mueller."""
    if details.isascii():
        return f"{details.lower()}\n{normalize.text(details)}"
    lower = unicodedata.normalize("NFC", details).casefold()
    return f"{lower}\n{normalize.text(lower)}\n{normalize.text(lower.translate(_UMLAUTS))}"


def _batches(shop: Shop, session: Session) -> Iterator[tuple[Packed, list[int]]]:
    """Yield the details that the mapping names, with the positions of the phones among them."""
    own = [name for role in ROLES for name in shop.own_columns(role)]
    phones = [n for n, name in enumerate(own) if name in shop.own_columns("phone")]
    for batch in session.reads.packed(shop.customers, shop.key, own, ordered=True):
        yield batch, phones
    if len(shop.mapping.customers.shown_columns()) == len(own):
        return
    findable = Findable(shop)
    columns = findable.columns
    shown = [n for n, c in enumerate(columns) if c.mapped and not c.secret and c.kind is not Kind.TENANT]
    phones = [at for at, n in enumerate(shown) if columns[n].kind is Kind.PHONE]
    for batch in chain(findable.customers(session), findable.further(session)):
        yield Packed(batch.keys, [batch.columns[n] for n in shown]), phones
