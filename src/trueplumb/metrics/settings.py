"""The choices that a calibration verdict depends on."""

import numbers
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from trueplumb.errors import UsageError
from trueplumb.options import Options

MOST_BINS = 1_000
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
    def of(cls, tolerance: float | None, *others: Any, **named: Any) -> Self:
        """Take a user's settings, in which a tolerance of None is the default."""
        settings = cls(TOLERANCE, *others, **named)
        return settings.changed(tolerance=tolerance)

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

    def __post_init__(self) -> None:
        if not (isinstance(self.tolerance, numbers.Real) and 0 <= self.tolerance < 1):
            raise UsageError(
                f"The tolerance is {self.tolerance}; give a number from 0 to below 1, such as 0.05."
            )
        if not (isinstance(self.alpha, numbers.Real) and 0.0001 <= self.alpha <= 0.25):
            raise UsageError(f"alpha is {self.alpha}; give an error rate from 0.0001 to 0.25.")
        if not (isinstance(self.bins, numbers.Integral) and 1 <= self.bins <= MOST_BINS):
            raise UsageError(f"bins is {self.bins}; give a whole number from 1 to {MOST_BINS:,}.")
        if not (isinstance(self.seed, numbers.Integral) and self.seed >= 0):
            raise UsageError(f"The seed is {self.seed}; give a whole number, 0 or more.")

    def rng(self, purpose: str) -> np.random.Generator:
        """Return a stream of its own for each purpose, so that no figure moves another."""
        return np.random.default_rng([self.seed, *purpose.encode()])
