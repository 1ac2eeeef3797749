"""Every calibration finding for a set of predictions."""

from collections.abc import Mapping
from dataclasses import replace

from trueplumb.calibration.analysis import slices
from trueplumb.calibration.analysis.cascade import cascade
from trueplumb.calibration.analysis.differences import differences
from trueplumb.calibration.analysis.no_worse import no_worse
from trueplumb.calibration.analysis.recalibration import recalibration
from trueplumb.calibration.analysis.reuse import reuse_warning
from trueplumb.calibration.analysis.traffic import Traffic, unlabelled
from trueplumb.evidence.findings import Finding
from trueplumb.metrics import figures, policy, row_facts, threshold, verdicts
from trueplumb.metrics.costs import by_class, strategy_costs
from trueplumb.metrics.goals import Asks
from trueplumb.metrics.levels import level_figures
from trueplumb.metrics.row_costs import prices_of
from trueplumb.metrics.scope import Scope, scopes_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import Predictions
from trueplumb.stats.arrays import Floats
from trueplumb.stats.bootstrap import random_folds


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
    found: list[Finding] = []
    measured: list[tuple[Scope, Scope, policy.Rule | None]] = []
    for name, predictions in models.items():
        own_scopes = list(scopes_of(predictions, settings, name if several else None))
        bare = all(scope.kind == "none" for scope in own_scopes)
        for given in own_scopes:
            if given.kind == "none":
                found += [verdicts.no_probability(given, gates=bare), figures.accuracy(given)]
                found += level_figures(given) if given.labels["type"] == "score" else []
                continue
            rule = asks.policy and policy.rule_for(given, asks.policy)
            stated = replace(given, reused=True) if rule and reuse_warning(given, rule) else given
            scope = policy.after_map(stated, rule) if rule else stated
            found += _figures(scope, stated)
            if rule:
                found += _checks(stated, scope, asks, rule)
            else:
                own = (_cuts_after_map if asks.cut_after_map else _decisions)(stated, asks)
                found += own
                rule = next((f.details["rule"] for f in own if f.id == "policy"), None)
            measured.append((stated, scope, rule))
    scopes = [scope for _, scope, _ in measured]
    found += slices.by_columns(scopes)
    for stated, _, rule in measured:
        own = [finding for finding in found if finding.scope.items() >= stated.labels.items()]
        found += filter(None, [traffic and unlabelled(stated, traffic, own, rule)])
    found += slices.by_class(scopes) if asks.per_class else []
    found += differences(models, settings, by_line=by_line) if several else []
    if not asks.no_worse:
        return found
    # An old model's faults must not block a new one, nor its honesty pass a worse one.
    return [
        *(f.model_copy(update={"gates": False}) for f in found),
        *no_worse(models, settings, asks.unsliced),
    ]


def _figures(scope: Scope, stated: Scope) -> list[Finding]:
    ece, events = figures.ece(scope), verdicts.events(scope)
    lean = figures.lean(scope)
    departure = verdicts.departure(scope, ece, lean)
    found = [
        verdicts.calibration(scope, ece, lean, departure, events),
        departure,
        events,
        figures.accuracy(scope),
        ece,
        figures.ece_top_label(scope) if scope.yes_no else None,
        lean,
        figures.mce(scope),
        figures.smooth(scope),
        figures.brier(scope),
        None if scope.yes_no else figures.brier_multiclass(scope),
        figures.nll(scope),
        figures.auroc(scope),
        figures.auroc_confidence(scope),
        *(level_figures(scope) if scope.labels["type"] == "score" else []),
        row_facts.rounding(stated),
        row_facts.mistakes(scope),
    ]
    return [finding for finding in found if finding is not None]


def _decisions(scope: Scope, asks: Asks) -> list[Finding]:
    """Set cuts on the stated confidence: they then owe nothing to the map, or to its rows."""
    found, mended = [threshold.aurc(scope)], None
    if asks.max_error is not None:
        found.append(threshold.threshold(scope, asks.max_error))
    if asks.recalibrate:
        advice = recalibration(scope)
        found.append(advice.finding)
        mended = advice.mended(scope) if asks.matrix else None
    found += _priced(scope, asks, mended, guaranteed=_guaranteed(found))
    return [*found, policy.rule_finding(scope, found)] if len(found) > 1 else found


def _cuts_after_map(scope: Scope, asks: Asks) -> list[Finding]:
    """Fit the map on half of the rows, and set cuts on what it makes of the other half."""
    fitting = random_folds(scope.n, scope.group, 2, scope.settings.rng("halves")) == 1
    if not fitting.any():
        return _decisions(scope, asks)
    advice, others = recalibration(scope.part(fitting)).finding, scope.part(~fitting)
    if advice.details["recommended"]:
        others = policy.after_map(others, advice.details)
    found = [threshold.aurc(others)]
    if asks.max_error is not None:
        found.append(threshold.threshold(others, asks.max_error, others.n / scope.n))
    found += [advice, *_priced(others, asks, _mended(others, asks), guaranteed=_guaranteed(found))]
    return [*found, policy.rule_finding(scope, found, mapped_cut=others.mapped)]


def _checks(stated: Scope, mapped: Scope, asks: Asks, rule: policy.Rule) -> list[Finding]:
    scope = mapped if rule["after_map"] else stated
    found = [threshold.aurc(scope), policy.map_checked(stated, mapped, rule)]
    if (max_error := asks.max_error or rule["max_error"]) is not None:
        caution = found[1].details.get("warning")
        found.append(threshold.checked_threshold(scope, rule, max_error, caution))
    return [*found, *_priced(scope, asks, _mended(mapped, asks), given=(rule["threshold"],))]


def _mended(scope: Scope, asks: Asks) -> Floats | None:
    return by_class(scope) if asks.matrix and scope.mapped else None


def _guaranteed(found: list[Finding]) -> float | None:
    return next((finding.value for finding in found if finding.id == "threshold"), None)


def _priced(
    scope: Scope,
    asks: Asks,
    mended: Floats | None,
    *,
    given: tuple[float | None] | None = None,
    guaranteed: float | None = None,
) -> list[Finding]:
    if asks.escalation_cost is None and asks.matrix is None:
        return []
    prices = prices_of(scope, asks)
    found = [] if asks.escalation_cost is None else [cascade(scope, prices, given, guaranteed)]
    return (
        found
        if asks.matrix is None
        else [*found, strategy_costs(scope, prices, asks.matrix, mended)]
    )
