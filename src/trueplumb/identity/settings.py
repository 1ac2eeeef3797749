"""The choices that an identity verdict depends on."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field

from trueplumb.errors import UsageError
from trueplumb.metrics.settings import MeasureSettings

LEAST_ITEMS, LEAST_CLUSTERS = 25, 8
_CLUSTERED = 1.5


def is_clustered(groups: Sequence[int]) -> bool:
    """Say whether items' groups are real clusters, and not one more name for each item."""
    return len(groups) >= _CLUSTERED * len(set(groups))


@dataclass(frozen=True)
class Settings:
    """The false-alarm rate, the share that HOLDS rules out, and the drift that is let pass.

    Of `measure`, only alpha and the seed apply.
    """

    far: float = 0.01
    fraction: float = 0.25
    drift: float = 0.1
    measure: MeasureSettings = field(default_factory=MeasureSettings)

    def __post_init__(self) -> None:
        for name, low, high in (("far", 0.0001, 0.25), ("fraction", 0.001, 1), ("drift", 0, 0.9)):
            value = getattr(self, name)
            if not (isinstance(value, numbers.Real) and low <= float(value) <= high):
                raise UsageError(f"{name} is {value}; give a share from {low} to {high}.")
