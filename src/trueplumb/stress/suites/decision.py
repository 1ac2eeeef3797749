"""What acting on the answers costs, and what a router between two models would do."""

from collections.abc import Iterator

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import COST_PER, PRICE_PER
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stress import findings
from trueplumb.stress.analysis.baseline import blind_choices, prices
from trueplumb.stress.analysis.study import Results, Sheet, Study
from trueplumb.stress.items import grouped
from trueplumb.stress.probes import MAIN, Probe, Subject

ESCALATE_BELOW = (0.5, 0.7, 0.9)
ROUTER_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def probes(_: Subject) -> Iterator[Probe]:
    """The unchanged items are all that it needs."""
    return iter(())


def results(study: Study) -> Results:
    """Claim that the model is worth asking, price each way of using it, and sweep a router."""
    for sheet in study.sheets():
        yield from _priced(sheet)
    for first, *others in grouped(study.sheets(), lambda sheet: sheet.name).values():
        for second in (others or (None,)) if study.figures else ():
            yield from _sweep(first, second)


def _priced(sheet: Sheet) -> Results:
    study, main, costs = sheet.study, sheet.main, sheet.study.facts.costs.get(sheet.name, {})
    best, held_out = blind_choices(sheet, costs)
    rows, dearest = main.asked & study.trusted & (main.gold >= 0), 0.0
    acted, weighed, blind, unlucky = np.zeros((4, rows.size))
    for options, items in sheet.by_options.items():
        matrix, gold = prices(options, costs), main.gold[items]
        dearest = max(dearest, float(matrix.max()))
        # A request that failed costs what the dearest mistake would have.
        worst = matrix.max(1)[gold]
        acted[items] = np.where(main.answered[items], matrix[gold, main.chosen[items]], worst)
        decided = (np.nan_to_num(main.stated[items, : len(options)]) @ matrix).argmin(axis=1)
        weighed[items] = np.where(main.whole[items], matrix[gold, decided], acted[items])
        blind[items], unlucky[items] = matrix[gold, best[items]], matrix[gold, held_out[items]]
    if not (rows.any() and dearest):
        return
    extra, low = (weighed - blind) / dearest, (weighed - unlucky) / dearest
    shown = sheet.witnesses(rows & (acted > blind))
    case = sheet.case(MAIN, findings.Figures(), rows, extra, low=low, witnesses=shown)
    yield sheet.claim("decision_value", [case], limit=0.0)
    argmax, least, single = (COST_PER * own[rows].mean() for own in (acted, weighed, blind))
    details = findings.CostsDetails(
        per=COST_PER,
        strategies=findings.Strategies(argmax=argmax, least_expected_cost=least, blind=single),
        escalations=[_escalation(sheet, rows, acted, below) for below in ESCALATE_BELOW],
        matrix=bool(costs),
        has_probabilities=bool(main.whole.any()),
    )
    interval = [COST_PER * end for end in sheet.interval(rows, weighed, (0.0, dearest))]
    yield sheet.figure("costs", details, rows, value=least, interval=interval)


def _escalation(sheet: Sheet, rows: Bools, acted: Floats, threshold: float) -> findings.Escalation:
    """An escalation has no default price, so give the price up to which it pays."""
    passed = sheet.main.sureness[rows] < threshold
    return findings.Escalation(
        below=threshold,
        escalated=passed.mean(),
        cost=COST_PER * np.where(passed, 0.0, acted[rows]).mean(),
        break_even=acted[rows][passed].mean() if passed.any() else None,
    )


def _sweep(first: Sheet, second: Sheet | None) -> Iterator[Finding]:
    """Replay a router on the recorded answers. With one model, the second is always right."""
    ours, theirs = first.main, second.main if second else None
    rows = ours.asked & (theirs or ours).asked
    if np.isnan(ours.confidence[rows]).all():
        return
    right = theirs.right[rows] if theirs else np.ones(rows.sum(), bool)
    alone = ours.right[rows].mean(), right.mean()

    def added(every: Floats, some: Floats, share: float) -> float | None:
        """Return what every item spends on the first model, and a share of them on the second."""
        if np.isnan(every[rows]).all() or np.isnan(some[rows]).all():
            return None
        return float(np.nanmean(every[rows]) + share * np.nanmean(some[rows]))

    def point(threshold: float) -> findings.RouterPoint:
        share = (passed := ours.sureness[rows] < threshold).mean()
        return findings.RouterPoint(
            threshold=threshold,
            escalated=share,
            accuracy=np.where(passed, right, ours.right[rows]).mean(),
            at_random=(1 - share) * alone[0] + share * alone[1],
            seconds=added(ours.seconds, theirs.seconds, share) if theirs else None,
            usd=added(PRICE_PER * ours.usd, PRICE_PER * theirs.usd, share) if theirs else None,
        )

    sweep = list(map(point, ROUTER_THRESHOLDS))
    scope = first.scope | {"to": second.model if second else "one who is always right"}
    details = findings.RouterDetails(sweep=sweep, first=alone[0], second=alone[1])
    best = max(sweep, key=findings.RouterPoint.lead)
    yield first.figure("router", details, rows, value=best.accuracy, scope=scope)
