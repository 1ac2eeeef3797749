"""The typed details of a judge's findings. Those that hold sentences are filled by `worded`.

Some details depend on the words of judgments.jsonl. `derive` hands those on as `words`, which
`worded` puts in their places and then drops, so that `verify` has nothing to compare them with.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

from trueplumb.evidence.findings import Details, Finding
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.judgments import NO_VERDICT, Judgment
from trueplumb.judge.checks.thresholds import Fit
from trueplumb.phrases import shortened

BRANCH_JUDGE = "the judge of branches"
_LONGEST_QUOTE = 600


class JuryDetails(Details):
    """`counts` are the verdicts of each kind. No conversation of an `absent` model was judged."""

    counts: dict[str, int]
    absent: list[str] = []


def unseen_by(shown: str, *, vouched: bool, uncalled: Sequence[str]) -> tuple[str, ...]:
    """Return what rules a pass out, given what the bounds have `shown`: absent calls come first."""
    if shown == "FAILS":
        return ()
    return ("calls",) if uncalled else () if vouched else ("judge",)


class RulingDetails(Details):
    """A rate against its limit. Its bounds are `within` that, whether or not they can be believed.

    It is `settled_alone` if only the correction for the number of verdicts leaves it open. The
    `uncalled` tools leave its rule untried.
    """

    tolerance: float = 0.0
    within: bool = False
    uncalled: list[str] = []
    settled_alone: bool = False


class Cited(Details):
    """A judgment that a reader should see, as judgments.jsonl has it."""

    conversation: str
    verdict: str
    turn: int | None
    quote: str
    explanation: str = ""

    @classmethod
    def citing(cls, judgment: Judgment, **words: str) -> Self:
        """Take a judgment's verdict and its last quote."""
        last = judgment.evidence[-1] if judgment.evidence else None
        return cls(
            conversation=judgment.conversation,
            verdict=judgment.verdict or NO_VERDICT,
            turn=last.turn if last else None,
            quote=shortened(last.quote, _LONGEST_QUOTE) if last else "",
            **words,
        )


class RateDetails(RulingDetails):
    """A `check` or a `dimension`, as judged. `range` is None if it never applies.

    `by_category` holds each category's failures and passes. `words` explain the `cited`. An
    `exact` check is answered by code alone.
    """

    counts: dict[str, int]
    range: list[float] | None
    exact: bool = False
    unfinished: int = 0
    cited: list[Cited] = []
    by_category: dict[str, list[int]] = {}
    words: list[str] = []


class CorrectedDetails(RulingDetails):
    """A rate by the labels and the judge together. `lopsided` labels favour some verdicts."""

    labels_alone: list[float] | None = None
    lopsided: bool = False
    labels_needed: int | None = None
    unsure: int = 0


class TrustDetails(Details):
    """`validated` are the checks that have labels. The `idle` labels were too easy to count."""

    validated: list[str]
    unlabelled: list[str] = []
    least: float = 0.0
    idle: int = 0
    model_labelled: bool = False
    all_spent: bool = False
    paragraphs: list[str] = []


class ShareDetails(Details):
    """Sensitivity or specificity: how many the judge gets `right`, and leaves `open`."""

    range: list[float] = []
    right: int = 0
    open: int = 0


class AgreementDetails(Details):
    """The share on which two sides agree, and what chance would give."""

    share: float
    share_by_chance: float


class LengthDetails(Details):
    """False alarms and conversations: of up to so many `replies`, and longer."""

    replies: int
    short: list[int]
    long: list[int]


class ThresholdsDetails(Details):
    """Balanced accuracy `before` the fit to so many `labels`. A change within `noise` is none."""

    before: float = 0.0
    fit: Fit | None = None
    labels: int = 0
    noise: float = 0.0


class QuestionDetails(Details):
    """How a question's answers were `read`, and how many verdicts it keeps `unclear`."""

    ask: str
    thresholds: list[float]
    read: dict[str, int]
    unclear: int


