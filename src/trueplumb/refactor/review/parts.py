"""The smallest parts of an edit, and which of them the accepted drifts show."""

import ast
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.records import Doubt, Drift
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.normal import text_of
from trueplumb.refactor.source.syntax import is_docstring
from trueplumb.refactor.unseen.declarations import became

_MOST_PARTS = 12


class _Part(NamedTuple):
    """A `field` of one of the rewrite's nodes, which `was` otherwise, and is else the same."""

    node: ast.AST
    field: str
    was: Any


def unexplained(
    doubts: Sequence[Doubt], drifts: Sequence[Drift], fuzzer: Fuzzer, change: Change
) -> list[Doubt]:
    """Return the doubts that some accepted drifts leave.

    A drift shows a part of the edit if it is another without that part. A doubt about a number
    goes if that number is shown, and any other only if every part is.
    """
    sides, harness = change.changed(fuzzer.subject.target), fuzzer.subject.harness
    trees = {u.file: ast.parse(change.program.source(u.file)) for units in sides for u in units}
    parts = list[tuple[str, _Part]]()
    for file, tree in trees.items():
        lines = [{unit.node.lineno for unit in units if unit.file == file} for units in sides]
        parts += [(file, own) for own in _parts(change.survey.original.tree(file), tree, lines)]
    plain = [own for own in drifts if own.steps and not is_case(own.steps)]

    def is_shown(file: str, part: _Part) -> bool:
        if len(parts) == 1 or not plain:
            return len(parts) == 1
        now = getattr(part.node, part.field)
        setattr(part.node, part.field, part.was)
        overlay = {file: ast.unparse(trees[file])}
        setattr(part.node, part.field, now)
        probes, expected = [own.steps for own in plain], [own.candidate for own in plain]
        results = harness.run([fuzzer.sides[1].plain], probes, expected=expected, overlay=overlay)
        return bool(results[-1].get("differs"))

    numbers, is_whole = dict[str, bool](), True
    for at, (file, part) in enumerate(parts):
        is_whole &= (shown := at < _MOST_PARTS and is_shown(file, part))
        match part:
            case _Part(ast.Constant(int(now) | float(now)), _, int(was) | float(was)):
                text = became(was, now)
                numbers[text] = numbers.get(text, True) and shown
    return [d for d in doubts if not (numbers.get(d.text) if d.cause == "number" else is_whole)]


def _parts(old: ast.AST, new: ast.AST, lines: Sequence[set[int]] | None) -> Iterator[_Part]:
    """Yield where two nodes of one type differ, within the statements that start at `lines`."""
    if lines and _starts([old], [new], lines):
        lines = None
    for field in (own for own in new._fields if own != "kind"):
        was, now = getattr(old, field, None), getattr(new, field, None)
        if text_of(was) == text_of(now):
            continue
        if isinstance(was, list) and isinstance(now, list):
            ours, theirs = (
                ["" if is_docstring(n) else text_of(n) for n in own] for own in (was, now)
            )
            for _, a, b, c, d in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
                if text_of(was[a:b]) == text_of(now[c:d]):
                    continue
                if [*map(type, was[a:b])] == [*map(type, now[c:d])] and hasattr(was[a], "_fields"):
                    for pair in zip(was[a:b], now[c:d], strict=True):
                        yield from _parts(*pair, lines)
                elif not lines or _starts(was[a:b], now[c:d], lines):
                    yield _Part(new, field, [*now[:c], *was[a:b], *now[d:]])
        elif type(was) is type(now) and isinstance(was, ast.AST) and isinstance(now, ast.AST):
            yield from _parts(was, now, lines)
        elif not lines:
            yield _Part(new, field, was)


def _starts(old: Sequence[Any], new: Sequence[Any], lines: Sequence[set[int]]) -> bool:
    nodes = ((n, own) for side, own in zip((old, new), lines, strict=True) for n in side)
    return any(getattr(node, "lineno", 0) in own for node, own in nodes)
