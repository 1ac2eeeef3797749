"""What the user's file of inputs offers: its factories, and examples of its strategies."""

import ast
import builtins
import contextlib
import inspect
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from ..annotations import Reader, Shape
from ..descriptions import EVERY, FUNCTION, Describer
from ..versions import NAMES, Version
from .recorder import Recorder
from .session import settle

_EXAMPLES, _LONGEST = 300, 2_000


def offers(module: ModuleType) -> Iterator[Shape]:
    """Yield each with its `name`, the `type` that it makes, and its `parameters` or `sources`."""
    strategies: Any = sys.modules.get("hypothesis.strategies")
    for name, value in [*vars(module).items()]:
        is_own = inspect.isfunction(value) and value.__module__ == module.__name__
        if name[0] == "_":
            continue
        if is_own and strategies:
            with contextlib.suppress(Exception):
                value = made if isinstance(made := value(), strategies.SearchStrategy) else value  # noqa: PLW2901
        if strategies and isinstance(value, strategies.SearchStrategy):
            yield {"name": name, **_examples(value, module)}
        elif is_own:
            made = value.__annotations__.get("return", "")
            kind = str(getattr(made, "__name__", made)).rpartition(".")[2]
            parameters = Reader(ModuleType("")).parameters(value)
            yield {"name": name, "type": kind, "parameters": parameters}


def _examples(strategy: Any, module: ModuleType) -> Shape:
    """Draw examples, and write down those that come back the same when they are read."""
    hypothesis, sources, kinds = import_module("hypothesis"), set[str](), set[str]()

    def take(value: Any) -> None:
        text, names = Describer({}, [EVERY])(value, ""), {**NAMES, "load": import_module}
        for write in (partial(Recorder({}).source, value, ""), partial(_as_built, value, module)):
            with contextlib.suppress(Exception):
                again = eval(source := write(), names)  # noqa: S307 - this is the sandbox
                is_same = Describer({}, [EVERY])(again, "") == text and FUNCTION not in text
                if is_same and len(source) < _LONGEST:
                    sources.add(source)
                    kinds.add(type(value).__name__)
                    return

    settle(test := hypothesis.given(strategy)(take), _EXAMPLES, _EXAMPLES)
    try:
        test()
    except Exception as error:
        return {"problem": f"drawing from it raises {type(error).__name__}: {error}"[:200]}
    if not sources:
        return {"problem": "none of its examples can be written as Python"}
    ordered = sorted(sources, key=lambda source: (len(source), source))
    return {"type": kinds.pop() if len(kinds) == 1 else "", "sources": ordered}


def _as_built(value: Any, module: ModuleType) -> str:
    """Hypothesis knows the calls by which it built an object."""
    context = import_module("hypothesis.control").current_build_context()
    printer = import_module("hypothesis.vendor.pretty").RepresentationPrinter(context=context)
    printer.pretty(value)
    homes = {module.__name__: module, **(Version.current.imported() if Version.current else {})}

    class Qualified(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            home = next((name for name, own in homes.items() if hasattr(own, node.id)), None)
            if node.id in ("nan", "inf"):
                return ast.parse(f"float({node.id!r})", mode="eval").body
            if node.id == "datetime":
                return ast.parse("load('datetime')", mode="eval").body
            if home is None or hasattr(builtins, node.id):
                return node
            return ast.parse(f"load({home!r}).{node.id}", mode="eval").body

    return ast.unparse(Qualified().visit(ast.parse(printer.getvalue(), mode="eval")))
