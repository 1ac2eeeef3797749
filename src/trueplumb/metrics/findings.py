"""The typed details of the findings that several instruments share."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field

from trueplumb.evidence.findings import Details, Finding
from trueplumb.evidence.verdicts import Verdict

# A price in dollars is given for so many decisions, and a cost in the user's own unit for so many.
PRICE_PER, COST_PER = 100_000, 10_000
# What a model was asked for. Each of a calibration's "rows" is one question.
Purpose = Literal["rows", "questions", "judgments", "replies", "rewrites"]
# The share of the rows that made a policy that are among those which check it.
Overlap = Literal["all"] | float | None
_INSISTED_ON = ("refused", "abstained", "off_label", "unreadable")


class SetAsideRow(Details):
    """A row that could not be used, as the reader told it."""

    line: int
    cause: str
    mend: str


class RowsDetails(Details):
    """How the input was read. `unit` is what a `line` counts."""

    source: str
    unit: str
    read_as: str
    set_aside: int
    set_aside_rows: list[SetAsideRow]
    roles: dict[str, str] = {}
    scale: str | None = None
    options: list[str] = []
    reading_notes: list[str] = []
    notes: list[str] = []


class FirstFailure(Details):
    """The first question that failed in one way."""

    line: int
    cause: str
    where: str = ""


class AnsweredDetails(Details):
    """`counts` are the questions by why they got no answer. If it `insists`, any is asked again."""

    counts: dict[str, int]
    rates: dict[str, float] = {}
    first: dict[str, FirstFailure] = {}
    median_covered: float | None = None
    mean_slack: float = 0.0
    accuracy_of_all_rows: float | None = None
    purpose: Purpose = "questions"
    insists: bool = False
    notes: list[str] = []


class Price(Details):
    """Where a price came from."""

    source: str
    as_of: str | None
    stale: bool
    free: bool = False


class CostDetails(Details):
    """`blank` says why there is no cost. A `hosted_part` leaves out a route's local models."""

    blank: str | None
    blanks: dict[str, int]
    cached: int
    prices: list[Price]
    hosted_part: bool = False
    cached_since: str | None = None
    sampled: int = 0
    notes: list[str] = []


class ModelDetails(Details):
    """One model, with the other fields of its card; or a route, whose `steps` are such models."""

    model_config = ConfigDict(extra="allow")

    name: str
    title: str = ""
    version: str | None = None
    details: dict[str, Any] = {}
    threshold: float | None = None
    results: int = 0
    answered_by: dict[str, int] = {}
    steps: list["ModelDetails"] = []
    purpose: Purpose = "questions"
    cost: CostDetails | None = None
    card_notes: list[str] = []
    notes: list[str] = []


class SpendDetails(Details):
    """`unconfirmed_usd` may have been billed for requests that got no counted reply."""

    unconfirmed_usd: float
    max_cost_usd: float | None
    retries: int
    unpriced: int


class LatencyDetails(Details):
    """Percentiles of a request's time. One that ran `batched` has its share of the batch's."""

    p50: float
    p90: float
    p99: float
    unit: str
    batched: bool


class EstimateDetails(Details):
    """What a dry run found of one model. `body` is that of its first request."""

    paid: bool
    conditional: bool = False
    endpoint: str | None = None
    most_usd: float | None = None
    price: Price | None = None
    cached: int = 0
    checks: int = 0
    over_limit: int = 0
    body: str | None = None


