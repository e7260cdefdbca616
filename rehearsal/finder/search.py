"""Searching a shop's customers for what a person typed.

The values are compared here and not in SQL, because the databases do not agree on accents and know no phone formats.
"""

from collections.abc import Iterator
from itertools import chain

from rehearsal import cells, digests, terms
from rehearsal.finder.shop_rows import Findable
from rehearsal.models import Key
from rehearsal.packed import SEPARATOR, Packed
from rehearsal.shop.details import Kind
from rehearsal.shop.mapping import ROLES
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader
from rehearsal.sources.base import Session


def customers(shop: Shop, session: Session, text: str) -> list[Key]:
    """Return the keys of the customers that every term of `text` fits, in order. No secret is searched.

    `#181` is a key alone. Any other term is a key, or part of a name, a contact or an address.
    """
    visible = terms.visible(text)
    if visible.startswith("#") and (rows := reader.customers(shop, reader.Reader(session), [visible[1:]])):
        return [shop.key_of(row) for row in rows.values()]
    wanted = terms.split(visible)
    found: list[dict[str, None]] = [{} for _ in wanted]
    for batch, phones in _batches(shop, session):
        keys, *columns = (text.split(SEPARATOR) for text in (batch.keys, *batch.columns))
        everyone = terms.spellings_of_many(map(" ".join, zip(*columns, strict=True)))
        for term, hits in zip(wanted, found, strict=True):
            fitting = term.fitting(keys, everyone)
            if term.digits:
                fitting.update(n for at in phones for n, phone in enumerate(columns[at]) if term.dials(phone))
            hits.update(dict.fromkeys(keys[n] for n in sorted(fitting)))
    fit_all = ",".join(key for key in found[0] if all(key in hits for hits in found))
    return list(map(cells.as_key, digests.restore(f"[{fit_all}]")))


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
