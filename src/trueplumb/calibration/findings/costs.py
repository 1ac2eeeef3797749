"""The details of what decisions cost."""

from trueplumb.metrics.findings import Sparse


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
    """There is no `cost` if the rows, or their `groups`, are too few to judge a threshold.

    The `cost` is on rows that did not choose the threshold. `cost_here` is on those that did, as is
    that of the `guaranteed_cut`. A policy may have a threshold `per` slice, and then no one `cut`.
    """

    escalation_cost: float
    second_model_accuracy: float | None
    hindsight: Priced
    cut: float | None
    escalated: float | None = None
    cost: float | None = None
    always_act: Cost | None = None
    always_escalate: Cost | None = None
    guaranteed_cut: Priced | None = None
    cost_here: float | None = None
    per: str | None = None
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
    escalate_above: float | None = None
