"""Writing a plan in a shop with approved triggers, and proving that they did nothing else and that it can be undone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rehearsal.cells import Row
from rehearsal.errors import RehearsalError
from rehearsal.ops.changes import Change
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import Operation, gather
from rehearsal.plans import stale
from rehearsal.plans.body import PlanBody
from rehearsal.plans.checking import verify
from rehearsal.plans.triggers import effects
from rehearsal.runtime import progress
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Rejected
from rehearsal.sources.base.accounting import Planned
from rehearsal.sources.reader import Reader
from rehearsal.wording import listed


class _Written(NamedTuple):
    changes: list[Change]
    """With their rows as the triggers left them."""
    reader: Reader
    """It has repeated the plan's lookups since."""
    logged: dict[str, int]


def write(plan: str, shop: Shop, body: PlanBody, writes: list[Change], before: Reader) -> dict[str, int]:
    """Write and verify the changes, and return how many rows each log gained. All that remains is to commit."""
    session, run = before.session, _Run(plan, shop, body, before)
    done = run.write(writes, before, "")
    if body.kind == "merge":
        progress.report("Trying the undo")
        given_up = {q.conflict.merge for q in body.questions if q.conflict.kind == "irreversible"}
        undoable = [change for change in done.changes if given_up.isdisjoint(change.merges)]
        with session.savepoint(keep=False):
            run.write(effects.reverse(undoable), done.reader, "Its undo would not work. ")
    # No lock keeps a function from being replaced, or a log from getting a trigger.
    if reasons := stale.triggers_changed(body, session):
        raise run.failure(" ".join(reasons))
    run.accounting.seal()
    return done.logged


class _Run:
    def __init__(self, plan: str, shop: Shop, body: PlanBody, reader: Reader) -> None:
        self._plan, self._shop, self._body, self._session = plan, shop, body, reader.session
        self.accounting = reader.session.start_accounting(body.effects)

    def write(self, changes: list[Change], before: Reader, lead: str) -> _Written:
        """Write the changes, or raise if anything happens beyond them and the approved effects."""
        shop, session = self._shop, self._session
        firing = effects.fired(shop.schema, changes)
        rounds = session.writes.split_into_rounds(changes)
        if detoured := _detoured(changes, rounds).intersection(effect.table for effect in firing):
            cause = f"Rows of {listed(sorted(detoured))} that the plan does not show would be written and put back."
            raise self.failure(f"{lead}{cause} {effects.suspects(firing, detoured)}")
        planned: Planned = Counter()
        self.accounting.open()
        with self._naming_triggers(lead, effects.suspects(firing)):
            for part in rounds:
                operations = gather(shop.schema, part)
                for operation in operations:
                    planned[operation.table, operation.action] += operation.size
                for batch in self._batches(operations):
                    execute(session, batch)
            account = self.accounting.close(planned)
        if account.strays:
            causes = listed((f"The table {table} {cause}." for table, cause in account.strays), 5, " ")
            raise self.failure(f"{lead}{causes} {effects.suspects(firing, dict(account.strays))}")
        after = Reader(session)
        separated = effects.separate(
            shop.schema, changes, verify.measure(shop, self._body, changes, before, after)
        )
        if faults := verify.faults(shop, self._body, changes, separated.measured, before, after):
            raise self.failure(f"{lead}{listed(faults, 5, ' ')} {effects.suspects(firing)}")
        return _Written(separated.stored, after, account.logged)

    def _batches(self, operations: list[Operation]) -> Iterator[list[Operation]]:
        if not self.accounting.row_by_row:
            yield operations
            return
        for operation in operations:
            for n in range(operation.size):
                yield [
                    operation._replace(
                        targets=operation.targets[n : n + 1], values=operation.values[n : n + 1]
                    )
                ]

    @contextmanager
    def _naming_triggers(self, lead: str, suspects: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, Rejected) else None
            cause = cause or self.accounting.explain(getattr(error, "orig", error))
            if cause is None:
                raise
            raise self.failure(f"{lead}The database refused it: {cause}. {suspects}") from None

    def failure(self, cause: str) -> RehearsalError:
        return RehearsalError(
            "verification_failed",
            f"Plan {self._plan} was rolled back, and nothing was written. {cause} Correct the trigger, or what "
            "the mapping says of it, and approve it again.",
        )


def _detoured(changes: Sequence[Change], rounds: Sequence[Sequence[Change]]) -> set[str]:
    """The tables in which the rounds write a row that is not among the changes."""
    if len(rounds) == 1:
        return set()
    known: set[tuple[str, Row | None]] = {(change.table, change.before) for change in changes}
    tables: set[str] = set()
    for part in rounds:
        tables.update(step.table for step in part if step.before and (step.table, step.before) not in known)
        known.update((step.table, step.after) for step in part)
    return tables
