"""The tests that unittest can run by itself, for an interpreter that has no pytest."""

import sys
import unittest
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple


class Item(NamedTuple):
    """A method of a test case."""

    kind: Any
    name: str

    @property
    def function(self) -> Any:
        """The method's function, as on one of pytest's items."""
        return getattr(self.kind, self.name)

    def run(self) -> tuple[str, str]:
        """Return how it ends, and its traceback. Its class and module are set up for it."""
        result = unittest.TestResult()
        unittest.TestSuite([self.kind(self.name)]).run(result)
        if errors := [*result.errors, *result.failures]:
            return "failed", errors[0][1]
        return "skipped" if result.skipped else "passed", ""


def items_in(root: str, file: str) -> Iterator[tuple[str, Item]]:
    """Import a file, and yield its tests by the names that pytest would give them."""
    path = Path(root, file)
    start = next(p for p in path.parents if str(p) in sys.path or not (p / "__init__.py").exists())
    sys.path[:0] = [str(start)] * (str(start) not in sys.path)
    module = import_module(".".join(path.relative_to(start).with_suffix("").parts))
    for name, kind in vars(module).items():
        if issubclass(type(kind), type) and issubclass(kind, unittest.TestCase):
            for method in unittest.TestLoader().getTestCaseNames(kind):
                yield f"{file}::{name}::{method}", Item(kind, method)
