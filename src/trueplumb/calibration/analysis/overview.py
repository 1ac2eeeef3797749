"""Every calibration finding: of a run, or of a set of predictions."""

from collections.abc import Mapping
from dataclasses import replace

from trueplumb.calibration.analysis import figures, labels, policy, signals, slices
from trueplumb.calibration.analysis.answers import accuracy_by_slice
from trueplumb.calibration.analysis.comparison import differences, no_worse
from trueplumb.calibration.analysis.costs import by_class, priced
from trueplumb.calibration.analysis.gates import asks_accuracy_alone, gates
from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.promises import (
    checked_promises,
    require_yes_no,
    sought_promises,
)
from trueplumb.calibration.analysis.recalibration import recalibration
from trueplumb.calibration.analysis.risk_model import risk_figures
from trueplumb.calibration.analysis.sets import checked_sets, sought_sets
from trueplumb.calibration.analysis.splits import sharing_alpha
from trueplumb.calibration.analysis.threshold import checked_threshold, sought_threshold
from trueplumb.calibration.analysis.traffic import Traffic, unlabelled
from trueplumb.calibration.findings.figures import InputDetails, RecalibrationDetails
from trueplumb.calibration.findings.policy import Rule
from trueplumb.calibration.stored import Contents
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.figures import aurc
from trueplumb.metrics.rows import rows_read
from trueplumb.metrics.scope import Scope, scopes_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import usage_findings
from trueplumb.models.lineup import Lineup
from trueplumb.predictions.rows import Predictions
from trueplumb.stats.bootstrap import random_folds


def derive(plan: Plan, ledger: Ledger) -> list[Finding]:
    """Return a run's findings, which depend on nothing but the plan and the ledger."""
    contents = Contents(plan)
    second, settings = contents.escalated(ledger), contents.settings
    sides, traffic = contents.sides(ledger, second), contents.traffic(ledger)
    models = {name: side.rows for name, side in sides.items()}
    tallies = [side.tally for side in sides.values() if side.tally]
    findings = calibration_findings(models, settings, contents.goals, traffic, bool(tallies))
    for readings in Lineup.of(plan).signals() if tallies else []:
        asked = {signal: models[name] for signal, name in readings.items() if name in models}
        findings += signals.of_readings(asked, settings, contents.goals.max_error)
    scored = tallies[0].n if tallies else len(next(iter(models.values())))
    rows = rows_read(contents.reading, scored)
    details = InputDetails(
        **rows.details,
        incomplete=contents.incomplete,
        escalated_to=contents.second,
        unlabelled_unanswered=traffic.unanswered if traffic else 0,
    )
    # A comparison holds only the answered rows, which must not launder a run that lacks many.
    gate = {"verdict": "INCONCLUSIVE", "gates": True} if details.incomplete else {}
    rows = rows.model_copy(update={"details": details.dump(), **gate})
    tallies += [second.tally] if second and second.tally else []
    return [*findings, rows, *usage_findings(tallies, ledger, settings.alpha)]


