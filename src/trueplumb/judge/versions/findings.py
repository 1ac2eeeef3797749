"""The typed details of a comparison of versions. Every share is one of failures."""

from typing import Literal

from trueplumb.evidence.findings import Details
from trueplumb.judge.findings import Cited
from trueplumb.judge.trials.series import Basis

IDS = ("no_worse", "change")


class NoWorseDetails(Details):
    """`tasks`, `conversations` and `unread` records are the old version's, then the new one's.

    They are `paired` on so many tasks, which are told apart `by` something. The `lone` tasks count
    against a pass. `apart` names the checks that could not be compared, and so many conversations
    have no version, and are `unplaced`.
    """

    margin: float
    by: str
    paired: int
    tasks: list[int]
    conversations: list[int]
    lone: int
    unread: list[int]
    apart: list[str]
    unplaced: int = 0


class ChangedTask(Details):
    """A task's failures and trials in each version, and a failure of the one that fails it more."""

    task: str
    old: list[int]
    new: list[int]
    cited: Cited


class ChangeDetails(Details):
    """The share that fails may rise by `limit`: the margin's part of those that a check applies to.

    The bounds are `within` that, whether or not they can be believed. `shown` is the difference,
    after Holm's correction. So many tasks got `worse` or `better`, and the first are listed.
    The new version's `uncalled` tools leave the check untried.
    """

    old: float | None
    new: float | None
    limit: float
    basis: Basis
    within: bool
    shown: Literal["better", "worse"] | None
    open: int
    worse: int
    better: int
    worse_tasks: list[ChangedTask]
    better_tasks: list[ChangedTask]
    uncalled: list[str] = []
