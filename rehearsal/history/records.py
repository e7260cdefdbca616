"""All that the ledger holds about one database, including what it held before the database was moved."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from rehearsal.ledger import audit, tables
from rehearsal.models import Key
from rehearsal.plans import store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.registry import pairs
from rehearsal.registry.context import Context, SourceConfig, connected
from rehearsal.registry.key_map import KeyMap


@dataclass
class _Spell:
    """The events under one name, for as long as it stood for one database."""

    name: str
    database: str | None = None
    with_reasons: list[int] = field(default_factory=list)


class Records:
    """The plans, pairs, key map and events that the ledger files under one database id."""

    def __init__(self, context: Context, connection: sa.Connection, id: str, spells: list[_Spell]) -> None:
        self.id = id
        self._context, self._connection = context, connection
        self.entries = store.entries(connection, tables.plans.c.database == id)
        self.key_map = KeyMap(connection, id).all
        self.pairs = pairs.remembered(connection, id)
        own = [spell for spell in spells if spell.database == id]
        self.names = {spell.name for spell in own}
        """Every name that it has had."""
        self.events = {seq for spell in own for seq in spell.with_reasons}
        """The numbers of its events that hold a reason."""

    def plans(self) -> Iterator[tuple[PlanRow, PlanBody]]:
        for entry in self.entries:
            yield entry, store.body(self._context, self._connection, entry)

    def customers(self) -> dict[Key, set[str]]:
        """Return each customer on record, with the hashes of any details that they have had."""
        people = [person for forward in self.key_map for person in (forward.old, forward.new)]
        people += [person for pair in self.pairs for person in (pair.first, pair.second)]
        known: dict[Key, set[str]] = defaultdict(set)
        for key, hashes in people:
            known[key].update(hashes.split())
        for _, body in self.plans():
            for key, hashes in body.detail_hashes.items():
                known[key].update(hashes.split())
        return dict(known)


def of_source(
    context: Context, connection: sa.Connection, source: SourceConfig
) -> tuple[Records, list[Records]]:
    """Return a source's own records, and those of any database that may be this one at an earlier address.

    A database that is moved and added again gets a new id. An earlier one is a file that has gone, or is
    disconnected and either had this name or was on a server. Only its customers can tell whether it is the same.
    """
    sources, spells = connected(connection), _spells(connection)
    earlier = []
    for row in connection.execute(
        sa.select(tables.databases).where(tables.databases.c.id != source.id)
    ).all():
        is_file = row.dialect == "sqlite"
        disconnected = all(other.id != row.id for other in sources)
        had_the_name = any((spell.database, spell.name) == (row.id, source.name) for spell in spells)
        if (is_file and not Path(row.identity).exists()) or (disconnected and (had_the_name or not is_file)):
            earlier.append(Records(context, connection, row.id, spells))
    return Records(context, connection, source.id, spells), earlier


def _spells(connection: sa.Connection) -> list[_Spell]:
    """Work out which database each event is about. An event has only a name, and names are reused."""
    by_plan = {
        row.id: row.database
        for row in connection.execute(sa.select(tables.plans.c.id, tables.plans.c.database))
    }
    by_address = {row.identity: row.id for row in connection.execute(sa.select(tables.databases))}
    spells: list[_Spell] = []
    current: dict[str, _Spell] = {}
    for event in audit.events(connection):
        if event.source is None:
            continue
        if event.event == "connected" and event.source not in current:
            current[event.source] = _Spell(event.source)
            spells.append(current[event.source])
        # An event of a plan can come after its source was removed.
        spell = current.get(event.source) or _Spell(event.source)
        spell.database = (
            by_plan.get(event.plan or "")
            or spell.database
            or by_address.get(event.details.get("location", ""))
        )
        if event.reason:
            spell.with_reasons.append(event.seq)
            if event.source not in current:
                spells.append(spell)
        if event.event == "removed":
            current.pop(event.source, None)
    for source in connected(connection):
        if source.name in current:
            current[source.name].database = source.id
    return spells
