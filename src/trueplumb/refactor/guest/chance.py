"""Seed every source of chance, so that two versions which draw alike get the same values."""

import os
import random
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from .effects import stack


class Chance:
    """Takes the place of the system's entropy, for as long as what it is `put` by lasts."""

    def __init__(self, put: Callable[[object, str, Any], None] = setattr) -> None:
        self._seed, self._drawn = 0, False
        self._entropy, seed = random.Random(0), random.Random.seed  # noqa: S311
        self._of_libraries = random.Random(1)  # noqa: S311

        def urandom(size: int) -> bytes:
            # One version may import a library sooner than the other, or be the first to.
            if _is_importing_a_library():
                return self._of_libraries.randbytes(size)
            if not self._drawn:
                self._drawn = True
                seed(self._entropy, f"entropy {self._seed}")
            return self._entropy.randbytes(size)

        def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
            seed(generator, urandom(16) if a is None else a, version)

        put(os, "urandom", urandom)
        put(random, "_urandom", urandom)
        put(random.Random, "seed", seeded)

    def reset(self, seed: int) -> None:
        """Start every stream again."""
        self._seed, self._drawn = seed, False
        random.seed(seed)
        vars(tempfile)["_name_sequence"] = None
        if numpy := sys.modules.get("numpy.random"):
            numpy.seed(seed)


def _is_importing_a_library() -> bool:
    files = (own.f_code.co_filename for own in stack() if own.f_code.co_name == "<module>")
    return f"-packages{os.sep}" in next(files, "") and any(
        "<frozen importlib" in own.f_code.co_filename for own in stack()
    )
