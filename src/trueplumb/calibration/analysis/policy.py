"""From findings to a policy's rules, and from a rule back to the rows that it would make."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueplumb.calibration.analysis.recalibration import rows_to_fit
from trueplumb.calibration.analysis.reuse import traces
from trueplumb.calibration.findings import (
    CascadeDetails,
    PolicyDetails,
    RecalibrationDetails,
    Rule,
    ThresholdDetails,
)
from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding
from trueplumb.files.labels import Options
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import listed, quoted
from trueplumb.spelling import named
from trueplumb.stats.calibration.scores import SMALLEST
from trueplumb.stats.recalibration import ABSENT, BY_CLASS, Step, applied, reordered


def rule_finding(
    scope: Scope, findings: Sequence[Finding], *, after_recalibration: bool
) -> Finding:
    """Gather a policy's recalibration and threshold. A guaranteed one outranks a cheap one."""
    by_id = {finding.id: finding for finding in findings}
    threshold, max_error, advice = None, None, RecalibrationDetails(map=[], ece_before=0)
    if "recalibration" in by_id:
        advice = RecalibrationDetails.of(by_id["recalibration"])
    if "threshold" in by_id:
        threshold = by_id["threshold"].value
        max_error = ThresholdDetails.of(by_id["threshold"]).max_error
    elif "cascade" in by_id:
        threshold = CascadeDetails.of(by_id["cascade"]).cut
    options = scope.rows.option_sets[scope.rows.option_set[0]]
    is_named = scope.shares_options and (scope.yes_no or scope.rows.distribution is not None)
    rule = {
        "type": scope.labels["type"],
        "classes": list(options) if is_named else ["no", "yes"] if scope.yes_no else [],
        "threshold": threshold,
        "after_map": after_recalibration,
        "max_error": max_error,
        "alpha": scope.settings.alpha,
        "map": advice.map,
        "needs_distribution": bool(advice.needs_distribution),
        "least": advice.least or SMALLEST,
        "grid": scope.grid,
    } | traces(scope)
    if scope.slices and max_error is not None:
        rule["by"] = list(dict.fromkeys(part.by for part in scope.slices))
    return scope.finding("policy", PolicyDetails(rule=rule))


def rule_for(scope: Scope, policy: dict[str, Any]) -> Rule:
    """Return the policy's rule for these rows, which must be of the kind that it was made for."""
    rules = [rule for rule in policy["rules"] if rule["type"] == scope.labels["type"]]
    if not rules:
        raise InputError(
            f"The policy is for {listed(rule['type'] for rule in policy['rules'])} questions, and "
            f"these rows are read as {scope.labels['type']}. Give the options that made the policy."
        )
    rule: Rule = rules[0]
    classes = scope.rows.names(scope.rows.gold)[0]
    if rule["needs_distribution"] and scope.distribution is None:
        raise InputError(
            "The policy's recalibration needs every class's probability. Add those columns."
        )
    known = Options(rule["classes"])
    if known.names and classes and not scope.yes_no and max(map(known.find, classes)) < 0:
        raise InputError(
            f"The policy is for the classes {listed(known.names)}, and these rows have "
            f"{listed(classes)}. Name them alike, or make a new policy."
        )
    if scope.yes_no and scope.shares_options and known.find(classes[1]) != 1:
        raise InputError(
            f"The policy is for the probability of {quoted(rule['classes'][1])}, and these rows "
            f"give that of {quoted(classes[1])}. Name the class with {named('positive')}."
        )
    return rule | {"map": [_in_these_terms(step, rule, scope, classes) for step in rule["map"]]}


def under_rule(scope: Scope, rule: Rule) -> Scope:
    """Return the rows with the probabilities that the rule gives them."""
    if not rule["map"]:
        return scope
    lone = not rule["needs_distribution"]
    recalibrated = applied(rule["map"], rows_to_fit(scope, rule["least"], lone=lone))
    whole = np.where(recalibrated.log > ABSENT / 1e3, np.exp(recalibrated.log), np.nan).T
    probability = np.minimum(np.exp(recalibrated.of(recalibrated.focus)), 1.0)
    rows = replace(
        scope.rows, probability=probability, total=None, distribution=None if lone else whole
    )
    return replace(scope, rows=rows, recalibrated=True)


def checked_recalibration(stated: Scope, recalibrated: Scope, rule: Rule) -> Finding:
    """Return what the policy's recalibration does to ECE on these rows."""
    acts, promises = rule["threshold"] is not None, rule["max_error"] is not None
    details = RecalibrationDetails(
        of_policy=True,
        map=rule["map"],
        ece_before=stated.bins.ece(),
        overlap=stated.reused,
        unpromised="no_threshold" if not acts else None if promises else "cascade",
    )
    if not rule["map"]:
        return stated.finding("recalibration", details)
    return stated.finding(
        "recalibration", details, recalibrated.bins.floor(), value=recalibrated.bins.ece()
    )


def _in_these_terms(step: Step, rule: Rule, scope: Scope, classes: list[str]) -> Step:
    """Spell and order a step's classes as these rows do."""
    if step["method"] == "temperature_per_label":
        known, values = Options(list(step["labels"])), list(step["labels"].values())
        if step["labels"] and (scope.rows.predicted < 0).any():
            raise InputError(
                "The policy's recalibration needs each row's predicted label. Add that column."
            )
        return step | {"labels": {c: values[at] for c in classes if (at := known.find(c)) >= 0}}
    if step.keys().isdisjoint(BY_CLASS):
        return step
    places = list(map(Options(rule["classes"]).find, classes))
    if not scope.shares_options or sorted(places) != list(range(len(rule["classes"]))):
        raise InputError(
            f"The policy's recalibration is for the classes {listed(rule['classes'])}, and these "
            f"rows have {listed(classes)}. Name them alike, or make a new policy."
        )
    return reordered(step, places)
