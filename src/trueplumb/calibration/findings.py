"""The typed details of the findings that only calibration gives."""

from typing import Any, Literal

from trueplumb.evidence.verdicts import Verdict
from trueplumb.metrics.findings import Count, FigureDetails, Overlap, Point, RowsDetails, Sparse

Ends = tuple[float, float]
# A policy's rule for one type of question, as its file keeps it.
Rule = dict[str, Any]


class InputDetails(RowsDetails):
    """The sides of a comparison that are `incomplete` lacked too many answers to pass a gate."""

    incomplete: list[str] = []
    unlabelled_unanswered: int = 0


class EventsDetails(FigureDetails):
    """Of the rarer outcome. A perfect model's count lies within `perfect` 95% of the time."""

    expected: float
    perfect: list[int]
    base_rate: float
    rare: bool


class RoundingDetails(Sparse):
    """The grid, and the rows that are at 0 or 1, tied, renormalised or overruled."""

    grid: float | None
    certain: int
    ties: int
    renormalised: int
    not_most_probable: int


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


class SliceName(Sparse):
    """One value of one column."""

    by: str
    slice: str


class Gaps(Sparse):
    """Slices with no usable prediction, and columns that the rows should have been sliced by."""

    empty: list[SliceName] = []
    unsliced: list[str] = []


class SlicesDetails(Gaps):
    """The slices of one column."""

    slices: int
    holding: int
    departing: int
    family: int
    tolerance: float | None = None
    awaits_predictions: bool = False


class SliceErrors(SliceName):
    """What a threshold does in one slice. That is `too_small` if no threshold could pass it."""

    automated: int
    errors: int
    rows: int | None = None
    too_small: bool = False


class ThresholdDetails(Gaps):
    """What a threshold does here. Its promise is for every slice `by` these columns."""

    max_error: float
    after_map: bool
    coverage: float
    automated: int
    errors: int
    observed_error: float | None
    error_without_cut: float
    slices: list[SliceErrors] = []
    by: list[str] = []
    unscored: int = 0
    weakest: SliceErrors | None = None
    of_policy: bool = False
    lowest_cut: float | None = None


class PromiseDetails(ThresholdDetails):
    """Of a threshold that was sought. Always answering `blind_label` would keep the limit too."""

    hindsight_coverage: float
    lowest_error: float | None
    lowest_coverage: float | None = None
    held_out: bool = False
    grouped: bool = False
    blind_label: str | None = None
    blind_error: float | None = None


class CheckDetails(ThresholdDetails):
    """Of a policy's threshold. The limit is the one that it `promised`, or another."""

    error_bounds: list[float] = []
    promised: bool = False
    overlap: Overlap = None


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


class PolicyDetails(Sparse):
    """The rule that a policy would keep."""

    rule: Rule


class Priced(Sparse):
    """A threshold, and its cost a row."""

    cut: float | None
    cost: float
    total_cost: float | None = None


class Cost(Sparse):
    """One way of deciding: what a cascade saves against it, or the share that it escalates.

    `interval` bounds the saving if there is one, and otherwise the cost.
    """

    cost: float
    saving: float | None = None
    interval: list[float]
    escalated: float | None = None


class CascadeDetails(Sparse):
    """There is no `cost` if the rows, or their `groups`, are too few to judge a threshold."""

    escalation_cost: float
    second_model_accuracy: float | None
    hindsight: Priced
    cut: float | None
    escalated: float | None = None
    cost: float | None = None
    always_act: Cost | None = None
    always_escalate: Cost | None = None
    guaranteed_cut: Priced | None = None
    groups: int | None = None
    after_map: bool = False
    of_policy: bool = False
    reused: bool = False


class CostsDetails(Sparse):
    """`dearest` is the decision, the truth and the cost of the worst mistake in the `source`."""

    per: int
    strategies: dict[str, Cost]
    best_single_decision: str
    after_map: bool = False
    source: str = ""
    dearest: tuple[str, str, float] = ("", "", 0.0)


class UnlabelledDetails(Sparse):
    """What a threshold would automate, and the `lines` to label. It `waits` on an open verdict."""

    more_rows: int
    sheet_rows: int
    lines: list[int]
    cut_of: Literal["threshold", "cascade", "lowest_error"] | None = None
    automated: int | None = None
    labelled_coverage: float | None = None
    shifted: bool = False
    waits: bool = False
    reused: bool = False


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


class FloorDetails(Sparse):
    """What `trueplumb floor` assumed."""

    accuracy: float
    bins_asked: int
    tolerance: float
