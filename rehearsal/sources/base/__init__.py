"""What every dialect provides, and the parts of it that plain SQL does the same everywhere.

A `Database` opens a `Session`, which is one transaction. A session has a part for each job: `Values`, `Reads`
and `Writes`. A `Copy` is the private place where a plan is rehearsed.
"""

from rehearsal.sources.base.database import Copy, CopyOptions, Database, Difference, NeedsWholeCopy, Survey
from rehearsal.sources.base.reads import Reads, Tally
from rehearsal.sources.base.session import Session
from rehearsal.sources.base.values import Expression, Values
from rehearsal.sources.base.writes import Rejected, Writes

__all__ = [
    "Copy",
    "CopyOptions",
    "Database",
    "Difference",
    "Expression",
    "NeedsWholeCopy",
    "Reads",
    "Rejected",
    "Session",
    "Survey",
    "Tally",
    "Values",
    "Writes",
]
