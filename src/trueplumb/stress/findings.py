"""The typed details of the findings of a stress run, and of the canary."""

from typing import Any

from trueplumb.evidence.findings import Details
from trueplumb.metrics.findings import Count


class ShownAnswer(Details):
    """One answer of a witness."""

    answer: str | None
    probability: float | None
    right: bool | None = None


class Witness(Details):
    """An item that broke. A `change` that is no excerpt is worded from its `kind` and `parts`."""

    item: str
    gold: str | None
    before: ShownAnswer
    after: ShownAnswer | None
    text: str | None = None
    asked: str | None = None
    change: str | None = None
    kind: str | None = None
    parts: list[str] = []


class Figures(Details):
    """What a case `observed`, and the `reference` that it is read against.

    `stated` is a mean probability. A case that compares two levels or two tasks names that `pair`.
    The shares from `failed` on often explain a case: `failures` counts those by their cause, and
    `absent` items have no line in a file. With `one_filler`, only one kind of filler has an effect.
    """

    observed: float = 0.0
    reference: float | None = None
    stated: float = 0.0
    rises: float = 0.0
    pair: tuple[str, str] = ("", "")
    thresholds: tuple[float, float] = (0.5, 0.5)
    factor: float | None = None
    corrupted: int = 0
    failed: float = 0.0
    failures: dict[str, int] = {}
    absent: float = 0.0
    truncated: float = 0.0
    tied: float = 0.0
    set_aside: float = 0.0
    one_filler: bool = False


class CaseSummary(Details):
    """A case with its bounds. For a class, `case` names its worst."""

    case: str = ""
    value: float
    n: int
    interval: list[float]


class WorstCase(Details):
    """The case that speaks for a check, and the class that it is of, if any."""

    title: str = ""
    worst: str | None = None
    worst_class: str | None = None
    figures: Figures = Figures()
    witnesses: list[Witness] = []


class ClaimDetails(WorstCase):
    """A check, ruled on in a `family` of so many. Its worst case fails over `worst_tolerance`.

    `rare_outcomes` are those that share its verdict. The fields after that are of one check each.
    """

    lead: str = ""
    tolerance: float = 0.0
    worst_tolerance: float = 0.0
    family: int = 1
    broken: list[str] = []
    cases: dict[str, CaseSummary] = {}
    class_tolerance: float | None = None
    broken_classes: list[str] = []
    open_classes: list[str] = []
    classes: dict[str, CaseSummary] = {}
    rare_outcomes: list[Count] = []
    places: dict[str, float] = {}
    accuracy: dict[str, float] = {}
    levels: dict[str, float] = {}
    unanswered_levels: list[str] = []
    label: str | None = None
    rises: bool = True
    unmatched: int = 0


class SuiteDetails(Details):
    """The checks by their verdict. `why` says why there are none."""

    fails: int
    open: int
    holds: int
    why: str = ""


class StressDetails(SuiteDetails):
    """The whole run, which was to ask `planned` items and could not use `unread` rows.

    `untested` holds each model's suites without a check, and `blind` each model and question whose
    answers may ignore the items. `fewest` items can show that a change moves no answer. A run that
    could stop its checks early counts its `requests`, and those of a full run.
    """

    tolerance: float
    planned: int = 0
    requests: int = 0
    requests_in_full: int = 0
    unread: int = 0
    fewest: int = 0
    untested: dict[str, list[str]] = {}
    unasked_questions: list[str] = []
    blind: list[tuple[str, str]] = []
    empty_classes: list[str] = []


class SkippedDetails(Details):
    """`reason` is the key of `why`."""

    reason: str = ""
    why: str = ""


class AccuracyDetails(Details):
    """The accuracy of always giving the commonest label, and the share with no answer."""

    commonest_label: float
    failed: float


class WordingsDetails(Details):
    """The first item's wordings, and where they came from."""

    source: str
    asks: list[str]


class ChangeDetails(Details):
    """One arm, of a `check` or of none, beside the same items unchanged."""

    check: str | None = None
    accuracy: float
    accuracy_unchanged: float
    accuracy_change: tuple[float, float]
    failed: float
    failures: dict[str, int]
    truncated: float
    divergence: float | None
    divergence_noise: float | None
    confidence: float | None
    ece: float | None
    ece_floor: float | None


class TimeDetails(Details):
    """The 95th percentile of a request's seconds, and the median on the same items unchanged."""

    p95: float
    unchanged: float | None


class LabelNoiseDetails(Details):
    """The number of corrupted labels, and the accuracy that they leave."""

    corrupted: int
    accuracy: float
    in_file: bool = False


class RangeDetails(Details):
    """Accuracy under each wording."""

    same_probabilities: bool = False
    median: float
    least: float
    most: float
    accuracy: dict[str, float]


class DecompositionDetails(Details):
    """Accuracy when asked directly, and from so many `parts` in two ways."""

    direct: float
    any_part: float
    fitted: float
    parts: int = 0


class OutOfScopeDetails(Details):
    """The mean confidence without the true option, and with it."""

    confidence: float
    confidence_unchanged: float


class ShiftDetails(Details):
    """Accuracy if yes, or the later half of the options, had another `share`."""

    share: float
    share_unchanged: float = 0.0
    accuracy: float
    accuracy_unchanged: float


class PerQuestionDetails(Details):
    """The median size of a request, and the time and the cost of each question in it."""

    questions: float
    seconds: float | None
    usd: float | None


class ComplementDetails(Details):
    """A question beside its negation. `sum` is that of their probabilities of yes."""

    sum: float
    both_yes: float
    both_no: float
    noise: float


class Escalation(Details):
    """Escalating what is `below` a probability pays at any fee under `break_even`."""

    below: float
    escalated: float
    cost: float
    break_even: float | None


class Strategies(Details):
    """What each way of deciding costs."""

    argmax: float
    least_expected_cost: float
    blind: float


class CostsDetails(Details):
    """Costs `per` so many decisions, by a `matrix` or at 1 a mistake."""

    per: int
    strategies: Strategies
    escalations: list[Escalation]
    matrix: bool
    has_probabilities: bool = False


class RouterPoint(Details):
    """A router at one threshold, beside escalating as many `at_random`."""

    threshold: float
    escalated: float
    accuracy: float
    at_random: float
    seconds: float | None
    usd: float | None

    def lead(self) -> float:
        """Return the accuracy that the threshold gains."""
        return self.accuracy - self.at_random


class RouterDetails(Details):
    """A router at each threshold, and the accuracy of each of its models alone."""

    sweep: list[RouterPoint]
    first: float
    second: float


class ConflictDetails(Details):
    """The items that repeat another, those with another label, and a few of their texts."""

    repeats: int
    conflicts: int
    texts: list[str]


class CanaryDetails(Details):
    """A check of the reference of a `day`, or the `reference` that a run made.

    `model`, `answered_by` and `items` are the reference's. `unasked` items were not sent, and
    `unusable` is a share of the answers.
    """

    day: str | None = None
    model: str = ""
    answered_by: list[str] = []
    witnesses: list[Witness] = []
    moved: float = 0.0
    noise: float = 0.0
    tolerance: float = 0.0
    items: int = 0
    unasked: int = 0
    unusable: float = 0.0
    reference: dict[str, Any] | None = None
    notes: list[str] = []


class FlipsDetails(Details):
    """The answers on which the reference's own runs differ, and the true label's probability."""

    noise: float
    true_label_before: float | None = None
    true_label_now: float | None = None
