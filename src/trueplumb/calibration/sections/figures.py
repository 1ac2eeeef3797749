"""One scope's figures: their sentences, their tables and their plots."""

from collections.abc import Mapping, Sequence

from trueplumb.calibration.findings.figures import (
    ClaimDetails,
    MistakesDetails,
    WeightsDetails,
)
from trueplumb.calibration.sections.phrases import Group
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.claim import MISTAKES
from trueplumb.metrics.findings import (
    BrierDetails,
    EceDetails,
    FigureDetails,
    NllDetails,
    RoundingDetails,
)
from trueplumb.metrics.sections import plots
from trueplumb.metrics.sections.figures import floor_of, observed
from trueplumb.phrases import at_least, at_most, counted, figure, percent
from trueplumb.report.sections import Heading, Paragraph, Plot, Plots, Section, Table

_FIGURES = {
    "accuracy": ("Accuracy", "The share of answers that are right."),
    "ece": ("ECE (mean gap)", "The mean gap between what was stated and what happened, by bin."),
    "ece_top_label": ("ECE, answer given", "ECE with yes and no folded together. It hides a lean."),
    "lean": ("ECE, one class", "ECE of the probability of {of}, which shows a lean."),
    "mce": ("MCE (worst gap)", "The largest gap in a bin of ten rows or more. It is noisy."),
    "smooth_ece": ("Smooth ECE", "The mean gap, smoothed so that no choice of bins matters."),
    "brier": ("Brier", "The mean squared error of the probability, from 0 to 1."),
    "brier_multiclass": ("Brier, all classes", "The squared error over all classes, from 0 to 2."),
    "nll": ("NLL (log loss)", "Surprise at the {of}, in nats. Sure mistakes cost most."),
    "auroc": ("AUROC (ranking)", "How well the probability sorts the outcomes; 1 is flawless."),
    "auroc_confidence": (
        "AUROC of confidence",
        "How well the vendor's confidence sorts right from wrong.",
    ),
    "aurc": ("AURC (mean risk)", "The error among the surest rows, averaged over every coverage."),
}
_LEVELS = {
    "mae": ("Levels off", "The mean distance of the {of} level from the true one."),
    "rps": ("Ranked probability", "A Brier score that counts near misses less, from 0 to 1."),
    "cumulative_ece": ("Cumulative ECE", 'ECE over the events "the level is at most k".'),
}
# A row with this share of the weight can alone keep a verdict open.
_HEAVY = 0.01
_ON_SCREEN = ("accuracy", "ece", "lean", "brier", "nll", "auroc", *_LEVELS)


def _accuracy(finding: Finding) -> Finding:
    details, floor = FigureDetails.of(finding), floor_of(finding)
    text = f"The answer is right on {percent(finding.value or 0)} of rows"
    if details.against == "chance":
        text += f"; guessing gets {percent(floor.mean)}, and up to {percent(floor.p95)}"
    elif details.against == "perfect":
        promise = percent(floor.mean)
        text += f"; the options are not known, but its own probabilities promise {promise}"
    if details.commonest_label is not None:
        text += f". Always giving the commonest label gets {percent(details.commonest_label)}"
    if not details.worse_than_chance:
        return finding.worded(f"{text}.")
    warning = (
        "Accuracy is below chance. Either the labels do not match the model's classes, or the "
        "model favours a wrong one."
    )
    return finding.worded(f"{text}.", warning=warning)


def _mistakes(finding: Finding) -> Finding:
    details = MistakesDetails.of(finding)
    made = observed(MISTAKES, finding.value or 0, details.expected, details.out_of)
    return finding.worded(f"{made}.")


def _weights(finding: Finding) -> Finding:
    heaviest = WeightsDetails.of(finding).heaviest
    text = (
        f"The figures are by weight. The effective number of rows is {finding.value or 0:,.0f}, "
        f"of {finding.n:,}."
    )
    if heaviest > max(_HEAVY, 10 / finding.n):
        text += (
            f" One row has {percent(heaviest)} of all the weight; labelling more rows like it "
            "would help most."
        )
    if fair := WeightsDetails.of(finding).fair:
        text += (
            f" The {fair} all have one weight, so they are taken as a fair sample of their kind. "
            "If they are only those that were reported or caught, no verdict covers the others."
        )
    return finding.worded(text, note=text)


