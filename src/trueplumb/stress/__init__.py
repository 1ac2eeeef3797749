"""Where do a model's answers break: under rewording, noise, scale or batching?"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trueplumb.stress.api import generate, measure

__all__ = ["generate", "measure"]


def __getattr__(name: str) -> object:
    """Load the engine on first use, so that the tasks and the suites' names come without it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.library"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
