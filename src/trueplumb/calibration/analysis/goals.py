"""What the user wants beyond the verdict: a threshold, a price, a recalibration or a check."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from trueplumb.errors import UsageError
from trueplumb.predictions.cost_matrix import CostMatrix
from trueplumb.spelling import named

_Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Share = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class Goals:
    """A field takes the option of its name. `policy` is the content of a policy file.

    With `no_worse`, the first of several models is the old one, and the others must match it.
    `unsliced` names the columns that the old one was sliced by, and the comparison cannot be.
    """

    max_error: Annotated[float, Field(ge=1e-6, lt=1)] | None = None
    threshold_per: str | None = None
    min_precision: _Share | None = None
    min_recall: _Share | None = None
    max_fpr: _Share | None = None
    coverage: _Share | None = None
    class_coverage: _Share | None = None
    min_accuracy: _Share | None = None
    min_auroc: _Share | None = None
    escalation_cost: _Cost | None = None
    error_cost: _Cost | None = None
    recalibrate: bool = False
    per_class: bool = False
    cut_after_map: bool = False
    no_worse: bool = False
    unsliced: Sequence[str] = ()
    matrix: CostMatrix | None = None
    policy: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        limits = self.max_error, self.min_precision, self.min_recall, self.max_fpr
        aims = *limits, self.coverage, self.class_coverage, self.escalation_cost
        if self.cut_after_map and (self.policy or all(aim is None for aim in aims)):
            raise UsageError(
                f"{named('cut_after_map', True)} needs a promise, such as {named('max_error')}, or "
                f"costs, and no {named('policy')}."
            )
        if self.threshold_per is not None and (self.policy or not any(limits)):
            raise UsageError(
                f"{named('threshold_per')} needs a promise to keep, such as {named('max_error')} "
                f"or {named('min_recall')}, and no {named('policy')}."
            )
        if self.coverage and self.class_coverage:
            raise UsageError(f"Give {named('coverage')} or {named('class_coverage')}, not both.")
        if self.policy and (self.coverage or self.class_coverage):
            kept = {rule.get("sets", {}).get("per_class") for rule in self.policy["rules"]}
            if kept != {self.coverage is None}:
                raise UsageError(
                    "The policy holds no prediction sets of that kind. Leave out "
                    f"{named('coverage' if self.coverage else 'class_coverage')}, or the policy."
                )
        if self.error_cost is not None and self.matrix is not None:
            raise UsageError(f"Give {named('error_cost')} or {named('cost_matrix')}, not both.")
        if self.matrix is None and (self.error_cost is None) != (self.escalation_cost is None):
            raise UsageError(
                "A cascade needs both costs, in one unit, and neither has a default: that of an "
                f"escalation ({named('escalation_cost')}) and that of an error "
                f"({named('error_cost')})."
            )