WORDING = {"accuracy": _accuracy, "mistakes": _mistakes, "weights": _weights}


def warnings(scopes: Sequence[Group]) -> list[str]:
    """List what a reader must know about the figures, such as rounding or accuracy below chance."""
    whose: dict[str, list[str]] = {}
    for scope in scopes:
        told = scope["threshold"].text if "threshold" in scope else ""
        cautions = ((d.warning, d.note) for d in map(FigureDetails.of, scope.values()))
        notes = [note for pair in cautions for note in pair if note and note not in told]
        if "rounding" in scope:
            counts = RoundingDetails.of(scope["rounding"])
            if counts.grid or counts.ties or counts.renormalised or counts.not_most_probable:
                notes.append(scope["rounding"].text)
        for note in notes:
            whose.setdefault(note, []).append(scope.title or "")
    return [n if len(at) == len(scopes) else f"{'; '.join(at)}: {n}" for n, at in whose.items()]


def screen_figures(scopes: Sequence[Group]) -> Table:
    """Return the main figures of one scope, or a line for each of several."""
    if len(scopes) == 1:
        known = [scopes[0][id_] for id_ in _ON_SCREEN if id_ in scopes[0]]
        shown = [f for f in known if f.value is not None]
        rows = [[(_FIGURES | _LEVELS)[f.id][0], _value(f), _reference(f)] for f in shown]
        return Table(["", "Here", "Reference, on the same rows"], rows, numeric={1})
    header = ["", "Rows", "Accuracy (chance)", "ECE (perfect)", "At most", "Rows needed"]
    return Table(header, list(map(_summary_row, scopes)), numeric={1, 2, 3, 4, 5})


def _summary_row(scope: Group) -> list[str]:
    head = scope["calibration"]
    return [
        scope.title or "",
        f"{head.n:,}",
        _with_floor(scope["accuracy"]),
        _with_floor(scope.get("ece")),
        at_most(head.interval[1]) if head.interval else "",
        f"{head.rows_needed:,}" if head.rows_needed else "",
    ]


def page(scope: Group, unit: str, decisions: list[Section]) -> list[Section]:
    """Return one scope's plots, figures, decisions, most confident mistakes and bins."""
    figures = _figure_table(scope, "Figures", _FIGURES)
    levels = _figure_table(scope, "Near and far misses", _LEVELS) if "mae" in scope else []
    if "ece" not in scope:
        return [*figures, *levels]
    reliabilities = [plots.reliability(scope[id_]) for id_ in ("ece", "lean") if id_ in scope]
    return [
        *([Heading(scope.title)] if scope.title else []),
        Plots([*reliabilities, *histograms(scope)]),
        *figures,
        *map(Paragraph, _small_print(scope)),
        *levels,
        *decisions,
        scope.heading("The most confident mistakes"),
        *_mistake_table(scope["mistakes"], unit),
        scope.heading("Bins"),
        _bin_table(scope["ece"]),
    ]


def histograms(scope: Group) -> list[Plot]:
    """Plot the rows by probability, and the verdict's ECE on those of perfect models."""
    head = scope["calibration"]
    ece = scope["lean" if "lean" in scope and head.value != scope["ece"].value else "ece"]
    return [plots.confidence(scope["ece"]), plots.on_floor(ece, ClaimDetails.of(head).tolerance)]


def _value(finding: Finding, number: float | None = None) -> str:
    number = finding.value if number is None else number
    return "none" if number is None else (percent if finding.id == "accuracy" else figure)(number)


