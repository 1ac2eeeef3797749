"""From findings to a policy's rules, and from a rule back to the rows that it would make."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueplumb.calibration.analysis.recalibration import rows_to_map
from trueplumb.calibration.analysis.reuse import reuse_warning, traces
from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import figure, listed, quoted
from trueplumb.predictions.labels import Options
from trueplumb.stats.recalibration import maps
from trueplumb.stats.recalibration.cross_fit import name_of

Rule = dict[str, Any]


def rule_finding(scope: Scope, found: Sequence[Finding], *, mapped_cut: bool = False) -> Finding:
    """Gather a policy's map and cut. A guaranteed cut outranks a cheap one."""
    by_id = {finding.id: finding for finding in found}
    mapped = by_id["recalibration"].details if "recalibration" in by_id else {}
    cut, max_error, said = None, None, "no cut, so it never says to act"
    if "threshold" in by_id:
        cut, max_error = by_id["threshold"].value, by_id["threshold"].details["max_error"]
        said = said if cut is None else "the guaranteed cut"
    elif "cascade" in by_id and (cut := by_id["cascade"].details["cut"]) is not None:
        said = "the cascade's cut, which promises no error rate"
    options = scope.rows.option_sets[scope.rows.option_set[0]]
    named = scope.shares_options and (scope.yes_no or scope.rows.distribution is not None)
    rule = {
        "type": scope.labels["type"],
        "classes": list(options) if named else ["no", "yes"] if scope.yes_no else [],
        "threshold": cut,
        "after_map": mapped_cut,
        "max_error": max_error,
        "alpha": scope.settings.alpha,
        "map": mapped.get("map", []),
        "needs_distribution": mapped.get("needs_distribution", False),
        "least": mapped.get("least", 1e-15),
        "grid": scope.grid,
    } | traces(scope)
    if scope.slices and max_error is not None:
        rule["by"] = list(dict.fromkeys(part.by for part in scope.slices))
    has_map = f"a map ({name_of(rule['map'])})" if rule["map"] else "no map"
    kind = "yes/no" if scope.yes_no else rule["type"]
    return scope.finding(
        "policy",
        f"For {kind} questions it holds {has_map} and {said}.",
        details={"rule": rule},
    )


def rule_for(scope: Scope, policy: dict[str, Any]) -> Rule:
    """Return the policy's rule for these rows, which must be of the kind that it was made for."""
    rules = [rule for rule in policy["rules"] if rule["type"] == scope.labels["type"]]
    if not rules:
        raise InputError(
            f"The policy is for {listed(rule['type'] for rule in policy['rules'])} questions, and "
            f"these rows are read as {scope.labels['type']}. Give the flags that made the policy."
        )
    rule: Rule = rules[0]
    classes = scope.rows.names(scope.rows.gold)[0]
    if rule["needs_distribution"] and scope.distribution is None:
        raise InputError("The policy's map needs every class's probability. Add those columns.")
    known = Options(rule["classes"])
    if known.names and classes and not scope.yes_no and max(map(known.find, classes)) < 0:
        raise InputError(
            f"The policy is for the classes {listed(known.names)}, and these rows have "
            f"{listed(classes)}. Name them alike, or make a new policy."
        )
    if scope.yes_no and scope.shares_options and known.find(classes[1]) != 1:
        raise InputError(
            f"The policy is for the probability of {quoted(rule['classes'][1])}, and these rows "
            f"give that of {quoted(classes[1])}. Name the class with --positive."
        )
    return rule | {"map": [_in_these_terms(step, rule, scope, classes) for step in rule["map"]]}


def after_map(scope: Scope, rule: Rule) -> Scope:
    """Return the rows with the probabilities that the rule gives them."""
    if not rule["map"]:
        return scope
    lone = not rule["needs_distribution"]
    mapped = maps.applied(rule["map"], rows_to_map(scope, rule["least"], lone=lone))
    whole = np.where(mapped.log > maps.ABSENT / 1e3, np.exp(mapped.log), np.nan).T
    probability = np.minimum(np.exp(mapped.of(mapped.focus)), 1.0)
    rows = replace(
        scope.rows, probability=probability, total=None, distribution=None if lone else whole
    )
    return replace(scope, rows=rows, mapped=True)


def map_checked(stated: Scope, mapped: Scope, rule: Rule) -> Finding:
    """Say what the policy's map does to ECE on these rows, and whether they are its own."""
    before = stated.bins.ece()
    details: dict[str, Any] = {"of_policy": True, "map": rule["map"], "ece_before": before}
    if (reused := reuse_warning(stated, rule)) is not None:
        details["warning"] = reused
    if rule["max_error"] is None or rule["threshold"] is None:
        details["note"] = (
            "The policy has no cut, so it never says to act."
            if rule["threshold"] is None
            else "The policy's cut is a cascade's, and promises no error rate. Only --max-error "
            "checks it against one."
        )
    if not rule["map"]:
        text = "The policy holds no map, so the probabilities are measured as stated."
        return stated.finding("recalibration", text, details=details)
    text = (
        f"The figures are of the probabilities after the policy's map ({name_of(rule['map'])}), "
        f"which takes ECE from {figure(before)} to {figure(mapped.bins.ece())} here."
    )
    floor = mapped.bins.floor()
    return stated.finding("recalibration", text, floor, value=mapped.bins.ece(), details=details)


def _in_these_terms(step: maps.Step, rule: Rule, scope: Scope, classes: list[str]) -> maps.Step:
    """Spell and order a step's classes as these rows do."""
    if step["method"] == "temperature_per_label":
        known, values = Options(list(step["labels"])), list(step["labels"].values())
        if step["labels"] and (scope.rows.predicted < 0).any():
            raise InputError("The policy's map needs each row's predicted label. Add that column.")
        return step | {"labels": {c: values[at] for c in classes if (at := known.find(c)) >= 0}}
    if step.keys().isdisjoint(maps.BY_CLASS):
        return step
    places = list(map(Options(rule["classes"]).find, classes))
    if not scope.shares_options or sorted(places) != list(range(len(rule["classes"]))):
        raise InputError(
            f"The policy's map is for the classes {listed(rule['classes'])}, and these rows have "
            f"{listed(classes)}. Name them alike, or make a new policy."
        )
    return maps.reordered(step, places)
