"""Public names that are imported on first use, so that reading a package's options is quick."""

import importlib
import sys
from collections.abc import Callable


def lazy_api(package: str) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`, which find its `__all__` in its api.py."""
    module = sys.modules[package]

    def get(name: str) -> object:
        if name not in module.__all__:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.api"), name)

    return get, lambda: sorted({*vars(module), *module.__all__})
