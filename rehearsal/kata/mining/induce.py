"""Builds a program from examples, keeping every binding that fits them all."""

import os.path
import re
from collections.abc import Container, Sequence
from statistics import mode
from typing import Any, NamedTuple

from rehearsal.kata.history.trace import Call
from rehearsal.kata.mining import explain, walks
from rehearsal.kata.mining.identifiers import holds_id, is_id
from rehearsal.kata.mining.walks import Walk
from rehearsal.kata.routine import shell
from rehearsal.kata.routine.bindings import (
    Binding,
    BindingScope,
    Const,
    Data,
    Input,
    ListOf,
    Template,
    json_equal,
    sources,
)
from rehearsal.kata.routine.program import (
    Argument,
    Program,
    ShellCommand,
    Step,
    UndeterminedCall,
    json_type,
    same_calls,
)
from rehearsal.kata.routine.shapes import FieldPath

MAX_EXAMPLES = 40
"""How many examples a program is built from and validated on."""
_EXPLAINED = 4

_PREFIX = re.compile(r".*[^\W\d].*[(\[{<\"'=:]")
_SUFFIX = re.compile(r"\\?[)\]}>\"'].*")


class _StepExample(NamedTuple):
    """One example of one step."""

    walk: Walk
    calls: tuple[Call, ...]
    scope: BindingScope


def build(outline: Sequence[Step], examples: Sequence[Walk]) -> Program | None:
    """Return the program that reproduces the examples, or None if there is none.

    Only the outline's tools, loops and effects are kept. All else comes from the examples.
    """
    inputs, arguments = _first_step([walk.first for walk in examples])
    steps = [_step(outline[0], arguments, [walk.first for walk in examples])]
    start = Program(inputs=inputs, steps=tuple(steps))
    given = [start.inputs_from(walk.first.values) or {} for walk in examples]
    loops = [bool(step.each) for step in outline]
    for number, like in enumerate(outline[1:], 1):
        seen = [
            _StepExample(walk, walk.calls[number], walk.scope(values, walk.seen[number]))
            for walk, values in zip(examples, given, strict=True)
        ]
        options = _options(seen, loops)
        step = _looping_step(like, seen, options) if like.each else _single_step(like, seen, options)
        if step is None:
            return None
        steps.append(step)
    return Program(inputs=inputs, steps=tuple(steps))


def held_out(outline: Sequence[Step], examples: Sequence[Walk]) -> list[Walk]:
    """Return the examples that a program built from all the others still reproduces."""
    reproduced = []
    for example in examples:
        others = [other for other in examples if other is not example]
        program = build(outline, others) if others else None
        if program and walks.replay(program, example):
            reproduced.append(example)
    return reproduced


def command_of(calls: Sequence[Call]) -> ShellCommand | None:
    """Return the shell command that the calls share, quoted in their commonest style, or None."""
    script = calls[0].shape.script
    if script is None:
        return None
    argument, text = script
    styles = [shell.parse((call.arguments or {})[argument]).quotes for call in calls[:_EXPLAINED]]
    return ShellCommand(argument=argument, text=text, quotes=mode(styles))


def _step(like: Step, arguments: list[Argument], calls: list[Call], each: tuple[Data, ...] = ()) -> Step:
    return Step(
        tool=like.tool,
        arguments=tuple(arguments),
        command=command_of(calls),
        each=each,
        effect=like.effect,
        reason=like.reason,
    )


def _first_step(calls: list[Call]) -> tuple[dict[str, tuple[str, ...]], list[Argument]]:
    """Return the routine's inputs and the first step's arguments. What varies, or is an id, is an input."""
    inputs: dict[str, tuple[str, ...]] = {}
    arguments = []
    for position, field in enumerate(calls[0].shape.fields):
        values = [call.values[position] for call in calls]
        binding: Binding
        if all(json_equal(values[0], value) for value in values) and not is_id(str(field[-1]), values[0]):
            binding = Const.of(values[0])
        else:
            name = _input_name(field, values, inputs)
            types = set(map(json_type, values))
            inputs[name] = tuple(sorted(types - {"integer"} if "number" in types else types))
            prefix, suffix = _shared_affixes(values) if types == {"string"} else ("", "")
            binding = Template((prefix, Input(name), suffix)) if prefix else Input(name)
        arguments.append(Argument(field=field, bindings=(binding,)))
    return inputs, arguments


def _input_name(field: FieldPath, values: list[Any], taken: dict[str, Any]) -> str:
    if isinstance(field[-1], int):
        name = "path" if all(re.search(r"/|\.\w+$", value) for value in values) else "word"
    else:
        name = re.sub(r"[^A-Za-z0-9_]", "_", field[-1])[:50] or "value"
    return unused_name(name, taken)


