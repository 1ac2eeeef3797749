"""A policy's rules: made from findings, applied to rows, and checked on rows that must be fresh."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from trueplumb import __version__
from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.findings.costs import CascadeDetails, CostsDetails
from trueplumb.calibration.findings.figures import InputDetails, RecalibrationDetails
from trueplumb.calibration.findings.policy import PolicyDetails, Rule
from trueplumb.calibration.findings.promises import RATES, RateDetails, flag_of
from trueplumb.calibration.findings.sets import SetsDetails
from trueplumb.calibration.findings.threshold import ThresholdDetails
from trueplumb.calibration.options import PER_CLASS
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.files.column import name_key
from trueplumb.files.labels import Options
from trueplumb.metrics.findings import Overlap
from trueplumb.metrics.recalibration import rows_to_fit
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import listed, quoted
from trueplumb.policy import (
    BLANK,
    FORMAT,
    NEW_KEYS,
    Policy,
    needs_every,
    shortened,
    sliced_by,
    threshold_of,
)
from trueplumb.predictions.context import ID, digests
from trueplumb.predictions.rows import BY
from trueplumb.production.decisions import (
    Coded,
    Decisions,
    of_predictions,
    slice_names,
    thresholds,
)
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.calibration.rounding import snap
from trueplumb.stats.calibration.scores import SMALLEST
from trueplumb.stats.recalibration.steps import ABSENT, BY_CLASS, Step, applied, reordered

_LANDMARKS = 12
_RANGE = re.compile(r"(?:over \S+, )?up to (-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def policy_of(report: Iterable[Finding]) -> Policy:
    """Return the policy that a report advises: its recalibration, and every way to decide.

    Raises:
        TrueplumbError: The report holds no advice, or is about several models.
    """
    findings = list(report)
    rules = [PolicyDetails.of(finding).rule for finding in findings if finding.id == "policy"]
    if not rules:
        raise UsageError(
            "There is no policy to make. It comes from one model's probabilities, measured with "
            "a promise, costs or recalibration, and not from the check of another policy."
        )
    if len({(rule["type"], rule.get("label")) for rule in rules}) < len(rules):
        raise UsageError("A policy is for one model and one kind of probability. Measure one.")
    content: dict[str, Any] = {"format": FORMAT, "trueplumb": __version__}
    for read in (InputDetails.of(finding) for finding in findings if finding.id == "rows"):
        if columns := [name for name, role in read.roles.items() if role == "probability"]:
            answers = (name for name, role in read.roles.items() if role == "predicted label")
            content["input"] = {
                "columns": columns,
                "answer": next(answers, None),
                "scale": read.scale,
            }
        if read.options and len(rules) == 1 and _needs_options(rules[0], read.options):
            rules = [rules[0] | {"options": read.options}]
    # A copy of trueplumb.policy in another project reads whatever it can apply rightly.
    is_plain = all(NEW_KEYS.isdisjoint(rule) for rule in rules)
    return Policy(content | {"format": 1 if is_plain else FORMAT, "rules": rules})


def _needs_options(rule: Rule, options: list[str]) -> bool:
    """Of no and then yes, the likeliest is the answer that P(yes) gives, but for a tie."""
    on_ties = not NEW_KEYS.isdisjoint(rule) or threshold_of(rule["threshold"], None) <= 0.5
    return rule["classes"][1] in options and (options != rule["classes"] or on_ties)


def rule_finding(
    scope: Scope, findings: Sequence[Finding], goals: Goals, *, after_map: bool
) -> Finding:
    """Gather a recalibration and each way to decide. A promise outranks a cheap threshold."""
    by_id = {finding.id: finding for finding in findings}
    threshold: Any = None
    max_error, per, advice = None, None, RecalibrationDetails(map=[], ece_before=0)
    if "recalibration" in by_id:
        advice = RecalibrationDetails.of(by_id["recalibration"])
    if "threshold" in by_id:
        promise = ThresholdDetails.of(by_id["threshold"])
        max_error, per = promise.max_error, promise.per
        threshold = by_id["threshold"].value if per is None else promise.thresholds
    elif "cascade" in by_id:
        cascade = CascadeDetails.of(by_id["cascade"])
        threshold, after_map = cascade.cut, cascade.after_map
    for id_ in by_id.keys() & RATES:
        per = RateDetails.of(by_id[id_]).per
    options = scope.rows.option_sets[scope.rows.option_set[0]]
    is_named = scope.shares_options and (scope.yes_no or scope.rows.distribution is not None)
    classes = list(options) if is_named else ["no", "yes"] if scope.yes_no else []
    parts = {
        "label": scope.labels.get("label"),
        "per": per and _per(scope, per),
        "flag": flag_of(by_id),
        "costs": _costs(by_id.get("costs"), goals, classes),
        "sets": SetsDetails.of(by_id["sets"]).rule() if "sets" in by_id else None,
    }
    rule = {
        "type": scope.labels["type"],
        "classes": classes,
        "threshold": threshold,
        "after_map": after_map,
        "max_error": max_error,
        **{key: part for key, part in parts.items() if part is not None},
        "alpha": scope.settings.alpha,
        "map": advice.map,
        "needs_distribution": bool(advice.needs_distribution),
        "least": advice.least or SMALLEST,
        "grid": scope.grid,
        "rows": scope.n,
        "fingerprint": _fingerprint(scope),
        "landmarks": _chosen(scope),
    }
    if scope.slices and (max_error is not None or rule.keys() & {"flag", "sets"}):
        rule["by"] = scope.slice_columns
    return scope.finding("policy", PolicyDetails(rule=rule))


def _per(scope: Scope, per: str) -> dict[str, Any]:
    """Say how a row's slice is found. The names of ranges give their ends."""
    if per == PER_CLASS:
        return {"by": None}
    names = [name for name in _slices(scope, per).values if name != BLANK]
    ends = [found[1] for name in names if (found := _RANGE.fullmatch(name))]
    if ends and names[len(ends) :] == [f"over {ends[-1]}"]:
        return {"by": per, "ends": list(map(float, ends)), "names": names}
    return {"by": per}


