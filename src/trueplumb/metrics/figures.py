"""The figures: each beside what a perfect model, or chance, scores on the same rows."""

from typing import Any

import numpy as np

from trueplumb import phrases
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import figure, percent
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats import chance
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.calibration import scores
from trueplumb.stats.calibration.bins import cuts_of, equal_width_edges
from trueplumb.stats.calibration.ece import MCE_MIN_ROWS, fill_bins
from trueplumb.stats.calibration.ece_interval import ece_interval
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.smooth_ece import perfect_smooth_ece, smooth_ece
from trueplumb.stats.groups import share_bounds
from trueplumb.stats.tails import Reference, reference_from_draws

_HISTOGRAM_BARS = 20
_FLOOR_BARS = 30


def beside_floor(name: str, value: float, floor: Reference) -> str:
    """Write a figure beside a perfect model's."""
    return (
        f"{name} is {figure(value)}; a perfect model would score about {figure(floor.mean)} here, "
        f"and up to {figure(floor.p95)}."
    )


def accuracy(scope: Scope) -> Finding:
    """Return accuracy against guessing, or against its own promise if no options are known."""
    rows, settings = scope.rows, scope.settings
    right, options = int(np.count_nonzero(rows.correct)), rows.rows_by_option_count()
    value = right / scope.n
    text = f"The answer is right on {percent(value)} of rows"
    details: dict[str, Any] = {"right": right}
    reference = None
    # Labels of one column alone, such as free-text answers, do not show what was on offer.
    both_labels = (rows.gold != UNKNOWN).all() and (rows.predicted != UNKNOWN).all()
    if not options[:2].any() and (rows.distribution is not None or both_labels):
        reference = scope.widened(chance.guessing(right, options, settings.rng("accuracy")))
        details["against"] = "chance"
        text += f"; guessing gets {percent(reference.mean)}, and up to {percent(reference.p95)}"
        if value < reference.mean and (reference.p_value or 1) <= settings.alpha:
            details["warning"] = (
                "Accuracy is below chance. Either the labels do not match the model's classes, or "
                "the model favours a wrong one."
            )
    elif scope.kind != "none":
        cells = scope.answers.cells
        drawn = cells.draw_total(cells.high, 4_000, settings.rng("accuracy")) / scope.n
        stated = float(scope.answers.probability.mean())
        reference = Reference(stated, max(reference_from_draws(drawn, value).p95, stated))
        reference = scope.widened(reference)
        details["against"] = "perfect"
        text += f"; the options are not known, but its own probabilities promise {percent(stated)}"
    if len(rows.option_sets) == 1 and (rows.gold != UNKNOWN).all():
        details["commonest_label"] = float(np.bincount(rows.gold).max() / scope.n)
        text += f". Always giving the commonest label gets {percent(details['commonest_label'])}"
    interval = share_bounds(rows.correct, scope.group, alpha=settings.alpha)
    return scope.finding(
        "accuracy",
        f"{text}.",
        reference,
        value=value,
        interval=interval,
        alpha=settings.alpha,
        details=details,
    )


def ece(scope: Scope) -> Finding:
    """Return ECE with its interval and floor, and the numbers that its plots are drawn from."""
    bins, settings = scope.bins, scope.settings
    value, drawn = bins.ece(), bins.perfect_ece()
    floor = reference_from_draws(drawn, value)
    band = np.quantile(bins.perfect, [0.025, 0.975], axis=1, method="inverted_cdf") / bins.rows
    details = {
        "against": "perfect",
        "binning": "equal-count" if settings.equal_count else "equal-width",
        "bins_asked": int(settings.bins),
        "probability_kind": scope.kind,
        "bins": [
            {
                "from": float(scope.edges[number]),
                "to": float(scope.edges[number + 1]),
                "rows": int(bins.rows[at]),
                "stated": float(bins.expected[at] / bins.rows[at]),
                "observed": float(bins.events[at] / bins.rows[at]),
                "perfect": band[:, at].tolist(),
            }
            for at, number in enumerate(bins.number)
        ],
        "histogram": _histogram(scope.forecasts),
        "floor_histogram": floor_histogram(drawn),
    }
    return scope.finding(
        "ece",
        beside_floor("The mean gap (ECE)", value, floor),
        floor,
        value=value,
        interval=ece_interval(scope.forecasts, scope.edges, alpha=settings.alpha),
        alpha=settings.alpha,
        details=details,
    )


