"""The details of the claims that accuracy, or AUROC, is at least a limit."""

from trueplumb.calibration.findings.slices import Gaps, SliceName


class WeakSlice(SliceName):
    """The slice that stands most in the way. It has no `value` if it has one outcome alone."""

    value: float | None
    bounds: list[float]
    rows: int


class GateDetails(Gaps):
    """The claim is for every slice `by` these columns. An AUROC may be of the class `positive`."""

    limit: float
    positive: str | None = None
    by: list[str] = []
    weakest: WeakSlice | None = None
    unscored: int = 0
    grouped: bool = False
