"""The details of a comparison."""

from trueplumb.calibration.findings.slices import Gaps
from trueplumb.evidence.verdicts import Verdict
from trueplumb.metrics.findings import Sparse


class DifferenceDetails(Sparse):
    """Two models' figures. One that is `of_answer` scores only the answer given."""

    a: float
    b: float
    better: str | None
    test: str
    uncorrected_p_value: float
    of_answer: bool = False
    less_accurate: bool = False
    title: str = ""


class Loss(Sparse):
    """Bounds on how much worse the new model is on one figure, and how much worse it may be."""

    figure: str
    old: float
    new: float
    verdict: Verdict
    scope: dict[str, str]
    loss: list[float]
    limit: float


class NoWorseDetails(Gaps):
    """The `unscored` rows are those that either model has no prediction for."""

    tolerance: float
    figures: list[Loss]
    unscored: int = 0
