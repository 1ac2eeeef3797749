"""A call that one of the project's tests makes, as a probe whose plain parts can be varied."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from trueplumb.phrases import listed, shortened
from trueplumb.refactor.inputs.compounds import Parts
from trueplumb.refactor.inputs.values import Draw, Kind, Value

STEP = "see.test("
_LONGEST = 400


def is_case(steps: Sequence[str]) -> bool:
    """Say whether a probe is a test's call."""
    return bool(steps) and steps[-1].startswith(STEP)


def test_in(steps: Sequence[str]) -> str:
    """Return the name of a probe's test."""
    match ast.parse(steps[-1], mode="eval").body:
        case ast.Call(_, [ast.Constant(str(test)), *_]):
            return test
    raise ValueError(steps)


class Case(Kind):
    """The step `head`, with those of its parts that are not as in the test.

    Each part is the keyword that it goes under, its key there, and its value in the test.
    """

    compound = True

    def __init__(self, head: str, parts: Sequence[tuple[str, str, Value]]) -> None:
        self._head, self._parts = head, parts
        self._texts = [str(value) for *_, value in parts]

    def draw(self, draw: Draw | None = None) -> Parts:  # noqa: ARG002
        """Return the parts as the test has them."""
        return tuple(value for *_, value in self._parts)

    def write(self, data: Parts) -> str:
        """Write the step."""
        changes: dict[str, list[str]] = {"arguments": [], "literals": []}
        for (word, key, _), was, value in zip(self._parts, self._texts, data, strict=True):
            changes[word] += [f"{key}: {text}"] if (text := str(value)) != was else []
        written = (f", {word}={{{', '.join(own)}}}" for word, own in changes.items() if own)
        return f"{self._head}{''.join(written)})"

    def nudge(self, data: Parts, draw: Draw) -> Parts:
        """Draw one part again."""
        if not data:
            return data
        at = draw.between(0, len(data) - 1)
        return (*data[:at], draw.value(data[at].kind), *data[at + 1 :])

    def simpler(self, data: Parts) -> Iterator[Parts]:
        """Yield it as the test has it, and then with each part so."""
        yield (start := self.draw())
        yield from ((*data[:at], value, *data[at + 1 :]) for at, value in enumerate(start))


def in_words(step: str, given: str | None = None) -> str:
    """Write the step for a person: a comment, and the call if its arguments are `given`."""
    call: Any = ast.parse(step, mode="eval").body
    test, name, number = (own.value for own in call.args)
    function, changes = name.partition(":")[2].replace(".<locals>", ""), list[str]()
    for word in call.keywords:
        for key, value in zip(word.value.keys, map(ast.unparse, word.value.values), strict=True):
            if word.arg == "literals":
                changes.append(f"{value} for its {ast.unparse(key)}")
            else:
                owner, _, field = str(key.value).partition(".")
                where = f"argument {int(owner) + 1}" if owner.isdigit() else owner
                changes.append(f"{value} as {f'the {field} of ' if field else ''}{where}")
    callee = f"what {function[:-2]} returned" if function.endswith("()") else function
    said = f"call {number} of {callee} in {test}" + (f", with {listed(changes)}" if changes else "")
    if given is None:
        return said
    head = function.replace("()", "(...)").removesuffix(".__init__")
    return f"# This is {said}.\n{head}({shortened(given, _LONGEST)})"
