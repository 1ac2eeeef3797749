"""A policy's rules: made from findings, applied to rows, and checked on rows that must be fresh."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from trueplumb import __version__
from trueplumb.calibration.analysis.recalibration import rows_to_fit
from trueplumb.calibration.findings.costs import CascadeDetails
from trueplumb.calibration.findings.figures import RecalibrationDetails
from trueplumb.calibration.findings.policy import PolicyDetails, Rule
from trueplumb.calibration.findings.threshold import ThresholdDetails
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.files.labels import Options
from trueplumb.metrics.findings import Overlap
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import listed, quoted
from trueplumb.policy import FORMAT, Policy
from trueplumb.predictions.context import ID, digests
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.calibration.scores import SMALLEST
from trueplumb.stats.recalibration.steps import ABSENT, BY_CLASS, Step, applied, reordered

_LANDMARKS = 12


def policy_of(report: Iterable[Finding]) -> Policy:
    """Return the policy that a report advises: its recalibration and its threshold, if any.

    Raises:
        TrueplumbError: The report holds no advice, or is about several models.
    """
    rules = [PolicyDetails.of(finding).rule for finding in report if finding.id == "policy"]
    if not rules:
        raise UsageError(
            "There is no policy to make. It comes from one model's probabilities, measured with "
            "a largest error, costs or recalibration, and not from the check of another policy."
        )
    if len({rule["type"] for rule in rules}) < len(rules):
        raise UsageError("A policy is for one model and one kind of probability. Measure one.")
    return Policy({"format": FORMAT, "trueplumb": __version__, "rules": rules})


def rule_finding(scope: Scope, findings: Sequence[Finding], *, after_map: bool) -> Finding:
    """Gather a recalibration and a threshold. A guaranteed threshold outranks a cheap one."""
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
        "after_map": after_map,
        "max_error": max_error,
        "alpha": scope.settings.alpha,
        "map": advice.map,
        "needs_distribution": bool(advice.needs_distribution),
        "least": advice.least or SMALLEST,
        "grid": scope.grid,
        "rows": scope.n,
        "fingerprint": _fingerprint(scope),
        "landmarks": _chosen(scope),
    }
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
        raise InputError("The policy needs every class's probability. Add those columns.")
    known = Options(rule["classes"])
    if known.names and classes and not scope.yes_no and max(map(known.find, classes)) < 0:
        raise _other_classes(rule, classes)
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


def checked_recalibration(stated: Scope, shown: Scope, rule: Rule) -> Finding:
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
    return stated.finding("recalibration", details, shown.bins.floor(), value=shown.bins.ece())


def _in_these_terms(step: Step, rule: Rule, scope: Scope, classes: list[str]) -> Step:
    """Spell and order a step's classes as these rows do."""
    if step["method"] == "temperature_per_label":
        known, values = Options(list(step["labels"])), list(step["labels"].values())
        if step["labels"] and (scope.rows.predicted < 0).any():
            raise InputError("The policy needs each row's predicted label. Add that column.")
        return step | {"labels": {c: values[at] for c in classes if (at := known.find(c)) >= 0}}
    if step.keys().isdisjoint(BY_CLASS):
        return step
    places = list(map(Options(rule["classes"]).find, classes))
    if not scope.shares_options or sorted(places) != list(range(len(rule["classes"]))):
        raise _other_classes(rule, classes)
    return reordered(step, places)


def _other_classes(rule: Rule, classes: list[str]) -> InputError:
    return InputError(
        f"The policy is for the classes {listed(rule['classes'])}, and these rows have "
        f"{listed(classes)}. Name them alike, or make a new policy."
    )


def overlap_with(scope: Scope, rule: Rule) -> Overlap:
    """Return the share of the rows that made a policy that are among these; None if few are.

    A rule keeps a digest of all its rows, and of a few landmarks among them.
    """
    if _fingerprint(scope) == rule["fingerprint"]:
        return "all"
    marks = {tuple(mark) for mark in rule["landmarks"]}
    rounded = _landmark_values(scope)
    seen = marks & set(_landmarks(scope, np.flatnonzero(np.isin(rounded, [p for p, _ in marks]))))
    return len(seen) / len(marks) if len(seen) >= max(3, len(marks) / 4) else None


def _fingerprint(scope: Scope) -> str:
    answers = scope.ranking.answers
    digest = hashlib.sha256(answers.probability.astype("<f4").data)
    digest.update(str(answers.events_before[-1]).encode())
    return digest.hexdigest()[:16]


def _tags(scope: Scope) -> pl.Series | None:
    ids = scope.rows.column(ID)
    return scope.rows.text if ids is None else ids


def _landmark_values(scope: Scope) -> Floats:
    # Beside an id or a text, a few digits are proof enough, and survive asking the model again.
    return scope.stated if _tags(scope) is None else scope.stated.round(4)


def _landmarks(scope: Scope, rows: Ints) -> list[tuple[float, int]]:
    tags = _tags(scope)
    hashed = [0] * rows.size if tags is None else digests(tags.gather(rows))
    return list(zip(_landmark_values(scope)[rows].tolist(), hashed, strict=True))


def _chosen(scope: Scope) -> list[list[float]]:
    """Pick a few rows that another file would hardly hold by chance: those of rare probability."""
    if _tags(scope) is None and scope.grid is not None:
        return []
    rows = scope.settings.rng("landmarks").choice(scope.n, min(scope.n, 2_000), replace=False)
    p = _landmark_values(scope)[rows]
    _, member, counts = np.unique(p, return_inverse=True, return_counts=True)
    rarity = counts[member] + 10.0 * (np.abs(p - 0.5) > 0.49)
    picked = np.argsort(rarity, kind="stable")[:_LANDMARKS]
    picked = picked[rarity[picked] == 1] if _tags(scope) is None else picked
    return [list(mark) for mark in _landmarks(scope, rows[picked])]
