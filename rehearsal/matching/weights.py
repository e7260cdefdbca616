"""How much each agreement and disagreement counts, learnt from the shop itself.

This is the Fellegi-Sunter model: a weight is log2 of how much more often a level occurs between
duplicates than between strangers. A score orders pairs; it is not a calibrated probability.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from math import log2
from operator import getitem

from rehearsal.matching.kinds import (
    CLOSE,
    CROWD,
    DIFFERENT,
    HOUSEHOLD,
    IDENTIFIERS,
    MISSING,
    PLACES,
    PRIORS,
    SAME,
    Field,
    Kind,
)
from rehearsal.matching.pairs import COUNTS

# The priors count as this many records or pairs, which is what lets a shop of eight rows work.
_PRIOR_RECORDS = 200
_PRIOR_PAIRS = 30
_ROUNDS = 5
# A street implies its city, and a household its phone: beyond the strongest, related clues add this share.
_RELATED_SHARE = 0.4
_RELATED = dict.fromkeys((*PLACES, Kind.PHONE), Kind.STREET) | {Kind.OTHER: Kind.OTHER}


@dataclass(frozen=True)
class Sample:
    """Compared pairs, field by field."""

    levels: Sequence[Sequence[int]]
    holders: Sequence[bytes]


class _Scale:
    """The weights of one field."""

    def __init__(self, kind: Kind, customers: int) -> None:
        self.kind, self._customers, self._prior = kind, customers, PRIORS[kind]
        self._duplicates = list(self._prior.duplicates)
        self._strangers = [*self._prior.strangers, 1 - sum(self._prior.strangers)]
        self._tabulate()

    def weights(self, levels: Sequence[int], holders: bytes) -> list[float]:
        return list(map(getitem, map(self._by_level.__getitem__, levels), holders))

    def _tabulate(self) -> None:
        self._by_level = [[self._weight(level, count) for count in COUNTS] for level in range(MISSING + 1)]

    def learn_strangers(self, levels: Counter[int]) -> None:
        total = levels.total() - levels[MISSING] + _PRIOR_RECORDS
        shares = [max(prior, levels[level] / total) for level, prior in enumerate(self._prior.strangers)]
        self._strangers = [*shares, max(0.05, 1 - sum(shares))]
        self._tabulate()

    def learn_duplicates(self, levels: Sequence[int], chances: Sequence[float]) -> None:
        seen = [prior * _PRIOR_PAIRS for prior in self._prior.duplicates] + [0.0]
        for level, chance in zip(levels, chances, strict=True):
            seen[level] += chance
        self._duplicates = [count / sum(seen[:MISSING]) for count in seen[:MISSING]]
        self._tabulate()

    def _weight(self, level: int, holders: int) -> float:
        if level == MISSING or (self.kind in IDENTIFIERS and holders > CROWD):
            return 0.0
        if level == SAME:
            return max(0.0, log2(self._duplicates[SAME] / self._frequency(holders)))
        weight = log2(self._duplicates[level] / self._strangers[level])
        # A near miss of a common value cannot count for more than that value itself.
        return min(weight, 0.0 if level == DIFFERENT else self._weight(SAME, holders))

    def _frequency(self, holders: int) -> float:
        """The chance that a stranger has a value, leaving out the pair and those who live with them."""
        usual, total = self._prior.strangers[SAME], self._customers + _PRIOR_RECORDS
        if self.kind in IDENTIFIERS:
            return usual if holders <= HOUSEHOLD else holders / total
        others = max(0, holders - (CROWD if self.kind is Kind.STREET else 2))
        return max((others + usual * _PRIOR_RECORDS) / total, min(usual, 1 / total))


class Model:
    def __init__(self, fields: Sequence[Field], customers: int) -> None:
        self._scales = [_Scale(field.kind, customers) for field in fields]
        self._customers = customers
        self._expect(customers / 10)
        clues = defaultdict[Kind | int, list[int]](list)
        for index, field in enumerate(fields):
            clues[_RELATED.get(field.kind, index)].append(index)
        self._clues = list(clues.values())

    def weights(self, pairs: Sample) -> list[list[float]]:
        return list(map(_Scale.weights, self._scales, pairs.levels, pairs.holders))

    def scores(self, weights: Sequence[Sequence[float]]) -> list[float]:
        """The log2 odds that each pair is one person."""
        clues = [
            weights[related[0]]
            if len(related) == 1
            else map(_as_one, zip(*(weights[i] for i in related), strict=True))
            for related in self._clues
        ]
        return list(map(sum, zip(*clues, strict=True), repeat(self._odds)))

    def learn_strangers(self, pairs: Sample) -> None:
        strangers = [score < 0 for score in self.scores(self.weights(pairs))]
        for scale, levels in zip(self._scales, pairs.levels, strict=True):
            scale.learn_strangers(Counter(compress(levels, strangers)))

    def learn_duplicates(self, pairs: Sample, candidates: int) -> None:
        """Expectation maximisation on a sample of the candidates."""
        # Left in, households would teach the model that duplicates often differ in their given name.
        personal = [i for i, scale in enumerate(self._scales) if scale.kind in (Kind.BIRTH, Kind.ID)]
        related = [
            given == DIFFERENT and all(level > CLOSE for level in others)
            for given, *others in zip(pairs.levels[0], *(pairs.levels[i] for i in personal), strict=True)
        ]
        for _ in range(_ROUNDS):
            scores = self.scores(self.weights(pairs))
            chances = [
                0.0 if relative or score < -30 else 1 / (1 + 2**-score)
                for score, relative in zip(scores, related, strict=True)
            ]
            for scale, levels in zip(self._scales, pairs.levels, strict=True):
                scale.learn_duplicates(levels, chances)
            self._expect(sum(chances) / len(chances) * candidates)

    def _expect(self, duplicates: float) -> None:
        self._odds = log2((duplicates + 1) / (self._customers**2 / 2 + 1))


def _as_one(weights: Sequence[float]) -> float:
    best = max(weights)
    return _RELATED_SHARE * sum(weights) + (1 - _RELATED_SHARE) * (best if best > 0 else min(weights))
