"""The sentences of the figures that several instruments give."""

from math import isnan

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.files.column import as_number
from trueplumb.metrics.claim import MISTAKES, RIGHT_ANSWERS
from trueplumb.metrics.findings import (
    AurcDetails,
    Count,
    DepartureDetails,
    EceDetails,
    FigureDetails,
    Point,
    RoundingDetails,
    TemperatureDetails,
)
from trueplumb.phrases import counted, figure, listed, p_value, percent
from trueplumb.spelling import named
from trueplumb.stats.calibration.ece import MCE_MIN_ROWS

_NO_FLOOR = Floor(mean=0, p95=0)
_NAMES = {
    "ece": "The mean gap (ECE)",
    "ece_top_label": "ECE of the answer given",
    "mce": "MCE",
    "smooth_ece": "Smooth ECE",
    "brier": "The Brier score",
    "brier_multiclass": "The multiclass Brier score",
    "nll": "The log loss of the {of}",
    "rps": "The ranked probability score",
    "cumulative_ece": 'ECE of "level at most k"',
    "lean": "The ECE of that probability",
}
_LACKING = {
    "labels": "The figures of ordered levels need each row's true and predicted level.",
    "levels": "This figure needs each row's probability of every level.",
    "distribution": "The multiclass Brier score needs whole distributions and true labels.",
    "full_bin": f"MCE needs a bin of {MCE_MIN_ROWS} rows or more.",
}


def floor_of(finding: Finding) -> Floor:
    """Return the floor of a figure that has one."""
    return finding.floor or _NO_FLOOR


def _beside_floor(finding: Finding) -> Finding:
    details, floor = FigureDetails.of(finding), floor_of(finding)
    if details.lacks is None:
        mean, p95 = figure(floor.mean), figure(floor.p95)
        return finding.worded(
            f"{_NAMES[finding.id].format(of=details.subject)} is {figure(finding.value or 0)}; a "
            f"perfect model would score about {mean} here, and up to {p95}."
        )
    partial = f" The distribution is not whole in {counted(details.partial_rows, 'row')}."
    return finding.worded(_LACKING[details.lacks] + (partial if details.partial_rows else ""))


def _lean(finding: Finding) -> Finding:
    details = EceDetails.of(finding)
    return finding.worded(
        f"The model gives {details.subject} {percent(details.mean_probability or 0)} on average, "
        f"and {percent(details.observed_rate or 0)} came true. {_beside_floor(finding).text}"
    )


def _auroc(finding: Finding) -> Finding:
    score = "the probability" if finding.id == "auroc" else "`confidence`"
    yes_no = finding.scope["type"] == "noul" and finding.id == "auroc"
    pair = "a yes above a no" if yes_no else "a right answer above a wrong one"
    if finding.value is None:
        return finding.worded(f"AUROC ranks {pair}, and these rows hold only one of the two.")
    text = (
        f"AUROC is {figure(finding.value)}: so often does {score} rank {pair}. "
        f"Chance scores 0.5, and up to {figure(floor_of(finding).p95)}."
    )
    if not FigureDetails.of(finding).worse_than_chance:
        return finding.worded(text)
    warning = (
        f"AUROC is below chance ({p_value(finding.p_value or 0)}), which usually means that "
        f"{score} belongs to another class or label."
    )
    return finding.worded(text, warning=warning)


def _aurc(finding: Finding) -> Finding:
    details = AurcDetails.of(finding)
    return finding.worded(
        f"AURC, the mean error over all coverages, is {figure(finding.value or 0)}. A random order "
        f"scores {figure(floor_of(finding).mean)}, and down to {figure(details.p05 or 0)}; a "
        f"flawless one {figure(details.flawless)}."
    )


def _mae(finding: Finding) -> Finding:
    if finding.value is None:
        return _beside_floor(finding)
    details, cautions = FigureDetails.of(finding), {}
    text = (
        f"The {details.subject} level is off by {figure(finding.value)} on average; the same "
        f"answers, shuffled, are off by {figure(floor_of(finding).mean)}, and down to "
        f"{figure(details.p05 or 0)}."
    )
    if details.levels:
        order = f"The levels are taken in this order: {listed(details.levels, most=12)}."
        text += f" {order}"
        if any(map(isnan, map(as_number, details.levels))):
            cautions["note"] = f"{order} For another, give {named('classes')}."
    if details.worse_than_chance:
        cautions["warning"] = (
            "The levels are further off than by chance, which usually means that the scale is "
            "reversed."
        )
    return finding.worded(text, unseen=None, **cautions)


