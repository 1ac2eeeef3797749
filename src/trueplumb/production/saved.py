"""A saved policy as an option gives it, and the slices that it needs of the rows."""

import json
from typing import Any

from trueplumb import policy
from trueplumb.errors import InputError, UsageError
from trueplumb.predictions.cost_matrix import CostMatrix
from trueplumb.spelling import named


def read_policy(given: object) -> dict[str, Any]:
    """Return the content of a policy, or of its file."""
    if not isinstance(given, str | policy.Policy):
        raise UsageError(f"{named('policy')} takes a path, or what trueplumb.policy.load returns.")
    try:
        return dict(json.loads((policy.load(given) if isinstance(given, str) else given).to_json()))
    except OSError as error:
        cause = f"{given}: it cannot be read ({error.strerror}). Check the path."
    except ValueError as error:
        cause = str(error)
    raise InputError(cause)


def sliced_by(rules: list[dict[str, Any]]) -> dict[str, tuple[float, ...]]:
    """Return the column that a policy's thresholds go by, if any, with the ends of its ranges."""
    return {by: tuple(r["per"].get("ends", ())) for r in rules if (by := policy.sliced_by(r))}


def costs_kept(content: dict[str, Any]) -> tuple[CostMatrix | None, float | None]:
    """Return the costs by which a policy decides, and that of an escalation."""
    if (rule := next((rule for rule in content["rules"] if "costs" in rule), None)) is None:
        return None, None
    costs = rule["costs"]
    titles = {"truths": rule["classes"], "decisions": costs["decisions"]}
    return CostMatrix(source="the policy", costs=costs["matrix"], **titles), costs[
        "escalation_cost"
    ]
