"""The constants in some code, which inputs are drawn from."""

import ast
import contextlib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from trueplumb.refactor.inputs.values import Pool
from trueplumb.refactor.source.units import is_docstring

_MOST = 200
_LIKE_A_PATTERN = re.compile(r"\(\?[aimsxP:]|\\[dws]|[\])][*+?{]|^\^.|.\$$|\(.*\|.*\)")


def pool_of(
    original: Sequence[ast.AST], candidate: Sequence[ast.AST], compiled: Mapping[str, list[str]]
) -> Pool:
    """Return the constants of both versions. Those that only one has make up a third or more.

    `compiled` has the patterns that names hold once the original is imported.
    """
    pools, before = [], _read(original, compiled)
    after = _read(candidate, compiled) if candidate else before
    for ours, theirs in zip(vars(before).values(), vars(after).values(), strict=True):
        common = {*ours} & {*theirs}
        same = [own for own in dict.fromkeys(ours) if own in common][:_MOST]
        changed = [own for own in dict.fromkeys(ours + theirs) if own not in common][:_MOST]
        pools.append(same + changed * max(math.ceil(len(same) / (2 * len(changed) or 1)), 1))
    return Pool(*pools)


def _read(nodes: Iterable[ast.AST], compiled: Mapping[str, list[str]]) -> Pool:
    """What is only said in a message is left out."""
    pool, waiting = Pool(), list(nodes)
    for node in waiting:
        match node:
            case ast.Constant(bool()):
                pass
            case ast.Constant(int(number) | float(number)) if abs(number) < 1e18:
                pool.numbers.append(number)
            case ast.Constant(str(text)) if len(text) <= 200:
                _add_text(text, pool)
            case ast.Name(name) | ast.Attribute(attr=name):
                pool.patterns += compiled.get(name, ())
            case ast.Call(ast.Attribute(ast.Name("re")), [ast.Constant(str(pattern)), *_]):
                pool.patterns.append(pattern)
                waiting += node.args[1:]
                continue
            case ast.Call(
                _, [ast.Constant(int(y)), ast.Constant(int(m)), ast.Constant(int(d)), *_]
            ) if y > 1_000:
                with contextlib.suppress(ValueError, OverflowError):
                    pool.dates.append(date(y, m, d).toordinal())
        if not is_docstring(node) and not isinstance(node, ast.Raise):
            waiting += ast.iter_child_nodes(node)
    return pool


def _add_text(text: str, pool: Pool) -> None:
    if re.fullmatch(r"-?\d*\.\d+|\d{1,15}", text) and math.isfinite(float(text)):
        pool.numbers.append(float(text))
    if _LIKE_A_PATTERN.search(text):
        pool.patterns.append(text)
    pool.texts.append(text)
