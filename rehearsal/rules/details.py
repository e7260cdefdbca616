"""The details that tell who a customer is, and hashes of them for recognising a customer whose key was reused."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from rehearsal import normalize
from rehearsal.cells import Row
from rehearsal.models import Key
from rehearsal.shop.mapping import Role
from rehearsal.shop.shop import Shop


class Detail(NamedTuple):
    """How the values of one role, such as `email`, are compared."""

    plural: str
    same: Callable[[object, object], bool]
    normalise: Callable[[object], str]
    joiner: str | None
    """How several columns make one value. With none they are alternatives, like two phones."""


DETAILS: dict[Role, Detail] = {
    "name": Detail("names", normalize.same_name, normalize.name, " "),
    "email": Detail("emails", lambda a, b: normalize.email(a) == normalize.email(b), normalize.email, None),
    "phone": Detail("phones", normalize.same_phone, normalize.phone, None),
    "birth_date": Detail("birth dates", normalize.same_date, normalize.date, "-"),
}


class Person(NamedTuple):
    """A customer's key, with enough about them to notice that the key has passed to someone else."""

    key: Key
    detail_hashes: str
    """Salted hashes of their name, emails, phones and birth date, a space apart."""

    def may_be(self, detail_hashes: str) -> bool:
        """Whether a customer with these hashes could be this person.

        People change one detail at a time, and a stranger who gets their key has none of them.
        """
        if not self.detail_hashes or not detail_hashes:
            return True
        return not set(self.detail_hashes.split()).isdisjoint(detail_hashes.split())


def detail_hasher(shop: Shop, salt: str) -> Callable[[Row], str]:
    """A function from a customer's row to their `Person.detail_hashes`."""
    parts = []
    for role, detail in DETAILS.items():
        columns = shop.own_columns(role)
        groups = [columns] if detail.joiner and columns else [[name] for name in columns]
        parts += [(detail.normalise, shop.customers.getter(group)) for group in groups]

    def hashes(row: Row) -> str:
        found = []
        for normalise, values in parts:
            own = values(row)
            text = normalise(own[0] if len(own) == 1 else " ".join(map(normalize.plain, own)))
            if text and not normalize.is_placeholder(text):
                salted = f"{salt}{text}".encode(errors="replace")
                found.append(hashlib.blake2b(salted, digest_size=5).hexdigest())
        return " ".join(found)

    return hashes
