"""The details of the figures and of the verdicts on them."""

from typing import Any, Literal

from trueplumb.metrics.findings import Count, FigureDetails, Overlap, Point, RowsDetails, Sparse

Ends = tuple[float, float]


class InputDetails(RowsDetails):
    """The sides of a comparison that are `incomplete` lacked too many answers to pass a gate."""

    incomplete: list[str] = []
    unlabelled_unanswered: int = 0
    escalated_to: str | None = None


class EventsDetails(FigureDetails):
    """Of the rarer outcome. A perfect model's count lies within `perfect` 95% of the time.

    Counts that are by weight are `out_of` a total.
    """

    expected: float
    perfect: list[int | float]
    base_rate: float
    rare: bool
    out_of: float | None = None


class WeightsDetails(FigureDetails):
    """The share of all the weight that the heaviest row has; any rows taken as a `fair` sample."""

    heaviest: float
    fair: str | None = None


class Mistake(Sparse):
    """One wrong answer."""

    line: int
    probability: float
    predicted: str | None
    gold: str | None
    text: str | None


class MistakesDetails(Sparse):
    """The number of mistakes that the model expected, and the surest that it made."""

    expected: float
    rows: list[Mistake]
    out_of: float | None = None


class ClaimDetails(Sparse):
    """Of any `calibration` finding: the parts of a `Claim`, and those of its `NextStep`."""

    tolerance: float
    tightest_tolerance: float | None = None
    ece_interval: Ends = (0.0, 1.0)
    lean_interval: Ends = (0.0, 0.0)
    unscored: int = 0
    factor: float | None = None
    rare_outcomes: list[Count] = []
    tolerance_above_base_rate: bool = False
    grid: float | None = None
    rows_if_perfect: int | None = None
    assumed_ece: float | None = None
    assumed_ratio: float | None = None
    may_be_perfect: bool = False
    grouped: bool = False
    lead: str = ""
    cautions: list[str] = []

    @property
    def leans(self) -> bool:
        """Whether only the probability of one class is shown to be off."""
        return self.ece_interval[0] <= self.tolerance < self.lean_interval[0]


class MeasuredClaim(ClaimDetails):
    """The same, for rows that have probabilities. A slice is one of a `family` of so many."""

    direction: str | None
    family: int | None = None
    mean_probability: float | None = None
    observed_rate: float | None = None


class RecalibrationDetails(Sparse):
    """A recalibration that was sought, or that of a policy. `too_few` are rows or groups."""

    map: list[dict[str, Any]]
    ece_before: float
    recommended: bool | None = None
    too_few: Literal["rows", "groups"] | None = None
    method: str | None = None
    ece_after: float | None = None
    nll_before: float | None = None
    nll_after: float | None = None
    nll_gain_interval: list[float] = []
    methods: dict[str, float] = {}
    aurc_before: float | None = None
    aurc_after: float | None = None
    least: float | None = None
    needs_distribution: bool | None = None
    bins: list[Point] = []
    of_policy: bool = False
    overlap: Overlap = None
    unpromised: Literal["no_threshold", "cascade"] | None = None
    hint: str | None = None


class FloorDetails(Sparse):
    """What `trueplumb floor` assumed."""

    accuracy: float
    bins_asked: int
    tolerance: float
