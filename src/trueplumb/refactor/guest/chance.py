"""Seed every source of chance, so that two versions which draw alike get the same values."""

import os
import random
import sys
import tempfile
from typing import Any


class Chance:
    """Takes the place of the system's entropy, for the rest of this process."""

    def __init__(self) -> None:
        self._seed, self._drawn = 0, False
        self._entropy, seed = random.Random(0), random.Random.seed  # noqa: S311

        def urandom(size: int) -> bytes:
            if not self._drawn:
                self._drawn = True
                seed(self._entropy, f"entropy {self._seed}")
            return self._entropy.randbytes(size)

        def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
            seed(generator, urandom(16) if a is None else a, version)

        vars(os)["urandom"] = vars(random)["_urandom"] = urandom
        random.Random.seed = seeded  # type: ignore[method-assign, assignment]

    def reset(self, seed: int) -> None:
        """Start every stream again."""
        self._seed, self._drawn = seed, False
        random.seed(seed)
        vars(tempfile)["_name_sequence"] = None
        if numpy := sys.modules.get("numpy.random"):
            numpy.seed(seed)