def _costs(priced: Finding | None, goals: Goals, classes: list[str]) -> dict[str, Any] | None:
    """Keep the costs if decisions were priced by them, which takes every class's probability."""
    if priced is None or goals.matrix is None:
        return None
    details = CostsDetails.of(priced)
    if not (ways := [way for way in details.strategies if way.startswith("least_expected_cost")]):
        return None
    matrix, decisions = goals.matrix.for_classes(classes)
    return {
        "decisions": [*classes, *decisions[len(classes) :]],
        "matrix": matrix.tolist(),
        "after_map": "least_expected_cost_mended" in ways,
        "escalate_above": details.escalate_above,
        "escalation_cost": goals.escalation_cost,
    }


def _slices(scope: Scope, by: str) -> Coded:
    columns = [] if scope.rows.context is None else scope.rows.context.get_columns()
    sliced = {name_key(c.name[len(BY) :]): c for c in columns if c.name.startswith(BY)}
    exact = scope.rows.column(BY + by)
    if (column := sliced.get(name_key(by)) if exact is None else exact) is None:
        raise InputError(f"The policy has a threshold for each {quoted(by)}. Add that column.")
    return Coded(list(column.dtype.categories), column.to_physical().to_numpy())  # type: ignore[attr-defined]


def _own_slices(scope: Scope, rule: Rule) -> Coded | None:
    return _slices(scope, by) if (by := sliced_by(rule)) else None


def thresholds_of(scope: Scope, rule: Rule, value: Any, missing: float = np.inf) -> Floats:
    """Return each row's threshold by one of a rule's: a number, None, or a map by slice."""
    if not isinstance(value, dict):
        return np.full(scope.n, threshold_of(value, None, missing))
    names, said = scope.rows.names(scope.rows.predicted)
    keys = slice_names(rule, Coded([*names, None], said), _own_slices(scope, rule))
    return thresholds(value, keys, missing)


def decided(stated: Scope, rule: Rule) -> Decisions:
    """Return what production would decide on these rows, by what `rule_for` gave for them."""
    return of_predictions(rule, stated.rows, _own_slices(stated, rule))


