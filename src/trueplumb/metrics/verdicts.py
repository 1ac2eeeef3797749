"""The verdicts: is the model perfectly calibrated, and is it within the tolerance?"""

from typing import Any

import numpy as np

from trueplumb import phrases
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.metrics.claim import MISTAKES, RIGHT_ANSWERS, claim_of
from trueplumb.metrics.next_step import next_step
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.sections import claim as claim_text
from trueplumb.metrics.settings import RARE, TOLERANCE
from trueplumb.phrases import at_least, at_most, counted, percent
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.direction import Direction, Stretch, clearest_stretch, direction
from trueplumb.stats.tails import Reference

_DRAWS = 4_000


def events(scope: Scope) -> Finding:
    """Return how often the rarer outcome came, against how often the model expected it."""
    cells, rng = scope.forecasts.cells, scope.settings.rng("events")
    observed, expected = int(cells.events.sum()), float(cells.rows @ cells.probability)
    rarer_is_event = 2 * observed <= scope.n
    fewest = cells.draw_total(cells.low, _DRAWS, rng)
    most = fewest if cells.low is cells.high else cells.draw_total(cells.high, _DRAWS, rng)
    if scope.group is not None:
        fewest, most = (
            np.clip(d.mean() + scope.design_effect**0.5 * (d - d.mean()), 0, scope.n).round()
            for d in (fewest, most)
        )
    if not rarer_is_event:
        observed, expected = scope.n - observed, scope.n - expected
        fewest, most = scope.n - most, scope.n - fewest
    low = int(np.quantile(fewest, 0.025, method="inverted_cdf"))
    p95, high = np.quantile(most, [0.95, 0.975], method="inverted_cdf")
    name = RIGHT_ANSWERS if rarer_is_event else MISTAKES
    name = scope.outcome_name(yes=rarer_is_event) if scope.yes_no else name
    came = claim_text.observed(name, observed)
    return scope.finding(
        "events",
        f"{came}, against {expected:,.1f} expected ({low:,} to {int(high):,} for a perfect model).",
        Reference(expected, float(p95)),
        value=observed,
        details={
            "of": name,
            "expected": expected,
            "perfect": [low, int(high)],
            "base_rate": observed / scope.n,
            "rare": observed / scope.n < RARE,
        },
    )


def departure(scope: Scope, ece: Finding, lean: Finding | None = None) -> Finding:
    """Test "perfectly calibrated". No number of rows can show that it holds."""
    if lean is not None and scope.second_class is not None and ece.interval and lean.interval:
        hidden = ece.interval[0] <= (scope.settings.tolerance or TOLERANCE) < lean.interval[0]
        if hidden:
            return departure(scope.second_class, lean).model_copy(update={"scope": scope.labels})
    settings, forecasts = scope.settings, scope.forecasts
    p_value = departure_p_value(forecasts, alpha=settings.alpha, rng=settings.rng("departure"))
    cells = forecasts.cells
    stated, observed = (
        float(cells.rows @ cells.probability / scope.n),
        float(cells.events.sum() / scope.n),
    )
    fails = p_value <= settings.alpha
    way = direction(forecasts, yes_no=scope.yes_no) if fails else None
    details: dict[str, Any] = {
        "direction": way,
        "mean_probability": stated,
        "observed_rate": observed,
    }
    if way is None:
        text = (
            f"No departure from perfect calibration shows yet ({phrases.p_value(p_value)}): "
            f"{stretch_in_words(scope, Stretch(scope.n, stated, observed), scope.n)}."
        )
    else:
        stretch = clearest_stretch(forecasts, way, yes_no=scope.yes_no)
        details["clearest"] = stretch._asdict()
        text = (
            f"The model is not perfectly calibrated ({phrases.p_value(p_value)}). "
            f"It {fault_in_words(scope, way)}: {stretch_in_words(scope, stretch, scope.n)}."
        )
    return scope.finding(
        "departure",
        text,
        value=ece.value,
        floor=ece.floor,
        p_value=p_value,
        verdict=verdict_of(holds=False, fails=fails),
        alpha=settings.alpha,
        details=details,
    )


