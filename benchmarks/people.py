"""Made-up customers with known duplicates, and with the families and namesakes that look like duplicates."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import accumulate, product

from nicknames import NickNamer

COLUMNS = ("first_name", "last_name", "email", "phone", "birth_date", "street", "city", "postcode")
Person = dict[str, str | None]

_SYLLABLES = (
    "al bar ber car dal el fen gar hal jen kel lam mar nor os pen ros san tor ul van wes yor zel",
    " a be ca din e fi ger i ko lan mi no o pa ri sa ti u ve wi",
    "son ton ley man er ez ski berg field ini ov sen wood ford ard o well stein",
)
_DOMAINS = ("mail.example", "post.example", "inbox.example", "web.example", "net.example")


class People:
    """One in ten rows repeats a customer, and one in six is a relative of another."""

    def __init__(self, seed: int = 1) -> None:
        self.random = random.Random(seed)
        lookup = NickNamer().nickname_lookup
        self.nicknames = {name: sorted(lookup[name]) for name in sorted(lookup) if name.isalpha()}
        words = ["".join(parts) for parts in product(*(place.split(" ") for place in _SYLLABLES))]
        self.given = self._ranked(list(self.nicknames), 800)
        self.family = self._ranked(words, 8000)
        self.streets = self._ranked(words, 3000)
        self.cities = self._ranked(words, 600)

    def rows(self, count: int) -> Iterator[tuple[int, Person]]:
        """Each row with the number of the person it belongs to."""
        known: list[Person] = []
        for _ in range(count):
            kind = self.random.random() if known else 1
            other = self.random.randrange(len(known)) if known else 0
            if kind < 0.10:
                yield other, self._incomplete(self._again(known[other]))
                continue
            known.append(self._relative(known[other]) if kind < 0.27 else self._stranger())
            yield len(known) - 1, self._incomplete(known[-1])

    def _ranked(self, words: list[str], count: int) -> tuple[list[str], list[float]]:
        return self.random.sample(words, count), list(accumulate(1 / (rank + 12) for rank in range(count)))

    def _pick(self, ranked: tuple[list[str], list[float]]) -> str:
        return self.random.choices(ranked[0], cum_weights=ranked[1])[0].title()

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def _stranger(self) -> Person:
        person = {"first_name": self._pick(self.given), "last_name": self._pick(self.family)}
        born = date(1940, 1, 1) + timedelta(self.random.randrange(24_000))
        return (
            person
            | self._home()
            | {"email": self._email(person), "phone": self._phone(), "birth_date": str(born)}
        )

    def _home(self) -> Person:
        city = self._pick(self.cities)
        kind = self.random.choice(("Street", "Road", "Avenue", "Lane"))
        return {
            "street": f"{self.random.randrange(1, 400)} {self._pick(self.streets)} {kind}",
            "city": city,
            "postcode": f"{int(city, 36) % 1999 * 50 + self.random.randrange(30):05}",
        }

    def _email(self, person: Person) -> str:
        first, last = str(person["first_name"]).lower(), str(person["last_name"]).lower()
        local = self.random.choice(
            (f"{first}.{last}", f"{first[0]}{last}", f"{first}{last[0]}", f"{last}_{first}")
        )
        return f"{local}{self.random.randrange(1, 9999)}@{self.random.choice(_DOMAINS)}"

    def _phone(self) -> str:
        return f"{self.random.randrange(201, 990)}{self.random.randrange(2_000_000, 10_000_000)}"

    def _relative(self, other: Person) -> Person:
        person = self._stranger()
        person |= {column: other[column] for column in ("street", "city", "postcode")}
        if self._chance(0.85):
            person["last_name"] = other["last_name"]
        person["email"] = other["email"] if self._chance(0.15) else self._email(person)
        for column, share in (("phone", 0.6), ("birth_date", 0.02), ("first_name", 0.01)):
            if self._chance(share):
                person[column] = other[column]
        return person

    def _again(self, original: Person) -> Person:
        person = dict(original)
        first = str(person["first_name"])
        if self._chance(0.15):
            person["first_name"] = self.random.choice(self.nicknames[first.lower()]).title()
        if self._chance(0.03):
            person["last_name"] = self._pick(self.family)
        if self._chance(0.4):
            person["email"] = self._email(person)
        if self._chance(0.2):
            person["phone"] = self._phone()
        if self._chance(0.2):
            person |= self._home()
        for column in ("first_name", "last_name", "email", "street"):
            if self._chance(0.1):
                person[column] = self._typo(str(person[column]))
        if self._chance(0.04):
            person["first_name"], person["last_name"] = person["last_name"], person["first_name"]
        if self._chance(0.2):
            person["email"] = str(person["email"]).upper()
        if self._chance(0.5):
            digits = str(person["phone"])
            person["phone"] = f"+1 ({digits[:3]}) {digits[3:6]}-{digits[6:]}"
        return person

    def _typo(self, word: str) -> str:
        at = self.random.randrange(len(word) - 1) if len(word) > 1 else 0
        slip = self.random.choice(("", word[at] * 2, self.random.choice("aeilnorst")))
        return word[:at] + slip + word[at + 1 :]

    def _incomplete(self, whole: Person) -> Person:
        person = dict(whole)
        for column, share in (("email", 0.08), ("phone", 0.2), ("birth_date", 0.35)):
            if self._chance(share):
                person[column] = None
        if self._chance(0.1):
            person |= dict.fromkeys(("street", "city", "postcode"))
        if self._chance(0.01):
            person |= {"email": "shop@counter.example", "phone": "0000000000"}
        return person
