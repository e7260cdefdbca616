"""The façade that every face calls."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self

from rehearsal import models
from rehearsal.arguments import checked, one_of
from rehearsal.errors import RehearsalError
from rehearsal.finder import browse, find, guests
from rehearsal.history import erase, export, prune, trail
from rehearsal.history.export import Format
from rehearsal.ledger import audit
from rehearsal.models import Effects, Event, Key, Page, Plan, Source, Verdict
from rehearsal.paging import check_page, paged
from rehearsal.plans import apply, listing, propose, recover, resolve, views
from rehearsal.plans.review import cards
from rehearsal.proposal import Proposal
from rehearsal.registry import connect, pairs, samples
from rehearsal.registry.connect import Location
from rehearsal.registry.context import Context
from rehearsal.rules import Rule
from rehearsal.runtime.actor import Face, refuse_model
from rehearsal.runtime.home import Home


def _record_refusal(method: str, arguments: Mapping[str, Any], error: RehearsalError) -> None:
    """Put a wrongly typed request on record like any other refusal, if it is one that somebody signs."""
    if "by" in arguments:
        about = {"plan": arguments.get("plan"), "source": arguments.get("name")}
        with arguments["self"]._context.acting(method, **about, person=False):
            raise error


@checked(on_refusal=_record_refusal)
class Workspace:
    """A folder that holds the connected sources, their plans and the audit trail.

    `rules` run beside each source's own packs. `face` goes into the audit trail, and the face `tool`
    can only look and propose. A plan's id can be shortened to any unique prefix. Safe to share
    between threads.

    `ledger`, or else `REHEARSAL_LEDGER`, is the URL of a team's ledger on PostgreSQL. The folder then holds
    only this machine's copies and caches, a person is their database role, and `by` is only a label.
    """

    def __init__(
        self,
        home: Location,
        *,
        rules: Iterable[Rule | type[Rule]] = (),
        face: Face = "api",
        ledger: str | None = None,
    ) -> None:
        one_of("face", face, Face)
        if ledger is None:
            ledger = os.environ.get("REHEARSAL_LEDGER") or None
        self._context = Context(Home(home), rules, face, ledger)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.ledger.close()

    @property
    def home(self) -> Path:
        return self._context.home.path

    @property
    def role(self) -> str | None:
        """Who a shared ledger's server says that you are. None on a local ledger, where names are only typed."""
        return self._context.ledger.role

    # Sources

    def connect(
        self,
        name: str,
        source: Location,
        *,
        mapping: Location | Mapping[str, Any] | None = None,
        scope: str | None = None,
        rules: Location | Iterable[Location] = (),
        allow_inert: bool = False,
        allow_effects: bool | Callable[[Effects], bool] = False,
        password_env: str | None = None,
        approvals: int | None = None,
        profile: Location | Mapping[str, Any] | None = None,
        by: str | None = None,
    ) -> Source:
        """Check a database, given as a path or a SQLAlchemy URL, and remember it as `name`.

        `password_env` names the environment variable that holds a server's password. `approvals` is how many
        different people must approve each plan. Lowering it takes as many, each asking for the same number.
        `allow_effects` approves the triggers that are there now. It may be a function, which is shown them first
        and returns whether to. `profile` is a shipped profile's name, a file, `"none"` or, as at first, `"auto"`.
        """
        options = connect.Options(
            source,
            mapping,
            scope,
            rules,
            allow_inert,
            password_env,
            approvals=approvals,
            allow_effects=allow_effects,
            profile=profile,
        )
        with self._context.acting("connect", by) as actor:
            return connect.connect(self._context, actor, name, options)

    def configure(
        self,
        name: str,
        *,
        source: Location | None = None,
        mapping: Location | Mapping[str, Any] | None = None,
        scope: str | None = None,
        rules: Location | Iterable[Location] | None = None,
        allow_inert: bool | None = None,
        allow_effects: bool | Callable[[Effects], bool] | None = None,
        password_env: str | None = None,
        approvals: int | None = None,
        profile: Location | Mapping[str, Any] | None = None,
        forget_answers: bool = False,
        by: str | None = None,
    ) -> Source:
        """Change what is given and keep the history. `source` re-links a database that has moved."""
        options = connect.Options(
            source,
            mapping,
            scope,
            rules,
            allow_inert,
            password_env,
            approvals=approvals,
            allow_effects=allow_effects,
            profile=profile,
        )
        with self._context.acting("configure", by, source=name) as actor:
            return connect.configure(self._context, actor, name, options, forget_answers=forget_answers)

    def remove(self, name: str, *, by: str | None = None) -> None:
        """Disconnect a source. Its history stays, and is its own again if it is connected again."""
        with self._context.acting("remove", by, source=name) as actor:
            connect.remove(self._context, actor, name)

    def sources(self) -> list[Source]:
        return [source.view() for source in self._context.sources()]

    def sample(self) -> Source:
        """Make and connect a fresh synthetic shop. It never replaces an earlier one."""
        return samples.create(self._context, self._context.actor())

    def simulate_order(self, name: str, customer: Key) -> None:
        """Let an order arrive in a sample shop. Refused for any other source."""
        with self._context.acting("simulate_order", source=name):
            samples.simulate_order(self._context, name, customer)

    # Looking

    def inspect(self, name: str) -> models.Inspection:
        return browse.inspect(self._context, name)

    def customers(
        self,
        name: str,
        *,
        search: str | None = None,
        keys: Sequence[Key] | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> Page[models.Customer]:
        """Those with `keys`, in that order; or else all, or those whose details contain `search`, by key."""
        return browse.customers(self._context, name, search, keys, offset, limit)

    def find(self, name: str) -> Sequence[models.Group]:
        """Groups of duplicates, likely ones first and then by score, computed once for each state of the source."""
        return find.find(self._context, name)

    def candidates(
        self, name: str, *, tier: models.Tier | None = None, offset: int = 0, limit: int = 20
    ) -> Page[models.Candidate]:
        """A page of `find`, with each group's customers and the conflicts that merging them would raise."""
        tier = None if tier is None else one_of("tier", tier, models.Tier)
        return browse.candidates(self._context, name, tier, offset, limit)

    def found_sheet(self, name: str) -> str:
        """The groups as CSV that a person can edit and then propose."""
        return find.sheet(self._context, name)

    def guest_orders(self, name: str, *, offset: int = 0, limit: int = 50) -> Page[models.FoundClaim]:
        """The customers whose email is on orders without an owner, by key. No order is in two items."""
        return guests.page(self._context, name, offset, limit)

    # Proposing and reading plans

    def propose(self, name: str, proposal: Proposal | Mapping[str, Any], *, by: str | None = None) -> Plan:
        """Rehearse the merges and claims on a copy, and record the plan."""
        with self._context.acting("propose", by, source=name, person=False) as actor:
            return propose.propose(self._context, actor, name, proposal)

    def propose_found(self, name: str, *, by: str | None = None) -> Plan:
        """Rehearse the `likely` groups."""
        return self.propose(name, find.proposal(self._context, name), by=by)

    def propose_guest_orders(self, name: str, *, doubtful: bool = False, by: str | None = None) -> Plan:
        """Rehearse claims of the `guest_orders` that raise no question, or with `doubtful` of them all."""
        with self._context.acting("propose", by, source=name, person=False) as actor:
            proposal, notes = guests.proposal(self._context, name, doubtful=doubtful)
            return propose.propose(self._context, actor, name, proposal, notes)

    def refresh(self, plan: str, *, by: str | None = None) -> Plan:
        """Rehearse again, keeping each decision whose evidence is unchanged."""
        with self._context.acting("refresh", by, plan=plan, person=False) as actor:
            return resolve.refresh(self._context, actor, plan)

    def undo(self, plan: str, *, merges: Sequence[Key] | None = None, by: str | None = None) -> Plan:
        """Rehearse the reverse of an applied plan, or of these customers' merges and claims in it."""
        with self._context.acting("undo", by, plan=plan) as actor:
            return propose.undo(self._context, actor, plan, merges)

    def plan(self, plan: str) -> Plan:
        """The plan as it stands. One that is still open is compared with its source, and may turn stale."""
        return views.current(self._context, plan)

    def plans(
        self,
        name: str | None = None,
        *,
        status: Sequence[models.Status] | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> Page[models.PlanSummary]:
        """Newest first, from the ledger alone: `plan` and `apply` are what notice a changed source."""
        status = None if status is None else [one_of("status", s, models.Status) for s in status]
        return listing.plans(self._context, name, status, offset, limit)

    def waiting(
        self, name: str | None = None, *, by: str | None = None, offset: int = 0, limit: int = 50
    ) -> Page[models.PlanSummary]:
        """The plans that wait for you: to decide, to approve, or with enough approvals to apply."""
        return listing.waiting(self._context, by, name, offset, limit)

    def merges(self, plan: str, *, offset: int = 0, limit: int = 50) -> Page[models.MergeInfo]:
        return views.merges(self._context, plan, offset, limit)

    def claims(self, plan: str, *, offset: int = 0, limit: int = 50) -> Page[models.ClaimInfo]:
        """The guest orders that a plan gives to each customer. Its claims go by those customers' keys, as merges do."""
        return views.claims(self._context, plan, offset, limit)

    def changes(
        self,
        plan: str,
        *,
        table: str | None = None,
        merge: Key | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> Page[models.RowChange]:
        """The measured row changes: all, a table's, or those of the merge that a customer is in."""
        return views.changes(self._context, plan, table, merge, offset, limit)

    def discarded(self, plan: str, *, offset: int = 0, limit: int = 50) -> Page[models.Discarded]:
        return views.discarded(self._context, plan, offset, limit)

    def replaced(self, plan: str, *, offset: int = 0, limit: int = 50) -> Page[models.Replaced]:
        """The kept customers' values that the plan changes, whether by a take, a decision or a policy."""
        return paged(list(cards.load(self._context, plan).plan.replaced()), offset, limit)

    def card(self, plan: str, merge: Key | None, *, leave_out: Sequence[Key] = ()) -> models.Card:
        """The merge that a customer is in, as it would be without `leave_out`: its fields and its open conflicts.

        With None, the conflicts that belong to no merge.
        """
        return cards.load(self._context, plan).card(merge, leave_out)

    # Deciding

    def resolve(
        self,
        plan: str,
        answers: Mapping[str, str],
        *,
        by: str,
        reason: str,
        save: bool = False,
        cards: Sequence[models.CardChoices] = (),
    ) -> Plan:
        """Answer conflicts by id and accept `cards`, making one new plan. `different` is open to any pair in a merge.

        `save` also writes `value` and `collision` answers into the source's mapping.
        """
        with self._context.acting("resolve", by, plan=plan, named=True) as actor:
            return resolve.answer(self._context, actor, plan, answers, reason, save=save, cards=cards)

    def preview(
        self,
        plan: str,
        answers: Mapping[str, str],
        *,
        save: bool = False,
        cards: Sequence[models.CardChoices] = (),
    ) -> models.Preview:
        """What `resolve` would change with these arguments. It is rehearsed, and nothing is recorded."""
        return resolve.preview(self._context, plan, answers, cards, save=save)

    def resolve_all(
        self,
        plan: str,
        choice: str,
        *,
        kind: str | None = None,
        table: str | None = None,
        column: str | None = None,
        by: str,
        reason: str,
        save: bool = False,
    ) -> Plan:
        """Give one answer to each matching conflict that offers it. `access` conflicts are skipped."""
        with self._context.acting("resolve", by, plan=plan, named=True) as actor:
            answers = resolve.matching(self._context, plan, choice, kind, table, column)
            return resolve.answer(self._context, actor, plan, answers, reason, save=save)

    def drop(self, plan: str, customers: Sequence[Key], *, by: str, reason: str) -> Plan:
        """Take the merges that these customers are in out of the plan."""
        with self._context.acting("drop", by, plan=plan, named=True) as actor:
            return resolve.drop(self._context, actor, plan, customers, reason)

    def set_aside(self, plan: str, *, by: str, reason: str) -> Plan:
        """Drop every merge that is undecided or blocks the plan, so that the rest can be applied."""
        with self._context.acting("set_aside", by, plan=plan, named=True) as actor:
            return resolve.drop(self._context, actor, plan, resolve.unsettled(self._context, plan), reason)

    def withdraw(self, plan: str, decisions: Sequence[str], *, by: str, reason: str) -> Plan:
        """Take decisions back, each named by its `conflict`, making one new plan."""
        with self._context.acting("withdraw", by, plan=plan, named=True) as actor:
            return resolve.withdraw(self._context, actor, plan, decisions, reason)

    def discard(self, plan: str, *, by: str, reason: str) -> Plan:
        """Close a plan that was never applied. It stays on record, and so do the pairs and answers that it saved."""
        with self._context.acting("discard", by, plan=plan, named=True) as actor:
            return resolve.discard(self._context, actor, plan, reason)

    def pairs(self, name: str) -> list[models.Pair]:
        return pairs.listing(self._context, name)

    def mark_different(self, name: str, first: Key, second: Key, *, by: str, reason: str) -> None:
        with self._context.acting("mark_different", by, source=name, named=True) as actor:
            pairs.mark_apart(self._context, actor, name, [first], [second], reason)

    def withdraw_different(self, name: str, first: Key, second: Key, *, by: str, reason: str) -> None:
        with self._context.acting("withdraw_different", by, source=name, named=True) as actor:
            pairs.withdraw(self._context, actor, name, (first, second), reason)

    def approve(self, plan: str, *, digest: str, by: str, reason: str | None = None) -> Plan:
        """Approve a ready plan whose full digest is `digest`, without applying it. A person counts once."""
        with self._context.acting("approve", by, plan=plan, named=True) as actor:
            return apply.approve(self._context, actor, plan, digest, reason)

    # Writing

    def apply(self, plan: str, *, digest: str, by: str, reason: str | None = None) -> models.Receipt:
        """Apply a ready plan whose full digest is `digest`, in one verified transaction.

        This is an approval too. If more are needed, it stays on record and the error code is `approval_needed`.
        The error code `receipt_not_recorded` means that the merge did commit, and `outcome_unknown`
        that it may have. After any other error nothing was written.
        """
        with self._context.acting("apply", by, plan=plan, named=True) as actor:
            return apply.apply(self._context, actor, plan, digest, reason)

    def interrupted(self) -> list[models.PlanSummary]:
        """The plans that wait for `recover` or `settle`. An application still running is not one."""
        return recover.interrupted(self._context)

    def recover(self) -> list[models.Recovery]:
        """Settle interrupted applications from what their sources hold. Nothing is replayed."""
        with self._context.acting("recover") as actor:
            return recover.recover(self._context, actor)

    def settle(self, plan: str, outcome: Literal["applied", "not_applied"], *, by: str, reason: str) -> Plan:
        """Record a person's finding on an `uncertain` plan. The source is not written."""
        with self._context.acting("settle", by, plan=plan, named=True) as actor:
            return recover.settle(self._context, actor, plan, outcome, reason)

    # The record

    def audit(
        self,
        *,
        plan: str | None = None,
        source: str | None = None,
        customer: Key | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        offset: int = 0,
        limit: int | None = None,
        newest_first: bool = False,
    ) -> Iterator[Event]:
        """Audit events. Those of a plan include its earlier revisions and its undos."""
        plans = None if plan is None else trail.lineage(self._context, plan)
        trail.require_source(self._context, source)
        customer = trail.recorded_key(self._context, source, customer)
        check_page(offset, limit or 0)

        def events() -> Iterator[Event]:
            with self._context.ledger.read() as connection:
                yield from audit.events(
                    connection, plans=plans, source=source, customer=customer, since=since, until=until,
                    offset=offset, limit=limit, newest_first=newest_first,
                )  # fmt: skip

        return events()

    def verify_audit(self) -> Verdict:
        with self._context.ledger.read() as connection:
            return audit.verify(connection)

    def approvals(
        self,
        *,
        plan: str | None = None,
        source: str | None = None,
        customer: Key | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        format: Format = "json",
    ) -> str:
        """One row for each applied merge: who proposed, decided and approved it, why, and any undo."""
        return trail.approvals(self._context, plan, source, customer, since, until, format)

    def export(self, plan: str, what: Literal["report", "diff"], *, format: Format = "json") -> str:
        return export.plan(self._context, plan, what, format)

    def key_map(self, name: str, *, format: Format = "json") -> str:
        """Where each removed key went, through any later merges and without the undone ones."""
        return export.key_map(self._context, name, format)

    def move_ledger(self, *, by: str | None = None) -> Verdict:
        """Copy this folder's own ledger into the shared one, which must be empty. The original is not changed."""
        from rehearsal.ledger.move import move

        # A refusal is not put on record, because the shared ledger would then no longer be empty.
        refuse_model(self._context.face)
        return move(self._context.home, self._context.ledger, self._context.actor(by))

    def prune(self, older_than: timedelta) -> int:
        """Delete old plans that were never applied, and say how many."""
        with self._context.acting("prune") as actor:
            return prune.prune(self._context, actor, older_than)

    def erase(self, name: str, customer: Key, *, by: str, dry_run: bool = False) -> models.Erasure:
        """Erase what the workspace stores about a customer. Their merges can no longer be undone.

        `dry_run` only says what would go. A key that matches nobody, or nothing stored, is refused.
        """
        with self._context.acting("erase", by, source=name, named=True) as actor:
            if dry_run:
                return erase.preview(self._context, name, customer)
            return erase.erase(self._context, actor, name, customer)