def floor_histogram(drawn: Floats) -> dict[str, list[float]]:
    """Summarise a floor's draws for plotting."""
    top = float(drawn.max()) * 1.001 + 1e-9
    counts, edges = np.histogram(drawn, _FLOOR_BARS, (min(float(drawn.min()), 0.9 * top), top))
    return {"edges": edges.tolist(), "share": (counts / drawn.size).tolist()}


def lean(scope: Scope) -> Finding | None:
    """Return, for rows of two classes, the ECE of the second class's probability."""
    if (second := scope.second_class) is None:
        return None
    found, name = ece(second), second.outcome_name(yes=True)
    stated, came = float(second.probability.mean()), float(second.outcome.mean())
    text = (
        f"The model gives {name} {percent(stated)} on average, and {percent(came)} came true. "
        + beside_floor("The ECE of that probability", second.bins.ece(), second.bins.floor())
    )
    details = found.details | {"of": name, "mean_probability": stated, "observed_rate": came}
    return found.model_copy(
        update={"id": "lean", "scope": scope.labels, "text": text, "details": details}
    )


def ece_top_label(scope: Scope) -> Finding:
    """Return a yes/no question's ECE with P(yes) folded onto the answer given."""
    answers = scope.answers
    bins = fill_bins(answers, scope.edges_of(answers), scope.settings.rng("ece_top_label"))
    floor = bins.floor()
    return against_perfect(scope, "ece_top_label", "ECE of the answer given", bins.ece(), floor)


def mce(scope: Scope) -> Finding:
    """Return the largest gap in any well-filled bin."""
    if (found := scope.bins.mce()) is None:
        return scope.finding("mce", f"MCE needs a bin of {MCE_MIN_ROWS} rows or more.")
    return against_perfect(scope, "mce", "MCE", found[0], reference_from_draws(found[1], found[0]))


def smooth(scope: Scope) -> Finding:
    """Return smooth ECE."""
    value = smooth_ece(scope.forecasts)
    drawn = perfect_smooth_ece(scope.forecasts, scope.settings.rng("smooth_ece"))
    # The floor's coarser mesh is good for its quantiles, and too rough for a p-value.
    floor = reference_from_draws(drawn, value)._replace(p_value=None)
    return against_perfect(scope, "smooth_ece", "Smooth ECE", value, floor)


def brier(scope: Scope) -> Finding:
    """Return the Brier score of the measured probability, with its decomposition."""
    score = scores.binary_brier(scope.forecasts)
    parts = scope.bins.brier_parts(score.value)._asdict()
    return against_perfect(
        scope, "brier", "The Brier score", score.value, scope.widened(score.floor), **parts
    )


def brier_multiclass(scope: Scope) -> Finding:
    """Return the Brier score over all classes, which needs whole distributions and true labels."""
    if (distribution := scope.distribution) is None:
        text = "The multiclass Brier score needs each row's whole distribution and true label."
        stated = scope.rows.distribution
        if stated is not None and (partial := int(np.isnan(stated[:, 0]).sum())):
            text += f" The distribution is not whole in {phrases.counted(partial, 'row')}."
        return scope.finding("brier_multiclass", text)
    score = scores.multiclass_brier(distribution, scope.rows.gold, scope.grid)
    return against_perfect(
        scope,
        "brier_multiclass",
        "The multiclass Brier score",
        score.value,
        scope.widened(score.floor),
    )


