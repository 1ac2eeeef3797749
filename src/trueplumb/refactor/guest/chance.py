"""Seed every source of chance, so that two versions which draw alike get the same values."""

import os
import random
import sys
import tempfile
from collections.abc import Callable
from typing import Any


class Chance:
    """Takes the place of the system's entropy, for as long as what it is `put` by lasts."""

    def __init__(self, put: Callable[[object, str, Any], None] = setattr) -> None:
        self._seed, self._drawn = 0, False
        self._entropy, seed = random.Random(0), random.Random.seed  # noqa: S311

        def urandom(size: int) -> bytes:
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
