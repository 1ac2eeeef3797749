"""What acting on the answers costs, and what a router between two models would do."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.costs import PER
from trueplumb.metrics.expenses import PER as PER_PRICE
from trueplumb.phrases import amount, percent
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.paired import mean_bounds
from trueplumb.stress.blind import Pricing, blind_choices, mistakes
from trueplumb.stress.claims import Case, Claim
from trueplumb.stress.probes import Probe, Subject
from trueplumb.stress.sheets import Sheet
from trueplumb.stress.study import CHANGE, Study, figure_of, scope_of
from trueplumb.stress.witnesses import witnesses

ESCALATE_BELOW = (0.5, 0.7, 0.9)
ROUTER_CUTS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def probes(_: Subject) -> Iterator[Probe]:
    """The unchanged items are all that it needs."""
    return iter(())


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that the model is worth asking, price each way of using it, and sweep a router."""
    by_question: dict[str, list[Sheet]] = {}
    for sheet in study.sheets():
        by_question.setdefault(sheet.name, []).append(sheet)
        yield from _priced(study, sheet)
    for sheets in by_question.values():
        first, *others = sheets
        yield from () if others else _sweep(first, None)
        for second in others:
            yield from _sweep(first, second)


def _matrix(costs: Mapping[str, Mapping[str, float]], options: tuple[str, ...]) -> Floats:
    """A mistake that the matrix does not name costs what its dearest does."""
    dearest = max(cost for row in costs.values() for cost in row.values())
    return np.array(
        [[costs.get(t, {}).get(d, dearest * (t != d)) for d in options] for t in options], float
    )


def _priced(study: Study, sheet: Sheet) -> Iterator[Claim | Finding]:
    main, costs = sheet.main, study.facts.costs.get(sheet.name)
    pricing: Pricing = partial(_matrix, costs) if costs else mistakes
    blind, held_out = blind_choices(study, sheet, pricing)
    rows, unlucky = main.asked & study.trusted & (main.gold >= 0), np.zeros(blind.size)
    spent = {name: np.zeros(rows.size) for name in ("argmax", "least_expected_cost", "blind")}
    dearest = 0.0
    for options, items in sheet.by_options:
        matrix, gold = pricing(options), main.gold[items]
        dearest = max(dearest, float(matrix.max()))
        # A request that failed costs what the dearest mistake would have.
        acted = np.where(
            main.answered[items], matrix[gold, main.chosen[items]], matrix.max(1)[gold]
        )
        decided = (np.nan_to_num(main.stated[items, : len(options)]) @ matrix).argmin(axis=1)
        spent["argmax"][items] = acted
        spent["least_expected_cost"][items] = np.where(
            main.whole[items], matrix[gold, decided], acted
        )
        spent["blind"][items], unlucky[items] = (
            matrix[gold, own[items]] for own in (blind, held_out)
        )
    if not (rows.any() and dearest):
        return
    totals = {name: PER * float(each[rows].mean()) for name, each in spent.items()}
    unit = "by the cost matrix" if costs else "at 1 a mistake"
    weighed = f" acting on its probabilities {amount(totals['least_expected_cost'])},"
    says = (
        f"Per {PER:,} decisions on {sheet.title}, {unit}, taking its answers costs "
        f"{amount(totals['argmax'])},{weighed * bool(main.whole.any())} and the best single "
        f"decision for all {amount(totals['blind'])}."
    )
    extra = ((spent["least_expected_cost"] - spent["blind"]) / dearest)[rows]
    case = Case(
        "unchanged",
        float(extra.mean()),
        extra.size,
        mean_bounds(
            ((spent["least_expected_cost"] - unlucky) / dearest)[rows],
            extra,
            study.cluster[rows],
            CHANGE,
        ),
        says,
        witnesses=partial(witnesses, study, sheet, rows & (spent["argmax"] > spent["blind"]), None),
    )
    measure = "the extra cost, where the dearest mistake is 100,"
    yield Claim("decision_value", scope_of(sheet), "Worth asking", measure, 0.0, [case])
    escalations = [_escalation(sheet, rows, spent["argmax"], cut) for cut in ESCALATE_BELOW]
    details = {"per": PER, "strategies": totals, "escalations": escalations, "matrix": bool(costs)}
    low, high = study.interval(spent["least_expected_cost"], rows, (0.0, dearest))
    yield figure_of(
        sheet,
        "costs",
        says,
        value=totals["least_expected_cost"],
        n=extra.size,
        interval=(PER * low, PER * high),
        alpha=study.settings.alpha,
        details=details,
    )


def _unsure(sheet: Sheet, cut: float) -> Bools:
    """Mark the items that a cut passes on, with those that have no probability."""
    return np.asarray(np.nan_to_num(sheet.main.confidence) < cut)


def _escalation(sheet: Sheet, rows: Bools, acted: Floats, cut: float) -> dict[str, float | None]:
    """An escalation has no default price, so give the price up to which it pays."""
    passed = _unsure(sheet, cut)[rows]
    return {
        "below": cut,
        "escalated": float(passed.mean()),
        "cost": PER * float(np.where(passed, 0.0, acted[rows]).mean()),
        "break_even": float(acted[rows][passed].mean()) if passed.any() else None,
    }


def _sweep(first: Sheet, second: Sheet | None) -> Iterator[Finding]:
    """Replay a router on the recorded answers. With one model, the second is always right."""
    ours, theirs = first.main, second and second.main
    rows = ours.asked & (theirs or ours).asked
    if np.isnan(ours.confidence[rows]).all():
        return
    right = theirs.right[rows] if theirs else np.ones(rows.sum(), bool)
    alone, points = (float(ours.right[rows].mean()), float(right.mean())), []
    for cut in ROUTER_CUTS:
        passed = _unsure(first, cut)[rows]
        share = float(passed.mean())
        point: dict[str, Any] = {
            "threshold": cut,
            "escalated": share,
            "accuracy": float(np.where(passed, right, ours.right[rows]).mean()),
            "at_random": (1 - share) * alone[0] + share * alone[1],
        }
        point["seconds"] = theirs and _added(ours.seconds[rows], theirs.seconds[rows], share)
        point["usd"] = theirs and _added(
            PER_PRICE * ours.usd[rows], PER_PRICE * theirs.usd[rows], share
        )
        points.append(point)
    best = max(points, key=lambda point: point["accuracy"] - point["at_random"])
    to = second.model if second else "one who is always right"
    text = f"At no threshold does passing {first.title} on to {to} beat escalating at random."
    if best["accuracy"] > best["at_random"] + 1e-9:
        text = (
            f"Passing {first.title} on to {to} below {best['threshold']:g} escalates "
            f"{percent(best['escalated'])} and is right on {percent(best['accuracy'])}, against "
            f"{percent(best['at_random'])} for escalating as many at random. In hindsight, no "
            "threshold leads by more."
        )
    yield Finding(
        id="router",
        scope=scope_of(first, to=to),
        value=best["accuracy"],
        n=int(rows.sum()),
        text=text,
        details={"sweep": points, "first": alone[0], "second": alone[1]},
    )


def _added(first: Floats, second: Floats, share: float) -> float | None:
    """Return what every item spends on the first model, and a share of them on the second."""
    if np.isnan(first).all() or np.isnan(second).all():
        return None
    return float(np.nanmean(first) + share * np.nanmean(second))
