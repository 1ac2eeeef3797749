"""What people who check risk models report: slope, intercept, and observed over expected."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import FigureDetails
from trueplumb.metrics.scope import Scope
from trueplumb.stats.calibration.ratio import ratio_bounds
from trueplumb.stats.calibration.scores import least_probability
from trueplumb.stats.calibration.slope import Estimate, slope_and_intercept
from trueplumb.stats.groups import share_bounds
from trueplumb.stats.tails import against_normal


def risk_figures(scope: Scope) -> Iterator[Finding]:
    """Yield the three figures of a yes/no question, or of the second of two classes."""
    scope = scope.listed
    if (view := scope if scope.yes_no else scope.second_class) is None:
        return
    rows, alpha, subject = view.forecasts, scope.settings.alpha, view.outcome_name(yes=True)

    def figure(id_: str, fit: Estimate | None, perfect: float) -> Finding:
        if fit is None:
            return scope.finding(id_, FigureDetails(subject=subject))
        floor = against_normal(fit.value, perfect, fit.perfect_error).floor._replace(p_value=None)
        reach = float(special.ndtri(1 - alpha)) * fit.error
        details = FigureDetails(against="perfect", p05=floor.p05, subject=subject)
        ends = fit.value - reach, fit.value + reach
        return scope.finding(id_, details, floor, value=fit.value, interval=ends)

    slope, intercept = slope_and_intercept(rows, least_probability(view.grid))
    yield figure("calibration_slope", slope, 1)
    yield figure("calibration_intercept", intercept, 0)
    cells = rows.cells
    if not (expected := float(cells.rows @ cells.probability)):
        yield figure("observed_over_expected", None, 1)
        return
    variance = cells.rows @ (cells.probability * (1 - cells.probability))
    spread = float(np.sqrt(view.design_effect * rows.inflation * variance))
    ratio = Estimate(cells.events.sum() / expected, 0, spread / expected)
    if rows.weight is None:
        low, high = share_bounds(rows.outcome, rows.group, alpha=alpha)
        ends = low * rows.n / expected, high * rows.n / expected
    else:
        ends = ratio_bounds(rows, alpha=alpha)
    yield figure("observed_over_expected", ratio, 1).model_copy(update={"interval": ends})
