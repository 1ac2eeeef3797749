"""The typed details of a comparison's headline."""

from trueplumb.evidence.findings import Details
from trueplumb.evidence.verdicts import Verdict
from trueplumb.stress.findings import SuiteDetails


class RunDetails(Details):
    """One model of one run: the run's own verdict, and a request's median time and mean cost."""

    name: str
    run: str
    subject: str
    items: int
    verdict: Verdict | None
    seconds: float | None
    usd: float | None


class Untested(Details):
    """A check of the old run that the new one lacks, or lacks a `case` of."""

    check: str
    question: str | None = None
    case: str | None = None


class PairDetails(Details):
    """A new model beside an old one. Of the old items, so many are `shared` and `dropped`.

    The runs are `alike` if they drew on the same items. The new one is `blind` if its answers may
    ignore the items, as the old one's did not. Its own run alone has the `newly_failing` checks.
    """

    old: str
    new: str
    shared: int
    dropped: int
    alike: bool
    untested: list[Untested]
    newly_failing: list[str]
    stopped: bool
    blind: bool


class RegressionDetails(SuiteDetails):
    """The whole comparison. So many of the open checks had `stopped_early` in a run."""

    tolerance: float
    runs: list[RunDetails]
    pairs: list[PairDetails]
    stopped_early: int = 0