class Sparse(Details):
    """Details that leave out each field that has its default, as one that does not apply."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    def dump(self) -> dict[str, Any]:
        """Return the fields that apply."""
        return self.model_dump(exclude_defaults=True)

    def changed(self, **fields: Any) -> Self:
        """Return these details with more, or other, fields."""
        return self.model_validate(dict(self) | fields)


class FigureDetails(Sparse):
    """What any figure may have. Its floor is `against` chance or a perfect model.

    `p05` is the floor's low end, for a figure that is better lower. `subject`, whose key is "of",
    is what was measured. A figure with no value `lacks` something, perhaps in `partial_rows`.
    Accuracy counts the `right` answers.
    """

    against: Literal["chance", "perfect"] | None = None
    p05: float | None = None
    subject: Annotated[str, Field(alias="of")] = ""
    right: int | None = None
    commonest_label: float | None = None
    levels: list[str] = []
    worse_than_chance: bool = False
    lacks: Literal["labels", "levels", "distribution", "full_bin"] | None = None
    partial_rows: int = 0
    warning: str | None = None
    note: str | None = None


PERFECT = FigureDetails(against="perfect")


class RoundingDetails(Sparse):
    """The grid, and the rows that are at 0 or 1, tied, renormalised or overruled."""

    grid: float | None
    certain: int
    ties: int
    renormalised: int
    not_most_probable: int


class TemperatureDetails(Details):
    """`p05` is the floor's low end. The figures after are of rows that the fit did not see."""

    p05: float
    nll_before: float
    nll_after: float
    ece_before: float
    ece_after: float
    ece_floor: float


class Point(Sparse):
    """A bin's rows, their mean probability, and the share that came true."""

    rows: int
    stated: float
    observed: float


class Bin(Point):
    """An occupied bin. A perfect model's share lies within `perfect` 95% of the time.

    Where rows are weighted, `weight` is the bin's share of the whole.
    """

    start: Annotated[float, Field(alias="from")]
    to: float
    perfect: list[float]
    weight: float | None = None


class Histogram(Sparse):
    """The rows that came true and the `others`, or the `share` of perfect models at each ECE."""

    edges: list[float]
    events: list[int | float] = []
    others: list[int | float] = []
    share: list[float] = []


class EceDetails(FigureDetails):
    """Of `ece` and of `lean`, which is the ECE of one class's probability."""

    binning: str
    bins_asked: int
    probability_kind: str | None
    bins: list[Bin]
    histogram: Histogram
    floor_histogram: Histogram
    mean_probability: float | None = None
    observed_rate: float | None = None


class BrierDetails(FigureDetails):
    """Brier = reliability - resolution + uncertainty + within_bins."""

    reliability: float
    resolution: float
    uncertainty: float
    within_bins: float


class NllDetails(FigureDetails):
    """`rows_at_zero` gave 0 to what happened."""

    rows_at_zero: int
    zero_counts_as: float


class Curve(Details):
    """The error among the surest rows: as observed, its 95% bounds, and as stated."""

    coverage: list[float]
    risk: list[float]
    band: list[list[float]]
    stated: list[float]


class CoverageAtRisk(Details):
    """The most rows that, in hindsight, err no more often than `risk`."""

    risk: float
    coverage: float
    cut: float | None


class AurcDetails(FigureDetails):
    """`flawless` is the area if every mistake were among the least sure."""

    flawless: float
    curve: Curve
    coverage_at_risk: list[CoverageAtRisk]


class DepartureDetails(Sparse):
    """How the model departs, and where most clearly.

    `outcome` names the yes of a yes/no view. A slice is one of a `family` of so many.
    """

    direction: str | None
    mean_probability: float
    observed_rate: float
    clearest: Point | None = None
    outcome: str | None = None
    family: int | None = None


class Count(Details):
    """A rare outcome: how often it came and was expected, and bounds on its true count.

    A model `is_flawless` if it made no mistake, and expected next to none. Counts that are by
    weight are `out_of` a total.
    """

    name: str
    observed: int | float
    expected: float
    bounds: tuple[float, float]
    is_flawless: bool
    verdict: Verdict
    out_of: float | None = None


def lacks_answers(findings: Iterable[Finding]) -> bool:
    """Say whether resuming the run could get any more answers."""
    answered = (AnsweredDetails.of(finding) for finding in findings if finding.id == "answered")
    return any(
        tally.counts[cause]
        for tally in answered
        for cause in ("missing", "error", *(_INSISTED_ON if tally.insists else ()))
    )
