"""Every calibration finding: of a run, or of a set of predictions."""

from collections.abc import Mapping
from dataclasses import replace

from trueplumb.calibration import stored
from trueplumb.calibration.analysis import figures, policy, slices
from trueplumb.calibration.analysis.costs import by_class, priced
from trueplumb.calibration.analysis.differences import differences
from trueplumb.calibration.analysis.goals import Asks
from trueplumb.calibration.analysis.no_worse import no_worse
from trueplumb.calibration.analysis.recalibration import recalibration
from trueplumb.calibration.analysis.reuse import overlap_with
from trueplumb.calibration.analysis.threshold import checked_threshold, threshold
from trueplumb.calibration.analysis.traffic import Traffic, unlabelled
from trueplumb.calibration.analysis.verdicts import no_probability, verdicts
from trueplumb.calibration.findings import InputDetails, PolicyDetails, RecalibrationDetails, Rule
from trueplumb.calibration.sides import sides_of, traffic_of
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics import figures as shared
from trueplumb.metrics.figures import level_figures
from trueplumb.metrics.rows import rows_read
from trueplumb.metrics.scope import Scope, scopes_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import usage_findings
from trueplumb.predictions.rows import Predictions
from trueplumb.stats.arrays import Floats
from trueplumb.stats.bootstrap import random_folds


def derive(plan: Plan, ledger: Ledger) -> list[Finding]:
    """Return a run's findings, which depend on nothing but the plan and the ledger."""
    sides, traffic = sides_of(plan, ledger), traffic_of(plan, ledger)
    (settings, asks), first = stored.choices_of(plan), next(iter(sides.values()))
    models = {name: side.rows for name, side in sides.items()}
    tallies = [side.tally for side in sides.values() if side.tally]
    findings = calibration_findings(models, settings, asks, traffic, by_line=bool(tallies))
    rows = rows_read(stored.reading_of(plan), first.tally.n if first.tally else len(first.rows))
    details = InputDetails(
        **rows.details,
        incomplete=stored.incomplete_of(plan),
        unlabelled_unanswered=traffic.unanswered if traffic else 0,
    )
    # A comparison holds only the answered rows, which must not launder a run that lacks many.
    gate = {"verdict": "INCONCLUSIVE", "gates": True} if details.incomplete else {}
    rows = rows.model_copy(update={"details": details.dump(), **gate})
    return [*findings, rows, *usage_findings(tallies, ledger, settings.alpha)]


def calibration_findings(
    models: Mapping[str, Predictions],
    settings: MeasureSettings,
    asks: Asks,
    traffic: Traffic | None = None,
    *,
    by_line: bool = False,
) -> list[Finding]:
    """Return the findings of each model, type and kind; then slices; then differences.

    Several models must hold the same rows in the same order or, `by_line`, rows of one file.
    """
    several = len(models) > 1
    findings: list[Finding] = []
    measured: list[tuple[Scope, Scope, Rule | None]] = []
    for name, predictions in models.items():
        own_scopes = list(scopes_of(predictions, settings, name if several else None))
        bare = all(scope.kind == "none" for scope in own_scopes)
        for scope in own_scopes:
            if scope.kind == "none":
                findings += [no_probability(scope, gates=bare), figures.accuracy(scope)]
                findings += _levels(scope)
            elif asks.policy:
                rule = policy.rule_for(scope, asks.policy)
                stated = replace(scope, reused=overlap_with(scope, rule))
                recalibrated = policy.under_rule(stated, rule)
                findings += [
                    *_figures(recalibrated, stated),
                    *_checks(stated, recalibrated, asks, rule),
                ]
                measured.append((stated, recalibrated, rule))
            else:
                findings += [*_figures(scope, scope), *_decisions(scope, asks)]
                made = PolicyDetails.of(findings[-1]).rule if findings[-1].id == "policy" else None
                measured.append((scope, scope, made))
    scopes = [recalibrated for _, recalibrated, _ in measured]
    findings += slices.by_columns(scopes)
    if traffic is not None:
        for stated, _, shipped in measured:
            own = [f for f in findings if f.scope.items() >= stated.labels.items()]
            findings += unlabelled(stated, traffic, own, shipped)
    findings += slices.by_class(scopes) if asks.per_class else []
    findings += differences(models, settings, by_line=by_line) if several else []
    if not asks.no_worse:
        return findings
    # An old model's faults must not block a new one, nor its honesty pass a worse one.
    return [
        *(finding.model_copy(update={"gates": False}) for finding in findings),
        *no_worse(models, settings, asks.unsliced),
    ]


def _figures(scope: Scope, stated: Scope) -> list[Finding]:
    ece, lean = shared.ece(scope), shared.lean(scope)
    findings = [
        *verdicts(scope, ece, lean),
        figures.accuracy(scope),
        ece,
        figures.ece_top_label(scope) if scope.yes_no else None,
        lean,
        figures.mce(scope),
        figures.smooth(scope),
        shared.brier(scope),
        None if scope.yes_no else figures.brier_multiclass(scope),
        shared.nll(scope),
        shared.auroc(scope),
        figures.auroc_confidence(scope),
        *_levels(scope),
        figures.rounding(stated),
        figures.mistakes(scope),
    ]
    return [finding for finding in findings if finding is not None]


def _levels(scope: Scope) -> list[Finding]:
    return level_figures(scope) if scope.labels["type"] == "score" else []


def _decisions(scope: Scope, asks: Asks) -> list[Finding]:
    """Set thresholds on the stated confidence, which no recalibration has touched, on all rows.

    With `cut_after_map`, fit the recalibration on half of the rows, and set them on what it makes
    of the other half.
    """
    judged, advice, recalibrated = scope, [], None
    halves = scope.n, scope.group, 2, scope.settings.rng("halves")
    if asks.cut_after_map and (fitting := random_folds(*halves) == 1).any():
        advice, judged = [recalibration(scope.part(fitting)).finding], scope.part(~fitting)
        judged = policy.under_rule(judged, RecalibrationDetails.of(advice[0]).dump())
        recalibrated = _recalibrated(judged, asks)
    elif asks.recalibrate:
        fitted = recalibration(scope)
        advice, recalibrated = [fitted.finding], fitted.recalibrated(scope) if asks.matrix else None
    findings, guaranteed = [], None
    if asks.max_error is not None:
        findings.append(threshold(judged, asks.max_error, judged.n / scope.n))
        guaranteed = findings[0].value
    findings += [*advice, *priced(judged, asks, recalibrated, None, guaranteed)]
    if findings:
        findings.append(
            policy.rule_finding(scope, findings, after_recalibration=judged.recalibrated)
        )
    return [shared.aurc(judged), *findings]


def _checks(stated: Scope, recalibrated: Scope, asks: Asks, rule: Rule) -> list[Finding]:
    scope = recalibrated if rule["after_map"] else stated
    findings = [shared.aurc(scope), policy.checked_recalibration(stated, recalibrated, rule)]
    if (max_error := asks.max_error or rule["max_error"]) is not None:
        findings.append(checked_threshold(scope, rule, max_error))
    return [*findings, *priced(scope, asks, _recalibrated(recalibrated, asks), rule, None)]


def _recalibrated(scope: Scope, asks: Asks) -> Floats | None:
    return by_class(scope) if asks.matrix and scope.recalibrated else None
