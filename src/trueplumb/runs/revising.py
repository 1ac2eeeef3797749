"""A finished run's plan, to be measured in another way."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from trueplumb.calibration.revising import revised
from trueplumb.calibration.stored import Wishes
from trueplumb.errors import UsageError
from trueplumb.evidence.plan import Plan
from trueplumb.measures.settings import MeasureSettings


def with_settings(plan: Plan, measure: Mapping[str, Any], wishes: Wishes) -> Plan:
    """Return the plan with the settings that are given. Only calibration takes `wishes`."""
    if plan.instrument == "calibration":
        return revised(plan, measure, wishes)
    if wishes != Wishes():
        raise UsageError(
            f"This is a {plan.instrument} run, and thresholds and costs are for calibration. "
            "It takes another --tolerance, --alpha or --bins."
        )
    settings = replace(MeasureSettings(**plan.record.settings["measure"]), **measure)
    own = plan.record.settings | {"measure": asdict(settings)}
    return Plan(plan.record.model_copy(update={"settings": own}), plan.inputs)
