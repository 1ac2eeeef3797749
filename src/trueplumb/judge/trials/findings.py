"""The typed details of the findings on repeated trials."""

from trueplumb.evidence.findings import Details
from trueplumb.judge.trials.series import Basis

FIGURES = {"pass_all": "pass^", "pass_any": "pass@"}
IDS = (*FIGURES, "flaky")


class PassDetails(Details):
    """`range` is what open and lacking trials leave of pass^k or pass@k."""

    range: list[float]
    basis: Basis


class FlakyTask(Details):
    """A task that passes so many of its trials, and the conversations that `failed`."""

    task: str
    passed: int
    trials: int
    failed: list[str]


class FlakyDetails(Details):
    """So many tasks `always` pass, `never` do, or are `open`. The flaky are `tasks`.

    `trials` are the fewest and the most of a task, `unknown` those with no outcome, and `unread`
    the records whose task is not known either. `by` tells the tasks apart.
    """

    by: str
    basis: Basis
    trials: list[int]
    always: int
    never: int
    open: int
    unknown: int
    unread: int
    tasks: list[FlakyTask]
