"""A finished run's plan, to be measured in another way."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from trueplumb.calibration.revision import revised
from trueplumb.calibration.stored import Wishes
from trueplumb.errors import UsageError
from trueplumb.evidence.plan import PLAN_FORMAT, Plan
from trueplumb.metrics.settings import MeasureSettings

# The settings that bear on each instrument's findings.
_TAKEN = {
    "stress": ("tolerance", "alpha", "bins"),
    "canary": ("tolerance", "alpha"),
    "identity": ("alpha",),
    "judge": ("tolerance", "alpha"),
    "judges": ("tolerance", "alpha"),
}


def with_settings(plan: Plan, measure: Mapping[str, Any], wishes: Wishes) -> Plan:
    """Return the plan with the settings that are given. Only calibration takes `wishes`."""
    if plan.instrument == "calibration":
        return revised(plan, measure, wishes)
    taken = _TAKEN.get(plan.instrument, ())
    if wishes != Wishes() or measure.keys() - taken:
        flags = " or ".join(f"--{name}" for name in taken)
        mend = f"It takes only another {flags}." if taken else "Leave the settings out."
        raise UsageError(f"Not all of these settings apply to a run of {plan.instrument}. {mend}")
    settings = MeasureSettings(**plan.record.settings["measure"]).changed(**measure)
    own = plan.record.settings | {"measure": asdict(settings)}
    return Plan(
        plan.record.model_copy(update={"format": PLAN_FORMAT, "settings": own}), plan.inputs
    )
