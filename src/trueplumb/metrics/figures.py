"""The figures: each beside what a perfect model, or chance, scores on the same rows."""

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.files.column import as_number
from trueplumb.metrics.findings import (
    PERFECT,
    AurcDetails,
    Bin,
    BrierDetails,
    CoverageAtRisk,
    Curve,
    DepartureDetails,
    EceDetails,
    FigureDetails,
    Histogram,
    NllDetails,
    Point,
    RoundingDetails,
)
from trueplumb.metrics.scope import Scope
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats import chance
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.calibration import scores
from trueplumb.stats.calibration import smooth_ece as smooth
from trueplumb.stats.calibration.bins import cuts_of, equal_count_edges, equal_width_edges
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.direction import clearest_stretch, direction
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.levels import absolute_error, cumulative_ece, steps_of
from trueplumb.stats.tails import reference_from_draws

_HISTOGRAM_BARS = 20
_FLOOR_BARS = 30
_RISKS = (0.01, 0.02, 0.05, 0.1, 0.2)
_CURVE_POINTS, _BAND = 60, 0.025


def ece(scope: Scope, *, of_class: bool = False) -> Finding:
    """Return ECE with its interval and floor, and the numbers that its plots are drawn from."""
    bins, settings = scope.bins, scope.settings
    value, drawn = bins.ece(), bins.perfect_ece()
    band = np.quantile(bins.perfect, [0.025, 0.975], axis=1, method="inverted_cdf") / bins.rows
    band = band.clip(0, 1)
    details = EceDetails(
        against="perfect",
        binning="equal-count" if settings.equal_count else "equal-width",
        bins_asked=settings.bins,
        probability_kind=scope.kind,
        bins=[
            Bin(
                start=scope.edges[number],
                to=scope.edges[number + 1],
                rows=bins.count[at],
                weight=bins.rows[at] / scope.n if bins.is_weighted else None,
                stated=bins.expected[at] / bins.rows[at],
                observed=bins.events[at] / bins.rows[at],
                perfect=band[:, at].tolist(),
            )
            for at, number in enumerate(bins.number)
        ],
        histogram=_histogram(scope.forecasts),
        floor_histogram=_floor_histogram(drawn),
        subject=scope.outcome_name(yes=True) if of_class else "",
        mean_probability=scope.mean(scope.probability) if of_class else None,
        observed_rate=scope.mean(scope.outcome) if of_class else None,
    )
    floor = reference_from_draws(drawn, value)
    return scope.finding("ece", details, floor, value=value, interval=scope.ece_bounds)


def lean(scope: Scope) -> Finding | None:
    """Return, for rows of two classes, the ECE of the second class's probability."""
    if (second := scope.second_class) is None:
        return None
    return ece(second, of_class=True).model_copy(update={"id": "lean", "scope": scope.labels})


def smooth_ece(scope: Scope) -> Finding:
    """Return the ECE that needs no bins."""
    value = smooth.smooth_ece(scope.forecasts)
    drawn = smooth.perfect_smooth_ece(scope.forecasts, scope.settings.rng("smooth_ece"))
    # The floor's coarser mesh is good for its quantiles, and too rough for a p-value.
    floor = reference_from_draws(drawn, value)
    return scope.finding("smooth_ece", PERFECT, floor, value=value, p_value=None)


def rounding(scope: Scope) -> Finding:
    """Return the grid that the probabilities lie on, and count what rounding leads to."""
    probability = scope.forecasts.probability
    tied = overruled = np.zeros(0, bool)
    if scope.yes_no:
        tied, overruled = probability == 0.5, scope.answers.probability < 0.5
    elif (stated := scope.rows.distribution) is not None:
        top = np.fmax.reduce(stated, axis=1) - 1e-9
        tied = np.count_nonzero(stated >= top[:, None], axis=1) > 1
        overruled = scope.rows.probability < top
    details = RoundingDetails(
        grid=scope.grid,
        certain=int(np.count_nonzero((probability == 0) | (probability == 1))),
        ties=int(np.count_nonzero(tied)),
        renormalised=int(np.count_nonzero(scope.renormalised)),
        not_most_probable=int(np.count_nonzero(overruled)),
    )
    return scope.finding("rounding", details, value=scope.grid)


