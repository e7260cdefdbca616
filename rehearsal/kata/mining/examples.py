"""Makes up an example of a routine's input, in the form of the recorded values.

A tool's description reaches every conversation, so it must not repeat one customer's email or order number.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle, takewhile
from string import ascii_lowercase
from typing import Any

from rehearsal.kata.mining.walks import MIN_CONVERSATIONS

_MAX_LENGTH = 60


def made_up(inputs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return an example of each input, given the inputs of the recorded runs. An object gets none."""
    examples = {}
    for name in dict.fromkeys(name for given in inputs for name in given):
        example = _like([given[name] for given in inputs if name in given])
        if example is not None:
            examples[name] = example
    return examples


def _like(values: list[Any]) -> Any:
    match values:
        case [bool(), *_]:
            return True
        case [int(first), *_]:
            return int(_scrambled(str(first)))
        case [float(), *_]:
            return 12.5
        case [str(), *_]:
            return _like_texts({value for value in values if isinstance(value, str)})
        case [list(), *_]:
            member = _like([item for value in values if isinstance(value, list) for item in value])
            return None if member is None else [member]
    return None


def _like_texts(texts: set[str]) -> str:
    """Return a text of middling length, with all but the start and the end that the texts share replaced."""
    ordered = sorted(texts, key=lambda text: (len(text), text))
    start = end = ""
    if len(ordered) >= MIN_CONVERSATIONS:
        start = _shared_start(ordered)
        end = _shared_start([text.removeprefix(start)[::-1] for text in ordered])[::-1]
    middle = ordered[len(ordered) // 2].removeprefix(start).removesuffix(end)
    return (start + _scrambled(middle) + end)[:_MAX_LENGTH]


def _shared_start(texts: list[str]) -> str:
    columns = zip(*texts, strict=False)
    return "".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))


def _scrambled(text: str) -> str:
    """Replace the letters by a, b, c and the digits by 1, 2, 3, keeping case and punctuation."""
    letters, digits = cycle(ascii_lowercase), cycle("1234567890")
    replaced = []
    for character in text:
        if character.isupper():
            replaced.append(next(letters).upper())
        elif character.isalpha():
            replaced.append(next(letters))
        elif character.isalnum():
            replaced.append(next(digits))
        else:
            replaced.append(character)
    return "".join(replaced)