def nll(scope: Scope) -> Finding:
    """Return the log loss of the true class, or else of right against wrong."""
    if (distribution := scope.distribution) is not None:
        score = scores.multiclass_log_loss(distribution, scope.rows.gold, scope.grid)
        of = "true label"
        zeros = np.count_nonzero(
            distribution[np.arange(scope.n), scope.rows.gold] < scores.SMALLEST
        )
    else:
        score = scores.binary_log_loss(scope.forecasts, scope.grid)
        of = "outcome" if scope.yes_no else "answer's being right or wrong"
        p, outcome = scope.forecasts.probability, scope.forecasts.outcome
        low, high = np.searchsorted(p, [scores.SMALLEST, 1 - scores.SMALLEST])
        zeros = np.count_nonzero(outcome[:low]) + np.count_nonzero(~outcome[high:])
    return against_perfect(
        scope,
        "nll",
        f"The log loss of the {of}",
        score.value,
        scope.widened(score.floor),
        of=of,
        rows_at_zero=int(zeros),
        zero_counts_as=scores.least_probability(scope.grid),
    )


def auroc(scope: Scope) -> Finding:
    """Return how well the probability ranks yes above no, or right answers above wrong ones."""
    return _ranking(
        scope, "auroc", "the probability", scope.forecasts.probability, scope.forecasts.outcome
    )


def auroc_confidence(scope: Scope) -> Finding | None:
    """Return how well a vendor's confidence, if any, ranks right answers above wrong ones."""
    signal = scope.rows.signal
    if signal is None or not (given := np.isfinite(signal)).any():
        return None
    order = np.flatnonzero(given)[np.argsort(signal[given])]
    return _ranking(
        scope, "auroc_confidence", "`confidence`", signal[order], scope.rows.correct[order]
    )


def _ranking(scope: Scope, id_: str, name: str, score: Floats, positive: Bools) -> Finding:
    yes_no = scope.yes_no and id_ == "auroc"
    pair = "a yes above a no" if yes_no else "a right answer above a wrong one"
    found = chance.auroc(score, positive, scope.settings.rng(id_))
    if found is None:
        return scope.finding(
            id_, f"AUROC ranks {pair}, and these rows hold only one of the two.", n=score.size
        )
    found = found._replace(chance=scope.widened(found.chance))
    text = (
        f"AUROC is {figure(found.value)}: so often does {name} rank {pair}. "
        f"Chance scores 0.5, and up to {figure(found.chance.p95)}."
    )
    details = {"against": "chance"}
    p_value = 1.0 if found.chance.p_value is None else found.chance.p_value
    if found.value < 0.5 and p_value <= scope.settings.alpha:
        details["warning"] = (
            f"AUROC is below chance ({phrases.p_value(p_value)}), which usually means that "
            f"{name} belongs to another class or label."
        )
    return scope.finding(id_, text, found.chance, value=found.value, n=score.size, details=details)


def against_perfect(
    scope: Scope, id_: str, name: str, value: float, floor: Reference, **details: Any
) -> Finding:
    """Build the finding of a figure that has a floor."""
    text = beside_floor(name, value, floor)
    return scope.finding(id_, text, floor, value=value, details={"against": "perfect", **details})


def _histogram(forecasts: Forecasts) -> dict[str, list[Any]]:
    """Count rows by probability, over the range that they use if that is only its lowest part."""
    top = next(t for t in (0.02, 0.05, 0.1, 0.2, 0.5, 1.0) if forecasts.probability[-1] <= t)
    edges = equal_width_edges(_HISTOGRAM_BARS) * top
    bars = forecasts.pool(cuts_of(edges))
    counts = np.zeros((2, _HISTOGRAM_BARS), np.int64)
    counts[:, bars.number] = bars.events, bars.rows - bars.events
    return {"edges": edges.tolist(), "events": counts[0].tolist(), "others": counts[1].tolist()}