def departure(scope: Scope, ece: Finding) -> Finding:
    """Test "perfectly calibrated". No number of rows can show that it holds."""
    alpha = scope.settings.alpha
    p_value = departure_p_value(scope.forecasts, alpha=alpha, rng=scope.settings.rng("departure"))
    details = how_it_departs(scope, scope.forecasts, p_value)
    verdict = verdict_of(holds=False, fails=p_value <= alpha)
    ruled = scope.finding("departure", details, p_value=p_value, verdict=verdict)
    return ruled.model_copy(update={"scope": ece.scope, "value": ece.value, "floor": ece.floor})


def how_it_departs(
    scope: Scope, forecasts: Forecasts, p_value: float, family: int | None = None
) -> DepartureDetails:
    """Describe the scope's forecasts, or a slice's, with their fault if the test found one."""
    way, clearest = None, None
    if p_value <= scope.settings.alpha:
        way = direction(forecasts, yes_no=scope.yes_no)
        clearest = Point(**clearest_stretch(forecasts, way, yes_no=scope.yes_no)._asdict())
    cells = forecasts.cells
    return DepartureDetails(
        direction=way,
        mean_probability=float(cells.rows @ cells.probability / forecasts.n),
        observed_rate=cells.events.sum() / forecasts.n,
        clearest=clearest,
        outcome=scope.outcome_name(yes=True) if scope.yes_no else None,
        family=family,
    )


def brier(scope: Scope) -> Finding:
    """Return the Brier score of the measured probability, with its decomposition."""
    score = scores.binary_brier(scope.forecasts)
    details = BrierDetails(against="perfect", **scope.bins.brier_parts(score.value)._asdict())
    return scope.figure("brier", score, details)


def nll(scope: Scope) -> Finding:
    """Return the log loss of the true class, or else of right against wrong."""
    if (distribution := scope.distribution) is not None:
        score = scores.multiclass_log_loss(distribution, scope.rows.gold, scope.grid, scope.weight)
        subject, given = "true label", distribution[np.arange(scope.n), scope.rows.gold]
        zeros = np.count_nonzero(given < scores.SMALLEST)
    else:
        score = scores.binary_log_loss(scope.forecasts, scope.grid)
        subject = "outcome" if scope.yes_no else "answer's being right or wrong"
        p, outcome = scope.forecasts.probability, scope.forecasts.outcome
        low, high = np.searchsorted(p, [scores.SMALLEST, 1 - scores.SMALLEST])
        zeros = np.count_nonzero(outcome[:low]) + np.count_nonzero(~outcome[high:])
    details = NllDetails(
        against="perfect",
        subject=subject,
        rows_at_zero=int(zeros),
        zero_counts_as=scores.least_probability(scope.grid),
    )
    return scope.figure("nll", score, details)


def auroc(scope: Scope) -> Finding:
    """Return how well the probability ranks yes above no, or right answers above wrong ones."""
    forecasts = scope.forecasts
    return auroc_of(scope, "auroc", forecasts.probability, forecasts.outcome, forecasts.weight)


def auroc_of(
    scope: Scope, id_: str, score: Floats, positive: Bools, weight: Floats | None = None
) -> Finding:
    """Return the AUROC of any rising score. It has no value if the rows are all of one kind."""
    area = chance.auroc(score, positive, scope.settings.rng(id_), weight)
    if area is None:
        return scope.finding(id_, FigureDetails(), n=score.size)
    floor = scope.widened(area.floor)
    floor = floor._replace(p95=min(floor.p95, 1.0))
    below = area.value < 0.5 and floor.p_value is not None and floor.p_value <= scope.settings.alpha
    details = FigureDetails(against="chance", worse_than_chance=below)
    return scope.finding(id_, details, floor, value=area.value, n=score.size)


def aurc(scope: Scope) -> Finding:
    """Return the area under the risk-coverage curve, the curve, and the coverage at some risks."""
    ranking = scope.ranking
    (area, flawless), counts = ranking.aurc(scope.design_effect), ranking.quantiles(_CURVE_POINTS)
    weight = ranking.mass(counts)
    details = AurcDetails(
        against="chance",
        p05=area.floor.p05,
        flawless=flawless,
        curve=Curve(
            coverage=(weight / scope.n).tolist(),
            risk=(ranking.errors(counts) / weight).tolist(),
            band=[list(ranking.error_bounds(k, alpha=_BAND)) for k in counts.tolist()],
            stated=ranking.stated_error(counts).clip(0).tolist(),
        ),
        coverage_at_risk=[
            CoverageAtRisk(
                risk=risk,
                coverage=ranking.mass(np.array([k]))[0] / scope.n,
                cut=ranking.threshold(k) if k else None,
            )
            for risk, k in zip(_RISKS, ranking.hindsight(_RISKS), strict=True)
        ],
    )
    return scope.finding("aurc", details, area.floor, value=area.value)


