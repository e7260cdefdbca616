"""Working out which rows a plan means to change. Running and measuring it comes after, and trusts none of this."""

from dataclasses import dataclass, field

from rehearsal.models import Finding, Taken
from rehearsal.ops.changes import Change


@dataclass
class Draft:
    changes: list[Change] = field(default_factory=list)
    forbidden: list[Finding] = field(default_factory=list)
    """What a rule, a policy or a remembered decision does not allow."""
    impossible: list[Finding] = field(default_factory=list)
    """Rows that cannot be moved or restored."""
    notes: list[Finding] = field(default_factory=list)
    takes: list[Taken] = field(default_factory=list)
