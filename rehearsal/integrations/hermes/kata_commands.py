"""`/kata`: what only a person may do with routines."""

from functools import partial

from rehearsal.errors import RehearsalError
from rehearsal.integrations.hermes import slash
from rehearsal.integrations.hermes.host import ISOLATED, Host, history_file, is_isolated, workspace_home
from rehearsal.integrations.hermes.routines import TOOLSET, Routines
from rehearsal.integrations.hermes.slash import Command, Line
from rehearsal.kata import Kata
from rehearsal.kata.models import ADOPTED
from rehearsal.kata.routine import toolbox
from rehearsal.render import kata as render
from rehearsal.render.report import Report
from rehearsal.wording import counted

PREFIX = "/kata"
_STORED = "Arguments and results are kept in this profile, with recognised secrets masked."


def run(host: Host, routines: Routines, typed: str) -> str:
    return slash.run(host, PREFIX, typed.strip() or "list", COMMANDS, partial(_act, routines))


def _act(routines: Routines, chosen: Command[Kata], line: Line) -> Report:
    with Kata(workspace_home(), face="hermes") as kata:
        routines.flush()
        routines.sync(kata)
        report = chosen.run(kata, line)
        routines.sync(kata)
        if is_isolated():
            report.gap().line(ISOLATED, " Set it to `in_process` to use them.")
        return report


def _list(kata: Kata, _: Line) -> Report:
    found = kata.discover() + kata.routines(*ADOPTED)
    report = render.routines(found, prefix=PREFIX).gap().add(_status(kata))
    return report.add(Report(PREFIX).hint("Every command", "help"))


def _status(kata: Kata, _: Line | None = None) -> Report:
    return render.status(kata.status(), prefix=PREFIX)


def _enable(kata: Kata, line: Line) -> Report:
    details = Report().line(f"This covers every conversation of the profile, on any platform. {_STORED}")
    line.confirm("Record the agent's tool calls?", details, "Start recording")
    kata.enable()
    return _status(kata)


def _disable(kata: Kata, _: Line) -> Report:
    kata.disable()
    return _status(kata)


def _exclude(kata: Kata, line: Line) -> Report:
    kata.exclude(line.words[0])
    return _status(kata)


def _include(kata: Kata, line: Line) -> Report:
    line.confirm(f"Record {line.words[0]} again?", Report().line(_STORED), "Record it")
    kata.include(line.words[0])
    return _status(kata)


def _declare(kata: Kata, line: Line) -> Report:
    tool, effect = line.words
    if not is_isolated():
        toolbox.require_known(tool, line.host.tool_schemas(but=TOOLSET))
    details = Report().line(
        "A routine makes read and write calls without asking you, and asks before each external one. "
        "Routines whose effect this changes will need approval again."
    )
    line.confirm(f"Declare that the effect of {tool} is {effect}?", details, "Declare")
    kata.declare(tool, effect=effect)
    return render.declared(kata.status(), prefix=PREFIX)


def _import(kata: Kata, line: Line) -> Report:
    path = line.path(line.subject) if line.subject else history_file()
    line.confirm(f"Import the past tool calls in {path}?", Report().line(_STORED), "Import")
    return render.imported(kata.import_history(path), prefix=PREFIX)


def _forget(kata: Kata, line: Line) -> Report:
    whose = f"conversation {line.subject}" if line.subject else "every conversation"
    line.confirm(f"Erase what Kata recorded of {whose}?", Report(), "Erase")
    return Report().line(
        f"Forgot {counted(kata.forget(line.subject or None), 'call')}. Approved routines stay."
    )


def _review(kata: Kata, line: Line) -> Report:
    return render.card(kata.routine(line.words[0]), prefix=PREFIX)


def _approve(kata: Kata, line: Line) -> Report:
    ahead = "--read-ahead" in line.options
    match line.words:
        case [reference]:
            found = kata.approvable(reference, read_ahead=ahead)
        case [reference, "as", name]:
            found = kata.approvable(reference, name=name, read_ahead=ahead)
        case _:
            raise RehearsalError("usage", f"Name it like this: {PREFIX} approve 1 as triage")
    if found.name in line.host.loop_tools():
        raise RehearsalError("name_taken", f"{found.name} is a tool's name already. Choose another.")
    question = f"Approve routine {found.number} as {found.name}{', reading ahead unasked' if ahead else ''}?"
    line.confirm(question, render.approval(found), "Approve", found.digest)
    approved = kata.approve(found.number, digest=found.digest, by=line.by, name=found.name, read_ahead=ahead)
    return render.decided(approved).line(
        "Until Hermes rebuilds its tool list, calling it goes through kata_run."
    )


def _reject(kata: Kata, line: Line) -> Report:
    found = kata.routine(line.words[0])
    line.confirm(
        f"Reject routine {found.number} for good?", Report().line(found.summary), "Reject", found.digest
    )
    return render.decided(kata.reject(found.number, by=line.by, reason=line.options.get("--reason")))


def _retire(kata: Kata, line: Line) -> Report:
    found = kata.routine(line.words[0])
    line.confirm(f"Take {found.name} out of use?", Report().line(found.summary), "Retire", found.digest)
    return render.decided(kata.retire(found.number, by=line.by, reason=line.options.get("--reason")))


def _runs(kata: Kata, line: Line) -> Report:
    return render.runs(kata.runs(line.subject or None, limit=10))


def _savings(kata: Kata, _: Line) -> Report:
    return render.savings(kata.savings())


_WHO = "[--by NAME] [--reason TEXT]"
COMMANDS: dict[str, Command[Kata]] = {
    "list": Command("list", "Look for routines, and list them. /kata alone does the same.", _list),
    "status": Command("status", "Whether Kata records, what it holds, and where.", _status),
    "enable": Command("enable", "Start recording tool calls.", _enable),
    "disable": Command("disable", "Stop recording.", _disable),
    "exclude": Command("exclude TOOL", "Never store a tool's payloads. * is a wildcard.", _exclude, (1, 1)),
    "include": Command("include TOOL", "Withdraw an exclusion.", _include, (1, 1)),
    "declare": Command("declare TOOL read|write|external", "Say what a tool does.", _declare, (2, 2)),
    "import": Command("import [FILE]", "Learn from this profile's history, or a file's.", _import, (0, 100)),
    "forget": Command("forget [CONVERSATION]", "Erase what was recorded.", _forget, (0, 1)),
    "review": Command("review ROUTINE", "A routine's card.", _review, (1, 1)),
    "approve": Command(
        "approve ROUTINE [as NAME] [--read-ahead] [--by NAME]",
        "Make a routine a tool, and let it read ahead.",
        _approve,
        (1, 3),
    ),
    "reject": Command(f"reject ROUTINE {_WHO}", "Refuse a candidate for good.", _reject, (1, 1)),
    "retire": Command(f"retire ROUTINE {_WHO}", "Take a routine out of use.", _retire, (1, 1)),
    "runs": Command("runs [ROUTINE]", "The traces of the latest runs.", _runs, (0, 1)),
    "savings": Command("savings", "The calls, requests, tokens and time that your runs saved.", _savings),
}