def _histogram(forecasts: Forecasts) -> Histogram:
    """Count rows by probability, over the range that they use if that is only its lowest part."""
    top = next(t for t in (0.02, 0.05, 0.1, 0.2, 0.5, 1.0) if forecasts.probability[-1] <= t)
    edges = equal_width_edges(_HISTOGRAM_BARS) * top
    bars = forecasts.pool(cuts_of(edges))
    counts = np.zeros((2, _HISTOGRAM_BARS), bars.rows.dtype)
    counts[:, bars.number] = bars.events, (bars.rows - bars.events).clip(0)
    return Histogram(edges=edges.tolist(), events=counts[0].tolist(), others=counts[1].tolist())


def _floor_histogram(drawn: Floats) -> Histogram:
    top = float(drawn.max()) * 1.001 + 1e-9
    counts, edges = np.histogram(drawn, _FLOOR_BARS, (min(float(drawn.min()), 0.9 * top), top))
    return Histogram(edges=edges.tolist(), share=(counts / drawn.size).tolist())


def level_figures(scope: Scope) -> list[Finding]:
    """Return any ordered levels' absolute error, ranked probability score and cumulative ECE."""
    if scope.labels["type"] != "score":
        return []
    rows, row = scope.rows, np.arange(scope.n)
    if (rows.gold == UNKNOWN).any() or (rows.predicted == UNKNOWN).any():
        lacking = FigureDetails(lacks="labels")
        return [scope.finding(id_, lacking) for id_ in ("mae", "rps", "cumulative_ece")]
    width = max(map(len, rows.option_sets))
    value_of = np.array([_values(options, width) for options in rows.option_sets])
    values = value_of[rows.option_set]
    if scope.distribution is None:
        lacking = FigureDetails(lacks="levels")
        error = _absolute_error(scope, values[row, rows.predicted], values[row, rows.gold], "given")
        return [error, scope.finding("rps", lacking), scope.finding("cumulative_ece", lacking)]
    stated = scope.distribution[:, :width]
    stated, values = stated / np.nansum(stated, axis=1, keepdims=True), values[:, : stated.shape[1]]
    expected = np.nansum(stated * values, axis=1)
    order = np.argsort(value_of[:, : stated.shape[1]], axis=1)
    ordered = np.take_along_axis(stated, order[rows.option_set], axis=1)
    gold = np.argsort(order, axis=1)[rows.option_set, rows.gold]
    score = scores.ranked_probability_score(ordered, gold, scope.grid, scope.weight)
    edges = scope.edges
    if scope.settings.equal_count:
        below, counts = steps_of(ordered)
        rising = np.argsort(below[counts])
        weight = None if scope.weight is None else scope.weight[counts.nonzero()[0][rising]]
        edges = equal_count_edges(below[counts][rising], scope.settings.bins, weight)
    rng = scope.settings.rng("cumulative_ece")
    gap, drawn = cumulative_ece(ordered, gold, cuts_of(edges), scope.grid, rng, scope.weight)
    floor = reference_from_draws(drawn * scope.design_effect**0.5, gap)
    return [
        _absolute_error(scope, expected, values[row, rows.gold], "expected"),
        scope.figure("rps", score),
        scope.finding("cumulative_ece", PERFECT, floor, value=gap),
    ]


def _values(options: tuple[str, ...], width: int) -> list[float]:
    """Give levels that are numbers their own values, and others 0, 1, 2 in the order given."""
    numbers = [as_number(option) for option in options]
    values = numbers if np.isfinite(numbers).all() else range(len(options))
    return [*values, *[np.nan] * (width - len(options))]


def _absolute_error(scope: Scope, answered: Floats, true: Floats, which: str) -> Finding:
    error = absolute_error(answered, true, scope.settings.rng("mae"), scope.weight)
    chance, options = scope.widened(error.floor), scope.rows.option_sets[scope.rows.option_set[0]]
    levels = [options[at] for at in np.argsort(_values(options, len(options)))]
    is_clear = (chance.p_value or 1) <= scope.settings.alpha
    details = FigureDetails(
        against="chance",
        p05=max(chance.p05 or 0.0, 0.0),
        subject=which,
        levels=levels if scope.shares_options else [],
        worse_than_chance=error.value > chance.mean and is_clear,
    )
    return scope.finding("mae", details, chance, value=error.value)