def _reference(finding: Finding) -> str:
    if (floor := finding.floor) is None:
        return ""
    details, mean = FigureDetails.of(finding), _value(finding, floor.mean)
    if details.against == "chance" and (details.commonest_label or 0) > floor.p95:
        return f"chance {mean}; the commonest label {percent(details.commonest_label or 0)}"
    if details.p05 is not None:
        return f"chance {mean}, down to {figure(details.p05)}"
    who = "chance" if details.against == "chance" else "perfect model"
    return f"{who} {mean}, up to {_value(finding, floor.p95)}"


def _with_floor(finding: Finding | None) -> str:
    if finding is None:
        return "none"
    if finding.id == "accuracy" and FigureDetails.of(finding).against != "chance":
        return _value(finding)
    return f"{_value(finding)} ({_value(finding, floor_of(finding).mean)})"


def _figure_table(
    scope: Group, heading: str, names: Mapping[str, tuple[str, str]]
) -> list[Section]:
    """Tabulate figures, and give the sentence of the first."""
    rows = []
    for id_, (name, meaning) in names.items():
        if (finding := scope.get(id_)) is not None:
            what = meaning.format(of=FigureDetails.of(finding).subject)
            what = finding.text if finding.value is None else what
            rows.append([name, _value(finding), _bounds(finding), _reference(finding), what])
    table = Table(["Figure", "Here", "True value", "Reference", "Meaning"], rows, numeric={1, 2})
    return [scope.heading(heading), table, Paragraph(scope[next(iter(names))].text)]


def _bounds(finding: Finding) -> str:
    if finding.interval is None:
        return ""
    low, high = finding.interval
    if finding.id == "accuracy":
        return f"{percent(low)} to {percent(high)}"
    return f"{at_least(low)} to {at_most(high)}"


def _small_print(scope: Group) -> list[str]:
    brier, nll = BrierDetails.of(scope["brier"]), NllDetails.of(scope["nll"])
    texts = [
        f"Brier = reliability {brier.reliability:.4f} (lower is more honest) - resolution "
        f"{brier.resolution:.4f} (higher tells rows apart better) + uncertainty "
        f"{brier.uncertainty:.4f} (the score of always stating the base rate) "
        f"{'-' if brier.within_bins < 0 else '+'} {abs(brier.within_bins):.4f} within bins.",
        scope["rounding"].text,
    ]
    if nll.rows_at_zero:
        texts[-1] += (
            " In the log loss, the 0 given to what happened on "
            f"{counted(nll.rows_at_zero, 'row')} counts as {nll.zero_counts_as:g}."
        )
    if rows := ClaimDetails.of(scope["calibration"]).rows_if_perfect:
        texts.append(
            f"A perfect model with these probabilities would need about {rows:,} rows to pass four "
            "times in five. Choose the number of rows first: testing again after every few labels "
            "makes a wrong verdict likelier."
        )
    return texts


def _mistake_table(finding: Finding, unit: str) -> list[Section]:
    rows = MistakesDetails.of(finding).rows
    columns = {
        unit.capitalize(): [str(row.line) for row in rows],
        "Stated": [percent(row.probability) for row in rows],
        "Answer": [row.predicted or "" for row in rows],
        "True label": [row.gold or "" for row in rows],
        "Text": [row.text or "" for row in rows],
    }
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    cells = list(map(list, zip(*filled.values(), strict=True)))
    lead = Paragraph(f"{finding.text} A sure mistake may be a wrong label, so read these first.")
    return [lead, Table(list(filled), cells, numeric={0, 1})] if rows else [lead]


def _bin_table(ece: Finding) -> Table:
    details, rows = EceDetails.of(ece), []
    for bin_ in details.bins:
        stated, came, low, high = map(percent, (bin_.stated, bin_.observed, *bin_.perfect))
        weight = [] if bin_.weight is None else [percent(bin_.weight)]
        span = f"{bin_.start:.4g} to {bin_.to:.4g}"
        rows.append([span, f"{bin_.rows:,}", *weight, stated, came, f"{low} to {high}"])
    header = [f"Bin ({details.binning})", "Rows", "Stated", "Observed", "A perfect model"]
    header[2:2] = [] if details.bins[0].weight is None else ["Weight"]
    return Table(header, rows, numeric=set(range(1, len(header))))
