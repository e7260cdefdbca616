"""What a pair's levels allow, however high it scores. These rules keep households apart."""

from collections.abc import Sequence
from dataclasses import dataclass

from rehearsal.matching.kinds import CLOSE, CROWD, DIFFERENT, IDENTIFIERS, LOOSE, MISSING, SAME, Field, Kind
from rehearsal.matching.memo import Memo
from rehearsal.matching.pairs import COUNTS

# The weight at which a field ties two records together. A name and a city never do.
_TIES = {Kind.BIRTH: 3.0} | dict.fromkeys(
    (Kind.EMAIL, Kind.PHONE, Kind.ID, Kind.NUMBER, Kind.STREET, Kind.POSTCODE, Kind.OTHER), 8.0
)


@dataclass(frozen=True)
class Verdict:
    contradicted: bool
    """The two must not be in one likely group."""
    personal: bool
    """Something agrees that a household does not share."""
    housemates: bool
    """Nothing but a household's details agrees, or for a nameless customer only a neighbourhood's."""
    related: bool
    """The family names agree."""
    contacts: tuple[int, ...]
    """The fields in which they have the same email, phone or id number."""


class Judge:
    def __init__(self, fields: Sequence[Field]) -> None:
        self._kinds = [field.kind for field in fields]
        self._ties = [(index, _TIES[kind]) for index, kind in enumerate(self._kinds) if kind in _TIES]
        self.verdict = Memo(self._verdict).__getitem__

    def tied(self, weights: Sequence[Sequence[float]], pair: int) -> bool:
        """Whether more than a name ties the two."""
        return any(weights[field][pair] >= least for field, least in self._ties)

    def share_a_contact(self, verdict: Verdict, holders: Sequence[bytes], pair: int) -> bool:
        """Whether the two have a contact that is theirs alone, or their family's."""
        most = CROWD if verdict.related else 2
        return any(COUNTS[holders[field][pair]] <= most for field in verdict.contacts)

    def _verdict(self, levels: tuple[int, ...]) -> Verdict:
        given, middle, family, generation = levels[:4]
        found = set(zip(self._kinds, levels, strict=True))
        same_id, same_birth, same_email = (
            (kind, SAME) in found for kind in (Kind.ID, Kind.BIRTH, Kind.EMAIL)
        )
        contradicted = (
            DIFFERENT in (given, generation)
            or any(kind in (Kind.BIRTH, Kind.ID) and level in (LOOSE, DIFFERENT) for kind, level in found)
            or (family == DIFFERENT and not (same_id or same_birth or same_email))
            or (middle == DIFFERENT and not (same_id or same_email))
            or ((Kind.GENDER, DIFFERENT) in found and given != SAME)
        )
        personal = given <= LOOSE or same_id or same_email or same_birth
        contacts = tuple(
            index
            for index, kind in enumerate(self._kinds)
            if levels[index] == SAME and kind in (Kind.EMAIL, Kind.PHONE, Kind.ID)
        )
        resembling = any(kind in (Kind.BIRTH, *IDENTIFIERS) and level <= CLOSE for kind, level in found)
        at_home = {(Kind.STREET, SAME), (Kind.STREET, CLOSE)} & found
        unlike = given == DIFFERENT or (given == family == MISSING and not at_home)
        return Verdict(contradicted, personal, unlike and not resembling, family <= CLOSE, contacts)