def calibration(
    scope: Scope, ece: Finding, lean: Finding | None, departed: Finding, counts: Finding
) -> Finding:
    """Rule on the claim that the probabilities are honest; at a tolerance of 0, by `departure`."""
    tolerance, alpha = scope.settings.tolerance, scope.settings.alpha
    claim = claim_of(scope, alpha, known=ece.interval)
    verdict, (low, high) = claim.verdict, claim.interval
    leans = lean is not None and claim.ece[0] <= tolerance < low
    shown = lean if lean is not None and leans else ece
    sure, points = phrases.sureness(alpha), phrases.points(tolerance)
    details: dict[str, Any] = {"tolerance": float(tolerance), "tightest_tolerance": high}
    supported = f"The tightest tolerance that these rows support is {at_most(high)}."
    needed, rest = None, []
    if tolerance == 0:
        verdict = verdict_of(holds=False, fails=departed.verdict == "FAILS")
        lead = "These probabilities are not perfectly calibrated."
        if verdict != "FAILS":
            lead = "No number of rows can show perfect calibration. This is not a pass."
            rest = [supported]
    elif verdict == "HOLDS":
        lead = f"These probabilities are honest to within {points} on average."
        rest = [f"The true ECE is at most {at_most(high)}, {sure}."]
    elif low > tolerance:
        lead = f"These probabilities are off by more than {points} on average."
        if leans:
            lead = f"These probabilities lean, and are off by more than {points} on average."
        rest = [f"The true ECE is at least {at_least(low)}, {sure}."]
    elif verdict == "FAILS":
        lead = f"These probabilities are off by a factor of more than {scope.settings.factor:g}."
    elif claim.unseen:
        lead = "These rows cannot show that the probabilities are honest. This is not a pass."
        rest = list(claim.unseen)
    else:
        plan = next_step(scope, claim, alpha)
        needed, rest = plan.rows, [supported, plan.advice]
        details |= plan.details
        how = f"to within {points}" if high > tolerance else "about a rare outcome"
        lead = (
            f"{counted(scope.n, 'row')} cannot show whether these probabilities are honest "
            f"{how}. This is not a pass."
        )
    cautions = [_coarse_grid(scope)]
    if not claim.counts and 0 < tolerance >= counts.details["base_rate"]:
        details["tolerance_above_base_rate"] = True
        cautions.insert(0, _too_lax(scope, counts))
    details["cautions"] = [caution for caution in cautions if caution]
    told = (counts.value, round(counts.details["expected"], 1))
    others = [count for count in claim.counts if (count.observed, round(count.expected, 1)) != told]
    sentences = [
        *([counts.text] if counts.details["rare"] else []),
        lead,
        *details["cautions"],
        *(claim_text.count_in_words(count) for count in others if count.verdict != "HOLDS"),
        *claim_text.rare_rule(scope, claim),
        *claim_text.unscored_rows(claim.unscored),
        shown.text,
        *rest,
    ]
    return scope.finding(
        "calibration",
        " ".join(sentences),
        value=shown.value,
        interval=((claim.interval if leans else claim.ece)[0], high),
        floor=shown.floor,
        p_value=departed.p_value if tolerance == 0 else None,
        verdict=verdict,
        alpha=alpha,
        gates=True,
        rows_needed=needed,
        unseen=claim.unseen,
        details=details
        | claim_text.details_of(scope, claim)
        | {"direction": departed.details["direction"], "lead": sentences[0]},
    )


def no_probability(scope: Scope, *, gates: bool) -> Finding:
    """Say that rows without a probability have no calibration to judge."""
    lead = "These rows come with no probability, so their calibration cannot be judged."
    return scope.finding(
        "calibration",
        f"{lead} They get no threshold, saving or slices, and count against any other verdict.",
        verdict="INCONCLUSIVE",
        alpha=scope.settings.alpha,
        gates=gates,
        details={"tolerance": float(scope.settings.tolerance), "lead": lead},
    )


def fault_in_words(scope: Scope, way: Direction) -> str:
    """Say what a model does wrong, as in "is overconfident"."""
    if way in ("too_high", "too_low"):
        verb = "overestimates" if way == "too_high" else "underestimates"
        return f"{verb} {scope.outcome_name(yes=True)}"
    return "is too high in some ranges and too low in others" if way == "mixed" else f"is {way}"


def stretch_in_words(scope: Scope, stretch: Stretch, rows: int) -> str:
    """Say what was stated and what came, on a stretch of so many rows in all."""
    where = "on average" if stretch.rows == rows else f"on {counted(stretch.rows, 'row')}"
    stated, observed = percent(stretch.stated), percent(stretch.observed)
    if scope.yes_no:
        return f"{where} it gives {scope.outcome_name(yes=True)} {stated}, and {observed} came true"
    return f"{where} it says {stated} and is right {observed} of the time"


def _coarse_grid(scope: Scope) -> str | None:
    if scope.grid is None or scope.grid / 2 < 0.4 * scope.settings.tolerance or scope.grid < 0.05:
        return None
    return (
        f"Rounding to {scope.grid:g} can alone put them off by {scope.grid / 2:g}. The perfect "
        "model below is allowed that; this verdict is on the numbers as stated."
    )


def _too_lax(scope: Scope, counts: Finding) -> str:
    rate = counts.details["base_rate"]
    mend = f"; try a tolerance of {rate / 4:.1g}, with equal-count bins" if rate >= 4e-4 else ""
    blind = "that rules it out every time" if scope.yes_no else "that is always certain"
    if counts.details["of"] == RIGHT_ANSWERS:
        blind = "that always says 0"
    return (
        f"Beware: the tolerance is above the base rate of {counts.details['of']} "
        f"({percent(rate)}), so a model {blind} would be within it too{mend}."
    )
