"""Made-up businesses with known duplicates, and with the branches and neighbours that look like duplicates."""

import random
from collections.abc import Iterator

COLUMNS = ("name", "phone", "address", "city", "postcode")
Firm = dict[str, str | None]

_STARTS = (
    "Al", "Bar", "Cor", "Dun", "Elm", "Fair", "Glen", "Hart", "Iron", "Kings",
    "Lake", "Mill", "North", "Oak", "Pine", "Red", "Stone", "Thorn", "West", "Wood",
)  # fmt: skip
_ENDS = (
    "brook", "bury", "by", "croft", "dale", "field", "ford", "gate", "ham", "haven",
    "hill", "hurst", "land", "ley", "mere", "ridge", "side", "ton", "view", "wick",
)  # fmt: skip
_TRADES = (
    "Bakery", "Dental Practice", "Youth Centre", "Motors", "Print Services", "Florist", "Primary School",
    "Plumbing and Heating", "Community Association", "Books", "Veterinary Clinic", "Joinery", "Manufacturing",
)  # fmt: skip
_FORMS = ("", "", "", "Ltd", "Limited", "Inc.", "LLC", "GmbH", "& Co")
_SHORT = {
    "Centre": "Ctr", "Services": "Svcs", "Association": "Assoc", "and": "&", "Veterinary": "Vet", "School": "Sch",
    "Manufacturing": "Mfg", "Street": "St", "Road": "Rd", "Avenue": "Ave.", "West": "W.", "North": "N",
}  # fmt: skip


class Firms:
    """One in five rows repeats a firm, one in ten is a branch of another, and one in ten shares a building."""

    def __init__(self, seed: int = 1) -> None:
        self.random = random.Random(seed)

    def rows(self, count: int) -> Iterator[tuple[int, Firm]]:
        """Each row with the number of the firm it belongs to."""
        known: list[Firm] = []
        for _ in range(count):
            kind = self.random.random() if known else 1
            other = self.random.randrange(len(known)) if known else 0
            if kind < 0.2:
                yield other, self._written(self._again(known[other]))
                continue
            firm = self._stranger()
            if kind < 0.3:
                shared = ("name", "phone") if self._chance(0.4) else ("name",)
                firm |= {column: known[other][column] for column in shared}
            elif kind < 0.4:
                firm |= {column: known[other][column] for column in ("address", "city", "postcode")}
            known.append(firm)
            yield len(known) - 1, self._written(firm)

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def _word(self) -> str:
        return self.random.choice(_STARTS) + self.random.choice(_ENDS)

    def _phone(self) -> str:
        return f"{self.random.randrange(201, 990)}-{self.random.randrange(2_000_000, 10_000_000)}"

    def _stranger(self) -> Firm:
        words = [self._word() for _ in range(self.random.choice((1, 2, 2)))]
        street = f"{self.random.choice(('', '', 'West ', 'North '))}{self._word()}"
        city = self.random.randrange(30)
        return {
            "name": " ".join([*words, self.random.choice(_TRADES)]),
            "phone": self._phone(),
            "address": f"{self.random.randrange(1, 900)} {street} {self.random.choice(('Street', 'Road', 'Avenue'))}",
            "city": _STARTS[city % 20] + _ENDS[city % 7],
            "postcode": f"{10_000 + city * 100 + self.random.randrange(12)}",
        }

    def _again(self, original: Firm) -> Firm:
        firm, words = dict(original), str(original["name"]).split()
        if self._chance(0.15):
            words = [self._word(), "Trust", "-", *words]
        elif self._chance(0.15):
            words.pop()
        if self._chance(0.1):
            at = self.random.randrange(1, len(words[0]))
            words[0] = words[0][:at] + words[0][at + 1 :]
        firm["name"] = " ".join(words)
        if self._chance(0.35):
            firm["phone"] = self._phone()
        if self._chance(0.1):
            firm["address"] = f"{firm['address']}, Suite {self.random.randrange(1, 30)}"
        return firm

    def _written(self, whole: Firm) -> Firm:
        firm = dict(whole)
        for column in ("name", "address"):
            words = str(firm[column]).split()
            firm[column] = " ".join(_SHORT.get(word, word) if self._chance(0.4) else word for word in words)
        firm["name"] = f"{firm['name']} {self.random.choice(_FORMS)}".strip()
        for column, share in (("phone", 0.2), ("postcode", 0.25), ("address", 0.03)):
            if self._chance(share):
                firm[column] = None
        return firm
