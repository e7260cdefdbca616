"""The demonstration: real plans on a fresh sample shop, with a commentary."""

import sys
from collections.abc import Mapping
from typing import Any

from rehearsal.cli import context
from rehearsal.cli.apply import phrase
from rehearsal.errors import RehearsalError
from rehearsal.models import Plan, Receipt
from rehearsal.render import conflicts, sections
from rehearsal.render import plan as render
from rehearsal.render.report import Report
from rehearsal.render.text import cell
from rehearsal.shop import sample
from rehearsal.workspace import Workspace

_STEPS = 5


class Walkthrough:
    """Runs the demonstration. It touches only its own sample, which is why it may answer for itself."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._attended = context.at_terminal() and sys.stdout.isatty() and not context.settings.json
        self._by = context.person(None) if self._attended else "demo"
        self._shop = workspace.sample()
        self._step = 0

    def run(self) -> dict[str, object]:
        self._introduce()
        blocked = self._delete_only()
        flagged = self._move_orders()
        ready = self._decide(flagged)
        receipt = self._apply(ready)
        stale = self._arrive_late()
        self._conclude(ready, stale)
        plans = {"blocked": blocked, "flagged": flagged, "decided": ready, "stale": stale}
        return {"source": self._shop, "attended": self._attended, "plans": plans, "receipt": receipt}

    def _introduce(self) -> None:
        report = Report().line(
            ("Rehearsal", "bold"), ": merge duplicate customers without trusting the proposer."
        )
        report.gap().verbatim(
            "A fresh synthetic shop, ", (self._shop.name, "bold"), f": {self._shop.location}"
        )
        rows = [
            [str(one.key), *(cell(one.values[name]) for name in ("name", "email", "phone")), str(one.orders)]
            for one in self._workspace.customers(self._shop.name).items
        ]
        report.gap().table(rows, ["id", "name", "email", "phone", "orders"]).gap()
        report.line("An agent has been asked to clean up the duplicates. It can propose, and nothing more.")
        if not self._attended:
            unattended = "There is no terminal, so the demo answers for itself, on this sample only."
            report.gap().line((unattended, "yellow"))
        context.say(report)

    def _delete_only(self) -> Plan:
        self._begin("The agent proposes to delete the duplicates", "Rehearsal tries that on a private copy.")
        plan = self._propose(sample.DELETION_ONLY)
        report = render.heading(plan).add(render.checks(plan, passed=False))
        self._tell(report, "Those orders would have lost their customer. The shop itself was never touched.")
        return plan

    def _move_orders(self) -> Plan:
        self._begin("It tries again, moving the orders first", "The same three merges, done properly.")
        plan = self._propose(sample.WITH_ORDERS)
        report = render.heading(plan).add(render.checks(plan, passed=False)).gap()
        for conflict in plan.conflicts:
            report.add(conflicts.conflict(conflict))
        self._tell(report, "Every order would survive. But 3 and 4 share nothing except a name.")
        return plan

    def _decide(self, plan: Plan) -> Plan:
        self._begin("A person decides", "No tool lets the agent answer this.", pause=False)
        question = 'Are 3 and 4 the "same" person or "different" people?'
        choice = "different"
        if self._attended:
            while True:
                choice = context.ask(f"{question} [different]").lower() or "different"
                if choice in plan.conflicts[0].choices:
                    break
                context.note("That is not one of the choices.")
        else:
            context.say(
                Report().line(f"{question} ", (choice, "bold"), (" (answered by the demo)", "yellow"))
            )
        revised = self._workspace.resolve(
            plan.id, {"3:4": choice}, by=self._by, reason="Answered in the demo"
        )
        page = self._workspace.changes(revised.id)
        report = Report().line().add(render.heading(revised)).add(sections.section(revised, "changes", page))
        kept = "3 and 4 are kept separate, in this plan and in every later one."
        moral = kept if choice == "different" else "Your call is on record, and an undo can reverse it."
        self._tell(report, f"{moral} These row changes were measured on the copy.")
        return revised

    def _apply(self, plan: Plan) -> Receipt:
        self._begin("A person approves exactly that", "The digest covers every row above.", pause=False)
        context.say(Report().verbatim("Digest: ", (plan.digest, "bold")))
        if self._attended:
            while context.ask(f'Type "{phrase(plan)}" to go ahead (Ctrl-C stops):') != phrase(plan):
                context.note("Anything else writes nothing.")
        else:
            context.say(Report().line((phrase(plan), "bold"), (" (confirmed by the demo)", "yellow")))
        before = self._workspace.inspect(self._shop.name).totals
        receipt = self._workspace.apply(plan.id, digest=plan.digest, by=self._by)
        after = self._workspace.inspect(self._shop.name).totals
        report = (
            Report().line().add(render.receipt(receipt, undoable=False)).add(render.totals(before, after))
        )
        if (before.orders, before.revenue) != (after.orders, after.revenue):
            raise RehearsalError(
                "demo_failed", "The sample's orders changed. Did something else write to it?"
            )
        self._tell(report, "Counted again in the shop itself: every order and every cent is intact.")
        return receipt

    def _arrive_late(self) -> Plan:
        self._begin("An order arrives at the worst moment", "The agent proposes one more merge: 8 into 7.")
        plan = self._propose(sample.LAST_PAIR)
        self._workspace.simulate_order(self._shop.name, 8)
        late = "While it waits for approval, customer 8 places an order. The demo then tries to apply it."
        context.say(render.heading(plan).gap().line(late).line())
        try:
            self._workspace.apply(plan.id, digest=plan.digest, by="demo")
        except RehearsalError as error:
            refusal = Report().line(("Refused: ", "bold red"), error.for_commands(context.prefix()))
        else:
            raise RehearsalError("demo_failed", "A stale plan was applied to the sample. Please report this.")
        self._tell(refusal, "What is applied is always what was approved, or nothing.")
        return self._workspace.plan(plan.id)

    def _conclude(self, applied: Plan, stale: Plan) -> None:
        report = Report(context.prefix()).line().line(("Your turn", "bold"))
        report.hint("Rehearse the stale plan again", "refresh", stale.id, indent=2)
        report.hint("Undo the merges", "undo", applied.id, indent=2)
        report.hint("See who did what", "audit", "--source", self._shop.name, indent=2)
        context.say(report.hint("Connect your own database", "add", "shop.sqlite", indent=2))

    def _begin(self, title: str, lead: str, *, pause: bool = True) -> None:
        self._step += 1
        if self._attended and pause:
            context.note("")
            context.ask("Press Enter to go on.")
        banner = (f" {self._step}/{_STEPS} ", "bold reverse")
        context.say(Report().line().line(banner, (f" {title}", "bold")).line((lead, "dim")).line())

    def _propose(self, proposal: Mapping[str, Any]) -> Plan:
        with context.working("Rehearsing"):
            return self._workspace.propose(self._shop.name, proposal, by="demo agent")

    def _tell(self, report: Report, moral: str) -> None:
        context.say(report.gap().line((f"=> {moral}", "bold cyan")))