def rule_for(scope: Scope, policy: dict[str, Any]) -> Rule:
    """Return the policy's rule for these rows, which must be of the kind that it was made for.

    Where its recalibration depends on the order of the classes, it is put in that of these rows.
    """
    rules = [rule for rule in policy["rules"] if rule["type"] == scope.labels["type"]]
    if not rules:
        raise InputError(
            f"The policy is for {listed(rule['type'] for rule in policy['rules'])} questions, and "
            f"these rows are read as {scope.labels['type']}. Give the options that made the policy."
        )
    labels, label = [rule["label"] for rule in rules if "label" in rule], scope.labels.get("label")
    if (at := 0 if label is None else Options(labels).find(label)) < 0 or (labels and not label):
        ours = f"the labels {listed(labels)}" if labels else "one question"
        theirs = "one question" if label is None else f"the label {quoted(label)}"
        raise InputError(
            f"The policy is for {ours}, and these rows are about {theirs}. Name them alike, or "
            "make a new policy."
        )
    rule: Rule = rules[at]
    classes = scope.rows.names(scope.rows.gold)[0]
    if needs_every(rule) and scope.distribution is None:
        raise InputError("The policy needs every class's probability. Add those columns.")
    known = Options(rule["classes"])
    if known.names and classes and not scope.yes_no and max(map(known.find, classes)) < 0:
        raise _other_classes(rule, classes)
    if scope.yes_no and scope.shares_options and known.find(classes[1]) != 1:
        raise InputError(
            f"The policy is for the probability of {quoted(rule['classes'][1])}, and these rows "
            f"give that of {quoted(classes[1])}. Name the class with {named('positive')}."
        )
    rule = rule | {"map": [_in_these_terms(step, scope, classes) for step in rule["map"]]}
    if all(step.keys().isdisjoint(BY_CLASS) for step in rule["map"]):
        return rule
    places = list(map(known.find, classes))
    if not scope.shares_options or sorted(places) != list(range(len(rule["classes"]))):
        raise _other_classes(rule, classes)
    if costs := rule.get("costs"):
        rule["costs"] = costs | {"matrix": [costs["matrix"][at] for at in places]}
    steps = [reordered(step, places) for step in rule["map"]]
    return rule | {"map": steps, "classes": [rule["classes"][at] for at in places]}


def under_rule(scope: Scope, rule: Rule) -> Scope:
    """Return the rows with the probabilities that the rule gives them."""
    if not rule["map"]:
        return scope
    lone = not rule["needs_distribution"]
    if (stated := scope.rows.distribution) is not None and not lone:
        # Production sees no floating-point noise, so rows that differ only by that must tie.
        on_grid = snap(stated.ravel(), scope.grid).reshape(stated.shape)
        scope = replace(scope, rows=replace(scope.rows, distribution=on_grid))
    recalibrated = applied(rule["map"], rows_to_fit(scope, rule["least"], lone=lone))
    numbers = np.minimum(shortened(np.exp(recalibrated.log)), 1.0)
    whole = np.where(recalibrated.log > ABSENT / 1e3, numbers, np.nan).T
    probability = numbers[recalibrated.focus, np.arange(scope.n)]
    rows = replace(
        scope.rows, probability=probability, total=None, distribution=None if lone else whole
    )
    return replace(scope, rows=rows, recalibrated=True)


def checked_recalibration(stated: Scope, shown: Scope, rule: Rule) -> Finding:
    """Return what the policy's recalibration does to ECE on these rows."""
    promises = rule["max_error"] is not None or not rule.keys().isdisjoint(
        {"flag", "costs", "sets"}
    )
    acts = rule["threshold"] is not None or (promises and rule["max_error"] is None)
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


def _in_these_terms(step: Step, scope: Scope, classes: list[str]) -> Step:
    """Spell a step's answers as these rows do."""
    if step["method"] != "temperature_per_label":
        return step
    known, values = Options(list(step["labels"])), list(step["labels"].values())
    if step["labels"] and (scope.rows.predicted < 0).any():
        raise InputError("The policy needs each row's predicted label. Add that column.")
    return step | {"labels": {c: values[at] for c in classes if (at := known.find(c)) >= 0}}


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
