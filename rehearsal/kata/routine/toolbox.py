"""What Kata knows of the tools: their schemas, their effects, and those that no routine may call."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from rehearsal.errors import RehearsalError
from rehearsal.kata.models import Routine, ToolSchema
from rehearsal.kata.routine import shell
from rehearsal.kata.routine.bindings import Const
from rehearsal.kata.routine.program import EFFECTS, Effect, Program, Step
from rehearsal.kata.routine.shapes import split_call

OWN_TOOLS = ("rehearsal_*", "kata_*")
# A bridge calls whichever tool its arguments name.
_BRIDGES = ("tool_call",)
_SHELLS = ("terminal", "bash", "shell", "run_command", "run_shell", "execute_bash", "execute_command")
_KNOWN: dict[str, tuple[Effect, str]] = {
    "read_file": ("read", "it reads a file"),
    "search_files": ("read", "it searches files"),
    "skill_view": ("read", "it reads a skill"),
    "skills_list": ("read", "it lists skills"),
    "write_file": ("write", "it writes a file"),
    "patch": ("write", "it edits files"),
    "web_search": ("external", "it sends a query to a search service"),
    "web_extract": ("external", "it fetches web pages"),
    "send_message": ("external", "it sends a message"),
}
_UNDECLARED: tuple[Effect, str] = ("unknown", "nobody has declared what this tool does")
_OWN_COMMAND = re.compile(r"(?i)\b(rehearsal|kata)\b")
_DECISION = re.compile(r"(?i)\b(approve|apply|resolve|undo|recover|reject|retire|declare)\b")
_SOUNDS_LIKE_READ = re.compile(
    r"(^|[_.-])(?i:get|list|find|search|read|lookup|fetch|show|view|describe|retrieve|inspect|count)([_A-Z-]|$)"
)


def matches(tool: str, patterns: Iterable[str]) -> bool:
    """Whether a tool's name is one of the patterns, in which `*` is a wildcard."""
    return any(tool == pattern or fnmatchcase(tool, pattern) for pattern in patterns)


def require_known(tool: str, known: Collection[str]) -> None:
    """Refuse a name that is not one of the tools', and suggest the nearest that are."""
    if tool not in known:
        near = " or ".join(get_close_matches(tool, known))
        advice = f"Did you mean {near}?" if near else "Give the name that a routine's card shows."
        raise RehearsalError(
            "unknown_tool", f"No tool that a routine can call is named {tool[:200]}. {advice}"
        )


def forbidden(step: Step, arguments: Mapping[str, Any]) -> str | None:
    """Return why a routine may never make this call, or None. Deciding is a person's work."""
    if matches(step.tool, OWN_TOOLS + _BRIDGES):
        return f"a routine may not call {step.tool}"
    if step.command and step.effect == "read":
        return None
    if step.command or step.asks or "code" in arguments:
        text = " ".join(map(str, arguments.values()))
        if _OWN_COMMAND.search(text) and _DECISION.search(text):
            return "a routine may not approve, apply or decide anything"
    return None


def is_risky(step: Step) -> bool:
    """Whether a wrong call could do harm. A name only ever decides what is proposed, never what is asked."""
    return step.effect != "read" and not (step.effect == "unknown" and _SOUNDS_LIKE_READ.search(step.tool))


@dataclass(frozen=True)
class Toolbox:
    """The tools' schemas and effects, from the host, the history and a person's declarations."""

    declared: Mapping[str, Effect] = field(default_factory=dict)
    host: Mapping[str, dict[str, Any]] | None = None
    """Each tool's parameters; None where no host has listed its tools."""
    shown: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    """The parameters that the history shows."""
    routines: Collection[str] = ()

    def schema(self, tool: str) -> ToolSchema | None:
        """Return a tool's schema, or None if the tool is unknown or is itself a routine."""
        known = self.shown if self.host is None else self.host
        if tool not in known or tool in self.routines:
            return None
        return ToolSchema(origin="history" if self.host is None else "host", parameters=known[tool])

    def schemas(self, program: Program) -> dict[str, ToolSchema]:
        return {tool: schema for tool in program.tools if (schema := self.schema(tool))}

    def changed(self, tool: str, pinned: ToolSchema) -> bool:
        """Whether a tool's schema differs from the one that a routine was validated against."""
        now = self.schema(tool)
        if now is None:
            return False
        if pinned.origin == "host":
            return now != pinned
        # A history shows only part of a schema, so only a contradiction is a change.
        before, after = pinned.parameters, now.parameters
        lost = "properties" in after and set(before["required"]) - set(after["properties"])
        return bool(lost or set(after.get("required", ())) - set(before["properties"]))

    def classify(self, step: Step) -> tuple[Effect, str]:
        """Return a step's effect and the reason for it."""
        declared = self.declared.get(step.tool)
        if step.tool not in _SHELLS or step.command is None:
            if declared:
                return declared, "a person declared it so"
            return _KNOWN.get(step.tool, _UNDECLARED)
        effect, reason = _classify_command(step)
        # A person's word on a shell cannot vouch for every command, so it can only raise the effect.
        if declared and EFFECTS.index(declared) > EFFECTS.index(effect):
            return declared, "a person declared it so"
        return effect, reason

    def only_reads(self, tool: str, arguments: Mapping[str, Any] | None) -> bool:
        """Whether a call that the agent made is known to change nothing."""
        declared = self.declared.get(tool)
        if tool not in _SHELLS:
            return (declared or _KNOWN.get(tool, _UNDECLARED)[0]) == "read"
        script = split_call(tool, arguments or {})[0].script
        if script is None or arguments is None:
            return declared == "read"
        return declared in (None, "read") and shell.parse(arguments[script[0]]).effect == "read"

    def undeclared(self, tools: Iterable[str]) -> list[str]:
        """Return those of the tools whose effect nobody has given, sorted. A shell is judged by each command."""
        return sorted(set(tools) - {*self.declared, *_KNOWN, *_SHELLS})

    def classified(self, steps: Iterable[Step]) -> tuple[Step, ...]:
        """Return copies of the steps with their effects and reasons filled in."""
        copies = []
        for step in steps:
            effect, reason = self.classify(step)
            copies.append(step.model_copy(update={"effect": effect, "reason": reason}))
        return tuple(copies)

    def staleness(self, routine: Routine) -> str | None:
        """Return what has changed in a routine's tools since it was validated, or None."""
        for tool, pinned in routine.schemas.items():
            if self.changed(tool, pinned):
                return f"The schema of {tool} changed."
        for step in routine.program.steps:
            effect, _ = self.classify(step)
            if effect != step.effect:
                return f"The effect of {step.tool} changed from {step.effect} to {effect}."
        return None


def _classify_command(step: Step) -> tuple[Effect, str]:
    assert step.command is not None
    for argument in step.arguments:
        if argument.name in ("background", "pty", "env") and argument.bindings != (Const.of(False),):
            return "unknown", f"it may run with `{argument.name}`"
        if argument.field[0] not in (step.command.argument, "background", "pty", "timeout", "workdir", "cwd"):
            return "unknown", f"it is not known what `{argument.name}` does to the command"
    script = step.command.script
    return script.effect, script.reason
