"""Measure a finished run in another way, and turn findings into a policy."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from trueplumb import __version__, policy
from trueplumb.calibration import stored
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.plan import Plan
from trueplumb.predictions.cost_matrix import read_cost_matrix


def revised(plan: Plan, measure: Mapping[str, Any], wishes: stored.Wishes) -> Plan:
    """Return the plan with the settings and wishes that are given in place of its own."""
    settings, asks = stored.choices_of(plan)
    changes: dict[str, Any] = {
        name: value
        for name in ("max_error", "escalation_cost", "error_cost")
        if (value := getattr(wishes, name)) is not None
    }
    changes["cut_after_map"] = wishes.cut_after_map or asks.cut_after_map
    # The cost of an error and a cost matrix each take the place of the other.
    if wishes.cost_matrix is not None:
        changes = {"error_cost": None, "matrix": read_cost_matrix(wishes.cost_matrix)} | changes
    elif wishes.error_cost is not None:
        changes["matrix"] = None
    return stored.with_choices(plan, settings.changed(**measure), replace(asks, **changes))


def policy_of(report: Iterable[Finding]) -> policy.Policy:
    """Return the policy that a report advises: its map, if any, and its cut, if any.

    Raises:
        TrueplumbError: The report holds no advice, or is about several models.
    """
    found = [finding for finding in report if finding.id == "policy"]
    rules = [finding.details["rule"] for finding in found]
    if not rules:
        raise UsageError(
            "There is no policy to make. It comes from one model's probabilities, measured with "
            "a largest error, costs or recalibration, and not from the check of another policy."
        )
    if len({rule["type"] for rule in rules}) < len(rules):
        raise UsageError(
            "A policy is for one model and one kind of probability. Measure one at a time."
        )
    return policy.Policy({"format": policy.FORMAT, "trueplumb": __version__, "rules": rules})