def unused_name(stem: str, taken: Container[str]) -> str:
    """Return `stem`, or else the first of `stem_2`, `stem_3` and so on that is not taken."""
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def _shared_affixes(values: list[str]) -> tuple[str, str]:
    """Return the prefix and suffix around every value, such as `TODO(` and `)`.

    A shared folder or domain is chance, and does not count.
    """
    opening = _PREFIX.match(os.path.commonprefix(values)[:100])  # noqa: RUF071
    if not opening:
        return "", ""
    rests = [value[opening.end() :] for value in values]
    closing = _SUFFIX.search(os.path.commonprefix([rest[::-1] for rest in rests])[::-1])  # noqa: RUF071
    prefix, suffix = opening[0], closing[0] if closing else ""
    whole = all(r.endswith(suffix) and len(r) > len(suffix) and r[0] not in "/\\" for r in rests)
    return (prefix, suffix) if whole and not holds_id(prefix + " " + suffix) else ("", "")


def _options(seen: list[_StepExample], loops: list[bool]) -> list[list[Binding]]:
    """Return, for each field, the bindings that explain it in any of a few examples.

    A binding that fits all the examples must be among these.
    """
    fields = seen[0].calls[0].shape.fields
    options: list[dict[Binding, None]] = [{} for _ in fields]
    for walk, calls, scope in walks.pick_evenly(seen, _EXPLAINED):
        finder = explain.BindingFinder(walk, scope.inputs, len(scope.results), loops)
        for found, field, value in zip(options, fields, calls[0].values, strict=True):
            found.update(dict.fromkeys(finder.bindings(field, value)))
    return [list(found) for found in options]


def _single_step(like: Step, seen: list[_StepExample], options: list[list[Binding]]) -> Step | None:
    """Return the step of one call that fits every example, or None."""
    arguments = []
    for position, (field, bindings) in enumerate(zip(like.shape.fields, options, strict=True)):
        fitting = [
            b
            for b in bindings
            if all(json_equal(b.value(s.scope), s.calls[0].values[position]) for s in seen)
        ]
        if not fitting:
            return None
        arguments.append(
            Argument(field=field, bindings=_essential_bindings(fitting, careful=like.effect != "read"))
        )
    return _step(like, arguments, [example.calls[0] for example in seen])


def _looping_step(like: Step, seen: list[_StepExample], options: list[list[Binding]]) -> Step | None:
    """Return the looping step that fits every example, or None."""
    calls = [example.calls[0] for example in seen]
    lists = explain.loops_for([binding for bindings in options for binding in bindings])
    lists.sort(key=lambda each: (each.path.count(None), each.step, len(each.path), each.label))
    for each in lists:
        arguments = []
        for position, (field, bindings) in enumerate(zip(like.shape.fields, options, strict=True)):
            looped = dict.fromkeys(explain.in_loop(binding, each) for binding in bindings)
            fitting = [b for b in looped if all(_covers(b, each, example, position) for example in seen)]
            if not fitting:
                break
            arguments.append(
                Argument(field=field, bindings=_essential_bindings(fitting, careful=like.effect != "read"))
            )
        else:
            steps = (_step(like, arguments, calls, (other,)) for other in lists)
            agreeing = tuple(step.each[0] for step in steps if all(_makes(step, example) for example in seen))
            if each in agreeing:
                return _step(like, arguments, calls, agreeing)
    return None


def _covers(binding: Binding, each: Data, example: _StepExample, position: int) -> bool:
    """Whether a binding, over the items of `each`, gives the example's values for one field."""
    values = explain.values_over(binding, each, example.scope)
    return values is not None and same_calls(values, [call.values[position] for call in example.calls])


def _makes(step: Step, example: _StepExample) -> bool:
    """Whether a step makes exactly the example's calls."""
    try:
        return same_calls(step.as_read.values(example.scope), [call.values for call in example.calls])
    except UndeterminedCall:
        return False


def _essential_bindings(fitting: list[Binding], *, careful: bool) -> tuple[Binding, ...]:
    """Return the bindings without those that repeat another or that fit a constant by chance."""
    constant = next((binding for binding in fitting if isinstance(binding, Const)), None)
    whole: list[Binding] = [b for b in fitting if not isinstance(b, Const | Template | ListOf)]
    if constant is not None:
        copied = [b for b in whole if isinstance(b, Data) and b.take == "value"]
        if not copied or not isinstance(constant.constant, str):
            return (constant,)
        # A text that always stood in a result was probably copied from it. A write must not bet on that.
        fitting = [*copied, constant] if careful else [*copied]
    elif whole:
        fitting = whole
    by_pattern: dict[Binding, Binding] = {}
    for binding in sorted(fitting, key=_order):
        by_pattern.setdefault(explain.pattern(binding), binding)
    return tuple(by_pattern.values())


def _order(binding: Binding) -> tuple[list[int], str]:
    """Sort bindings to first members before those to later ones, and those before the last."""
    paths = (source.path for source in sources(binding) if isinstance(source, Data))
    return [key % 1000 for path in paths for key in path if isinstance(key, int)], binding.label
