"""The choices that a calibration verdict depends on."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from trueplumb.options import Options

TOLERANCE = 0.05
# Where an outcome is in under this share of the rows, a model that ignores it is within the
# default tolerance, or nearly. Its count must then be within a factor of what was expected.
RARE, FACTOR = 0.1, 1.5


@dataclass(frozen=True)
class MeasureSettings:
    """The tolerance on ECE, the error rate of each verdict, the bins and the seed."""

    tolerance: float = TOLERANCE
    alpha: float = 0.05
    bins: int = 10
    equal_count: bool = False
    seed: int = 0
    tolerance_given: bool = False

    @classmethod
    def from_options(cls, options: Options) -> Self:
        """Take those of the settings that the options have."""
        return cls().changed(**{own.name: getattr(options, own.name, None) for own in fields(cls)})

    def changed(self, **given: Any) -> Self:
        """Return these with the settings that a user gives now. None changes nothing."""
        given = {name: value for name, value in given.items() if value is not None}
        return replace(self, tolerance_given=self.tolerance_given or "tolerance" in given, **given)

    @property
    def factor(self) -> float | None:
        """How far a rare outcome's count may be off; None if the user's tolerance rules alone."""
        return None if self.tolerance_given or self.tolerance != TOLERANCE else FACTOR

    def rng(self, purpose: str) -> np.random.Generator:
        """Return a stream of its own for each purpose, so that no figure moves another."""
        return np.random.default_rng([self.seed, *purpose.encode()])
