"""Kata's cards and reports. `prefix` is how a command starts: `rehearsal kata`, or `/kata`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rehearsal.kata.models import ADOPTED
from rehearsal.render.report import Part, Report
from rehearsal.render.text import cut, moment
from rehearsal.wording import counted, listed

if TYPE_CHECKING:
    from rehearsal.kata.demo import KataDemo
    from rehearsal.kata.models import Backtest, BadLine, Imported, Routine, Run, Saved, Savings, Status

PREFIX = "rehearsal kata"

_EFFECT_STYLES = {"read": "green", "write": "yellow", "external": "red", "unknown": "red"}
_BAD_LINES_SHOWN = 20


def _effect(effect: str) -> Part:
    return effect, _EFFECT_STYLES[effect]


def status(state: "Status", *, prefix: str = PREFIX) -> Report:
    report = Report(prefix)
    held = f"{counted(state.calls, 'call')} from {counted(state.conversations, 'conversation')}"
    report.line(
        ("Kata is recording." if state.enabled else "Kata is not recording.", "bold"), f" It holds {held}."
    )
    report.verbatim(f"Stored in {state.path}")
    report.line(
        "It keeps tool calls and their results, with secrets masked: at most "
        f"{state.max_calls:,} calls, {state.max_bytes // 1_000_000} MB and {state.max_days} days."
    )
    if state.excluded:
        report.line(f"Excluded: {', '.join(state.excluded)}")
    if state.declared:
        report.line("Declared: " + ", ".join(f"{tool} ({effect})" for tool, effect in state.declared.items()))
    return report.hint("To stop", "disable") if state.enabled else report.hint("To start", "enable")


def routines(found: Sequence["Routine"], *, prefix: str = PREFIX) -> Report:
    report = Report(prefix)
    if not found:
        return report.line(
            "No routines. Kata proposes one once the same calls have recurred in three separate "
            "conversations, with different inputs."
        )
    rows: list[list[Part]] = [
        [
            str(routine.number),
            routine.name,
            routine.status,
            _effect(routine.effect),
            _ahead_state(routine),
            f"{routine.evidence.examples:,} ({routine.evidence.confidence:.0%})",
            routine.summary,
        ]
        for routine in found
    ]
    report.table(rows, ["#", "Name", "Status", "Effect", "Ahead", "Seen (confidence)", "Steps"], indent=0)
    first = next((routine for routine in found if routine.status == "candidate"), found[0])
    return report.gap().hint("Read a card", "review", first.number)


def _ahead_state(routine: "Routine") -> str:
    if routine.status == "approved" and routine.read_ahead:
        return "on"
    return "pays" if routine.pays_ahead else ""


def approval(routine: "Routine") -> Report:
    """Return the card of a routine that is about to be approved, with what it would read unasked."""
    report = card(routine, hints=False)
    if not routine.read_ahead:
        return report.gap().line("This approves it as a tool only. It will not read ahead.")
    first, *later = routine.program.steps
    report.heading("What will be read unasked")
    report.line(f"Whenever the agent calls {first.signature}, Kata will also call:", indent=2)
    for step in later:
        report.line(step.signature, indent=4)
    return report.line("The results go to the model, whether or not it would have asked for them.", indent=2)


def _forecast(report: Report, routine: "Routine") -> None:
    if (replay := routine.ahead) is None:
        return
    report.heading("Read-ahead", _ahead_state(routine) or "does not pay").table(
        [
            ["Replayed on", counted(replay.conversations, "conversation")],
            ["Needed", f"{replay.hits:,} of {counted(replay.reads, 'read')}"],
            ["Net saving", f"{counted(replay.requests_saved, 'request')}, {replay.tokens_saved:,} tokens"],
        ]
    )


def card(routine: "Routine", *, prefix: str = PREFIX, hints: bool = True) -> Report:
    """All that a person approves."""
    report, seen = Report(prefix), routine.evidence
    report.heading(
        f"Routine {routine.number}: {routine.name}", f"version {routine.version}, {routine.status}"
    )
    if routine.note:
        report.line((routine.note, "yellow"))
    if routine.decided_by and routine.decided_at:
        report.line(f"Last decided by {routine.decided_by} on {moment(routine.decided_at)}.")
    if routine.replaces:
        report.line(f"It takes the place of {routine.replaces} once approved.")

    report.heading("Why it was proposed").table(
        [
            ["Seen", f"{counted(seen.examples, 'time')} in {counted(seen.conversations, 'conversation')}"],
            ["Held-out fit", f"{seen.held_out_reproduced} of {seen.held_out_tried}"],
            ["Confidence", f"{seen.confidence:.0%}, of {counted(seen.began, 'run')} that began this way"],
            ["Done by hand", f"{counted(seen.requests_saved, 'model request')} between its steps"],
        ]
    )
    report.heading("Steps and data flow")
    for step in routine.steps:
        each = f" for each item of {step.each}" if step.each else ""
        report.line(f"{step.number}. ", (step.tool, "bold"), each, indent=2)
        for name, source in step.arguments.items():
            report.line(f"{name} = {source}", indent=5)
        asks = "; you are asked on every run" if step.asks else ""
        report.line("effect: ", _effect(step.effect), f" ({step.reason}){asks}", indent=5)

    inputs = ", ".join(f"{name} ({' or '.join(types)})" for name, types in routine.program.inputs.items())
    report.gap().table(
        [
            ["Inputs", inputs],
            ["Permitted tools", ", ".join(routine.tools)],
            ["Highest effect", _effect(routine.effect)],
        ],
        indent=0,
    )
    _forecast(report, routine)
    passed = sum(check.passed for check in routine.checks)
    report.heading("Checks", f"{passed} of {len(routine.checks)} passed").table(
        [("pass", "green") if check.passed else ("FAIL", "red"), check.name, check.detail]
        for check in routine.checks
    )
    report.gap().verbatim(f"Digest: {routine.digest}")
    return _next_steps(report.gap(), routine) if hints else report


def _next_steps(report: Report, routine: "Routine") -> Report:
    if routine.status in ("candidate", "suspended", "retired"):
        report.hint("Approve", "approve", routine.number, "as", routine.name)
    if _ahead_state(routine) == "pays" and routine.status in (
        "candidate",
        "approved",
        "suspended",
        "retired",
    ):
        report.hint("Let it read ahead", "approve", routine.number, "--read-ahead")
    if _ahead_state(routine) == "on":
        report.hint("Keep it as a tool only", "approve", routine.number)
    if routine.status == "candidate":
        undeclared = (s.tool for s in routine.program.steps if s.effect == "unknown" and not s.command)
        for tool in dict.fromkeys(undeclared):
            report.hint("If it only reads, first say so", "declare", tool, "read")
        report.hint("Reject for good", "reject", routine.number)
    if routine.status in ADOPTED:
        report.hint("Take out of use", "retire", routine.number)
    return report


def decided(routine: "Routine") -> Report:
    use = f" The agent can call it as {routine.name}." if routine.status == "approved" else ""
    if _ahead_state(routine) == "on":
        use += f" It reads ahead of {routine.program.steps[0].tool}."
    return Report().line(f"Routine {routine.number}, version {routine.version}, is {routine.status}.{use}")


def mention(routine: "Routine", *, prefix: str = PREFIX) -> Report:
    seen = counted(routine.evidence.conversations, "conversation")
    report = Report(prefix).line(f"Kata saw the same routine in {seen}: {routine.summary}.")
    return report.hint("It could be one tool call", "review", routine.number)


def trace(run: "Run") -> Report:
    kind = ", reading ahead" if run.ahead else ""
    report = Report().heading(f"Run {run.id}: {run.name}{kind}", f"{run.status}, {moment(run.at)}")
    for step in run.steps:
        tries = f", {step.attempts} attempts" if step.attempts > 1 else ""
        arguments = cut(json.dumps(step.arguments, ensure_ascii=False), 200)
        outcome = f"  {step.status}, {step.seconds:.2f} s{tries}"
        report.line(f"{step.step}. {step.tool} {arguments}", (outcome, "dim"), indent=2)
        report.line((cut(step.result, 160), "dim"), indent=5)
    return report.line(run.message, indent=2)


def runs(found: Sequence["Run"]) -> Report:
    report = Report()
    for run in found:
        report.add(trace(run))
    return report if found else report.line("No runs are recorded.")


def _saved(saved: "Saved") -> list[str]:
    tokens = "not recorded" if saved.tokens is None else f"{saved.tokens:,}"
    seconds = "not recorded" if saved.seconds is None else f"{saved.seconds:,.1f} s"
    return [f"{saved.calls:,}", f"{saved.requests:,}", tokens, seconds]


def savings(total: "Savings") -> Report:
    if not total.runs:
        return Report().line("No routine has run yet, so nothing is saved.")
    rows = [
        [each.name, f"{each.completed:,} of {each.runs:,}", *_saved(each.saved)] for each in total.routines
    ]
    if len(rows) > 1:
        rows.append(["All", f"{total.completed:,} of {total.runs:,}", *_saved(total.saved)])
    report = Report().heading("Saved on your own runs")
    report.table(rows, ["Routine", "Completed runs", "Calls", "Requests", "Tokens", "Time"], indent=0)
    if total.runs > total.read_ahead.runs:
        note = "As a tool, tokens and time are the medians of the requests that the model made by hand."
        report.gap().line((note, "dim"))
    return report.add(_ahead_savings(total)) if total.read_ahead.runs else report


def _ahead_savings(total: "Savings") -> Report:
    rows = []
    for each in total.routines:
        ahead = each.read_ahead
        if ahead.runs:
            counts = (ahead.reads, ahead.used, ahead.asked_again, ahead.requests, ahead.tokens)
            rows.append([each.name, *(f"{count:,}" for count in counts)])
    report = Report().heading("Of that, by reading ahead")
    report.table(
        rows, ["Routine", "Reads", "Seen used", "Asked again", "Net requests", "Net tokens"], indent=0
    )
    return report.gap().line(
        ("Net figures are estimates, at the rates of the replay that was approved.", "dim")
    )


def _bad_lines(report: Report, lines: Sequence["BadLine"]) -> Report:
    for bad in lines[:_BAD_LINES_SHOWN]:
        report.line((f"Skipped line {bad.line}: it {bad.problem}.", "yellow"))
    if len(lines) > _BAD_LINES_SHOWN:
        report.line((f"And {len(lines) - _BAD_LINES_SHOWN:,} more, which --json lists.", "yellow"))
    return report


def imported(result: "Imported", *, prefix: str = PREFIX) -> Report:
    report = Report(prefix)
    report.line(
        f"Imported {counted(result.calls, 'call')} from {counted(result.conversations, 'conversation')}."
    )
    if result.already_known:
        report.line(f"Already known: {counted(result.already_known, 'conversation')}.")
    if result.dropped:
        report.line((f"The history is full, so its oldest {counted(result.dropped, 'call')} went.", "yellow"))
    _bad_lines(report, result.bad_lines)
    return report.hint("Look for routines", "list") if result.calls else report


def backtest(result: "Backtest") -> Report:
    size = f"{counted(result.conversations, 'conversation')}, {counted(result.requests, 'model request')}"
    report = (
        Report()
        .heading("Backtest", size)
        .table(
            [
                ["Routines", f"{result.routines[0]} and {result.routines[1]}, each tested on the other half"],
                [
                    "Best choice",
                    f"{result.best_choice_percent:.2f}%: {result.saved:,} saved (an upper estimate)",
                ],
                [
                    "Always fired",
                    f"{result.always_fired_percent:.2f}%: {result.fired_saved:,} saved, less "
                    f"{result.diverged:,} of {counted(result.fired, 'run')} that diverged",
                ],
                ["Not known to read", f"{result.diverged_not_read:,} of the calls that diverged"],
            ]
        )
    )
    ahead = result.read_ahead
    report.heading(
        "Read-ahead", f"{ahead.routines[0]} and {ahead.routines[1]} routines paid where they were mined"
    )
    report.table(
        [
            ["Requests saved", f"{ahead.requests_percent:.2f}%: {ahead.requests_saved:,}"],
            ["Tokens saved", f"{ahead.tokens_percent:.2f}%: {ahead.tokens_saved:,}"],
            ["Cost saved, with caching", f"{ahead.cached_cost_percent:.2f}%"],
            ["Needed", f"{ahead.hits:,} of {counted(ahead.reads, 'read')}"],
        ]
    )
    report.line(("This assumes that the model uses every read that it needs. No model was run.", "dim"))
    if ahead.undeclared:
        tools = listed(ahead.undeclared, limit=40)
        report.line((f"Counted as writes: {tools}. Name each that only reads with --read.", "yellow"))
    return _bad_lines(report, result.bad_lines)


def demo(shown: "KataDemo") -> Report:
    report = Report().line(
        "A scripted agent triages a made-up project. No model is called, and nothing is kept."
    )
    for number, calls in enumerate(shown.by_hand, 1):
        cost = f"{counted(len(calls), 'tool call')}, {counted(len(calls) + 1, 'model request')}"
        report.heading(f"Conversation {number}, by hand", cost)
        for call in calls:
            report.line(call, indent=2)
    report.gap().add(card(shown.candidate, hints=False))
    report.heading("Approval", "by the script here, and by a person everywhere else").add(
        decided(shown.approved)
    )
    requests = len(shown.run.steps) + 1 - shown.savings.saved.requests
    report.heading("The same task again", f"1 tool call, {counted(requests, 'model request')}")
    report.line(f"{shown.approved.name}({json.dumps(shown.run.inputs)})", indent=2)
    return report.add(trace(shown.run))


def declared(state: "Status", *, prefix: str = PREFIX) -> Report:
    report = Report(prefix).add(status(state, prefix=prefix)).gap()
    return report.hint("Routines that use the tool get new numbers. To see them", "list")
