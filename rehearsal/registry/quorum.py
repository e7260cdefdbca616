"""How many people must approve a database's plans. Lowering that number takes as many as it asks for.

The number belongs to the database's address. Another name for it, connecting it again, or re-linking its history
elsewhere all leave it in force.
"""

import sqlalchemy as sa

from rehearsal.errors import RehearsalError
from rehearsal.ledger import Ledger, audit, tables
from rehearsal.runtime.actor import Actor
from rehearsal.wording import counted, listed

MOST = 10

_quorums, _requests = tables.quorums, tables.quorum_requests
_NEEDED = sa.select(_quorums.c.approvals).filter_by(identity=sa.bindparam("identity"))


def check(wanted: int | None) -> None:
    if wanted is not None and not 1 <= wanted <= MOST:
        raise RehearsalError("invalid_approvals", f"The number of approvals is from 1 to {MOST}. Correct it.")


def needed(connection: sa.Connection, identity: str) -> int:
    """Return how many people must approve a plan for the database at this address."""
    return connection.scalar(_NEEDED, {"identity": identity}) or 1


def requests(connection: sa.Connection, identity: str) -> dict[str, int]:
    """Return who has asked for a lower number, and for which."""
    query = sa.select(_requests).where(_requests.c.identity == identity).order_by(_requests.c.person)
    return {row.name: row.approvals for row in connection.execute(query)}


def ask(ledger: Ledger, actor: Actor, name: str, identity: str, wanted: int) -> None:
    """Record that this person wants a lower number, and refuse unless enough people have asked for the same."""
    with ledger.write() as connection:
        current = needed(connection, identity)
        if wanted >= current:
            return
        own = {"identity": identity, "person": actor.key}
        connection.execute(_requests.delete().filter_by(**own))
        connection.execute(_requests.insert().values(**own, name=actor.shown, approvals=wanted))
        audit.record(connection, "fewer_approvals_asked", actor, source=name, before=current, after=wanted)
    with ledger.read() as connection:
        _require_agreement(connection, name, identity, wanted)


def change(connection: sa.Connection, actor: Actor, name: str, identity: str, wanted: int) -> None:
    """Set the number. This also ends any requests, so giving the current number withdraws them."""
    current = needed(connection, identity)
    agreed = _require_agreement(connection, name, identity, wanted)
    if wanted != current or requests(connection, identity):
        _store(connection, identity, wanted)
        audit.record(
            connection, "approvals_set", actor, source=name, before=current, after=wanted, asked_by=agreed
        )


def carry_over(connection: sa.Connection, old: str, new: str) -> None:
    """Have a database that is re-linked need at least as many approvals at its new address."""
    if old != new and (current := needed(connection, old)) > needed(connection, new):
        _store(connection, new, current)


def _require_agreement(connection: sa.Connection, name: str, identity: str, wanted: int) -> list[str]:
    current = needed(connection, identity)
    if wanted >= current:
        return []
    agreed = [person for person, number in requests(connection, identity).items() if number == wanted]
    if len(agreed) < current:
        raise RehearsalError(
            "approval_needed",
            f"{name} needs {current} approvals, and so does lowering that number. Asked for {wanted} so far: "
            f"{listed(agreed) or 'nobody'}. {counted(current - len(agreed), 'more person has', 'more people have')} "
            "to ask for the same. No setting was changed.",
        )
    return agreed


def _store(connection: sa.Connection, identity: str, number: int) -> None:
    update = _quorums.update().where(_quorums.c.identity == identity).values(approvals=number)
    if not connection.execute(update).rowcount:
        connection.execute(_quorums.insert().values(identity=identity, approvals=number))
    connection.execute(_requests.delete().where(_requests.c.identity == identity))
