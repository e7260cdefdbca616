"""Parses a slash command, and gets a person's confirmation of it."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from rehearsal.digests import digest as digest_of
from rehearsal.errors import RehearsalError
from rehearsal.integrations.hermes import progress
from rehearsal.integrations.hermes.host import Host, workspace_home
from rehearsal.render.report import Report
from rehearsal.render.text import cut, safe, safe_lines
from rehearsal.runtime.actor import Actor
from rehearsal.runtime.progress import report as report_stage

T = TypeVar("T")

DIGEST_LENGTH = 12
_MAX_LINE = 10_000
_QUOTED = r"""'[^']*'|"[^"]*"|“[^”]*”"""
# Unlike in a shell, a backslash is a letter of a Windows path and an apostrophe one of a name.
_WORD = re.compile(rf"(?:{_QUOTED})+(?!\S)|\S+")
_CONFIRMATION = re.compile(r"\s+confirm\s+([0-9a-f]+)$", re.IGNORECASE)
_OPTION = re.compile(r"(--[a-z-]+)( [A-Z])?")

_shown: set[str] = set()
"""What a person has been shown and may now confirm by digest. A line that a model composed skips no step."""


class Command(NamedTuple, Generic[T]):
    usage: str
    """Also the grammar: each `--option VALUE` and `--flag` in it is accepted."""
    purpose: str
    run: Callable[[T, "Line"], Report]
    words: tuple[int, int] = (0, 0)
    """The fewest and the most words before the options."""


class _Stop(Exception):
    """The command ends here with this text, having done nothing."""


@dataclass(frozen=True)
class Line:
    """A command as it was typed."""

    host: Host
    text: str
    """All of it, but for a confirmation."""
    words: list[str]
    subject: str
    """The words as one value, with the spaces that were between them."""
    options: dict[str, str]
    typed: str | None

    @property
    def by(self) -> str:
        return self.options.get("--by") or Actor.here("hermes").account

    @property
    def option_words(self) -> list[str]:
        return [word for option in self.options.items() for word in option if word]

    def path(self, text: str) -> Path:
        """Return the file that the person means. A relative path starts in their session's folder."""
        # A terminal escapes the spaces of a file that is dropped on it. Unlike Path, os.path never raises.
        forms = [os.path.expanduser(form) for form in (text, re.sub(r"\\([ ()'&])", r"\1", text))]  # noqa: PTH111
        found = [Path(form) for form in forms]
        if not found[0].is_absolute():
            if (folder := self.host.cwd()) is None:
                raise RehearsalError(
                    "unknown_folder",
                    "Hermes does not tell this plugin your session's folder. Give the full path.",
                )
            found = [folder / path for path in found]
        return next((path for path in found if os.path.exists(path)), found[0])  # noqa: PTH110

    def confirm(self, question: str, details: Report, action: str, digest: str | None = None) -> None:
        """Return only once the person has agreed to `action`. `digest` defaults to that of the line."""
        self.choose(question, details, {action: self.text}, digest or digest_of(self.text))

    def choose(self, question: str, details: Report, choices: Mapping[str, str], digest: str) -> str:
        """Return the person's choice. Each maps to the command that makes it where there is no picker."""
        shown = f"{safe(question)}\n\n{details.plain()}".rstrip()
        if self.host.has_picker:
            report_stage(progress.ASKING)
            if (picked := self.host.pick(shown, {choice: safe(choice) for choice in choices})) is None:
                raise _Stop("Not confirmed. Nothing was changed.")
            report_stage(progress.WORKING)
            return picked

        made = next((choice for choice, text in choices.items() if text == self.text), None)
        if made and self.typed and _ticket(self.text, digest) in _shown:
            if len(self.typed) < DIGEST_LENGTH or not digest.startswith(self.typed):
                raise _Stop("That is not the digest that was shown. Nothing was changed.")
            _shown.discard(_ticket(self.text, digest))
            return made
        _shown.update(_ticket(text, digest) for text in choices.values())
        steps = "".join(f"\n  {safe(text)} confirm {digest[:DIGEST_LENGTH]}" for text in choices.values())
        raise _Stop(f"{shown}\n\nNothing is changed yet. To go ahead, type the digest back:{steps}")


def run(
    host: Host,
    prefix: str,
    typed: str,
    commands: Mapping[str, Command[T]],
    act: Callable[[Command[T], Line], Report],
) -> str:
    """Run the command `prefix typed`, and return the reply."""
    try:
        if len(typed) > _MAX_LINE:
            raise RehearsalError("too_large", f"A command can have {_MAX_LINE:,} characters. Shorten it.")
        typed = typed.strip()
        confirmation = _CONFIRMATION.search(typed)
        typed = typed[: confirmation.start()] if confirmation else typed
        verb, rest = [*typed.split(None, 1), "", ""][:2]
        if (command := commands.get(verb.lower())) is None:
            known = verb in ("", "help", "--help")
            return _help(prefix, commands, "" if known else f"There is no command {prefix} {cut(verb, 40)}.")
        words, subject, options = _parse(prefix, command, rest)
        digest = confirmation[1].lower() if confirmation else None
        with progress.shown(host.status_line()):
            return act(command, Line(host, f"{prefix} {typed}", words, subject, options, digest)).plain()
    except RehearsalError as error:
        return safe_lines(error.for_commands(prefix))
    except _Stop as stop:
        return str(stop)


def _parse(prefix: str, command: Command[T], text: str) -> tuple[list[str], str, dict[str, str]]:
    """Split a command into its words, those words as one value, and its options.

    A value runs to the next option, so that a path or a reason needs no quotes.
    """
    takes_value = {name: bool(value) for name, value in _OPTION.findall(command.usage)}
    words: list[re.Match[str]] = []
    options: dict[str, list[re.Match[str]]] = {}
    current, literal, valid = words, False, True
    for word in _WORD.finditer(text):
        if word[0] == "--" and not literal:
            current, literal = words, True
        elif word[0].startswith("--") and not literal:
            valid &= word[0] in takes_value and word[0] not in options
            options[word[0]] = []
            current = options[word[0]] if takes_value.get(word[0]) else words
        else:
            current.append(word)
            literal = False
    valid = valid and all(bool(value) == takes_value[name] for name, value in options.items())
    if not valid or not command.words[0] <= len(words) <= command.words[1]:
        raise RehearsalError("usage", f"Usage: {prefix} {command.usage}")
    return [_value([word]) for word in words], _value(words), {k: _value(v) for k, v in options.items()}


def _value(words: list[re.Match[str]]) -> str:
    text = words[0].string[words[0].start() : words[-1].end()] if words else ""
    if re.fullmatch(f"(?:{_QUOTED})+", text):
        return "".join(piece[1:-1] for piece in re.findall(_QUOTED, text))
    return text


def _ticket(text: str, digest: str) -> str:
    return digest_of([str(workspace_home()), text.split(), digest])


def _help(prefix: str, commands: Mapping[str, Command[T]], complaint: str) -> str:
    report = Report(prefix).line(complaint).gap() if complaint else Report(prefix)
    for command in commands.values():
        report.verbatim(f"{prefix} {command.usage}").line(command.purpose, indent=4)
    group = ["kata"] if prefix == "/kata" else []
    return report.gap().shell_hint("Every other command", *group, "--help").plain()
