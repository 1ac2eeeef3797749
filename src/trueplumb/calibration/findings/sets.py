"""The details of prediction sets."""

from typing import Any

from trueplumb.calibration.findings.slices import Gaps, SliceName
from trueplumb.metrics.findings import Overlap, Sparse


class ClassSet(Sparse):
    """One true class: its threshold, its rows, and the share of them whose set holds it."""

    name: str
    threshold: float
    rows: int
    covered: float | None


class Shortfall(Sparse):
    """The class and the slice, either of which may be all the rows, that stand most in the way."""

    name: str | None
    part: SliceName | None
    rows: int
    covered: float | None


class SetsDetails(Gaps):
    """A class is in a row's set if its probability is at least the `threshold`, or else its own.

    `sizes` holds the share of rows whose set has 0, 1, 2 and more classes. `blind_size` is how
    many of the commonest labels would give the same `coverage` with no model.
    """

    coverage: float
    per_class: bool
    after_map: bool
    threshold: float | None = None
    each: list[ClassSet] = []
    covered: float | None = None
    sizes: list[float] = []
    classes: int = 0
    blind_size: int | None = None
    weakest: Shortfall | None = None
    by: list[str] = []
    unscored: int = 0
    grouped: bool = False
    of_policy: bool = False
    overlap: Overlap = None

    def rule(self) -> dict[str, Any]:
        """Return what a policy keeps. Sets that promise nothing have no thresholds."""
        thresholds = {own.name: own.threshold for own in self.each}
        kept = {"coverage", "per_class", "after_map"}
        return {key: getattr(self, key) for key in sorted(kept)} | {
            "threshold": self.threshold,
            "thresholds": thresholds or None,
        }