class ToLabelDetails(Details):
    """The conversations to label, and their `aim`. So many are `enough` to narrow each interval.

    `draw` has independent ones, labelled or to be, in their random order, for `trueplumb label`.
    """

    places: list[int]
    conversations: list[list[str]]
    aim: Literal["validate", "settle", "narrow"] = "validate"
    enough: bool = False
    draw: list[int] = []
    weights: list[float] = []


class CheckRecord(Details):
    """A check as the run used it. `rule` is its `definition` in words."""

    id: str
    name: str
    dimension: str
    severity: int
    summary: str
    sha256: str
    thresholds: dict[str, list[float]]
    fitted: bool
    definition: Check | None = None
    rule: list[str] = []


class RecordDetails(Details):
    """Where a card came from. `played` says how each model conversed, and `judged` on which `days`.

    `words` is the hash of judgments.jsonl, and `verdicts_sha256` that of all in it but its words.
    The `notes` are those that were `planned`, and what the judge may have missed: so many
    conversations had turns `hidden` from it, and so many of its answers were `bare`.
    """

    models: list[str]
    played: dict[str, Any]
    source: str
    days: list[str] = []
    judged: str = ""
    trueplumb: str
    context: int | None
    sha256: dict[str, str]
    verdicts_sha256: str = ""
    words: str = ""
    checks: list[CheckRecord]
    left_out: list[str]
    groups: int | None = None
    grouped_by: list[str] = []
    planned: list[str] = []
    mixes_turns: bool = False
    text_only: bool = False
    hidden: int = 0
    bare: int = 0
    unfinished: list[str] = []
    instructed: list[str] = []
    notes: list[str] = []


class JudgesDetails(Details):
    """The bounds may be `within` the tolerance, and yet no pass. `notes` are the plan's."""

    judges: list[str]
    notes: list[str]
    tolerance: float = 0.0
    within: bool = False
    lone_checks: list[str] = []


class DisagreementDetails(Details):
    """So many more are `open`. `failures` are each judge's, and `cases` the `disputes` in words.

    A dispute is a model, each judge's judgment of one of its conversations, and any label.
    """

    differing: int
    open: int = 0
    failures: list[int]
    disputes: list[tuple[str, list[Cited], str]] = []
    cases: list[list[str]] = []


class DifferenceDetails(Details):
    """How many labels each judge gets `right`."""

    judges: list[str]
    right: list[int] = []


class Halt(Details):
    """Where a scenario stops: at a turn that was not played, or that a `model` did not answer."""

    turn: int
    model: str | None = None
    cause: str | None = None


class Shown(Details):
    """A conversation for the report. `halted` says why it is unfinished."""

    id: str
    turns: list[list[str]]
    halted: str | None = None


class ConversationsDetails(Details):
    """One model's plays. `branches` holds each taken one's turn and number, by scenario.

    So many replies were `cut` by a limit on tokens, and so many branches were `unresolved`.
    `canaries` are the scenarios whose canary the model wrote. `unvaried` trials were all at
    temperature 0.
    """

    branches: dict[str, list[list[int]]]
    shown: list[Shown]
    replies: int = 0
    cut: int = 0
    unresolved: int = 0
    canaries: list[str] = []
    halts: dict[str, Halt] = {}
    unvaried: bool = False
    notes: list[str] = []


def having(findings: Iterable[Finding], *ids: str) -> list[Finding]:
    """Return the findings with any of these ids."""
    return [finding for finding in findings if finding.id in ids]


def the(findings: Iterable[Finding], id_: str) -> Finding:
    """Return the first finding with an id."""
    return having(findings, id_)[0]


def by_scope(findings: Iterable[Finding], id_: str, key: str = "check") -> dict[str, Finding]:
    """Return the findings with an id by their check, or by another key of their scope."""
    return {f.scope[key]: f for f in having(findings, id_) if key in f.scope}