def calibration_findings(
    models: Mapping[str, Predictions],
    settings: MeasureSettings,
    goals: Goals,
    traffic: Traffic | None = None,
    by_line: bool = False,
    label: str | None = None,
) -> list[Finding]:
    """Return the findings of each model, type and kind; then slices; then differences.

    Several models must hold the same rows in the same order or, `by_line`, rows of one file.
    Multi-label rows come back here once for each `label`.
    """
    if labels.are_multi_label(models):
        return labels.label_findings(models, settings, goals, traffic, calibration_findings)
    findings: list[Finding] = []
    # Each scope as stated, and as it is measured: under the policy, if one is checked.
    measured: list[tuple[Scope, Scope]] = []
    for name, predictions in models.items():
        plain = scopes_of(predictions, settings, name if len(models) > 1 else None)
        scopes = [labels.labelled(scope, label) for scope in plain]
        require_yes_no(scopes, goals)
        bare = all(scope.kind == "none" for scope in scopes)
        for scope in scopes:
            if scope.kind == "none":
                own = figures.of_answers(
                    scope, gates=bare and not asks_accuracy_alone(scope, goals)
                )
                findings += [*own, *gates(scope, goals, own), *accuracy_by_slice(scope)]
            elif goals.policy:
                rule = policy.rule_for(scope, goals.policy)
                stated = replace(scope, reused=policy.overlap_with(scope, rule))
                shown = policy.under_rule(stated, rule)
                findings += _figures(shown, stated, goals)
                findings += _checks(stated, shown, goals, rule)
                measured.append((stated, shown))
            else:
                findings += [*_figures(scope, scope, goals), *_decisions(scope, goals)]
                measured.append((scope, scope))
            findings += signals.of_columns(scope, goals.max_error)
    findings += slices.by_columns([shown for _, shown in measured])
    if traffic is not None:
        for stated, _ in measured:
            its_own = [f for f in findings if f.scope.items() >= stated.labels.items()]
            findings += unlabelled(stated, traffic, its_own, goals.policy)
    findings += slices.by_class([shown for _, shown in measured]) if goals.per_class else []
    findings += differences(models, settings, by_line=by_line)
    if not goals.no_worse:
        return findings
    # An old model's faults must not block a new one, nor its honesty pass a worse one.
    ungated = [finding.model_copy(update={"gates": False}) for finding in findings]
    return ungated + [no_worse(models, name, settings, goals.unsliced) for name in [*models][1:]]


def _figures(shown: Scope, stated: Scope, goals: Goals) -> list[Finding]:
    own = figures.of_probabilities(shown, stated)
    return [*own, *risk_figures(shown), *gates(shown, goals, own)]


def _decisions(scope: Scope, goals: Goals) -> list[Finding]:
    """Set thresholds on the stated confidence, which no recalibration has touched, on all rows.

    With `cut_after_map`, fit the recalibration on half of the rows, and set them on what it makes
    of the other half.
    """
    judged, advice, held_out, promise = scope, None, None, None
    halves = scope.n, scope.group, 2, scope.settings.rng("halves")
    if goals.cut_after_map and (fitting := random_folds(*halves) == 1).any():
        advice, _ = recalibration(scope.part(fitting), by_class=False)
        judged = policy.under_rule(scope.part(~fitting), RecalibrationDetails.of(advice).dump())
    elif goals.recalibrate:
        advice, held_out = recalibration(scope, by_class=goals.matrix is not None)
    share = judged.n / scope.n
    if goals.max_error is not None:
        own = sharing_alpha(judged, goals)
        promise = sought_threshold(own, goals.max_error, share, goals.threshold_per)
    costs = priced(judged, goals, held_out, guaranteed=promise.value if promise else None)
    findings = [finding for finding in (promise, advice, *costs) if finding is not None]
    findings += sought_promises(judged, goals, share)
    if coverage := goals.coverage or goals.class_coverage:
        own = sharing_alpha(judged, goals)
        findings.append(sought_sets(own, coverage, per_class=goals.coverage is None, share=share))
    if findings:
        findings.append(policy.rule_finding(scope, findings, goals, after_map=judged.recalibrated))
    return [aurc(judged), *findings]


def _checks(stated: Scope, shown: Scope, goals: Goals, rule: Rule) -> list[Finding]:
    scope = shown if rule["after_map"] else stated
    findings = [aurc(scope), policy.checked_recalibration(stated, shown, rule)]
    if (max_error := goals.max_error or rule["max_error"]) is not None:
        findings.append(checked_threshold(scope, rule, max_error))
    findings += checked_promises(
        shown if rule.get("flag", {}).get("after_map") else stated, goals, rule
    )
    if (sets := rule.get("sets")) is not None:
        sets = sets | {"coverage": goals.coverage or goals.class_coverage or sets["coverage"]}
        findings.append(
            checked_sets(shown if sets.get("after_map") else stated, sets, rule.get("by", []))
        )
    recalibrated = by_class(shown) if goals.matrix and shown.recalibrated else None
    return [*findings, *priced(scope, goals, recalibrated, rule=rule)]
