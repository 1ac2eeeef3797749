"""The constants in some code, which inputs are drawn from."""

import ast
import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date

from trueplumb.refactor.inputs.libraries.schemas import STATEMENT
from trueplumb.refactor.inputs.values import Pool
from trueplumb.refactor.source.syntax import is_docstring
from trueplumb.refactor.source.units import Unit

_Patterns = Mapping[str, list[str]]
_MOST = 200
_LIKE_A_PATTERN = re.compile(r"\(\?[aimsxP:]|\\[dws]|[\])][*+?{]|^\^.|.\$$|\(.*\|.*\)")


def pool_of(original: Sequence[Unit], candidate: Sequence[Unit], compiled: _Patterns) -> Pool:
    """Return the constants of both versions. Those that only one has make up a third or more.

    `compiled` has the patterns that names hold once the original is imported.
    """
    pools, before = [], _constants_in(original, compiled)
    after = _constants_in(candidate, compiled) if candidate else before
    for ours, theirs in zip(before._asdict().values(), after._asdict().values(), strict=True):
        common = {*ours} & {*theirs}
        same = [own for own in dict.fromkeys(ours) if own in common][:_MOST]
        changed = [own for own in dict.fromkeys(ours + theirs) if own not in common][:_MOST]
        pools.append(same + changed * max(math.ceil(len(same) / (2 * len(changed) or 1)), 1))
    return Pool(*pools)


def day_in(node: ast.AST) -> int | None:
    """Return the ordinal of the day that a call's first three arguments spell, if they do."""
    match node:
        case ast.Call(_, [ast.Constant(int(y)), ast.Constant(int(m)), ast.Constant(int(d)), *_]):
            with contextlib.suppress(ValueError, OverflowError):
                return date(y, m, d).toordinal() if y > 1_000 else None
    return None


def _constants_in(units: Sequence[Unit], compiled: _Patterns) -> Pool:
    """What is only said in a message is left out."""
    pool, waiting = Pool([], [], [], []), list[ast.AST](unit.node for unit in units)
    for node in waiting:
        match node:
            case ast.Constant(int(n) | float(n)) if abs(n) < 1e18 and not isinstance(n, bool):
                pool.numbers.append(n)
            case ast.Constant(str(text)) if STATEMENT.match(text):
                pool.numbers.extend(map(float, re.findall(r"\b\d{1,15}(?:\.\d+)?\b", text)))
                pool.texts.extend(re.findall(r"'%?([^'%]*)%?'", text))
            case ast.Constant(str(text)) if len(text) <= 200:
                pool.texts.append(text)
                if re.fullmatch(r"-?\d*\.\d+|\d{1,15}", text):
                    pool.numbers.append(float(text))
                if _LIKE_A_PATTERN.search(text):
                    pool.patterns.append(text)
            case ast.Name(name) | ast.Attribute(attr=name):
                pool.patterns.extend(compiled.get(name, ()))
            case ast.Call(ast.Attribute(ast.Name("re")), [ast.Constant(str(pattern)), *others]):
                pool.patterns.append(pattern)
                waiting += others
                continue
            case ast.Call() if day := day_in(node):
                pool.dates.append(day)
        if not is_docstring(node) and not isinstance(node, ast.Raise):
            waiting += ast.iter_child_nodes(node)
    return pool
