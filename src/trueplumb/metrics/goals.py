"""What the user wants beyond the verdict: a cut, a price, a map, or a check of a policy."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trueplumb.errors import UsageError
from trueplumb.predictions.cost_matrix import CostMatrix


@dataclass(frozen=True)
class Asks:
    """Costs have no default. `policy` is the content of a policy file.

    With `no_worse`, the first of several models is the old one, and the others must match it.
    `unsliced` names the columns that the old one was sliced by, and the comparison cannot be.
    """

    max_error: float | None = None
    escalation_cost: float | None = None
    error_cost: float | None = None
    recalibrate: bool = False
    per_class: bool = False
    cut_after_map: bool = False
    no_worse: bool = False
    unsliced: Sequence[str] = ()
    matrix: CostMatrix | None = None
    policy: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        limit = self.max_error
        if limit is not None and not (isinstance(limit, numbers.Real) and 1e-6 <= limit < 1):
            raise UsageError(
                f"The largest error is {limit}; give a share between 0 and 1, such as 0.05 for 5%. "
                "No number of rows can promise 0."
            )
        for name, cost in (("an escalation", self.escalation_cost), ("an error", self.error_cost)):
            if cost is not None and not (isinstance(cost, numbers.Real) and 0 <= cost < math.inf):
                raise UsageError(f"The cost of {name} is {cost}; give a number, 0 or more.")
        if self.cut_after_map and (self.policy or self.max_error is self.escalation_cost is None):
            raise UsageError(
                "A cut after the map needs a largest error or costs, and no policy to check."
            )
        if self.error_cost is not None and self.matrix is not None:
            raise UsageError("Give the cost of an error or a cost matrix, not both.")
        priced = self.error_cost is not None or self.matrix is not None
        if (self.error_cost is not None and self.escalation_cost is None) or (
            self.escalation_cost is not None and not priced
        ):
            raise UsageError(
                "A cascade needs both costs, in one unit, and neither has a default: that of an "
                "escalation (--escalation-cost) and that of an error (--error-cost)."
            )
