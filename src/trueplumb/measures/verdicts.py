"""The verdicts: is the model perfectly calibrated, and is it within the tolerance?"""

from typing import Any

import numpy as np

from trueplumb import phrases
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict
from trueplumb.measures.scope import Scope
from trueplumb.phrases import at_least, at_most, counted, figure, percent
from trueplumb.stats.departure import departure_p_value
from trueplumb.stats.direction import Direction, Stretch, clearest_stretch, direction
from trueplumb.stats.planning import RowsNeeded, rows_needed
from trueplumb.stats.tails import Reference

# An outcome is rare below this share of rows. Mistakes must be rarer, since most models make few.
_RARE_OUTCOME = 0.1
_RARE_MISTAKE = 0.05
_DRAWS = 4_000
FRESH_ROWS = "Check the policy on rows that did not make it."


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
    if scope.yes_no:
        name = scope.outcome_name(yes=rarer_is_event)
        came = f"The outcome {name} was observed {counted(observed, 'time')}"
    else:
        name = "right answers" if rarer_is_event else "mistakes"
        came = (
            f"The model made {counted(observed, 'right answer' if rarer_is_event else 'mistake')}"
        )
    rare = observed / scope.n < (_RARE_OUTCOME if scope.yes_no else _RARE_MISTAKE)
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
            "rare": rare,
        },
    )


def departure(scope: Scope, ece: Finding) -> Finding:
    """Test "perfectly calibrated". No number of rows can show that it holds."""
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
        verdict="FAILS" if fails else "INCONCLUSIVE",
        alpha=settings.alpha,
        details=details,
    )


def calibration(scope: Scope, ece: Finding, departed: Finding, counts: Finding) -> Finding:
    """Rule on "ECE is at most the tolerance": by the interval, or by `departure` at 0."""
    tolerance, alpha = scope.settings.tolerance, scope.settings.alpha
    low, high = ece.interval or (0.0, 1.0)
    sure = phrases.sureness(alpha)
    details: dict[str, Any] = {"tolerance": float(tolerance), "tightest_tolerance": high}
    points = phrases.points(tolerance)
    supported = f"The tightest tolerance that these rows support is {at_most(high)}."
    needed = None
    verdict: Verdict
    if tolerance == 0 and departed.verdict == "FAILS":
        verdict, lead, rest = "FAILS", "These probabilities are not perfectly calibrated.", []
    elif scope.fitted and low <= tolerance:
        verdict, rest = "INCONCLUSIVE", [FRESH_ROWS]
        lead = (
            "Rows that fitted the policy's map cannot show that it is honest. This is not a pass."
        )
    elif tolerance == 0:
        verdict, rest = "INCONCLUSIVE", [supported]
        lead = "No number of rows can show perfect calibration. This is not a pass."
    elif high <= tolerance:
        verdict, rest = "HOLDS", [f"The true ECE is at most {at_most(high)}, {sure}."]
        lead = f"These probabilities are honest to within {points} on average."
    elif low > tolerance:
        verdict, rest = "FAILS", [f"The true ECE is at least {at_least(low)}, {sure}."]
        lead = f"These probabilities are off by more than {points} on average."
    else:
        needed = rows_needed(
            scope.bins, (low, high), tolerance=tolerance, alpha=alpha, unit=scope.group_size
        )
        details |= {"assumed_ece": needed.assumed_ece, "rows_if_perfect": needed.rows_if_perfect}
        verdict, rest = (
            "INCONCLUSIVE",
            [supported, _advice(needed, scope, may_be_perfect=low == 0)],
        )
        lead = (
            f"{counted(scope.n, 'row')} cannot show whether these probabilities are honest to "
            f"within {points}. This is not a pass."
        )
    cautions = [_coarse_grid(scope), _hidden_lean(scope)]
    if tolerance >= counts.details["base_rate"] and tolerance > 0:
        details["tolerance_above_base_rate"] = True
        cautions.insert(0, _too_lax(scope, counts))
    details["cautions"] = [caution for caution in cautions if caution]
    sentences = [lead, *details["cautions"], ece.text, *rest]
    if counts.details["rare"]:
        sentences.insert(0, counts.text)
    return scope.finding(
        "calibration",
        " ".join(sentences),
        value=ece.value,
        interval=ece.interval,
        floor=ece.floor,
        p_value=departed.p_value if tolerance == 0 else None,
        verdict=verdict,
        alpha=alpha,
        gates=True,
        rows_needed=needed and needed.rows,
        details=details | {"direction": departed.details["direction"], "lead": sentences[0]},
    )


def no_probability(scope: Scope) -> Finding:
    """Say that rows without a probability have no calibration to judge."""
    lead = "These rows come with no probability, so their calibration cannot be judged."
    return scope.finding(
        "calibration",
        f"{lead} They get no threshold, saving or slices, and are left out of any other verdict.",
        verdict="INCONCLUSIVE",
        alpha=scope.settings.alpha,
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


def _advice(needed: RowsNeeded, scope: Scope, *, may_be_perfect: bool) -> str:
    about, near = (
        f"About {needed.rows:,} rows{scope.in_groups} would settle it",
        figure(needed.assumed_ece),
    )
    if needed.assumed_ece == 0:
        return f"{about} if the model is in truth perfect."
    if may_be_perfect and needed.rows == needed.rows_if_perfect:
        return f"{about}."
    perfect = f" ({needed.rows_if_perfect:,} if it is 0)" if may_be_perfect else ""
    side = "low" if needed.assumed_ece < scope.settings.tolerance else "high"
    return f"{about} if the true ECE is as {side} as {near}{perfect}."


def _coarse_grid(scope: Scope) -> str | None:
    if scope.grid is None or scope.grid / 2 < 0.4 * scope.settings.tolerance or scope.grid < 0.05:
        return None
    return (
        f"Rounding to {scope.grid:g} can alone put them off by {scope.grid / 2:g}. The perfect "
        "model below is allowed that; this verdict is on the numbers as stated."
    )


def _hidden_lean(scope: Scope) -> str | None:
    """Warn where two classes are measured on the answer given, and that hides a lean to one."""
    rows, tolerance = scope.rows, scope.settings.tolerance
    two = len(rows.option_sets) == 1 and len(rows.option_sets[0]) == 2
    if scope.yes_no or not two or (rows.predicted < 0).any():
        return None
    stated = np.abs((rows.predicted == 0) - scope.probability)
    came = scope.outcome ^ (rows.predicted == 0)
    gap = came - stated
    lean = abs(gap.mean()) - 2 * gap.std() / np.sqrt(scope.n)
    if scope.n < 30 or lean <= tolerance / 2 or abs(gap.mean()) <= scope.bins.ece() + 1e-9:
        return None
    name = phrases.quoted(rows.option_sets[0][1])
    return (
        f"Beware: this is about the answer given, which hides a lean. The model gives {name} "
        f"{percent(float(stated.mean()))} on average, and "
        f"{percent(float(came.mean()))} came true. To judge that, name it as the "
        "positive class (--positive)."
    )


def _too_lax(scope: Scope, counts: Finding) -> str:
    rate = counts.details["base_rate"]
    mend = f"; try a tolerance of {rate / 4:.1g}, with equal-count bins" if rate >= 4e-4 else ""
    blind = "that rules it out every time" if scope.yes_no else "that is always certain"
    if counts.details["of"] == "right answers":
        blind = "that always says 0"
    return (
        f"Beware: the tolerance is above the base rate of {counts.details['of']} "
        f"({percent(rate)}), so a model {blind} would be within it too{mend}."
    )
