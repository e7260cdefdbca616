"""Finding and loading rule packs."""

import hashlib
import inspect
import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.rules.rule import Rule
from rehearsal.wording import listed

GROUP = "rehearsal.rules"

_BUILT_IN = {"identity", "value", "collision", "access", "reference", "self_link", "key_reused", "drop"}


@dataclass(frozen=True)
class RuleSet:
    rules: tuple[Rule, ...]
    stamps: tuple[str, ...]
    """Each rule's name and version, and for a pack's rule a hash of the pack's text."""
    faults: tuple[RehearsalError, ...]
    """Why a pack could not be used. Any of these blocks a plan."""


def locate(pack: str | os.PathLike[str]) -> str:
    """The form that a source stores: an entry point's name, or a resolved path."""
    text = os.fspath(pack)
    is_path = not isinstance(pack, str) or text.endswith(".py") or Path(text).name != text
    return str(Path(text).expanduser().resolve()) if is_path else text


def instance(rule: object) -> Rule:
    made = rule() if isinstance(rule, type) and issubclass(rule, Rule) else rule
    name = getattr(made, "name", None)
    if not isinstance(made, Rule) or not isinstance(name, str) or not re.fullmatch(r"\w[\w. -]{0,63}", name):
        raise RehearsalError(
            "invalid_rule",
            f"{type(made).__name__} is not a usable rule. Subclass rehearsal.rules.Rule, and give it a short "
            "`name` of letters, digits, - and _.",
        )
    if name in _BUILT_IN:
        raise RehearsalError("invalid_rule", f"The rule name {name!r} is a built-in kind. Choose another.")
    return made


def assemble(packs: Sequence[str], own: Iterable[Rule]) -> RuleSet:
    stamped = [(rule, f"{rule.name}@{rule.version}") for rule in own]
    faults = []
    for pack in packs:
        try:
            rules, text = _load(pack)
        except RehearsalError as error:
            faults.append(error)
        # A pack is the user's code, and may fail in any way.
        except (Exception, SystemExit) as error:
            cause = f"The rule pack {pack} failed to load ({type(error).__name__}: {error}). Mend it."
            faults.append(RehearsalError("invalid_rule", cause))
        else:
            stamped += [(rule, f"{rule.name}@{rule.version} ({text})") for rule in rules]
    names = [rule.name for rule, _ in stamped]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        cause = f"Two rules are named {listed(repeated)}. Rename one, or enable only one."
        faults.append(RehearsalError("invalid_rule", cause))
    stamped.sort(key=lambda entry: entry[1])
    return RuleSet(tuple(rule for rule, _ in stamped), tuple(stamp for _, stamp in stamped), tuple(faults))


def _load(pack: str) -> tuple[list[Rule], str]:
    found, text = _from_file(pack) if Path(pack).is_absolute() else _from_entry_point(pack)
    if isinstance(found, ModuleType):
        members = [value for name, value in vars(found).items() if not name.startswith("_")]
        made = {type(member) for member in members if isinstance(member, Rule)}
        classes = [m for m in members if isinstance(m, type) and issubclass(m, Rule) and m is not Rule]
        bases = {base for member in (*classes, *made) for base in member.__mro__[1:]}
        # A class that is only there to be subclassed is not a rule; one that merely lacks its name is a mistake.
        unused = {
            c for c in bases if issubclass(c, Rule) and (inspect.isabstract(c) or not hasattr(c, "name"))
        }
        found = [m for m in members if isinstance(m, Rule)] + [c for c in classes if c not in made | unused]
    entries = found if isinstance(found, list | tuple) else [found]
    rules = [instance(entry) for entry in {id(entry): entry for entry in entries}.values()]
    if not rules:
        raise RehearsalError(
            "invalid_rule", f"The rule pack {pack} has no rules. Define a subclass of Rule in it."
        )
    return rules, hashlib.sha256(text).hexdigest()[:12]


def _from_file(pack: str) -> tuple[object, bytes]:
    try:
        text = Path(pack).read_bytes()
    except OSError as error:
        raise _missing(pack, str(error.strerror)) from None
    # Run from the very bytes that are hashed, where an import could use a stale .pyc.
    name = f"_rehearsal_pack_{hashlib.sha256(os.fsencode(pack) + text).hexdigest()[:16]}"
    if not getattr(sys.modules.get(name), "_loaded", False):
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = pack
        exec(compile(text, pack, "exec", dont_inherit=True), vars(module))
        vars(module)["_loaded"] = True
        return module, text
    return sys.modules[name], text


def _from_entry_point(pack: str) -> tuple[object, bytes]:
    from importlib.metadata import entry_points

    for point in entry_points(group=GROUP, name=pack):
        found = point.load()
        file = getattr(sys.modules[point.module], "__file__", None)
        return found, Path(file).read_bytes() if file and Path(file).is_file() else b""
    raise _missing(pack, f"no installed package offers it in the entry-point group {GROUP}")


def _missing(pack: str, cause: str) -> RehearsalError:
    return RehearsalError(
        "invalid_rule",
        f"The rule pack {pack} is missing: {cause}.",
        NextStep("restore_rule_pack"),
    )