def _rounding(finding: Finding) -> Finding:
    details = RoundingDetails.of(finding)
    counts = {
        "at exactly 0 or 1": details.certain,
        "with a tie for first place": details.ties,
        "renormalised to add up to 1": details.renormalised,
        "answering other than the most probable (the answer counts)": details.not_most_probable,
    }
    facts = [f"{counted(n, 'row')} {what}" for what, n in counts.items() if n]
    grid = "show no rounding" if details.grid is None else f"lie on a grid of {details.grid:g}"
    return finding.worded("; ".join([f"The probabilities {grid}", *facts]) + ".")


def _temperature(finding: Finding) -> Finding:
    own, most = TemperatureDetails.of(finding), floor_of(finding).p95
    return finding.worded(
        f"The temperature that fits best is {finding.value or 0:.2f}; a perfect model's would be "
        f"{own.p05:.2f} to {most:.2f}, and an overconfident one's higher. On rows that it was not "
        f"fitted on, it takes ECE from {figure(own.ece_before)} to {figure(own.ece_after)}, and "
        f"the log loss from {figure(own.nll_before)} to {figure(own.nll_after)}."
    )


def _departure(finding: Finding) -> Finding:
    how, p = DepartureDetails.of(finding), p_value(finding.p_value or 0)
    stretch = stretch_in_words(how, finding.n)
    if how.direction is None:
        return finding.worded(f"No departure from perfect calibration shows yet ({p}): {stretch}.")
    return finding.worded(
        f"The model is not perfectly calibrated ({p}). It {fault_in_words(how)}: {stretch}."
    )


def fault_in_words(how: DepartureDetails) -> str:
    """Say what a model does wrong, as in "is overconfident"."""
    return {
        "too_high": f"overestimates {how.outcome}",
        "too_low": f"underestimates {how.outcome}",
        "mixed": "is too high in some ranges and too low in others",
    }.get(how.direction or "", f"is {how.direction}")


def stretch_in_words(how: DepartureDetails, rows: int) -> str:
    """Say what was stated and what came: where the fault is clearest, or else on all the rows."""
    part = how.clearest or Point(rows=rows, stated=how.mean_probability, observed=how.observed_rate)
    where = "on average" if part.rows == rows else f"on {counted(part.rows, 'row')}"
    stated, observed = percent(part.stated), percent(part.observed)
    if how.outcome is not None:
        return f"{where} it gives {how.outcome} {stated}, and {observed} came true"
    return f"{where} it says {stated} and is right {observed} of the time"


def observed(name: str, times: float, expected: float, out_of: float | None = None) -> str:
    """Say how often an outcome came, and how often it was expected: by weight, as shares."""
    if out_of is not None:
        what = f"{name} make" if name in (MISTAKES, RIGHT_ANSWERS) else f"the outcome {name} makes"
        came, due = (small_percent(count / out_of) for count in (times, expected))
        return f"By weight, {what} up {came} of the rows, against {due} expected"
    came = f"The outcome {name} was observed {counted(int(times), 'time')}"
    if name in (MISTAKES, RIGHT_ANSWERS):
        came = f"The model made {counted(int(times), name.removesuffix('s'))}"
    return f"{came}, against {expected:,.1f} expected"


def small_percent(share: float) -> str:
    """Write a share that may be far under 1% to two digits."""
    return (
        percent(share)
        if share >= 0.01
        else f"{float(f'{100 * share:.2g}'):.12f}".rstrip("0").rstrip(".") + "%"
    )


def count_in_words(count: Count) -> str:
    """Set a rare outcome's count beside the one that was expected."""
    return f"{observed(count.name, count.observed, count.expected, count.out_of)}."


WORDING = dict.fromkeys(_NAMES, _beside_floor) | {
    "lean": _lean,
    "auroc": _auroc,
    "auroc_confidence": _auroc,
    "aurc": _aurc,
    "mae": _mae,
    "departure": _departure,
    "rounding": _rounding,
    "temperature": _temperature,
}
