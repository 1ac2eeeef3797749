"""The details of a labelling loop's findings."""

from trueplumb.calibration.findings.slices import Gaps
from trueplumb.calibration.label.loop import State
from trueplumb.evidence.findings import Details
from trueplumb.evidence.verdicts import Verdict
from trueplumb.metrics.findings import Sparse


class History(Details):
    """The bounds on a figure after so many labels. A threshold's figure is the share it takes."""

    labels: list[int] = []
    low: list[float] = []
    high: list[float] = []


class Traced(Gaps):
    """What each of the loop's verdicts has. `lost` rows were drawn, and count at their worst."""

    history: History = History()
    lost: int = 0


class RareOutcome(Details):
    """The share of rows in which an outcome came, and in which it was expected."""

    name: str
    observed: float
    expected: float
    verdict: Verdict


class HonestyDetails(Traced):
    """Of `calibration`. A perfect model would need about `labels_if_perfect` that count for it.

    While it is `deferred`, the labels go to a threshold.
    """

    tolerance: float
    ece_interval: tuple[float, float]
    lean_interval: tuple[float, float] | None = None
    factor: float | None = None
    rare_outcomes: list[RareOutcome] = []
    labels_if_perfect: int
    deferred: bool = False


class ShareDetails(Traced):
    """Of a judge's figures, and of `trust`."""

    least: float
    judged_rate: float | None = None


class SearchDetails(Traced):
    """Beside those of `threshold` or of a promise. More labels `may_improve` it."""

    may_improve: bool = False


class LoopDetails(Sparse):
    """Of `labelling`, whose value is the number of labels.

    Some were `brought` with the rows, and some are `unused`: no test has reached them yet.
    """

    state: State
    brought: int = 0
    unused: int = 0
    skipped: int = 0
    disputed: int = 0
    held: int = 0
    unscored: int = 0
    groups: int | None = None
